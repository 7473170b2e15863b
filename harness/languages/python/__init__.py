"""Python."""

from harness.languages.protocol import Language
from harness.languages.python.cases import PythonCases
from harness.languages.python.imports import PythonImports
from harness.languages.python.syntax import PythonSyntax
from harness.languages.python.toolchain import PythonToolchain


class Python(Language):
    name = "Python"
    suffixes = (".py",)
    # A `test` folder inside a package is often a library for others' tests, as `django/test` is.
    test_globs = ("test_*.py", "*_test.py", "tests.py", "/test.py", "conftest.py", "**/tests/**", "/test/**")
    syntax = PythonSyntax()
    imports = PythonImports()
    cases = PythonCases()
    toolchain = PythonToolchain()

    def dialect(self, suffix: str) -> Language:
        return self
