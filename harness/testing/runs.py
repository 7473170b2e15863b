"""One run of some tests: its limits, and what came of it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from harness.formats.test_results import THE_RUN, Result, Results, Status
from harness.formats.text import clip

_SHOWN_OUTPUT = 4000


class Limits(NamedTuple):
    """All are in seconds."""

    test: float
    between_tests: float
    """For loading a file, and for hooks."""
    run: float
    patience: float = 0
    """What a test may take in place of `test`, to show that it is only slow, while the run can afford that."""


class SuiteRun(Struct, frozen=True):
    results: Results
    seconds: float
    output: str = ""
    fault: str = ""
    """Why the results cannot be used. It completes the words "The tests"."""
    lacks: str = ""
    """What seems to be missing from the sandbox."""
    may_have_stopped: bool = False
    """A failure that the selection stops on has come, so tests may be missing."""
    longest_pause: float = 0
    """The most seconds that went by between tests."""
    passed_over: Sequence[str] = ()
    """The steps of the project's own test script that were not run."""
    probes_hit: Sequence[str] = ()
    """The lines of the probes' log, in order."""

    @property
    def explanation(self) -> str:
        return f"The tests {self.fault}\n{clip(self.output, _SHOWN_OUTPUT)}".strip()


def failure_of_the_run(status: str, output: str) -> Result:
    text = f"The runner {status}, and no failing test accounts for that.\n{clip(output, _SHOWN_OUTPUT)}"
    return Result(THE_RUN, Status.FAILED, text=text.strip(), is_stand_in=True, unit=THE_RUN, failures=1)
