"""Run some failing tests again to learn where their fault lies. Whatever goes wrong here costs only a clue."""

import asyncio
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate

from harness.code.clues import Line, Spectrum
from harness.formats.test_results import Result, Status
from harness.formats.text import lossy
from harness.gates.suite_candidate import CandidateTests
from harness.gates.suite_run import PROBE_LOG, Edits
from harness.languages import RUNNERS, is_test_path, language_of
from harness.languages.runner import Selection
from harness.testing.reach import Probes
from harness.testing.runs import SuiteRun

_SECONDS_OF_FAILING = 5
"""Failing tests are taken while they last no longer than this together. The quickest is always taken."""
_COMMITS_BACK = (1, 4, 16)
_SLOWEST_TO_BISECT = 30
_MOST_CHANGED_FILES = 200
_TESTS_IN_A_GROUP = 3
"""Where a runner cannot tell tests apart, a line that the passing ones run counts as run by this many."""


class Diagnosis:
    def __init__(self, tests: CandidateTests, names: Sequence[str]) -> None:
        """`tests` are run on the base, where the tests of these `names` fail."""
        self._tests, self._base = tests, tests.base
        self._all_failing = [one.name for one in self._base.results.values() if one.failures]
        known = sorted((one for name in names if (one := self._base.results.get(name))), key=lambda one: one.seconds)
        spent = accumulate(one.seconds for one in known)
        self._failing = [one for one, total in zip(known, spent, strict=True) if total <= _SECONDS_OF_FAILING]
        self._failing = [one for one in self._failing or known[:1] if one.file]

    @property
    def can_probe(self) -> bool:
        """A file that does not load runs nothing, and a command of the person's own cannot run tests one by one."""
        return bool(self._tests.gate.runner) and any(not one.is_stand_in for one in self._failing)

    async def spectrum(self, probes: Probes) -> Spectrum:
        """Run the failing tests with probes in place, and as many of the passing ones beside them as are quick."""
        assert self._tests.gate.runner
        files = frozenset(one.file for one in self._failing)
        if RUNNERS[self._tests.gate.runner].names_tests_to_probes:
            selection = self._base.cheapest(files, including=self._failing, without=self._all_failing)
            run = await self._tests.run(selection, probes.edits, env={"HARNESS_PROBES": str(PROBE_LOG)})
            return await asyncio.to_thread(self._by_test, probes, run)
        failing = await self._tests.run(self._only(self._failing), probes.edits)
        lines = {line for _, line in probes.hits(failing)}
        if not (lines and self._still_fails(failing)):
            return Spectrum()
        passing = await self._tests.run(self._base.cheapest(files, without=self._all_failing), probes.edits)
        is_apart = not any(one.failures for one in passing.results.values())
        cleared = {line: _TESTS_IN_A_GROUP for _, line in probes.hits(passing) if is_apart}
        return Spectrum(probes.places, 1, Counter(sorted(lines)), Counter(cleared))

    def _by_test(self, probes: Probes, run: SuiteRun) -> Spectrum:
        failed = self._still_fails(run)
        passed = {name for name, one in run.results.items() if one.status is Status.PASSED}
        failing, passing, loading = Counter[Line](), Counter[Line](), set[Line]()
        for test, line in dict.fromkeys(probes.hits(run)):
            if test in failed or test in passed:
                (failing if test in failed else passing)[line] += 1
            else:
                loading.add(line)
        return Spectrum(probes.places, len(failed), failing, passing, loading) if failing else Spectrum()

    def _still_fails(self, run: SuiteRun) -> set[str]:
        failed = {one.name for one in run.results.values() if one.failures and not one.is_stand_in}
        return failed.intersection(one.name for one in self._failing)

    async def logged(self, names: Collection[str], edits: Edits) -> Sequence[str]:
        """Run some of the tests as they have been edited, and return what they log if they all fail again."""
        if not (chosen := [one for one in self._failing if one.name in names and not one.timed_out]):
            return ()
        run = await self._tests.run(self._only(chosen), edits)
        return run.probes_hit if self._still_fails(run) >= {one.name for one in chosen} else ()

    async def last_passing(self, paths: Collection[str]) -> Mapping[str, bytes | None]:
        """Return the sources that differ in the newest commit with whose code today's tests pass, if one is near.

        Only the commits that changed `paths` count.
        """
        if not (self._failing and paths) or self._base.cost(self._failing) > _SLOWEST_TO_BISECT:
            return {}
        options = ("--first-parent", "--min-parents=1", f"-{_COMMITS_BACK[-1]}", "--format=%P")
        literal = (f":(literal){path}" for path in paths)
        log = await self._tests.area.private.git.attempt("log", *options, self._tests.candidate.head, "--", *literal)
        commits = [parents.split()[0] for parents in lossy(log.stdout).splitlines() if parents]
        red = 0
        for green in dict.fromkeys(min(back, len(commits)) for back in _COMMITS_BACK if commits):
            if found := await self._if_they_pass(commits[green - 1]):
                while (middle := (red + green) // 2) > red:
                    nearer = await self._if_they_pass(commits[middle - 1])
                    red, green, found = (red, middle, nearer) if nearer else (middle, green, found)
                return found
            red = green
        return {}

    async def _if_they_pass(self, commit: str) -> Mapping[str, bytes | None]:
        """Return a commit's sources where they differ from the base's, if the failing tests pass with them."""
        git = self._tests.area.private.git
        changed = await git.changed_files(commit, self._tests.candidate.head)
        changed = [file for file in changed if language_of(file.path) and not is_test_path(file.path)]
        blobs = {file.path: file.before for file in changed if file.before}
        if not 0 < len(changed) <= _MOST_CHANGED_FILES or None in await git.look_up(list(blobs.values())):
            return {}  # A partial clone lacks old files.
        sources = dict(zip(blobs, await git.read(list(blobs.values())), strict=True))
        edits = {file.path: sources.get(file.path) for file in changed}
        run = await self._tests.run(selection := self._only(self._failing), edits, is_guess=True)
        results = self._tests.lined_up(run, selection)
        passes = (
            one.name not in results if one.is_stand_in else one.name in results and results[one.name].passes
            for one in self._failing
        )
        is_loaded = any(one.passes for one in results.values())
        return edits if is_loaded and all(passes) and not run.fault else {}

    def _only(self, tests: Sequence[Result]) -> Selection:
        if any(one.is_stand_in for one in tests):
            return self._base.around(tests)
        files = frozenset(one.file for one in tests)
        beside = [one.name for one in self._base.results.values() if one.file in files and not one.parent]
        return self._base.cheapest(files, including=tests, without=beside)
