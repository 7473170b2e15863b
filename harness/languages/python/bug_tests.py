"""Expected failures in unittest and pytest."""

import re

from harness.languages.bug_tests import KNOWN_BUG, BugTests, Mark
from harness.languages.trees import Edit, Node


def _decorated(test: Node, code: bytes, decorator: str) -> Edit:
    indent = code[test.start_byte - test.start_point.column : test.start_byte].decode()
    return Edit(test.start_byte, test.start_byte, f"{decorator}\n{indent}")


def _for_unittest(test: Node, code: bytes) -> Edit | None:
    owner = test.parent and test.parent.parent
    may_be_a_test_case = owner and owner.child_by_field_name("superclasses")
    return _decorated(test, code, "@unittest.expectedFailure") if may_be_a_test_case else None


def _for_pytest(test: Node, code: bytes) -> Edit:
    return _decorated(test, code, f'@pytest.mark.xfail(strict=True, reason="{KNOWN_BUG}")')


BUG_TESTS = BugTests(
    marks=(
        Mark(re.compile(rb"@(unittest\.)?expectedFailure\s+"), _for_unittest, "unittest"),
        Mark(re.compile(rb"@pytest\.mark\.xfail\([^()]*\bstrict=True[^()]*\)\s+"), _for_pytest, "pytest"),
    ),
    failed_import=re.compile(r"(?m)^(ImportError|ModuleNotFoundError)\b|fixture '\w+' not found"),
    unknown_names=(r"unexpected keyword argument '(?P<name>\w+)'", r"does not have the attribute '(?P<name>\w+)'"),
    always_fails=re.compile(
        r"assert \(?(False|None|0)\)?\s*(,|$)|raise\b|(pytest\.|self\.)?fail\(|self\.assertTrue\(False\b"
    ),
    framework_names=re.compile(r"self|pytest|unittest|assert\w*|fail|raises|warns|approx"),
    reads_source=re.compile(r"\bgetsource\w*|\b__code__\b|\w\.__file__|\b(open|Path)\(.*\.py[\"']|\.py[\"']\)\.read"),
)
