"""What a gate says of a candidate, and what the judge concludes."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from harness.checks.subject import Problem
from harness.errors import HarnessError, Loss, Outcome
from harness.formats.text import one_line
from harness.gates.candidate import Candidate
from harness.policy.differences import Comparison
from harness.policy.states import GateStatus

_MAX_PROBLEMS = 40


class GateError(HarnessError):
    """The gate's own error. It says nothing of the candidate, and blocks too."""

    def __init__(self, message: str, item: str = "") -> None:
        super().__init__(message)
        self.item = item
        """The id of the item on which it happened, if another item of the candidate had passed."""


class CutShort(GateError):
    """The gate ran out of time or memory, which a candidate can bring about too."""


class SetupFault(GateError):
    """The sandbox does not have what the base needs, so no result of a gate could be believed."""

    outcome = Outcome.REFUSED


class Verdict(NamedTuple):
    gate: str
    status: GateStatus
    output: str = ""
    problems: Sequence[Problem] = ()
    error: GateError | None = None
    seconds: float = 0
    caveats: Sequence[str] = ()
    """What a pass does not show, such as that no test runs the changed lines."""
    mended: Sequence[str] = ()
    """The tests that were seen to fail on the base and to pass with the change."""
    also_mended: Sequence[str] = ()
    """The other test files that fail on the base, and of which every test now passes."""
    comparison: Comparison | None = None

    @classmethod
    def from_problems(cls, gate: str, problems: Sequence[Problem], otherwise: str = "") -> "Verdict":
        rest = [f"... and {len(problems) - _MAX_PROBLEMS} more."] if len(problems) > _MAX_PROBLEMS else []
        output = "\n".join([problem.text for problem in problems[:_MAX_PROBLEMS]] + rest)
        return cls(gate, GateStatus.FAIL if problems else GateStatus.PASS, output or otherwise, problems)


class Passed(Struct, frozen=True):
    """A candidate that may land. Only the judge makes one."""

    candidate: Candidate
    verdicts: Sequence[Verdict]
    """The verdicts of the gates that passed it."""
    overruled: Sequence[str] = ()
    """The gates that did not pass it, and that the person has overruled."""

    @property
    def item_id(self) -> str:
        """The id of the item, for a candidate that has only one."""
        return self.candidate.works[0].item.id


class TurnedDown(Struct, frozen=True):
    by: str
    """A gate's name, `fence` or `format`."""
    output: str
    problems: Sequence[Problem] = ()
    loss: Loss | None = None
    """It is None if a gate turned the candidate down."""
    is_put_off: bool = False
    """The model has not been asked yet, so nothing was lost."""

    def __str__(self) -> str:
        # A checker's first words say what is wrong, and a test runner's last.
        text = one_line(self.output, 1_000_000)
        return f"{self.by}: {text if len(text) <= 300 else f'{text[:150]} … {text[-150:]}'}"
