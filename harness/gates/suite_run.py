"""Run a `tests_ran` gate once in a checkout: its runner under the supervisor, or else a command of the person's own."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from time import monotonic

from msgspec.structs import replace

from harness.declaration.lane import Gate
from harness.declaration.sources import File
from harness.errors import Unreadable
from harness.formats.test_results import THE_RUN
from harness.formats.text import lossy
from harness.gates import program
from harness.gates.area import Checkout, WorkArea
from harness.gates.candidate import Candidate
from harness.gates.verdict import GateError
from harness.host import files
from harness.host.process import Finished, Watch
from harness.host.sandbox import OWN, ROOT_WITHOUT_REPO, start_fault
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
    area: WorkArea, gate: Gate, candidate: Candidate, selection: Selection, limits: Limits, edits: Edits | None = None
) -> SuiteRun:
    async with area.gate_checkout() as checkout:
        checkout.reset(candidate.head, candidate.tree)
        await checkout.worktree()
        for name, data in (edits or {}).items():
            if path := checkout.file(name):
                path.unlink() if data is None else path.write_bytes(data)
        session = _Session(area, gate, checkout, candidate, await _tree(area, checkout, candidate), selection, limits)
        outcome = await (session.supervise(RUNNERS[gate.runner]) if gate.runner else session.run_own_command())
        return replace(outcome, probes_hit=set(lossy(files.read(session.probe_log, _MAX_REPORT).data).split()))


async def _tree(area: WorkArea, checkout: Checkout, candidate: Candidate) -> Tree:
    def read(name: str) -> str:
        return lossy(files.read(path, _MAX_REPORT).data) if (path := checkout.file(name)) else ""

    on_the_base = await (area.files() if candidate.head == area.base.commit else area.private.files(candidate.head))
    removed = {file.path for file in candidate.diff.files if not file.after}
    root = area.repo.path if area.repo else ROOT_WITHOUT_REPO
    return Tree(str(root), {*on_the_base, *candidate.diff.paths} - removed, read)


class _Session:
    def __init__(
        self,
        area: WorkArea,
        gate: Gate,
        checkout: Checkout,
        candidate: Candidate,
        tree: Tree,
        selection: Selection,
        limits: Limits,
    ) -> None:
        self._area, self._gate, self._checkout, self._candidate, self._tree = area, gate, checkout, candidate, tree
        self._selection, self._limits = selection, limits
        self._fills_cache = not candidate.diff.files and limits.patience > 0  # It is the first run of a base.
        self.probe_log, self._events = checkout.folder / "probes", checkout.folder / "events"
        for log in (self.probe_log, self._events):
            log.unlink(missing_ok=True)
            log.touch()

    def _given(self, selection: Selection, more: Mapping[str, bytes]) -> Path:
        contents = {"selection.json": selection.as_json(), **more}
        return files.lay_out(self._checkout.folder / "tests", {name: File(data) for name, data in contents.items()})

    async def supervise(self, kind: type[Runner]) -> SuiteRun:
        with self._events.open("rb", buffering=0) as log:
            supervisor = Supervisor(partial(kind, self._tree), log, self._selection, self._limits)
            try:
                return await supervisor.run(partial(self._start, kind.programs))
            except Unreadable as error:
                return SuiteRun({}, 0, fault=f"cannot be run: {error}")

    async def _start(
        self, programs: Path | None, launch: Launch, selection: Selection, watch: Watch, timeout: float
    ) -> Finished:
        for name, data in launch.files.items():
            (path := (await self._checkout.worktree()).path / name).unlink(missing_ok=True)  # It could be a link.
            path.write_bytes(data)
        places = {"HARNESS_TESTS": _GIVEN / "selection.json", "HARNESS_EVENTS": _EVENTS, "HARNESS_RUNNER": _PROGRAMS}
        finished = await self._checkout.run(
            launch.script,
            timeout=timeout,
            keep=_MAX_OUTPUT,
            given={_GIVEN: self._given(selection, {}), **({_PROGRAMS: programs} if programs else {})},
            logs={_EVENTS: self._events, PROBE_LOG: self.probe_log},
            env={name: str(place) for name, place in places.items()},
            fills_cache=self._fills_cache,
            watch=watch,
        )
        if fault := start_fault(finished):
            raise GateError(f"it could not start: {fault}. Check the lane's mounts and env.PATH.")
        return finished

    async def run_own_command(self) -> SuiteRun:
        limits, began = self._limits, monotonic()
        for stale in await self._report_files():
            stale.unlink()
        aids = [runner.aid(self._area.env, str(_GIVEN)) for runner in RUNNERS.values()]
        given = self._given(self._selection, {name: data for aid in aids for name, data in aid.files.items()})
        env = {"HARNESS_TESTS": str(_GIVEN / "selection.json"), "TEST_TIMEOUT": f"{limits.test:g}"}
        finished = await program.run(
            self._area,
            self._checkout,
            self._gate,
            self._candidate,
            self._candidate.works[0],
            keep=_MAX_REPORT,
            env=env | {name: value for aid in aids for name, value in aid.env.items()},
            timeout=limits.run,
            given={_GIVEN: given},
            logs={PROBE_LOG: self.probe_log},
            fills_cache=self._fills_cache,
        )
        outcome = SuiteRun({}, monotonic() - began, finished.output)
        if finished.code is None:
            return replace(outcome, fault=f"did not finish: the command {finished.status}.")
        try:
            results = reports.read(self._reports(finished, await self._report_files()), finished.stderr, self._tree)
        except Unreadable as error:
            return replace(outcome, fault=f"{finished.status}, and their report cannot be read: {error}")
        failures = [one for one in results.values() if one.failures]
        results |= {one.name: replace(one, timed_out=True) for one in failures if one.seconds >= limits.test}
        if finished.code != 0 and not failures:
            results[THE_RUN] = failure_of_the_run(finished.status, lossy(finished.stderr).strip() or finished.output)
        return replace(outcome, results=results, may_have_stopped=any(map(self._selection.stops_at, failures)))

    async def _report_files(self) -> list[Path]:
        root, pattern = (await self._checkout.worktree()).path, self._gate.options.get("report")
        if not pattern or Path(pattern).is_absolute():
            return []
        names = {pattern, *(str(path.relative_to(root)) for path in root.glob(pattern))}
        return sorted({path for name in names if (path := self._checkout.file(name))})

    def _reports(self, finished: Finished, paths: list[Path]) -> Iterator[bytes]:
        if "report" not in self._gate.options:
            if finished.is_cut:
                raise Unreadable(f"it is larger than {_MAX_REPORT // 1_000_000} MB.")
            yield finished.stdout
        elif not paths:
            raise Unreadable(f"there is no {self._gate.options['report']}.")
        for path in paths:
            if (file := files.read(path, _MAX_REPORT)).fault:
                raise Unreadable(file.fault)
            yield file.data
