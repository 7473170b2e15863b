"""What the loop asks of a worker, and what it gets back."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

from msgspec import Struct

from harness.declaration.config import Config
from harness.errors import HarnessError, Loss, Outcome, OutOfBudget
from harness.formats.text import clip
from harness.gates.candidate import Candidate, shown
from harness.gates.verdict import TurnedDown
from harness.ledger.events import ProposedItem
from harness.ledger.journal import Journal
from harness.policy.fence import Diff, Fence
from harness.policy.items import WorkItem
from harness.work.checkpoints import Resumed
from harness.work.models import Allowance, Models
from harness.work.possible_bugs import PossibleBug
from harness.work.site import Site

_LONGEST_TITLE = 2000
_LONGEST_TEXT = 20_000


class Produced(Struct, frozen=True):
    """The worker has made a candidate for the judge."""

    candidate: Candidate
    summary: str = ""
    ran_out: OutOfBudget | None = None
    """It is set if the budget was spent before the model had finished, so that there can be no other attempt."""


class Unchanged(Struct, frozen=True):
    reason: str = ""
    is_settled: bool = True
    """If False, that rests on work which the person may yet turn down, so the item must come round again."""


class Failed(Struct, frozen=True):
    reason: str
    loss: Loss
    is_its_own_fault: bool = True
    """If False, the fault is the server's or the run's, and says nothing of the item."""
    ends_the_run: bool = False
    """A budget that all the items share is spent."""
    outcome: Outcome = Outcome.FAILED
    exit_code: int | None = None


ItemResult = Produced | Unchanged | TurnedDown | Failed


class Stuck(HarnessError):
    """The model goes round in circles."""


class LeftOut(NamedTuple):
    reason: str


class Revising(NamedTuple):
    """The person has sent this work back with a note."""

    note: str
    tree: str | None
    """This is the base with the change in it. A report has none."""
    output: bytes


class Judged(NamedTuple):
    patch: bytes
    complaint: TurnedDown | None
    """It is None if the change passed."""


class Assignment(Struct, frozen=True):
    item: WorkItem
    fence: Fence
    allowance: Allowance
    revising: Revising | None = None
    fallbacks: list[AsyncIterator[Candidate]] = []
    """A worker leaves here, best last, the lesser results that are worth judging if no try passes."""
    judged: list[Judged] = []
    """The loop notes here what became of each attempt, and of a guess that passed."""


class WorkerContext(Struct, frozen=True):
    site: Site
    models: Models
    journal: Journal
    config: Config
    progress: Callable[[str], None]
    is_afresh: bool = False
    """Nothing of an earlier run may be used again."""
    notes: dict[str, str | None] = {}
    """The model has suggested these notes for its memory, each while it worked on an item of this origin."""
    possible_bugs: list[PossibleBug] = []
    resumed: dict[str, Resumed] = {}
    """An earlier run's finished work, by item."""


class Try(ABC):
    least_attempts = 1
    """It gets this many, even if the worker's other tries get fewer."""

    @abstractmethod
    async def attempt(self, complaint: TurnedDown | None) -> ItemResult:
        """Make one attempt. `complaint` is why the last attempt of this try was turned down."""

    async def guesses(self) -> AsyncIterator[Candidate]:
        """Yield candidates that need no model, in place of one that failed. The first to pass is taken."""
        return
        yield

    def goes_on(self, passed: Candidate | None) -> bool:
        """Return whether the try has another step, which builds on the last candidate that passed."""
        return False


class Worker(Protocol):
    @property
    def attempts(self) -> int:
        """Return how many attempts one try may make."""

    @property
    def asks_again(self) -> bool:
        """Return whether it retries an unusable reply by itself, so that the loop need not."""

    @property
    def width(self) -> int:
        """Return how many tries may be under way at once."""

    async def screen(self, items: Sequence[WorkItem], wanted: int) -> Mapping[str, LeftOut | Unchanged]:
        """Return the items that need no try, or cannot have one. It may stop once it has let `wanted` through."""

    def start(self, assignment: Assignment, number: int) -> AbstractAsyncContextManager[Try]:
        """Start a try from a clean tree and a fresh context. The first has the number 0."""


def proposed(
    item: WorkItem, result: str, output: str = "", source: str = "", known_tags: Sequence[str] = ()
) -> ProposedItem:
    """Return the item as a proposal holds it."""
    return ProposedItem(
        item.id,
        item.version,
        output,
        result,
        title=clip(item.title or item.text, _LONGEST_TITLE),
        text=clip(item.text, _LONGEST_TEXT),
        files=item.files if item.is_task else (),
        input=source,
        known_tags=tuple(known_tags),
        goal=item.goal,
        has_page_rules=True,
    )


def untouched_base(site: Site, item: WorkItem) -> Candidate:
    """Return the base as a candidate, for an item that nothing has been done about."""
    head = site.area.base.commit
    return Candidate(head, Diff(head), [shown(site.lane, proposed(item, ""), site.prepared or b"", b"", site.context)])
