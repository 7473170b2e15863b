"""Expected failures in Jest and Vitest. `node --test` has only a `todo`, and Mocha only a skip."""

import re

from harness.languages.bug_tests import KNOWN_BUG, BugTests, Mark
from harness.languages.trees import Edit, Node, text_of


def _imports(code: bytes, module: str) -> bool:
    return re.search(rf"""['"]{module}['"]""".encode(), code) is not None


def _modified(test: Node, modifier: str) -> Edit | None:
    if not (callee := re.match(r"(test|it)\b", text_of(test))):
        return None
    end = test.start_byte + callee.end()
    return Edit(end, end, f".{modifier}")


def _for_node(test: Node, code: bytes) -> Edit | None:
    arguments = test.children[-1].named_children
    if not (_imports(code, "node:test") and len(arguments) == 2):
        return None
    title = arguments[0]
    quote = text_of(title)[0]
    return Edit(title.end_byte, title.end_byte, f", {{ todo: {quote}{KNOWN_BUG}{quote} }}")


def _for_jest(test: Node, code: bytes) -> Edit | None:
    return None if _imports(code, "(node:test|vitest)") else _modified(test, "failing")


def _for_vitest(test: Node, code: bytes) -> Edit | None:
    return None if _imports(code, "node:test") else _modified(test, "fails")


def _skipped(test: Node, code: bytes) -> Edit | None:
    if _imports(code, "node:test") or not (skip := _modified(test, "skip")):
        return None
    title = test.children[-1].named_children[0]
    opening = code[skip.start : title.end_byte].decode()
    return Edit(skip.start, title.end_byte, f"{skip.text}{opening} /* {KNOWN_BUG} */")


BUG_TESTS = BugTests(
    marks=(
        Mark(re.compile(rb",\s*\{\s*todo: .Known bug[^{}\n]*\}"), _for_node, is_strict=False),
        Mark(re.compile(rb"((?<=\btest)|(?<=\bit))\.failing\b"), _for_jest),
        Mark(re.compile(rb"((?<=\btest)|(?<=\bit))\.fails\b"), _for_vitest),
        Mark(re.compile(rb"\.skip(?=\(\s*.* /\* Known bug)| /\* Known bug[^*\n]*\*/"), _skipped, is_strict=False),
    ),
    failed_import=re.compile(r"Cannot find (module|package)|ERR_MODULE_NOT_FOUND|Failed to (load url|resolve import)"),
    unknown_names=(r"\b(?P<name>\w+) is not defined",),
    always_fails=re.compile(r"throw\b|((t\.)?assert\.|expect\.)?(fail|unreachable)\(|assert(\.ok)?\((false|0)\b"),
    framework_names=re.compile(r"t|assert|expect|strict|not|ok|fail|to[A-Z]\w*|\w*[eE]qual"),
    reads_source=re.compile(r"""\breadFile\w*\(.*(\.[cm]?[jt]sx?['"`]|require\.resolve)|\?raw['"]"""),
)
