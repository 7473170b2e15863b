"""Go."""

from collections.abc import Hashable, Mapping, Sequence
from types import MappingProxyType

from harness.languages.go.bug_tests import BUG_TESTS
from harness.languages.go.cases import GoCases
from harness.languages.go.cheats import CHEATS
from harness.languages.go.imports import GoImports
from harness.languages.go.linters import LINTS
from harness.languages.go.probes import GoProber
from harness.languages.go.runners import GoTest
from harness.languages.go.style import GoStyle
from harness.languages.go.syntax import GoSyntax, is_directive
from harness.languages.go.toolchain import GoToolchain
from harness.languages.language import EmbeddedTest, Language


class Go(Language):
    name = "Go"
    suffixes = (".go",)
    test_globs = ("*_test.go",)
    syntax = GoSyntax()
    is_bundled = False
    imports = GoImports()
    cases = GoCases()
    packages = None
    bug_tests = BUG_TESTS
    cheats = CHEATS
    call_watch = None
    prober = GoProber()
    toolchain = GoToolchain()
    style = GoStyle
    runners = MappingProxyType({"go": GoTest})
    lints = LINTS
    deprecations = None

    def dialect(self, suffix: str) -> Language:
        return self

    def planted_failures(self, source: bytes) -> bytes:
        return b""  # Go code cannot replace the functions that tests call.

    def names_a_test_library(self, code: bytes) -> bool:
        return False

    def meaning(self, code: bytes) -> Hashable:
        root = self.syntax.parse(code)
        return code if root.has_error else tuple(self.syntax.normal_form(root, keeps=is_directive))

    def embedded_tests(self, code: bytes) -> Mapping[str, Sequence[EmbeddedTest]]:
        return {}
