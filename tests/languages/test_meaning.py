"""What counts as a file's meaning, the tests that lie inside it, and those that are planted in it."""

import doctest
import subprocess
import sys

import pytest

from harness.languages import language_of
from harness.languages.planted import PLANTED

EXAMPLE = 'def f():\n    """Docs.\n\n    >>> f()\n    1\n    """\n'
CGO = 'package a\n\n// int a = 1;\n// int b;\nimport "C"\n'
OUTPUT = "package a\nfunc Example() {\n\tf()\n\t// Output:\n\t// 1\n}\n"


def meaning(name, text):
    return language_of(name).meaning(text.encode())


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        (
            "a.py",
            "def f(a):\n  return ('x', a)\n",
            '"""Docs."""\ndef f(\n\ta,\n):\n\t"""Docs."""\n\treturn "x", a  # b',
        ),
        ("a.py", EXAMPLE, EXAMPLE.replace("Docs", "Other words").replace("\n", "\r\n")),
        (
            "a.go",
            "package a\nfunc f() { g(1, 2); h() }",
            "package a\n\n// f.\nfunc f() {\n\tg(1,\n2, // b\n)\n\th()\n}\n",
        ),
        ("a.go", 'package a\n// a\n\nimport "C"\n', 'package a\n// b\n\nimport "C"\n'),
        ("a.js", "f('it\\'s', [1])\n;[2].g()", '/** Docs. */\nf(\n  "it\'s",\n  [1,], // b\n);\n[2].g();\n'),
        ("a.js", "", "// Only a comment.\n"),
        ("a.ts", "'use strict'\nenum A { a }", '"use strict";\nenum A {\n  a,\n}\n'),
    ],
)
def test_comments_docs_and_layout_are_no_part_of_the_meaning(name, one, other):
    assert len({meaning(name, one), meaning(name, other)}) == 1


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("a.py", "if a:\n  b\n  c\n", "if a:\n  b\nc\n"),
        ("a.py", "a[1]", "a[1,]"),
        ("a.py", "a = 1", "a = True"),
        ("a.py", "a = 'b c'", "a = 'b  c'"),
        ("a.py", "#!/bin/python2\n", "#!/bin/python3\n"),
        ("a.py", EXAMPLE, EXAMPLE.replace("1", "2")),
        ("a.py", "def f(:  # a", "def f(:  # b"),
        ("a.go", "//go:build linux\n\npackage a\n", "//go:build never\n\npackage a\n"),
        ("a.go", "package a\n//go:embed a\nvar a, b T\nvar c T\n", "package a\nvar a, b T\n//go:embed a\nvar c T\n"),
        ("a.go", CGO, CGO.replace("1", "2")),
        ("a.go", OUTPUT, OUTPUT.replace("1", "2")),
        ("a.go", "package a\nfunc f() { for i++; ; {} }", "package a\nfunc f() { for ; ; i++ {} }"),
        ("a.go", "package a\nvar a = `\\n`", 'package a\nvar a = "\\n"'),
        ("a.go", "package a\nfunc { // a", "package a\nfunc { // b"),
        ("a.js", "function f() { return a }", "function f() { return\na }"),
        ("a.js", "[a,]", "[a,,]"),
        ("a.js", "if (a); b", "if (a) b"),
        ("a.js", "for (;a;) {}", "for (;;a) {}"),
        ("a.js", "f()", "'use strict'\nf()"),
        ("a.js", "f(`a b`)", "f(`a  b`)"),
        ("a.js", "#!/bin/a\n", "#!/bin/b\n"),
        ("a.jsx", "<p><a/> <b/></p>", "<p><a/><b/></p>"),
        ("a.jsx", "<p>a <b/></p>", "<p>a<b/></p>"),
        ("a.ts", "f()", "// @ts-nocheck\nf()"),
    ],
)
def test_what_changes_behaviour_changes_the_meaning(name, one, other):
    assert meaning(name, one) != meaning(name, other)


def test_doctests_are_listed_by_their_owners():
    source = b'''""">>> 0"""
__test__ = {"more": ">>> 5"}
type Newer[T] = list[T]
class A:
    """No example."""
    if a:
        def f(self):
            r"""
            >>> print("a\\\\b")  # doctest: +SKIP
            a\\b
            >>> 2
            """
            ">>> 'not a docstring'"
    else:
        def f(self):
            ">>> 3"
def g():
    """
      >>> 4
    4
    """
'''
    found = language_of("a.py").embedded_tests(source)
    assert list(found) == ["<module>", "__test__", "A.f", "A.f#2", "g"]
    skipped = ('print("a\\\\b")  # doctest: +SKIP\n', "a\\b\n", ((doctest.SKIP, True),))
    assert list(found["A.f"]) == [(*skipped, True), ("2\n", "", (), True)]
    assert ">>> 4\n    4" in found["g"][0].source
    assert all(language_of(name).embedded_tests(b"// >>> 1\n") == {} for name in ("a.go", "a.ts"))


@pytest.mark.parametrize(
    ("name", "source", "command", "failure"),
    [
        ("test_a.py", b"# assertEqual assertRaises\n", [sys.executable, "-m", "unittest"], "FAIL: "),
        pytest.param(
            "a.test.js",
            b"require('node:test'), require('assert') // equal throws",
            ["node", "--test", "--test-reporter=tap"],
            "not ok ",
            marks=pytest.mark.live,
        ),
    ],
)
def test_each_planted_test_fails(tmp_path, name, source, command, failure):
    (tmp_path / name).write_bytes(source + language_of(name).planted_failures(source))
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    lines = (finished.stdout + finished.stderr).splitlines()
    assert sum(line.startswith(failure) and PLANTED in line for line in lines) == (3 if name.endswith("py") else 5)


def test_go_needs_no_planted_test():
    assert language_of("a_test.go").planted_failures(b"package a\n") == b""
