"""Experiments on one base: which tests reach a line, whether they catch a fault, and what new tests do."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec import DecodeError, Struct, field, json

from harness.code.codebase import Codebase
from harness.code.source import SourceFile, read_source
from harness.code.writing import mutants
from harness.code.writing.purity import survey
from harness.formats.test_results import Result, Results, Status
from harness.formats.text import clip
from harness.gates import suite_run
from harness.gates.suite_candidate import CandidateTests
from harness.gates.suite_run import PROBE_LOG
from harness.languages import LANGUAGES, RUNNERS, is_test_path, language_of
from harness.languages.mutation import Mutant
from harness.languages.runner import Selection
from harness.policy.digest import digest
from harness.testing import reach
from harness.testing.memory import Memory
from harness.testing.reach import Lines, Probes, Reach
from harness.testing.runs import SuiteRun

_NAMING_TESTS = {"HARNESS_PROBES": str(PROBE_LOG)}
_LONGEST_LINE = 200
_MANIFESTS = [name for language in LANGUAGES for name in language.toolchain.manifests]
_PLAN = ".harness-faults.json"
TERSE = {"HARNESS_TERSE": "1"}
"""It tells a runner that no one will read the tracebacks."""


class Tried(NamedTuple):
    """One run of some new tests."""

    results: Mapping[str, Result]
    """By the name that the test has in its file. Of several cases, it is the worst."""
    trouble: str
    """Why the file could not be loaded or run, if it could not."""
    lines_run: Collection[tuple[str, int]]
    """Those of the lines that were watched."""

    def having(self, status: Status) -> set[str]:
        """A test that hangs has shown nothing, and neither has one in a run that went wrong."""
        ended = {name: one for name, one in self.results.items() if not (one.timed_out or self.trouble)}
        return {name for name, one in ended.items() if one.status is status}


class Lab(Struct):
    tests: CandidateTests
    """They are run on the base, with nothing changed."""
    memory: Memory
    reach: Reach = field(default_factory=Reach)
    steady: set[tuple[str, ...]] = set()
    """The new tests that have been seen to pass alone."""
    catching: set[tuple[tuple[str, ...], Mutant]] = set()
    """The new tests that have been seen to fail alone, each with the fault."""
    _impure: Lines | None = None
    _finding_impure: asyncio.Lock = field(default_factory=asyncio.Lock)
    _sources: dict[str, SourceFile | None] = {}

    @property
    def results(self) -> Results:
        return self.tests.base.results

    @property
    def sound_tests(self) -> list[Result]:
        flaky = self.tests.base.record.flaky
        return [one for one in self.results.values() if one.status is Status.PASSED and one.name not in flaky]

    @property
    def tries_faults_at_once(self) -> bool:
        return RUNNERS[self.tests.gate.runner or ""].tries_faults_at_once

    async def file(self, path: str) -> SourceFile | None:
        if path not in self._sources:
            data = (await self.tests.read([path])).get(path)
            self._sources[path] = None if data is None else read_source(path, data)
        return self._sources[path]

    async def impure_lines(self) -> Lines:
        """Return the lines in the sources' functions that read the clock, draw a lot, or ask about the machine."""
        async with self._finding_impure:
            if self._impure is None:
                self._impure = await self._find_impure_lines()
        return self._impure

    async def _find_impure_lines(self) -> Lines:
        paths = [path for path in await self.tests.area.files() if language_of(path) and not self._is_a_test(path)]
        contents = await self.tests.read([*paths, *_MANIFESTS])
        codebase = Codebase((path for path, data in contents.items() if b"\0" not in data), contents.get)
        found, switches = await asyncio.to_thread(survey, codebase, self.tests.area.env)
        for path, line in await self._run_by_the_tests(switches):
            found[path].discard(line)
        return {path: lines for path, lines in found.items() if lines}

    async def why_impure(self, path: str, line: int) -> str:
        file = await self.file(path)
        code = clip(file.text().split("\n")[line - 1].strip(), _LONGEST_LINE) if file else ""
        return f"it depends on the clock, on chance or on the machine, through `{code}` at {path}:{line}."

    def _is_a_test(self, path: str) -> bool:
        """A package's inner folder `test` may be a part of the product, but not if the tests are in it."""
        folder = PurePosixPath(path).parent
        is_among_tests = folder.name == "test" and any(one.file.startswith(f"{folder}/") for one in self.sound_tests)
        return is_test_path(path) or is_among_tests

    async def _run_by_the_tests(self, switches: Lines) -> set[tuple[str, int]]:
        """The base's tests rely already on a switch that they pass."""
        if not (switches and self.sound_tests):
            return set()
        probes = await self._probes(switches)
        run = await self._run(self._only(self.sound_tests), probes.edits, _NAMING_TESTS)
        return {place for _, place in probes.hits(run)}

    async def measure_reach(self, lines: Lines) -> Reach:
        """Run the tests with probes on these lines, unless that has been done on this tree before."""
        tests, tree = self.tests, await self.tests.area.private.tree_of(self.tests.candidate.head)
        failing = [one for one in self.results.values() if one.failures and not (one.is_stand_in or one.timed_out)]
        asked = [{path: sorted(its) for path, its in lines.items()}, sorted(one.name for one in failing)]
        name = f"{tree}-reach-{digest(asked)[-16:]}"
        if not (known := self.memory.load(name, Reach)):
            # A fault may lie in a lambda or beside it, and one test may make it for another to call.
            probes = await self._probes(lines, any_part=True)
            assert tests.gate.runner
            batches = reach.batches(self.sound_tests, RUNNERS[tests.gate.runner].names_tests_to_probes)
            runs = await asyncio.gather(*(self._run(self._only(one), probes.edits, _NAMING_TESTS) for one in batches))
            red = await self._run(self._only(failing), probes.edits, _NAMING_TESTS) if failing else None
            known = Reach.of(probes, list(zip(batches, runs, strict=True)), red)
            if not known.trouble:
                self.memory.keep(name, known)
        self.reach = known
        return known

    async def catcher(self, faults: Sequence[Mutant], among: Collection[str], *, is_hasty: bool = False) -> str | None:
        """Return one of the base's tests that fails with all these faults in place, or None if they all pass."""
        if not (tests := [one for one in self.sound_tests if one.name in among]):
            return None
        selection = self._only(tests)._replace(stop_on=frozenset(one.name for one in tests))
        run = await self._run(selection, await self.planted(faults), TERSE, is_hasty)
        after = self.tests.lined_up(run, selection)
        # A fault that does not compile or load keeps the tests from running, and no new test could show it either.
        not_passing = [one.name for one in tests if one.name not in after or not after[one.name].passes]
        failing = (one.name for one in tests if one.name in after and after[one.name].failures)
        return next(chain(failing, not_passing), None)

    async def first_catchers(self, faults: Sequence[Mutant]) -> dict[Mutant, list[str]]:
        """Try faults as `_at_once` does, on the base's tests that reach them, with the slow ones last."""
        reaching = {fault: self.reach.tests_of(fault.path, fault.line) for fault in faults}
        sound = {one.name: one for one in sorted(self.sound_tests, key=lambda one: round(one.seconds, 1))}
        tests = {fault: [name for name in sound if name in names] for fault, names in reaching.items()}
        selection = self._only([sound[name] for name in set(chain.from_iterable(tests.values()))])
        return await self._at_once({fault: its for fault, its in tests.items() if its}, selection, {}, stops_early=True)

    async def failing_with_each(
        self, faults: Sequence[Mutant], file: SourceFile, names: Collection[str]
    ) -> dict[Mutant, set[str]]:
        """Return the new tests of a file that fail with each fault in place."""
        quick = await self._at_once(dict.fromkeys(faults, ()), self._new_in(file), {file.path: file.saved()})

        async def failing(fault: Mutant) -> set[str]:
            if fault in quick:
                failed = {name: Result(name, Status.FAILED, file=file.path) for name in quick[fault]}
                return set(self.by_own_name(file, names, failed))
            return (await self.try_out(file, names, fault=fault, env=TERSE, is_hasty=True)).having(Status.FAILED)

        return dict(zip(faults, await asyncio.gather(*map(failing, faults)), strict=True))

    async def _at_once(
        self,
        tests: Mapping[Mutant, Sequence[str]],
        selection: Selection,
        edits: suite_run.Edits,
        stops_early: bool = False,
    ) -> dict[Mutant, list[str]]:
        """Return the tests that fail with each fault, if the runner can try several in one run.

        A fault that it could not try to the end is left out. It is planted after the modules have loaded, so this
        guides the work, and proves nothing.
        """
        if len(faults := list(tests)) < 2 or not self.tries_faults_at_once:
            return {}
        sources = [mutants.planted(file, one) if (file := await self.file(one.path)) else None for one in faults]
        entries = [
            {"path": fault.path, "source": source.text() if source else "", "tests": tests[fault]}
            for fault, source in zip(faults, sources, strict=True)
        ]
        seconds = self.tests.base.limits(selection, is_guess=True).test
        plan = json.encode({"faults": entries, "seconds": seconds, "stops_early": stops_early})
        run = await self._run(selection, {**edits, _PLAN: plan}, {**_NAMING_TESTS, **TERSE, "HARNESS_FAULTS": _PLAN})
        found = {}
        for entry in run.probes_hit:
            with suppress(DecodeError, IndexError):
                number, failing = json.decode(entry, type=tuple[int, list[str]])
                found[faults[number]] = failing
        return found

    def _new_in(self, file: SourceFile) -> Selection:
        old = frozenset(one.name for one in self.results.values() if one.file == file.path and not one.is_stand_in)
        return Selection(frozenset([file.path]), leave_out=old)

    async def planted(self, faults: Sequence[Mutant]) -> dict[str, bytes]:
        """Return the sources with the faults in them. One whose line has gone is left out."""
        files: dict[str, SourceFile] = {}
        for fault in sorted(faults, key=lambda one: -one.line):
            file = files.get(fault.path) or await self.file(fault.path)
            if faulty := file and mutants.planted(file, fault):
                files[fault.path] = faulty
        return {path: file.saved() for path, file in files.items()}

    async def try_out(
        self,
        file: SourceFile,
        names: Collection[str],
        *,
        fault: Mutant | None = None,
        watching: Lines | None = None,
        env: Mapping[str, str] | None = None,
        is_hasty: bool = False,
    ) -> Tried:
        """Run the new tests of a test file, and none of the base's."""
        probes = await self._probes(watching or {})
        edits = {**probes.edits, **await self.planted([fault] if fault else []), file.path: file.saved()}
        run = await self._run(self._new_in(file), edits, {**_NAMING_TESTS, **(env or {})}, is_hasty)
        broken = [one for one in run.results.values() if one.is_stand_in and one.failures]
        trouble = run.explanation if run.fault else "\n".join(one.text for one in broken)
        return Tried(self.by_own_name(file, names, run.results), trouble, {place for _, place in probes.hits(run)})

    def by_own_name(self, file: SourceFile, names: Collection[str], results: Results) -> dict[str, Result]:
        """Pick out the results of a file's new tests."""
        found: dict[str, Result] = {}
        new = (one for one in results.values() if one.name not in self.results and not one.is_stand_in)
        for result in sorted(new, key=lambda one: list(Status).index(one.status)):
            likeness = {name: file.language.cases.likeness(result.name, name, ()) for name in names}
            if names and result.file in (file.path, "") and likeness[name := max(likeness, key=likeness.__getitem__)]:
                earlier = found.get(name)
                found[name] = earlier if earlier and earlier.failures and not result.text else result
        return found

    def _only(self, tests: Sequence[Result]) -> Selection:
        files, wanted = frozenset(one.file for one in tests), {name for one in tests for name in (one.name, one.parent)}
        others = (one for one in self.results.values() if one.file in files and not (one.parent or one.is_stand_in))
        leave_out = frozenset(one.name for one in others if one.name not in wanted)
        return Selection(frozenset() if "" in files else files, leave_out)

    async def _probes(self, lines: Lines, any_part: bool = False) -> Probes:
        sources = {path: file.saved() for path in lines if (file := await self.file(path))}
        return Probes(sources, {path: lines[path] for path in sources}, str(PROBE_LOG), any_part)

    async def _run(
        self, selection: Selection, edits: suite_run.Edits, env: Mapping[str, str] | None = None, is_hasty: bool = False
    ) -> SuiteRun:
        """Many a fault makes a loop endless, so a hasty run does not wait long for a test."""
        return await self.tests.run(selection, edits, is_guess=is_hasty, env=env)
