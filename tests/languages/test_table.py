"""The table of languages, and the rule that only a home knows its own language."""

import re
import subprocess
import sys

import pytest

from harness.languages import BY_SUFFIX, LANGUAGES, is_test_path, language_of
from tests.support.world import PROJECT

TESTS = """test_cart.py shop/cart_test.py shop/tests.py conftest.py src/shop/tests/util.py test/util.py cart_test.go
test/cart.js src/cart_test.js src/cart.test.ts a/cart.spec.tsx a/__tests__/cart.js packages/a/test/cart.mjs test.js
src/CartTest.java spec/cart_spec.rb tests/prices.json tests/cart.rs src/cart/tests.rs"""
SOURCES = """contest.py latest.py django/test/client.py shop/testing.py commands/test.py pkg/testing/x.go test/e2e/x.go
src/latest.js src/contest.ts packages/test-utils/index.js src/testing/a.ts src/Latest.java README.md
src/commands/test.rs"""

HOMES = [type(language).__module__.rpartition(".")[2] for language in LANGUAGES]
NAMES = "|".join({name for one in BY_SUFFIX.values() for name in (one.name, one.toolchain.name)})
SUFFIXES = "|".join(map(re.escape, BY_SUFFIX))
ASKS_WHICH = re.compile(rf'languages(\.| import .*\b)({"|".join(HOMES)})\b|"({NAMES}|{SUFFIXES})"|\bLANGUAGES\[')
EXEMPT = (
    "harness/host/programs.py",  # It finds the person's own scripts, and reads no project's code.
    "harness/policy/ignored.py",  # It lists what a native library is compiled from, in languages with no home too.
)


@pytest.mark.parametrize("path", [*TESTS.split(), *SOURCES.split()])
def test_a_path_is_a_test_or_it_is_not(path):
    assert is_test_path(path) == (path in TESTS.split())


def test_each_dialect_has_its_own_grammar():
    cast, element = b"const a = <number>b;\n", b"const a = <b>c</b>;\n"
    parses = {path: [language_of(path).syntax.is_valid(code) for code in (cast, element)] for path in ("a.ts", "a.tsx")}
    assert parses == {"a.ts": [True, False], "a.tsx": [False, True]}
    assert language_of("a.rb") is None and language_of("py") is None


def test_no_module_outside_a_home_asks_which_language_it_has():
    allowed = ("harness/bundled/", "harness/languages/__init__.py", *(f"harness/languages/{one}/" for one in HOMES))
    paths = [str(path.relative_to(PROJECT)) for path in (PROJECT / "harness").rglob("*.py")]
    asking = {
        path: found[0]
        for path in paths
        if not path.startswith((*allowed, *EXEMPT)) and (found := ASKS_WHICH.search((PROJECT / path).read_text()))
    }
    assert not asking
    for line in ('path.endswith(".py")', 'one.name == "Go"', "from harness.languages.go import Go"):
        assert ASKS_WHICH.search(line)


def test_the_table_loads_no_parser():
    program = "import sys, harness.languages; sys.exit(any('tree_sitter' in name for name in sys.modules))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
