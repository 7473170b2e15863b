"""Add lanes to a workspace, run the project's tests once in the sandbox, and count the work that each lane has."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harness.declaration.lane import GatedLane
from harness.errors import HarnessError
from harness.formats import strict_yaml
from harness.formats.locales import HumanLanguage
from harness.formats.text import some
from harness.gates.judge import Judge
from harness.gates.suite_faults import Unmounted
from harness.host.repo import open_repo
from harness.ledger.store import LedgerError
from harness.policy.history import ItemState
from harness.review.items import list_items
from harness.run.recovery import open_ledger
from harness.setup import rehearsal, translating
from harness.setup.checkers import try_checkers
from harness.setup.fitting import Fitter, is_for_code, no_known_project, shipped_keys, with_key
from harness.setup.init import initialise, needed_by, offered_lanes, take_out
from harness.setup.rehearsal import Tally
from harness.workspace import Workspace

_MOST_ROUNDS = 4
"""A file that is mounted may let the tests get as far as the next one that they lack."""
_CHEAPEST_REPAIR = "repair-code"


class Tested(NamedTuple):
    repo: str
    base: str
    tally: Tally


class LaneWork(NamedTuple):
    lane: str
    amount: int
    unit: str = "item"


@dataclass
class FirstLook:
    root: Path
    repos: Sequence[Path]
    progress: Callable[[str], None]
    created: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    mounts: list[str] = field(default_factory=list)
    tested: list[Tested] = field(default_factory=list)
    work: list[LaneWork] = field(default_factory=list)
    is_blocked: bool = False
    """The tests cannot be run until the person has followed the advice."""
    _needed: list[str] = field(default_factory=list)
    _checker_faults: dict[str, str] = field(default_factory=dict)

    async def add(self, lane: str | None, runs_tests: bool) -> None:
        """Make the workspace, with one lane or none."""
        if not lane:
            self.created += initialise(self.root, None, ())
            return
        fitted = await Fitter(self.repos).fit(lane)
        self.created += initialise(self.root, lane, self.repos, fitted.text)
        self.advice += fitted.advice
        if runs_tests and fitted.has_a_project:
            await self._run_tests(lane)
            await self._drop_unusable_checkers(lane)
            self._take_out_unused_gates()

    async def add_translation(self, lane: str, gate: str, language: HumanLanguage | None) -> str:
        """Make the workspace with a lane that translates, and return the lane's name."""
        fitted = await translating.fit(self.root, lane, gate, language, self.repos)
        self.advice += fitted.advice
        self.created += initialise(self.root, fitted.lane, self.repos, fitted.text, fitted.gate)
        return fitted.lane

    async def add_those_with_work(self) -> None:
        """Set up each lane for code in turn, and take it out again if it has nothing to do."""
        fitter = Fitter(self.repos)
        if not (await fitter.fit(_CHEAPEST_REPAIR)).has_a_project:
            for repo in self.repos:
                await open_repo(repo.expanduser())
            raise HarnessError(f"{no_known_project()} Name a lane with --lane: `harness init --help` lists them.")
        lanes = _lanes_for_code()
        # With one limit, the lanes share one run of the suite.
        test_timeout = max(shipped_keys(lane)["env"].get("TEST_TIMEOUT", 0) for lane in lanes)
        self.created += initialise(self.root, None, ())
        for lane in lanes:
            if lane in Workspace(self.root).lane_files:
                self.advice.append(f"The workspace already has {lane}, which was left as it is.")
                continue
            fitted = await fitter.fit(lane)
            env = {**strict_yaml.parse(fitted.text).value["env"], "TEST_TIMEOUT": test_timeout}
            created = initialise(self.root, lane, self.repos, with_key(fitted.text, "env", env))
            is_kept = False
            try:
                is_kept = await self._has_work(lane)
            finally:
                self.created += created if is_kept else ()
                take_out(self.root, () if is_kept else created)
            self.advice += fitted.advice if is_kept or lane == lanes[0] else ()
        self._take_out_unused_gates()

    def _take_out_unused_gates(self) -> None:
        """A lint gate that has lost its checkers cannot be calibrated."""
        needed = {name for file in self.root.glob("lanes/*.yaml") for name in needed_by(file.read_text())}
        unused = [name for name in self.created if name in ("gates/lint.yaml", "gates/lint") and name not in needed]
        take_out(self.root, unused)
        self.created = [name for name in self.created if name not in unused]

    async def _has_work(self, name: str) -> bool:
        self._mount(name, self._needed)
        if not (self.tested or self.is_blocked):
            await self._run_tests(name)
        await self._drop_unusable_checkers(name)
        workspace = Workspace(self.root)
        try:
            lane = workspace.cleared(name).lane
        except HarnessError:  # It needs something that the project does not have, such as a linter.
            self.work.append(LaneWork(name, 0))
            return False
        assert isinstance(lane, GatedLane)
        if self.is_blocked and any(gate.runs_tests for gate in lane.gates):
            return False
        self.progress(f"Looking for work for {name}.")
        try:
            self.work.append(work := await _work_of(workspace, lane))
        except LedgerError:
            raise
        except HarnessError as error:
            self.advice.append(f"{name} was not set up: {error}")
            return False
        return work.amount > 0

    async def _run_tests(self, name: str) -> None:
        """Run the lane's tests on each of its repos, and mount the ignored files that they turn out to need."""
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            try:
                self.tested = await self._tested(Workspace(self.root), name)
                return
            except LedgerError:
                raise
            except HarnessError as error:
                if not (isinstance(error, Unmounted) and rounds_left and len(self.repos) == 1):
                    self.advice.append(f"The tests cannot be run in the sandbox yet: {error}")
                    self.is_blocked = True
                    return
                self.progress(f"The tests need {some(error.paths)}, which git ignores.")
                self._needed += error.paths
                self._mount(name, error.paths)

    async def _tested(self, workspace: Workspace, name: str) -> list[Tested]:
        lane, vault, tested = workspace.cleared(name).lane, workspace.vault(), []
        gate = next((gate for gate in lane.gates if gate.runs_tests), None)
        # No install script is run before the person has been told of it.
        if not (gate and isinstance(lane, GatedLane)) or lane.setup:
            return []
        self.mounts = list(lane.mounts)
        async with open_ledger(workspace.state) as ledger:
            for path in lane.repos:
                self.progress(f"Running the tests of {path} in the sandbox.")
                async with rehearsal.on_its_base(ledger, vault, lane, await open_repo(path)) as area:
                    base = await rehearsal.base_results(area, Judge([gate], area, vault), gate)
                tested.append(Tested(str(path), area.base.branch, Tally.of(base)))
                self.advice += (text for _, text in rehearsal.lacks(base))
        return tested

    async def _drop_unusable_checkers(self, name: str) -> None:
        """Take out of a lane each checker that cannot check the base, since that would stop every run."""
        with suppress(HarnessError):  # The tests have met the same fault, or `doctor` will name it.
            await self._try_checkers(Workspace(self.root), name)
        text = (file := self.root / f"lanes/{name}.yaml").read_text()
        keys = strict_yaml.parse(text).value
        names = keys.get("env", {}).get("LINTERS", "").split()
        usable = [one for one in names if not self._checker_faults.get(one)]
        if usable == names:
            return
        env = {**keys["env"], "LINTERS": " ".join(usable)}
        if not (usable or "findings" in keys.get("each", {})):
            del env["LINTERS"]
            text = with_key(text, "gates", [gate for gate in keys["gates"] if gate != "lint"])
        file.write_text(with_key(text, "env", env))

    async def _try_checkers(self, workspace: Workspace, name: str) -> None:
        lane = workspace.cleared(name).lane
        gate = next((gate for gate in lane.gates if gate.runs_linters), None)
        names = [one for one in lane.env.get("LINTERS", "").split() if one not in self._checker_faults]
        if not (gate and names and isinstance(lane, GatedLane)) or lane.setup or self.is_blocked:
            return
        self.progress(f"Trying {some(names, len(names))} in the sandbox.")
        async with open_ledger(workspace.state) as ledger:
            for path in lane.repos:
                async with rehearsal.on_its_base(ledger, workspace.vault(), lane, await open_repo(path)) as area:
                    faults = await try_checkers(area, gate, names)
                self._checker_faults |= {
                    one: fault or self._checker_faults.get(one, "") for one, fault in faults.items()
                }
        self.advice += (
            f"{one} was left out of env.LINTERS. Add it once this is mended: {workspace.vault().mask(fault)}"
            for one in names
            if (fault := self._checker_faults[one])
        )

    def _mount(self, lane: str, paths: Sequence[str]) -> None:
        if paths:
            text = (file := self.root / f"lanes/{lane}.yaml").read_text()
            file.write_text(with_key(text, "mounts", [*strict_yaml.parse(text).value.get("mounts", ()), *paths]))


def _lanes_for_code() -> list[str]:
    """Return the shipped lanes for code. Of two that have one backlog, both would propose the same repairs."""
    by_backlog: dict[str, str] = {}
    for lane in (_CHEAPEST_REPAIR, *filter(is_for_code, offered_lanes())):
        keys = shipped_keys(lane)
        if "on_accept" not in keys:  # A lane that sends something is the person's to choose.
            by_backlog.setdefault(repr([keys.get("each", lane), keys.get("base")]), lane)
    return list(by_backlog.values())


async def _work_of(workspace: Workspace, lane: GatedLane) -> LaneWork:
    if lane.follows_branches:  # To tell which are red, their environments would have to be built.
        branches = [base for path in lane.repos for base in await (await open_repo(path)).bases(lane.base)]
        return LaneWork(lane.name, len(branches), "branch")
    async with open_ledger(workspace.state) as ledger:
        items = await list_items(workspace, ledger, lane.name)
    return LaneWork(lane.name, sum(item.state is ItemState.DUE for item in items))
