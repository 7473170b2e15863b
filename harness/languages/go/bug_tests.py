"""Go has no expected failures, so the test of a known bug skips itself."""

import re

from harness.languages.bug_tests import KNOWN_BUG, BugTests, Mark
from harness.languages.trees import Edit, Node, text_of


def _skipped(test: Node, code: bytes) -> Edit | None:
    runner = re.match(r"\((\w+) \*testing\.T\)", text_of(test.child_by_field_name("parameters")))
    if not (runner and (body := test.child_by_field_name("body"))):
        return None
    inside = body.start_byte + 1
    is_on_one_line = body.start_point.row == body.end_point.row
    return Edit(inside, inside, f'\n\t{runner[1]}.Skip("{KNOWN_BUG}")' + ("\n" if is_on_one_line else ""))


BUG_TESTS = BugTests(
    marks=(Mark(re.compile(rb'\s*\b\w+\.Skip\("Known bug[^"\n]*"\)'), _skipped, is_strict=False),),
    failed_import=re.compile(r"no required module provides package|is not in std"),
    unknown_names=(),
    always_fails=re.compile(r"\w+\.(Error|Fatal|Fail)(f|Now)?\(|panic\(|if true\b"),
    framework_names=re.compile(r"t|assert|require|(Error|Fatal|Fail|Log|Equal|NotEqual|True|False)(f|Now)?"),
    reads_source=re.compile(r'\b(ReadFile|Open|ParseFile)\(.*\.go"|go:embed .*\.go\b'),
)
