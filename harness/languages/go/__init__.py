"""Go."""

from harness.languages.go.cases import GoCases
from harness.languages.go.imports import GoImports
from harness.languages.go.syntax import GoSyntax
from harness.languages.go.toolchain import GoToolchain
from harness.languages.protocol import Language


class Go(Language):
    name = "Go"
    suffixes = (".go",)
    test_globs = ("*_test.go",)
    syntax = GoSyntax()
    imports = GoImports()
    cases = GoCases()
    toolchain = GoToolchain()

    def dialect(self, suffix: str) -> Language:
        return self
