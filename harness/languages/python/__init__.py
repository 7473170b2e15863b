"""Python."""

import re
from collections.abc import Hashable, Mapping, Sequence
from types import MappingProxyType

from harness.languages.language import EmbeddedTest, Language
from harness.languages.python import docstrings, planted
from harness.languages.python.bug_tests import BUG_TESTS
from harness.languages.python.cases import PythonCases
from harness.languages.python.cheats import CHEATS
from harness.languages.python.comparing import watched
from harness.languages.python.deprecations import DEPRECATIONS
from harness.languages.python.imports import PythonImports
from harness.languages.python.linters import LINTS
from harness.languages.python.packages import PythonPackages
from harness.languages.python.probes import PythonProber
from harness.languages.python.runners import Pytest, Unittest
from harness.languages.python.style import PythonStyle
from harness.languages.python.syntax import PythonSyntax
from harness.languages.python.toolchain import PythonToolchain


class Python(Language):
    name = "Python"
    suffixes = (".py",)
    # A `test` folder inside a package is often a library for others' tests, as `django/test` is.
    test_globs = ("test_*.py", "*_test.py", "tests.py", "/test.py", "conftest.py", "**/tests/**", "/test/**")
    syntax = PythonSyntax()
    is_bundled = False
    imports = PythonImports()
    cases = PythonCases()
    packages = PythonPackages()
    bug_tests = BUG_TESTS
    cheats = CHEATS
    call_watch = staticmethod(watched)
    prober = PythonProber()
    toolchain = PythonToolchain()
    style = PythonStyle
    runners = MappingProxyType({"pytest": Pytest, "unittest": Unittest})
    lints = LINTS
    deprecations = DEPRECATIONS

    def dialect(self, suffix: str) -> Language:
        return self

    def planted_failures(self, source: bytes) -> bytes:
        return planted.failing_tests(source.decode(errors="replace")).encode()

    def names_a_test_library(self, code: bytes) -> bool:
        return bool(re.search(rb"unittest|pytest|TestCase|AssertionError|sys\.modules", code))

    def meaning(self, code: bytes) -> Hashable:
        return docstrings.meaning(code)

    def embedded_tests(self, code: bytes) -> Mapping[str, Sequence[EmbeddedTest]]:
        return docstrings.doctests(code)
