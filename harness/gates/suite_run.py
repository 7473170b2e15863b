"""Run a `tests_ran` gate once in a checkout: its runner under the supervisor, or else a command of the person's own."""

import shlex
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from time import monotonic

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration.lane import Gate
from harness.declaration.sources import File
from harness.errors import Unreadable
from harness.formats.test_results import THE_RUN
from harness.formats.text import lossy
from harness.gates import program
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate
from harness.gates.checkout import Checkout
from harness.gates.verdict import GateError
from harness.host import files
from harness.host.process import Finished, Watch
from harness.host.sandbox import OWN, start_fault
from harness.languages import RUNNERS
from harness.languages.runner import Launch, Runner, Selection, Tree
from harness.testing import reports
from harness.testing.runs import Limits, SuiteRun, failure_of_the_run
from harness.testing.supervisor import Supervisor

Edits = Mapping[str, bytes | None]
"""Files to replace, or to remove, for one run."""

PROBE_LOG = OWN / "probes"
_GIVEN, _EVENTS, _PROGRAMS = OWN / "tests", OWN / "events", OWN / "programs/harness_runner"
_MAX_REPORT = 50_000_000
_MAX_OUTPUT = 100_000


async def run(
    area: WorkArea,
    gate: Gate,
    candidate: Candidate,
    selection: Selection,
    limits: Limits,
    edits: Edits | None = None,
    *,
    fills_cache: bool = False,
    env: Mapping[str, str] | None = None,
) -> SuiteRun:
    async with area.gate_checkout() as checkout:
        checkout.reset(candidate.head, candidate.tree)
        root = (await checkout.worktree()).path
        for name, data in (edits or {}).items():
            _put(root / name, data)
        for log in ("probes", "events"):
            (checkout.folder / log).write_bytes(b"")
        tree = await _tree(area, checkout, candidate, edits or {})
        its_run = _Run(area, gate, checkout, candidate, tree, selection, limits, fills_cache, env or {})
        outcome = await (its_run.supervise(RUNNERS[gate.runner]) if gate.runner else its_run.run_own_command())
        if (probes := files.read(its_run.probe_log, _MAX_REPORT)).fault:
            return replace(outcome, fault=f"left a log of probes that cannot be read: {probes.fault}")
        return replace(outcome, probes_hit=lossy(probes.data).splitlines())


async def command_by_hand(area: WorkArea, gate: Gate, checkout: Checkout, base: Candidate) -> str | None:
    if gate.runner:
        await checkout.worktree()
        return RUNNERS[gate.runner](await _tree(area, checkout, base, {})).by_hand()
    command = gate.command if isinstance(gate.command, str) else shlex.join(gate.command or ())
    needs_the_gates_files = f"gates/{gate.name}/" in command or "HARNESS_" in command
    return None if needs_the_gates_files else command


def _put(path: Path, data: bytes | None) -> None:
    """Replace or remove a file of a fresh checkout. One that lies behind a link is left alone."""
    if path.resolve() == path and not path.is_dir():
        if data is None:
            path.unlink(missing_ok=True)
        elif not any(parent.is_file() for parent in path.parents):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)


async def _tree(area: WorkArea, checkout: Checkout, candidate: Candidate, edits: Edits) -> Tree:
    def read(name: str) -> str:
        return lossy(files.read(path, _MAX_REPORT).data) if (path := checkout.file(name)) else ""

    on_the_base = await (area.files() if candidate.head == area.base.commit else area.private.files(candidate.head))
    removed = {file.path for file in candidate.diff.files if not file.after}
    added = {path for path, data in edits.items() if data is not None}
    return Tree(str(area.root), {*on_the_base, *candidate.diff.paths} - removed | added, read)


class _Run(Struct, frozen=True):
    area: WorkArea
    gate: Gate
    checkout: Checkout
    candidate: Candidate
    tree: Tree
    selection: Selection
    limits: Limits
    fills_cache: bool
    env: Mapping[str, str]

    @property
    def probe_log(self) -> Path:
        return self.checkout.folder / "probes"

    @property
    def events(self) -> Path:
        return self.checkout.folder / "events"

    def _given(self, selection: Selection, more: Mapping[str, bytes]) -> Path:
        contents = {"selection.json": selection.as_json(), **more}
        return files.lay_out(self.checkout.folder / "tests", {name: File(data) for name, data in contents.items()})

    async def supervise(self, kind: type[Runner]) -> SuiteRun:
        with self.events.open("rb", buffering=0) as log:
            supervisor = Supervisor(partial(kind, self.tree), log, self.selection, self.limits)
            try:
                return await supervisor.run(partial(self._start, kind.programs))
            except Unreadable as error:
                return SuiteRun({}, 0, fault=f"cannot be run: {error}")

    async def _start(
        self, programs: Path | None, launch: Launch, selection: Selection, watch: Watch, timeout: float
    ) -> Finished:
        for name, data in launch.files.items():
            (path := (await self.checkout.worktree()).path / name).unlink(missing_ok=True)  # It could be a link.
            path.write_bytes(data)
        places = {"HARNESS_TESTS": _GIVEN / "selection.json", "HARNESS_EVENTS": _EVENTS, "HARNESS_RUNNER": _PROGRAMS}
        finished = await self.checkout.run(
            launch.script,
            timeout=timeout,
            keep=_MAX_OUTPUT,
            given={_GIVEN: self._given(selection, {}), **({_PROGRAMS: programs} if programs else {})},
            logs={_EVENTS: self.events, PROBE_LOG: self.probe_log},
            env={**self.env, **{name: str(place) for name, place in places.items()}},
            fills_cache=self.fills_cache,
            watch=watch,
        )
        if fault := start_fault(finished):
            raise GateError(f"it could not start: {fault}. Check the lane's mounts and env.PATH.")
        return finished

    async def run_own_command(self) -> SuiteRun:
        limits, began = self.limits, monotonic()
        for stale in await self._report_files():
            stale.unlink()
        aids = [runner.aid(self.area.env, str(_GIVEN)) for runner in RUNNERS.values()]
        given = self._given(self.selection, {name: data for aid in aids for name, data in aid.files.items()})
        env = {"HARNESS_TESTS": str(_GIVEN / "selection.json"), "TEST_TIMEOUT": f"{limits.test:g}"}
        finished = await program.run(
            self.area,
            self.checkout,
            self.gate,
            self.candidate,
            self.candidate.works[0],
            keep=_MAX_REPORT,
            env={**env, **{name: value for aid in aids for name, value in aid.env.items()}, **self.env},
            timeout=limits.run,
            given={_GIVEN: given},
            logs={PROBE_LOG: self.probe_log},
            fills_cache=self.fills_cache,
        )
        outcome = SuiteRun({}, monotonic() - began, finished.output)
        if finished.code is None:
            return replace(outcome, fault=f"did not finish: the command {finished.status}.")
        try:
            results = reports.read(self._reports(finished, await self._report_files()), finished.stderr, self.tree)
        except Unreadable as error:
            return replace(outcome, fault=f"{finished.status}, and their report cannot be read: {error}")
        failures = [one for one in results.values() if one.failures]
        results |= {one.name: replace(one, timed_out=True) for one in failures if one.seconds >= limits.test}
        if finished.code != 0 and not failures:
            results[THE_RUN] = failure_of_the_run(finished.status, lossy(finished.stderr).strip() or finished.output)
        return replace(outcome, results=results, may_have_stopped=any(map(self.selection.stops_at, failures)))

    async def _report_files(self) -> list[Path]:
        root, pattern = (await self.checkout.worktree()).path, self.gate.options.get("report")
        if not pattern or Path(pattern).is_absolute():
            return []
        names = {pattern, *(str(path.relative_to(root)) for path in root.glob(pattern))}
        return sorted({path for name in names if (path := self.checkout.file(name))})

    def _reports(self, finished: Finished, paths: list[Path]) -> Iterator[bytes]:
        if "report" not in self.gate.options:
            if finished.is_cut:
                raise Unreadable(f"it is larger than {_MAX_REPORT // 1_000_000} MB.")
            yield finished.stdout
        elif not paths:
            raise Unreadable(f"there is no {self.gate.options['report']}.")
        for path in paths:
            if (file := files.read(path, _MAX_REPORT)).fault:
                raise Unreadable(file.fault)
            yield file.data
