"""What became of each test in a run, whichever runner reported it."""

import re
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

THE_RUN = "(the test run)"
"""The name of a failure that belongs to no test or file, as when a coverage threshold is missed."""

EVERY_FILE = "/"
"""The unit of a failure that kept all the tests from running."""

_COLOUR = re.compile(r"(?:\x1b|&#27;|&#x0*1[bB];|#x1B)\[[0-9;?]*[A-Za-z]")


class Status(StrEnum):
    """From best to worst."""

    SET_ASIDE = "set_aside"
    """Its author has marked it as not yet to be counted, as with Node's `todo`."""
    PASSED = "passed"
    SKIPPED = "skipped"
    FAILED = "failed"


class Result(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str
    status: Status
    file: str = ""
    text: str = ""
    """Why it failed or was skipped."""
    seconds: float = 0
    is_stand_in: bool = False
    """It is no test, but a file, package or hook. It is reported only if it goes wrong, and may then hide tests."""
    timed_out: bool = False
    unit: str = ""
    """What is loaded as one with it, if that is more than its file: a package, or a folder written as `/tests/`."""
    parent: str = ""
    """The test that it is a subtest of."""
    faults: tuple[int, ...] = ()
    """How many things went wrong, such as subtests and a teardown, for each test of this name in turn."""
    passes: int = 0
    failures: int = 0
    """Several tests can share a name. `by_name` counts how many of them passed and failed."""

    def could_hide(self, other: "Result") -> bool:
        """Return whether this failure could have kept another test from running."""
        if self.unit.startswith("/"):
            return f"/{other.file}".startswith(self.unit)
        return self.is_stand_in and (other.unit or other.file) in (self.unit or self.file, "")


Results = dict[str, Result]


def by_name(reported: Iterable[Result]) -> Results:
    """Gather results in the order of the run. Tests that share a name become one result, with the worst status."""
    results: Results = {}
    for one in reported:
        passes, failures = int(one.status is Status.PASSED), int(one.status is Status.FAILED)
        one = replace(one, passes=passes, failures=failures, faults=one.faults or (failures,))
        results[one.name] = _merged(results[one.name], one) if one.name in results else one
    return results


def _merged(first: Result, second: Result) -> Result:
    return replace(
        max(first, second, key=lambda result: list(Status).index(result.status)),
        text=first.text if second.text in first.text else f"{first.text}\n\n{second.text}".strip(),
        seconds=max(first.seconds, second.seconds),
        faults=first.faults + second.faults,
        passes=first.passes + second.passes,
        failures=first.failures + second.failures,
    )


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)
