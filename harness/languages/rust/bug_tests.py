"""The test of a known bug should panic. One that returns a `Result` cannot be marked so, and is ignored."""

import re

from harness.languages.bug_tests import KNOWN_BUG, BugTests, Mark
from harness.languages.trees import Edit, Node


def _with_attribute(attribute: str, test: Node, code: bytes) -> Edit | None:
    line_so_far = code[code.rfind(b"\n", 0, test.start_byte) + 1 : test.start_byte]
    indent = " " * (len(line_so_far) - len(line_so_far.lstrip()))
    return Edit(test.start_byte, test.start_byte, f"{attribute}\n{indent}") if test.type == "function_item" else None


def _should_panic(test: Node, code: bytes) -> Edit | None:
    if test.child_by_field_name("return_type"):
        return None
    return _with_attribute(f"#[should_panic] // {KNOWN_BUG}", test, code)


def _ignored(test: Node, code: bytes) -> Edit | None:
    return _with_attribute(f'#[ignore = "{KNOWN_BUG}"]', test, code)


BUG_TESTS = BugTests(
    marks=(
        Mark(re.compile(rb"#\[should_panic\] // Known bug.*\s*"), _should_panic),
        Mark(re.compile(rb'#\[ignore = "Known bug[^"\n]*"\]\s*'), _ignored, is_strict=False),
    ),
    failed_import=re.compile(r"unresolved import"),
    unknown_names=(),
    always_fails=re.compile(r"(panic|todo|unimplemented|unreachable)!|assert!\(false\b|if true\b"),
    framework_names=re.compile(r"(debug_)?assert(_eq|_ne)?|panic|matches|unwrap|expect"),
    reads_source=re.compile(r'\b(include_(str|bytes)!|read_to_string|read|open)\(.*\.rs"'),
)
