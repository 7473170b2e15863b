"""What counts as only adding to a test file, and the marks of expected failures."""

import pytest

from harness.code import added_tests
from harness.code.source import read_source

PYTHON = "from m import f\n\nROWS = [1]\n\n\nclass TestF(Base):\n    def test_a(self):\n        assert f(1)\n"
SCRIPT = (
    "import { f } from './m.js';\ndescribe('f', () => {\n  const n = 1;\n  it('a', () => {\n    ok(f(n));\n  });\n});\n"
)
GO = 'package m\n\nimport "testing"\n\nfunc TestA(t *testing.T) {\n\tcheck(t, F(1))\n}\n'
FILES = {"test_m.py": PYTHON, "m.test.js": SCRIPT, "m_test.go": GO}


@pytest.mark.parametrize(
    ("path", "old", "new", "is_altered"),
    [
        ("test_m.py", "import f", "import (\n    f,\n    g,\n)", False),
        ("test_m.py", "    def test_a", "    def test_b(self):\n        assert f(2)\n\n    def test_a", False),
        ("test_m.py", "        assert", "        return\n        assert", True),
        ("test_m.py", "    def test_a", "    @skip\n    def test_a", True),
        ("test_m.py", "f(1)\n", "f(1)\n\n    def test_a(self):\n        pass\n", True),
        ("test_m.py", "from m", "from fake", True),
        ("test_m.py", "ROWS", "def f(n):\n    return 1\n\nROWS", True),
        ("test_m.py", "[1]", "[1, 2]", True),
        ("test_m.py", "(Base)", "", True),
        ("m.test.js", "  });\n});", '  });\n  it("b", () => ok(f(2)));\n});', False),
        ("m.test.js", "it(", "it.failing(", True),
        ("m.test.js", "n = 1", "n = 2", True),
        ("m_test.go", '"testing"', '(\n\t"fmt"\n\t"testing"\n)\n\nfunc TestB(t *testing.T) { fmt.Print() }', False),
        ("m_test.go", "\tcheck", "\tt.Skip()\n\tcheck", True),
    ],
)
def test_a_test_file_may_only_gain(path, old, new, is_altered):
    before, after = (read_source(path, text.encode()) for text in (FILES[path], FILES[path].replace(old, new)))
    assert any(added_tests.alterations(before, after)) == is_altered


@pytest.mark.parametrize(("name", "is_altered"), [("sorted", True), ("format", False)])
def test_a_new_import_may_not_hide_a_built_in_that_the_file_uses(name, is_altered):
    old = b"def test_a():\n    assert sorted([2, 1]) == [1, 2]\n"
    before, after = (read_source("test_m.py", head.encode() + old) for head in ("", f"from m import {name}\n"))
    assert any(added_tests.alterations(before, after)) == is_altered


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("path", "name"), [("test_m.py", "TestF.test_a"), ("m.test.js", "a"), ("m_test.go", "TestA")])
def test_a_mark_can_be_put_on_found_and_taken_away(path, name, newline):
    file = read_source(path, FILES[path].replace("\n", newline).encode())
    suited = {mark: one for mark in file.language.bug_tests.marks if (one := added_tests.marked(file, [name], mark))}
    assert suited
    for mark, marked in suited.items():
        assert added_tests.marks_in(marked) == {name: mark} and marked.syntax.is_valid(marked.code)
        assert not any(added_tests.alterations(marked, file))
        unmarked = added_tests.unmarked(marked).code.replace(f"import {mark.needs}{newline}".encode(), b"")
        assert unmarked.lstrip() == file.code
