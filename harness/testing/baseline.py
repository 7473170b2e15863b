"""What the tests do on one base: a run of them all, and what running some of them again has shown."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from pathlib import PurePosixPath
from time import monotonic
from typing import NamedTuple

from msgspec.structs import replace

from harness.errors import HarnessError
from harness.formats.test_results import EVERY_FILE, THE_RUN, Result, Results, Status
from harness.languages.runner import Selection
from harness.policy import test_rules
from harness.policy.test_rules import Expected
from harness.testing.memory import BaseRecord
from harness.testing.runs import Limits, SuiteRun

RunTests = Callable[[Selection, Limits], Awaitable[SuiteRun]]

QUICK_SECONDS = 3
"""Tests that take no longer than this can be run again without a thought."""
_NEIGHBOURS_SECONDS = 1
_RERUN_SECONDS = 10
_WHOLE_RERUNS = 4
_LEAST_PATIENCE, _LEAST_PAUSE = 30, 10
_SLOWDOWN = 3
"""How many times as long as on the base a test may take."""
_SLACK_SECONDS = 15


class Lack(NamedTuple):
    """Why a test fails in the sandbox, through no fault of the code."""

    reason: str
    can_be_mended: bool = True


class UnusableBase(HarnessError):
    """With no tests to compare against, nothing can be judged."""


async def measure(
    run_tests: RunTests, test_timeout: float, timeout: float, is_supervised: bool, may_not_start: bool
) -> BaseRecord:
    """Run all of a base's tests. A test that overruns is waited for, since it may be slow and sound.

    With `may_not_start`, a run that fails before its first test is the base's own failure, and not the set-up's.
    """
    patience = min(max(_LEAST_PATIENCE, 6 * test_timeout), timeout / 4)
    limits = Limits(test_timeout, max(test_timeout, _LEAST_PAUSE), timeout, patience)
    run = await run_tests(Selection(), limits)
    if may_not_start and not run.fault and run.results.keys() == {THE_RUN}:
        run = replace(run, results={THE_RUN: replace(run.results[THE_RUN], unit=EVERY_FILE)})
    else:
        run = _usable(run)
    least_limit = test_timeout
    # A command of one's own has one limit for all its tests, so it is waited for in a second run.
    if not is_supervised and (overran := sum(one.timed_out for one in run.results.values())):
        longer = min(patience, timeout / 2 / overran)
        again = await run_tests(Selection(), limits._replace(test=longer)) if longer > test_timeout else run
        if not again.fault and sum(one.timed_out for one in again.results.values()) < overran:
            run, least_limit = again, longer
    return BaseRecord.of(run, least_limit, selects=is_supervised or None)


def _usable(run: SuiteRun) -> SuiteRun:
    advice = "Check the gate, and the lane's mounts and env."
    if run.fault or run.lacks:
        raise UnusableBase(f"on the base: {run.lacks or run.explanation}\n{advice}")
    if not any(one.passes + one.failures for one in run.results.values() if one.name != THE_RUN):
        said = run.results[THE_RUN].text if THE_RUN in run.results else run.output[-2000:]
        raise UnusableBase(f"no test ran on the base. {advice} {said}")
    return run


def _needs_the_whole_suite(result: Result) -> bool:
    """Return whether a result stands for more than the tests of one file, or has no file to be selected by."""
    return not result.file or (result.is_stand_in and bool(result.unit))


class Baseline:
    def __init__(
        self,
        record: BaseRecord,
        run_tests: RunTests,
        timeout: float,
        remeasure: Callable[[], Awaitable[BaseRecord]] | None,
    ) -> None:
        """`remeasure` is given for a record of an earlier day, which a rerun may contradict."""
        self.record = record
        self.lacks: dict[str, Lack] = {}
        """By the name of the test that fails for it."""
        self._run_tests, self._timeout, self._remeasure = run_tests, timeout, remeasure
        self._lock = asyncio.Lock()

    @property
    def results(self) -> Results:
        return self.record.results

    @property
    def failures(self) -> list[Result]:
        """The failures that have not turned out to be flaky, or to be the sandbox's."""
        explained = self.record.flaky.union(self.lacks)
        return [one for one in self.results.values() if one.failures and one.name not in explained]

    @property
    def spare_seconds(self) -> float:
        """What a further check may add to the run of the whole suite."""
        return max(QUICK_SECONDS, self.record.seconds / 10)

    def cost(self, tests: Iterable[Result]) -> float:
        """Estimate the seconds that a run of just these tests would take."""
        tests = list(tests)
        takes_them_all = not self.record.selects or any(map(_needs_the_whole_suite, tests))
        return self.record.seconds if takes_them_all else sum(one.seconds for one in tests)

    def whole(self, including: Collection[str] = ()) -> Selection:
        return self._without((one.name for one in self.failures if one.timed_out), including)

    def around(self, tests: Sequence[Result]) -> Selection:
        """Select some tests, with their quick neighbours."""
        if any(map(_needs_the_whole_suite, tests)):
            return self.whole([one.name for one in tests])
        return self.cheapest(frozenset(one.file for one in tests), including=tests)

    def namesakes(self, paths: Iterable[str]) -> list[Result]:
        """Return the tests of the files that are named after some sources."""
        stems = {PurePosixPath(path).stem for path in paths}
        return [one for one in self.results.values() if any(stem in PurePosixPath(one.file).stem for stem in stems)]

    def cheapest(
        self, files: frozenset[str], including: Sequence[Result] = (), without: Collection[str] = ()
    ) -> Selection:
        """Select the tests of some files, less those that hang or would make the run slow."""
        names = {name for one in including for name in (one.name, one.parent)}
        others = [one for one in self.results.values() if one.file in files and not (one.parent or one.name in names)]
        costly, spent = [*without], 0.0
        for one in sorted(others, key=lambda one: one.seconds):
            if (spent := spent + one.seconds) > _NEIGHBOURS_SECONDS or one.timed_out:
                costly.append(one.name)
        return self._without(costly, names)._replace(files=files)

    def _without(self, names: Iterable[str], including: Collection[str]) -> Selection:
        # What hangs is still run for the sake of the tests in it that pass: its subtests, or its file's tests.
        passing = [one for one in self.results.values() if one.passes]
        holders = [
            hang.name
            for hang in self.results.values()
            if hang.timed_out and any(one.parent == hang.name or hang.could_hide(one) for one in passing)
        ]
        return Selection(leave_out=frozenset(names).difference(including, holders, [THE_RUN]))

    def limits(self, selection: Selection, is_guess: bool = False) -> Limits:
        """A test may take `TEST_TIMEOUT`, or longer if the base's slowest did. Many a guess makes a loop endless."""
        record = self.record
        chosen = (one for one in self.results.values() if one.file in (selection.files or [one.file]))
        slowest = max(
            (one.seconds for one in chosen if not one.timed_out and one.name not in selection.leave_out), default=0
        )
        for_a_test = max(record.least_limit, _SLOWDOWN * slowest)
        between_tests = max(record.least_limit, _LEAST_PAUSE, _SLOWDOWN * record.longest_pause)
        # A command that is not known to end a test that hangs is held to the pace of its base.
        has_a_pace = not record.selects and not any(one.is_stand_in for one in self.failures)
        paced = round(_SLOWDOWN * record.seconds + for_a_test + _SLACK_SECONDS)
        return Limits(
            round(min(for_a_test, 0.5 + 5 * slowest) if is_guess else for_a_test, 1),
            round(between_tests, 1),
            min(self._timeout, paced) if has_a_pace else self._timeout,
        )

    def lined_up(self, run: SuiteRun, selection: Selection, changed: Collection[str] = ()) -> Results:
        """Return a run's results under the base's names, and note whether the command kept to its selection."""
        outside = {name for name, one in self.results.items() if selection.files and one.file not in selection.files}
        if self.record.selects is None and outside and not (run.fault or run.may_have_stopped):
            self.record.selects = outside.isdisjoint(run.results)
        left_out = selection.leave_out.difference(run.results)
        return test_rules.line_up(Expected(self.results, (), changed, left_out), run.results)

    async def confirm(self) -> None:
        """Check that the failures of a record from an earlier day still fail, if that is cheap."""
        failures = [one for one in self.failures if not one.timed_out]
        if self._remeasure and failures and self.cost(failures) <= self.spare_seconds:
            async with self._lock:
                await self._rerun(failures, 1)

    async def look_for_flakiness(self, tests: Sequence[Result], times: int) -> None:
        """Run some tests again, to find those that are flaky, until each has had `times` turns in all."""
        async with self._lock:
            reruns = self.record.reruns
            doubted = [one for one in tests if not one.timed_out and one.name not in self.record.flaky]
            if self.cost(doubted) > _RERUN_SECONDS:
                times = 1
            if doubted := [one for one in doubted if reruns.get(one.name, 0) < times]:
                await self._rerun(doubted, times - min(reruns.get(one.name, 0) for one in doubted))
                self.record.reruns |= {one.name: times for one in doubted}

    async def _rerun(self, tests: Sequence[Result], times: int) -> None:
        record = self.record
        alone = await self._find_flaky(self.around(tests), tests, times, defaultdict(set))
        explained = record.flaky | record.order_dependent
        steady = [one for one in tests if one.name not in explained]
        odd = [one for one in steady if alone[one.name] and one.status not in alone[one.name]]
        if odd and self._remeasure:
            self.record, self._remeasure = await self._remeasure(), None
            return await self._rerun([self.results[one.name] for one in tests if one.name in self.results], times)
        # A test that fails among the others and passes alone is flaky, or else another one leaks state into it.
        if failing := [one for one in odd if one.failures]:
            first_time = defaultdict(set, {name: {one.status} for name, one in self.results.items()})
            await self._find_flaky(self.whole(), failing, _WHOLE_RERUNS, first_time)
        record.order_dependent |= {one.name for one in odd} - record.flaky
        return None

    async def _find_flaky(
        self, selection: Selection, tests: Sequence[Result], times: int, seen: defaultdict[str, set[Status]]
    ) -> defaultdict[str, set[Status]]:
        """Run one selection several times, and add to `seen`. A test is flaky only if the same run ends two ways."""
        give_up = monotonic() + _RERUN_SECONDS
        for _ in range(times):
            run = await self._run_tests(selection, self.limits(selection))
            if run.fault:
                break  # That says nothing of any one test.
            results = self.lined_up(run, selection)
            self.record.varying |= results.keys() - run.results.keys()
            gone = {one.name: replace(one, status=Status.PASSED) for one in tests if one.is_stand_in}
            for name, one in (gone | results).items():
                seen[name].add(one.status)
            self.record.flaky |= {name for name in self.results if len(seen[name]) > 1}
            if self.record.flaky.issuperset(one.name for one in tests) or monotonic() + run.seconds > give_up:
                break
        return seen
