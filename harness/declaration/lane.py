"""Lanes and gates, typed: a class for each kind of lane."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct

from harness.declaration.commands import Command
from harness.declaration.config import Model
from harness.declaration.sources import File
from harness.formats.schema import Schema


class Budget(Struct, frozen=True):
    time: float = 600
    tokens: int = 500_000
    turns: int = 40
    tries: int = 1
    attempts: int = 3
    items: int = 20
    changed_lines: int = 100_000
    changed_bytes: int = 20_000_000
    command_time: float = 120
    command_output: int = 8000
    command_memory: int = 4096


class Scope(StrEnum):
    """What a gate looks at."""

    ITEM = "item"
    TREE = "tree"
    BOTH = "both"


_CHECK_SCOPES = {"tests_ran": Scope.TREE, "no_secrets": Scope.BOTH}


class Gate(Struct, frozen=True):
    name: str
    check: str | None
    command: Command | None
    timeout: float
    schema: Schema | None
    options: Mapping[str, Any]
    files: Mapping[str, File]

    @property
    def scope(self) -> Scope:
        if self.check:
            return _CHECK_SCOPES.get(self.check, Scope.ITEM)
        return Scope(self.options.get("scope", Scope.BOTH))

    @property
    def runs_tests(self) -> bool:
        return self.check == "tests_ran"

    @property
    def runs_in_sandbox(self) -> bool:
        return bool(self.command) or self.check in ("tests_ran", "lint")


class Effect(Struct, frozen=True):
    command: Command
    retract: Command | None
    secrets: Mapping[str, str]
    category: str | None
    """What the person's rules know it by."""

    @property
    def commands(self) -> list[Command]:
        return [command for command in (self.command, self.retract) if command]


class Landing(StrEnum):
    PROPOSAL = "proposal"
    INBOX = "inbox"


class Backlog(StrEnum):
    """Where a lane's items come from. The last four are the keys of `each`."""

    REPO = "repo"
    FILES = "files"
    PREPARE = "prepare"
    FAILING_TESTS = "failing_tests"
    COMMAND = "command"
    CHECKLIST = "checklist"
    ASKED = "asked"


class Each(Struct, frozen=True):
    backlog: Backlog
    argument: Any
    """The gate's name, the command or the file."""
    takes_requests: bool
    """What the person asks for is an item too, and comes first."""


class Lane(Struct, frozen=True, kw_only=True):
    kind: ClassVar[str]
    name: str
    schedule: str | None
    enabled: bool
    budget: Budget
    env: Mapping[str, str]
    reversibility: str
    repos: tuple[Path, ...] = ()
    gates: tuple[Gate, ...] = ()
    models: tuple[Model, ...] = ()
    """The model, then its fallback."""
    effect: Effect | None = None
    on_accept: Effect | None = None


class HostScript(Lane, frozen=True, kw_only=True):
    kind = "script"
    command: Command
    secrets: Mapping[str, str]
    repeatable: bool


class GatedLane(Lane, frozen=True, kw_only=True):
    """A lane whose work is judged, and lands in the queue."""

    in_folder: bool
    """Its `repos` are plain folders."""
    base: str | None
    fetch: bool
    mounts: tuple[str, ...]
    optional_submodules: tuple[str, ...]
    max_pending: int
    landing: Landing
    writes: tuple[str, ...]
    context: tuple[str, ...] = ()

    @property
    def makes_changes(self) -> bool:
        return self.landing is Landing.PROPOSAL

    @property
    def backlog(self) -> Backlog:
        return Backlog.REPO

    @property
    def lands_together(self) -> bool:
        """Whether a run's items share one proposal and one budget. Otherwise each has its own."""
        return False

    @property
    def may_leave_failures(self) -> bool:
        """Whether each item is a small part of the work, so that the base's other failures may stay."""
        return self.backlog not in (Backlog.REPO, Backlog.FILES, Backlog.PREPARE)

    @property
    def commands(self) -> list[Command]:
        """Its own programs that run in the sandbox."""
        return []

    @property
    def needs_sandbox(self) -> bool:
        return bool(self.commands) or any(gate.runs_in_sandbox for gate in self.gates)


class Script(GatedLane, frozen=True, kw_only=True):
    kind = "script"
    command: Command

    @property
    def commands(self) -> list[Command]:
        return [self.command]


class ModelLane(GatedLane, frozen=True, kw_only=True):
    prompt: str
    memory: str
    sampling: Mapping[str, float]
    thinking: bool | None
    prepare: Command | None
    inputs: tuple[str, ...]
    each: Each | None
    only_when_gates_fail: bool = False

    @property
    def backlog(self) -> Backlog:
        return self.each.backlog if self.each else Backlog.FILES if self.inputs else Backlog.REPO

    @property
    def takes_requests(self) -> bool:
        return self.each is not None and self.each.takes_requests

    @property
    def commands(self) -> list[Command]:
        lister = self.each.argument if self.each and self.each.backlog is Backlog.COMMAND else None
        return [command for command in (self.prepare, lister) if command]


class Transform(ModelLane, frozen=True, kw_only=True):
    kind = "transform"
    output: str
    format: str
    schema: Schema | None
    encoding: str | None

    @property
    def backlog(self) -> Backlog:
        return super().backlog if self.each or self.inputs else Backlog.PREPARE

    @property
    def lands_together(self) -> bool:
        return self.each is None


class Agent(ModelLane, frozen=True, kw_only=True):
    kind = "agent"
    tools: tuple[str, ...]

    @property
    def may_leave_failures(self) -> bool:
        return super().may_leave_failures or (self.backlog is Backlog.FILES and not self.only_when_gates_fail)

    @property
    def needs_sandbox(self) -> bool:
        return super().needs_sandbox or "execute_code" in self.tools
