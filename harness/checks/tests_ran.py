"""All tests pass, and no fewer ran than on the base. The judge runs the command, and this reads its reports."""

from collections.abc import Iterator

from harness.errors import Unreadable
from harness.formats import test_reports
from harness.formats.text import clip


def count(report: bytes) -> int:
    try:
        return test_reports.read(report).ran
    except Unreadable:
        return 0


def compare(report: bytes, on_base: int) -> Iterator[str]:
    try:
        tally = test_reports.read(report)
    except Unreadable as error:
        yield f"The tests left no report that can be read: {error}"
        return
    for name, printed in tally.failed.items():
        yield f"{name} failed:\n{clip(printed, 1500)}"
    if not tally.ran:
        yield "No test ran."
    elif tally.ran < on_base and not tally.failed:
        yield f"Only {tally.ran} tests ran, and {on_base} ran on the base. Do not remove or skip tests."
