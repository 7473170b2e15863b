"""JavaScript, with its dialects TypeScript and TSX."""

from harness.languages.javascript.cases import ScriptCases
from harness.languages.javascript.imports import ScriptImports
from harness.languages.javascript.syntax import DIALECTS, ScriptSyntax
from harness.languages.javascript.toolchain import NodeToolchain
from harness.languages.protocol import Language


class JavaScript(Language):
    suffixes = tuple(DIALECTS)
    # `node --test` runs every file in any folder that is named `test`.
    test_globs = ("*[._-]test.*", "*.spec.*", "test[.-]*", "**/__tests__/**", "**/tests/**", "**/test/**")
    imports = ScriptImports()
    cases = ScriptCases()
    toolchain = NodeToolchain()

    def __init__(self, suffix: str = ".js") -> None:
        self.name, grammar = DIALECTS[suffix]
        self.syntax = ScriptSyntax(grammar)

    def dialect(self, suffix: str) -> Language:
        return JavaScript(suffix)
