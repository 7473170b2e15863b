"""What a run is started with, and how a part of it ends."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from harness.declaration.sources import File
from harness.errors import Cause, HarnessError, Outcome
from harness.ledger import runs
from harness.ledger.journal import Journal
from harness.ledger.progress import Progress
from harness.policy.launch import Cleared
from harness.policy.origin import PERSON, TIMER
from harness.run.turn import Turn
from harness.work.models import Models
from harness.workspace import Workspace


class Ending(NamedTuple):
    outcome: Outcome
    reason: str
    exit_code: int | None = None
    """A script's own code, or a signal's."""
    cause: Cause | None = None
    ends_the_night: bool = False
    """No other base may be begun, whatever this one has landed."""

    @classmethod
    def of(cls, error: HarnessError) -> "Ending":
        return cls(error.outcome, str(error), cause=error.cause, ends_the_night=error.cause is Cause.NIGHT_OVER)


class Recorded(NamedTuple):
    """What an earlier run was given, for `replay`."""

    repo: str | None
    branch: str | None
    """It is set if a glob matched the base."""
    commit: str
    items: Sequence[str]
    prepared: bytes | None
    earlier: Mapping[str, bytes] = {}
    """What a plain folder's files held then, for those that only an accept has changed since."""


class Target(NamedTuple):
    """One base that a run works on."""

    repo: Path | None
    branch: str | None = None
    """It is set if a glob matched the base."""
    recorded: Recorded | None = None


class Options(Struct, frozen=True):
    scheduled: bool = False
    dry_run: bool = False
    redo: bool = False
    items: Sequence[str] = ()
    """Only these, whatever has become of them."""
    replay: Sequence[Recorded] = ()
    model: str | None = None
    """Another model, for a replay."""
    progress: Callable[[str], None] = lambda _: None
    watch: Callable[[Progress], None] = lambda _: None

    @property
    def lands(self) -> bool:
        return not (self.dry_run or self.replay)

    @property
    def origin(self) -> str:
        return TIMER if self.scheduled else PERSON

    @property
    def mode(self) -> str:
        return "replay" if self.replay else "dry_run" if self.dry_run else runs.NORMAL


class RunContext(Struct, frozen=True):
    """All that a run has read of the workspace before it began."""

    workspace: Workspace
    cleared: Cleared
    options: Options
    journal: Journal
    models: Models
    folder: Path
    walled: set[Path]
    scripts: Mapping[str, File]
    turn: Turn
    curfew: float
    """This is the time at which its night ends."""
    bwrap: str | None = None
    """This is the path of a bubblewrap that works, if the lane needs one."""
