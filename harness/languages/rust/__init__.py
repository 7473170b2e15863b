"""Rust."""

import re
from collections.abc import Hashable, Mapping, Sequence
from types import MappingProxyType

from harness.languages.language import EmbeddedTest, Language
from harness.languages.rust import embedded
from harness.languages.rust.bug_tests import BUG_TESTS
from harness.languages.rust.cases import RustCases
from harness.languages.rust.cheats import CHEATS
from harness.languages.rust.imports import RustImports
from harness.languages.rust.linters import LINTS
from harness.languages.rust.probes import RustProber
from harness.languages.rust.runners import CargoTest
from harness.languages.rust.syntax import RustSyntax
from harness.languages.rust.toolchain import RustToolchain


class Rust(Language):
    name = "Rust"
    suffixes = (".rs",)
    # `test.rs` and `test_*.rs` are often sources. Any tests in them are protected as those in other sources are.
    test_globs = ("tests.rs", "*_tests.rs", "*_test.rs", "**/tests/**")
    syntax = RustSyntax()
    is_bundled = False
    imports = RustImports()
    cases = RustCases()
    bug_tests = BUG_TESTS
    cheats = CHEATS
    call_watch = None
    prober = RustProber()
    toolchain = RustToolchain()
    runners = MappingProxyType({"cargo": CargoTest})
    lints = LINTS
    deprecations = None
    packages = None
    style = None

    def dialect(self, suffix: str) -> Language:
        return self

    def planted_failures(self, source: bytes) -> bytes:
        return embedded.PLANTED_MODULE.encode()

    def names_a_test_library(self, code: bytes) -> bool:
        return bool(re.search(rb"macro_rules|macro_use|\bas (assert|panic|unreachable)", code))

    def meaning(self, code: bytes) -> Hashable:
        root = self.syntax.parse(code)
        return code if root.has_error else (tuple(self.syntax.normal_form(root)), tuple(embedded.examples(code)))

    def embedded_tests(self, code: bytes) -> Mapping[str, Sequence[EmbeddedTest]]:
        return embedded.tests_in(code)
