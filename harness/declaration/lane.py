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
from harness.formats.urls import Origin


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


_CHECK_SCOPES = {"tests_ran": Scope.TREE, "lint": Scope.TREE, "no_secrets": Scope.BOTH}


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
    def runner(self) -> str | None:
        return self.options.get("runner")

    @property
    def runs_tests(self) -> bool:
        return self.check == "tests_ran"

    @property
    def runs_linters(self) -> bool:
        return self.check == "lint"

    @property
    def runs_in_sandbox(self) -> bool:
        return bool(self.command) or self.runs_tests or self.runs_linters


class Effect(Struct, frozen=True):
    command: Command | None
    retract: Command | None
    secrets: Mapping[str, str]
    category: str | None
    """The person's rules refer to the effect by this name."""
    status: Command | None = None
    """It says what has become of a change that was delivered."""
    form: str = ""
    """In place of a command: the page whose form the harness submits."""

    @property
    def commands(self) -> list[Command]:
        return [command for command in (self.command, self.retract, self.status) if command]


class Setup(Struct, frozen=True):
    """How a base's environment is built. It is the one command in the sandbox that has the network."""

    command: Command
    inputs: tuple[str, ...]
    """These globs name the files that decide what it builds."""
    outputs: tuple[str, ...]
    """These globs name the files and folders that are kept and mounted."""
    scripts: Mapping[str, File] = {}
    """The programs in the workspace's `scripts/` that the command names."""


class Landing(StrEnum):
    PROPOSAL = "proposal"
    INBOX = "inbox"


class Backlog(StrEnum):
    """Where a lane's items come from. Those after the first three are the keys of `each`."""

    REPO = "repo"
    FILES = "files"
    PREPARE = "prepare"
    FAILING_TESTS = "failing_tests"
    REGRESSIONS = "regressions"
    FINDINGS = "findings"
    WARNINGS = "warnings"
    UNTESTED = "untested"
    COMMAND = "command"
    CHECKLIST = "checklist"
    PAGES = "pages"
    ACCEPTED = "accepted"
    ASKED = "asked"


class Each(Struct, frozen=True):
    backlog: Backlog
    argument: Any
    """The name of the gate or the lane, the command, the file, or the pages."""
    takes_requests: bool
    """What the person asks for is an item too, and comes first."""
    follows: str = ""
    """What the person accepts of this other lane's reports is an item too, and comes next."""


def is_branch_glob(base: str) -> bool:
    """Return whether a `base` is a glob. Git allows none of these marks in a branch's name."""
    return any(mark in base for mark in "*?[")


class Lane(Struct, frozen=True, kw_only=True):
    """A key that a kind of lane lacks has an empty default, so that callers need not ask for the kind."""

    kind: ClassVar[str]
    runs_on_host: ClassVar[bool] = False
    name: str
    schedule: str | None
    enabled: bool
    priority: int
    budget: Budget
    env: Mapping[str, str]
    reversibility: str
    repos: tuple[Path, ...] = ()
    gates: tuple[Gate, ...] = ()
    models: tuple[Model, ...] = ()
    """The model comes first, and then its fallback."""
    thinking: bool | None = None
    tools: tuple[str, ...] = ()
    sites: tuple[Origin, ...] = ()
    each: Each | None = None
    secrets: Mapping[str, str] = {}
    repeatable: bool = True
    """An interrupted run may be started again."""
    effect: Effect | None = None
    on_accept: Effect | None = None

    @property
    def makes_changes(self) -> bool:
        return False

    @property
    def form(self) -> str:
        """Return the page whose form its model drafts, if there is one."""
        return next((effect.form for effect in (self.effect, self.on_accept) if effect and effect.form), "")

    @property
    def takes_requests(self) -> bool:
        return self.each is not None and self.each.takes_requests

    @property
    def follows(self) -> str:
        return self.each.follows if self.each else ""

    @property
    def commands(self) -> list[Command]:
        """Return its own programs that run in the sandbox."""
        return []

    @property
    def host_commands(self) -> list[Command]:
        """Return its programs that run outside the sandbox."""
        return [command for effect in (self.effect, self.on_accept) if effect for command in effect.commands]

    @property
    def needs_sandbox(self) -> bool:
        return False


class HostScript(Lane, frozen=True, kw_only=True):
    kind = "script"
    runs_on_host = True
    command: Command

    @property
    def host_commands(self) -> list[Command]:
        return [self.command, *super().host_commands]


class GatedLane(Lane, frozen=True, kw_only=True):
    """A lane whose work is judged, and lands in the queue."""

    author: ClassVar[str]
    """Messages call whoever does the work by this word."""
    in_folder: bool
    """Its `repos` are plain folders."""
    base: str | None
    fetch: bool
    mounts: tuple[str, ...]
    setup: Setup | None = None
    max_pending: int
    landing: Landing
    writes: tuple[str, ...]
    inputs: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    prepare: Command | None = None
    alerts: bool = False
    """Whatever `prepare` prints is a fault of the repo."""
    only_when_gates_fail: bool = False
    keeps_tests: bool = False
    """Its tasks may add tests, but alter none."""
    reproduces_bugs: bool = False
    """Each of its tasks is a bug report, which a new test must show."""
    output: str = ""
    """This template names each output. It is empty where the worker chooses what to write."""
    format: str = "text"
    encoding: str | None = None

    @property
    def makes_changes(self) -> bool:
        return self.landing is Landing.PROPOSAL

    @property
    def follows_branches(self) -> bool:
        """Return whether `base` is a glob, so that the lane works on each branch that it matches."""
        return is_branch_glob(self.base or "")

    @property
    def backlog(self) -> Backlog:
        return self.each.backlog if self.each else Backlog.FILES if self.inputs else Backlog.REPO

    @property
    def checklist(self) -> str | None:
        """Return the path of the checklist that is its backlog, if one is."""
        return self.each.argument.removeprefix("./") if self.each and self.backlog is Backlog.CHECKLIST else None

    @property
    def pages(self) -> tuple[str, ...]:
        """Return the addresses of the web pages that are its backlog, if any are."""
        return tuple(self.each.argument) if self.each and self.backlog is Backlog.PAGES else ()

    @property
    def needs_browser(self) -> bool:
        return bool(self.pages) or "open_page" in self.tools

    @property
    def edits_only(self) -> tuple[str, ...]:
        """Return the globs that confine its changes besides `writes`, if there are any."""
        return ()

    @property
    def recipe(self) -> list[Any]:
        """Return the prompt, schema, format and output. The ledger keeps their digest, so the shape is fixed."""
        return ["", None, "text", "{path}"]

    @property
    def lands_together(self) -> bool:
        """Return whether a run's items share one proposal and one budget. Otherwise each has its own."""
        return False

    @property
    def may_leave_failures(self) -> bool:
        """Whether each item is a small part of the work, so that the base's other failures may stay."""
        return self.backlog not in (Backlog.REPO, Backlog.FILES, Backlog.PREPARE)

    @property
    def needs_sandbox(self) -> bool:
        runs_code = bool(self.commands or self.setup or self.sites) or "execute_code" in self.tools
        return runs_code or any(gate.runs_in_sandbox for gate in self.gates)


class Script(GatedLane, frozen=True, kw_only=True):
    kind = author = "script"
    command: Command

    @property
    def commands(self) -> list[Command]:
        return [self.command]


class ModelLane(GatedLane, frozen=True, kw_only=True):
    author = "model"
    prompt: str
    memory: str
    sampling: Mapping[str, float]

    @property
    def recipe(self) -> list[Any]:
        return [self.prompt, None, "text", "{path}"]

    @property
    def commands(self) -> list[Command]:
        lister = self.each.argument if self.each and self.each.backlog is Backlog.COMMAND else None
        return [command for command in (self.prepare, lister) if command]


class Transform(ModelLane, frozen=True, kw_only=True):
    kind = "transform"
    schema: Schema | None
    only_new: bool = False
    """Its reports repeat no entry of an earlier one."""

    @property
    def backlog(self) -> Backlog:
        return super().backlog if self.each or self.inputs else Backlog.PREPARE

    @property
    def lands_together(self) -> bool:
        return self.each is None

    @property
    def edits_only(self) -> tuple[str, ...]:
        return self.inputs if self.each and self.output == "{path}" else ()

    @property
    def recipe(self) -> list[Any]:
        return [self.prompt, self.schema, self.format, self.output]


class Repair(Transform, frozen=True, kw_only=True):
    """It mends failing tests in its `inputs`. If it has `tools`, its last resort is an agent."""


class AddTests(Transform, frozen=True, kw_only=True):
    """Its `inputs` are read, and their test files are written. The tests for one file share a proposal."""

    @property
    def lands_together(self) -> bool:
        return True

    @property
    def edits_only(self) -> tuple[str, ...]:
        return ()


class Agent(ModelLane, frozen=True, kw_only=True):
    kind = "agent"

    @property
    def may_leave_failures(self) -> bool:
        return super().may_leave_failures or (self.backlog is Backlog.FILES and not self.only_when_gates_fail)
