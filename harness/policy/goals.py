"""What must be shown for an item to be done. A source states it, and the gates hold the work to it."""

from msgspec import Struct

from harness.declaration.lane import GatedLane
from harness.formats.text import count
from harness.languages.mutation import Mutant


class _Goal(Struct, frozen=True, gc=False, tag_field="kind"):
    """Every goal also asks that the work break nothing that works on the base."""


class KeepGreen(_Goal, frozen=True, tag="keep_green", omit_defaults=True):
    """The work may leave the base's failures as they are."""

    keeps_tests: bool = False
    """It may add tests, but alter none."""

    def __str__(self) -> str:
        return "break nothing that works on the base" + ", and alter no test" * self.keeps_tests


class AllPass(_Goal, frozen=True, tag="all_pass"):
    """The work must leave no failure at all. No item names its tests, so it may rename them."""

    def __str__(self) -> str:
        return "leave no check failing"


class Mend(_Goal, frozen=True, tag="mend"):
    """The tests of one file that fail on the base must pass."""

    file: str
    tests: tuple[str, ...]
    """The tests that were failing when the item was listed."""

    def __str__(self) -> str:
        return f"make {count(len(self.tests), 'failing test')} of {self.file} pass, and break no other"


class Restore(_Goal, frozen=True, tag="restore"):
    """All that fails on a branch must pass, except what does not pass on the default branch either."""

    tests: tuple[str, ...]
    """The tests that the branch had broken when the item was listed."""
    inherited: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"make the {count(len(self.tests), 'test')} that the branch broke pass, and break no other"


class _AboutFindings(_Goal, frozen=True):
    finding: str
    others: tuple[str, ...] = ()

    @property
    def findings(self) -> tuple[str, ...]:
        return self.finding, *self.others

    @property
    def _named(self) -> str:
        return f"{self.finding} and {len(self.others)} more of its kind" if self.others else self.finding


class Clear(_AboutFindings, frozen=True, tag="clear"):
    """Some findings of a linter must be gone, and not silenced."""

    def __str__(self) -> str:
        return f"clear the finding {self._named}, and add no other"


class StopWarning(_AboutFindings, frozen=True, tag="stop_warning"):
    """The tests must no longer raise some deprecation warnings, and must still run the code that did."""

    def __str__(self) -> str:
        return f"end the warning {self._named}, and raise no other"


class Catch(_Goal, frozen=True, tag="catch"):
    """A new test must pass, and must fail with a planted fault that the base's tests miss."""

    faults: tuple[Mutant, ...]
    """For a function, those that may need a test. For a test, all that it catches, with the one to prove first."""
    base: str
    """The commit whose tests miss them."""
    test: str = ""
    group: str = ""
    is_recorded: bool = False
    """What the test expects was taken from the code, and from neither the docs nor the model."""
    relies_on: tuple[str, ...] = ()
    """The functions whose results a recorded one holds too."""

    @property
    def fault(self) -> Mutant:
        return self.faults[0]

    def __str__(self) -> str:
        return "add only tests, each of which catches a planted fault that the other tests miss"


class Reproduce(_Goal, frozen=True, tag="reproduce"):
    """A new test must fail on the base through the reported bug. It must then pass, or be marked to fail."""

    def __str__(self) -> str:
        return "show the bug with a new test that fails on the base, then fix it and break nothing"


Goal = KeepGreen | AllPass | Mend | Restore | Clear | StopWarning | Catch | Reproduce


def task_goal(lane: GatedLane) -> Goal:
    """Return the goal of an item of this lane that says in words what is wanted."""
    return Reproduce() if lane.reproduces_bugs else KeepGreen(lane.keeps_tests)


def usual_goal(lane: GatedLane | None) -> Goal:
    """Return the goal of an item of this lane that names no test and no finding."""
    return KeepGreen() if lane and lane.may_leave_failures else AllPass()
