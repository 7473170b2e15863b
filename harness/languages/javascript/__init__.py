"""JavaScript, with its dialects TypeScript and TSX."""

import re
from collections.abc import Hashable, Mapping, Sequence
from types import MappingProxyType

from harness.languages.javascript import planted
from harness.languages.javascript.bug_tests import BUG_TESTS
from harness.languages.javascript.cases import ScriptCases
from harness.languages.javascript.cheats import CHEATS
from harness.languages.javascript.deprecations import DEPRECATIONS
from harness.languages.javascript.imports import ScriptImports
from harness.languages.javascript.linters import LINTS
from harness.languages.javascript.packages import ScriptPackages
from harness.languages.javascript.probes import ScriptProber
from harness.languages.javascript.runners import Jest, Mocha, NodeProject, Vitest
from harness.languages.javascript.style import ScriptStyle
from harness.languages.javascript.syntax import DECLARATION_FILES, DIALECTS, ScriptSyntax, is_directive
from harness.languages.javascript.toolchain import NodeToolchain
from harness.languages.language import EmbeddedTest, Language
from harness.languages.trees import is_comment, text_of


class JavaScript(Language):
    suffixes = tuple(DIALECTS)
    # `node --test` runs every file in any folder that is named `test`.
    test_globs = ("*[._-]test.*", "*.spec.*", "test[.-]*", "**/__tests__/**", "**/tests/**", "**/test/**")
    is_bundled = True
    imports = ScriptImports()
    cases = ScriptCases()
    packages = ScriptPackages()
    bug_tests = BUG_TESTS
    cheats = CHEATS
    call_watch = None
    toolchain = NodeToolchain()
    style = ScriptStyle
    runners = MappingProxyType({"node": NodeProject, "jest": Jest, "vitest": Vitest, "mocha": Mocha})
    lints = LINTS
    deprecations = DEPRECATIONS

    def __init__(self, suffix: str = ".js") -> None:
        self.name, grammar = DIALECTS[suffix]
        self.syntax = ScriptSyntax(grammar)
        self.prober = ScriptProber(only_declares=suffix in DECLARATION_FILES)

    def dialect(self, suffix: str) -> Language:
        return JavaScript(suffix)

    def planted_failures(self, source: bytes) -> bytes:
        return planted.failing_tests(source.decode(errors="replace")).encode()

    def names_a_test_library(self, code: bytes) -> bool:
        return bool(re.search(rb"assert|expect\b|chai|jest|vitest|node:test", code))

    def meaning(self, code: bytes) -> Hashable:
        root = self.syntax.parse(code)
        return code if root.has_error else tuple(self.syntax.normal_form(root, keeps=is_directive))

    def embedded_tests(self, code: bytes) -> Mapping[str, Sequence[EmbeddedTest]]:
        blocks = [
            block
            for node in self.syntax.parse(code).named_children
            if text_of(node.child_by_field_name("condition")) == "(import.meta.vitest)"
            and (block := node.child_by_field_name("consequence"))
        ]
        statements = [one for block in blocks for one in block.named_children if not is_comment(one)]
        tests = [EmbeddedTest(" ".join(self.syntax.normal_form(one)), "", ()) for one in statements]
        return {"import.meta.vitest": tests} if tests else {}
