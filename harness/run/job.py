"""What a run and its parts hand to one another."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harness.declaration.lane import Lane
from harness.declaration.sources import File
from harness.errors import Outcome
from harness.formats.text import one_line
from harness.gates.chain import Verdict
from harness.gates.judge import Judge, Passed
from harness.gates.yard import Yard
from harness.host.secrets import Vault
from harness.ledger.journal import Journal
from harness.ledger.proposals import Part
from harness.policy.items import Version
from harness.policy.launch import Cleared
from harness.run.models import Models


class Ending(NamedTuple):
    outcome: Outcome
    reason: str
    exit_code: int | None = None
    """A script's own code, or a signal's."""


class Recorded(NamedTuple):
    """What an earlier run was given, for `replay`."""

    repo: str | None
    commit: str
    paths: Sequence[str]
    prepared: bytes | None


@dataclass(frozen=True)
class Options:
    scheduled: bool = False
    dry_run: bool = False
    redo: bool = False
    replay: Sequence[Recorded] = ()
    model: str | None = None
    """Another model, for a replay."""
    progress: Callable[[str], None] = lambda _: None

    @property
    def lands(self) -> bool:
        return not (self.dry_run or self.replay)

    @property
    def mode(self) -> str:
        return "replay" if self.replay else "dry_run" if self.dry_run else "normal"


@dataclass
class Run:
    cleared: Cleared
    options: Options
    journal: Journal
    vault: Vault
    models: Models
    folder: Path
    walled: set[Path]
    scripts: Mapping[str, File]
    bwrap: str | None = None

    @property
    def lane(self) -> Lane:
        return self.cleared.lane

    def report(self, label: str, verdict: Verdict) -> None:
        words = self.vault.mask(verdict.words)
        brief = one_line(words, 300) if verdict.status != "pass" else ""
        self.journal.record(
            "gate", gate=verdict.gate, status=verdict.status, item=label, words=brief, seconds=verdict.seconds
        )
        title = f"{label + ': ' if label else ''}gate {verdict.gate}: {verdict.status}"
        self.journal.tell(f"gate-{verdict.status}", title, words)
        if verdict.status != "pass":
            self.options.progress(f"{title}: {one_line(words, 120)}")


@dataclass
class Job:
    """A run's work on one repo. The work fills `passed`, so that what was judged survives a deadline."""

    run: Run
    yard: Yard
    judge: Judge
    recorded: Recorded | None
    prepared: bytes | None = None
    passed: list[tuple[Part, Passed]] = field(default_factory=list)
    summary: str = ""
    memory_notes: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """Added to the run's reason."""
    unchanged: list[Version] = field(default_factory=list)
    failed: list[Version] = field(default_factory=list)
    unfinished: list[Version] = field(default_factory=list)
    parked: list[str] = field(default_factory=list)

    @property
    def lane(self) -> Lane:
        return self.run.lane

    @property
    def journal(self) -> Journal:
        return self.run.journal

    @property
    def repo_name(self) -> str | None:
        return str(self.yard.repo.path) if self.yard.repo else None
