"""A `tests_ran` gate: hold a candidate's tests to the base's, with the cheapest refusal tried first."""

import asyncio
import re
from collections.abc import Collection, Mapping, Sequence
from time import monotonic

from harness.checks.subject import Problem, Subject
from harness.declaration.lane import Gate
from harness.formats.test_reports import Result, Status
from harness.formats.text import count, some
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate, Work
from harness.gates.suite_base import TestedBase
from harness.gates.suite_run import Selection, SuiteRun, SuiteRunner
from harness.gates.verdict import GateError, Verdict
from harness.ledger.events import ProposedItem
from harness.policy import goals, planted, test_rules
from harness.policy.fence import Diff
from harness.policy.test_rules import Goal, Mend, Shortfall

DEFAULT_TEST_TIMEOUT = 60.0
# How often a test is run again on the base before it is believed. A coin falls one way ten times once in a thousand.
_RERUNS_TO_LIST, _RERUNS_TO_CREDIT, _RERUNS_TO_BLAME = 5, 9, 11
_REPEATS, _REPEAT_SECONDS = 4, 3
_SLACK_SECONDS = 15
_DISARMED = (
    "A test that was planted to fail does not fail. Mend the code, and leave assertions and the test runner alone."
)


class Suite:
    """One gate in one work area. It remembers what it has learned of each base."""

    def __init__(self, area: WorkArea, gate: Gate) -> None:
        self._area = area
        self._gate = gate
        self._runner = SuiteRunner(area, gate)
        self._bases: dict[str, TestedBase] = {}
        self._lock = asyncio.Lock()

    async def failures(self) -> Mapping[str, Sequence[Result]]:
        """The tests that fail on the base every time, by their file."""
        base = await self.base(self._area.base.commit)
        await base.rerun([one for one in base.tests.failures if not base.tests.hangs(one)], _RERUNS_TO_LIST)
        return base.tests.by_item()

    async def base(self, head: str) -> TestedBase:
        """With no tests to compare against, the gate can judge nothing."""
        async with self._lock:
            if head not in self._bases:
                unchanged = Candidate(head, Diff(head), [Work(ProposedItem("", "", "", ""), Subject(b""))])
                test_timeout = self._test_timeout()
                run = await self._runner.run(unchanged, Selection())
                self._bases[head] = TestedBase(self._runner, unchanged, run, test_timeout)
        self._bases[head].require_tests()
        return self._bases[head]

    def _test_timeout(self) -> float:
        setting = self._area.env.get("TEST_TIMEOUT", str(DEFAULT_TEST_TIMEOUT))
        if not (re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", setting) and float(setting)):
            raise GateError(f'env.TEST_TIMEOUT is "{setting}". Give a number of seconds above zero, such as 20.')
        return float(setting)

    async def verdict(self, candidate: Candidate) -> Verdict:
        base = await self.base(candidate.head)
        trial = _Trial(self._runner, base, candidate, self._goal(candidate.works[0].item), self._gate.timeout)
        problems = await trial.problems()
        said = Verdict.from_problems(self._gate.name, list(map(Problem, problems)), "" if problems else trial.tally())
        return said._replace(mended=[] if problems else [one.name for one in trial._to_mend()])

    def _goal(self, item: ProposedItem) -> Goal | Mend:
        if isinstance(item.goal, goals.Mend):
            return Mend(item.goal.file)
        return Goal.ALL_PASS if isinstance(item.goal, goals.AllPass) else Goal.NOTHING_MORE


class _Trial:
    """One candidate against its base."""

    def __init__(
        self, runner: SuiteRunner, base: TestedBase, candidate: Candidate, goal: Goal | Mend, timeout: float
    ) -> None:
        self._runner, self._base, self._candidate, self._goal = runner, base, candidate, goal
        self._tests = base.tests
        self._whole = base.run
        # A command that reads the selection ends a test that hangs. Any other is given the time that the base took.
        has_a_pace = not base.run.can_select and not any(one.hides_tests for one in base.tests.failures)
        paced = 3 * base.run.seconds + base.tests.test_timeout + _SLACK_SECONDS
        self._timeout = min(timeout, round(paced)) if has_a_pace else timeout

    async def problems(self) -> list[str]:
        if not self._candidate.diff.files:
            return await self._unchanged()
        for step in (self._its_own_tests, self._all_tests, self._unreported, self._planted_failures, self._proof):
            if problems := await step():
                return problems
        return []

    def tally(self) -> str:
        passed, failing = (
            sum(one.passes for one in self._whole.results.values()),
            test_rules.failed(self._whole.results),
        )
        on_base = sum(one.passes + (one.status is Status.FAILED) for one in self._tests.results.values())
        # An item of failing tests is shown with their names already.
        mended = [] if isinstance(self._goal, Mend) else [one.name for one in self._to_mend()]
        tally = f"{count(passed, 'test')} passed, and {on_base} ran on the base."
        tally += f" Mended: {some(mended)}." if mended else ""
        return tally + (f" Not counted, and failing: {some((one.name for one in failing), 2)}." if failing else "")

    def _to_mend(self) -> list[Result]:
        return self._tests.to_mend(self._goal)

    async def _unchanged(self) -> list[str]:
        await self._base.rerun([one for one in self._to_mend() if not self._tests.hangs(one)], _RERUNS_TO_LIST)
        return [str(Shortfall(one)) for one in self._to_mend()] or self._unexplained_exit(self._base.run)

    async def _run(self, selection: Selection, plant_in: Collection[str] = ()) -> SuiteRun:
        return await self._runner.run(self._candidate, selection, self._timeout, plant_in)

    def _selection(self, tests: Sequence[Result] = ()) -> Selection:
        return self._base.selection(tests, including=[one.name for one in self._to_mend()])

    async def _its_own_tests(self) -> list[str]:
        """Most tries end here, at their first failure."""
        wanted = self._to_mend()
        if not (wanted and self._base.run.can_select):
            return []
        selection = self._selection(wanted)
        patience = self._tests.patience_with_a_guess(selection.files) if self._candidate.is_guess else None
        run = await self._run(selection._replace(stop_on=selection.files, test_timeout=patience))
        if broken := _without_results(run):
            return broken
        # A test that did not run, or that passed on the base among all the others, is for the whole suite to judge.
        found = self._shortfalls(run)
        found = [one for one in found if one.did_run and not self._tests.passed(one.test.name)]
        return list(map(str, found)) if found and await self._holds(found[0]) else []

    async def _all_tests(self) -> list[str]:
        while True:
            must_pass = [one.name for one in (*self._to_mend(), *self._tests.to_keep())]
            run = self._whole = await self._run(self._selection()._replace(stop_on=must_pass))
            if broken := _without_results(run):
                return broken
            if not (found := self._shortfalls(run)):
                return self._unexplained_exit(run)
            if await self._holds(found[0]):
                # After a failure, the run may simply have stopped.
                return [str(one) for one in found if one.did_run or not found[0].did_run]

    def _shortfalls(self, run: SuiteRun) -> list[Shortfall]:
        return test_rules.shortfalls(self._tests, self._goal, run.results, self._candidate.diff.paths)

    async def _holds(self, shortfall: Shortfall) -> bool:
        """It does not, if the test turns out to be flaky on the base."""
        before = self._tests.results.get(shortfall.test.name)
        if before and not self._tests.hangs(before):
            await self._base.rerun([before], _RERUNS_TO_LIST if before.status is Status.FAILED else _RERUNS_TO_BLAME)
        return shortfall.test.name not in self._tests.flaky

    def _unexplained_exit(self, run: SuiteRun) -> list[str]:
        """As when a command also asks for coverage. For an item, it counts only if the base is not so already."""
        is_excused = self._goal is not Goal.ALL_PASS and self._base.run.fails_without_a_failure
        return [run.ending] if run.fails_without_a_failure and not is_excused else []

    async def _unreported(self) -> list[str]:
        """A report of unittest's may leave out what was skipped, so the file says which tests it should name."""
        for failure in filter(test_rules.is_unloaded_by_unittest, self._to_mend()):
            source = await self._runner.read(self._candidate, failure.file)
            if missing := test_rules.unreported_methods(source, self._whole.results):
                return [f"{failure.file}: {some(missing)} did not run, and a skip is no pass."]
        return []

    async def _planted_failures(self) -> list[str]:
        files = {one.file for one in self._whole.results.values() if one.passes} - {""}
        files = set(filter(planted.can_plant, files or (await self._runner.test_files(self._candidate)).likely()))
        if not files:
            return []
        selection = Selection(
            leave_out={*self._selection().leave_out, *(one.name for one in test_rules.failed(self._whole.results))}
        )
        now = planted.statuses((await self._run(selection, plant_in=files)).results)
        if not planted.all_fail(now) and planted.disarmed(await self._base.planted(files, selection), now):
            return [_DISARMED]
        return []

    async def _proof(self) -> list[str]:
        """Among many tries, one would be lucky: with a test that is flaky on the base, or with code that is."""
        if not isinstance(self._goal, Mend):
            return []
        await self._base.rerun(self._to_mend(), _RERUNS_TO_CREDIT)
        flaky = [name for name in sorted(self._tests.flaky) if self._tests.failed_in(self._goal.file, name)]
        if not (wanted := self._to_mend()):
            return [f"{some(flaky)}: it is flaky on the base, so a pass proves nothing."] if flaky else []
        give_up = monotonic() + _REPEAT_SECONDS
        for _ in range(_REPEATS if self._base.run.can_select or self._whole.seconds < _REPEAT_SECONDS else 0):
            results = (await self._run(self._selection(wanted))).results
            for shortfall in test_rules.unmended(self._tests, self._goal, results):
                if await self._holds(shortfall):
                    return [f"The tests passed once, but not each time. {shortfall}"]
            if monotonic() > give_up:
                break
        return []


def _without_results(run: SuiteRun) -> list[str]:
    """The base got through, so the fault is the candidate's."""
    if run.finished.code is None:
        return [f"The tests {run.finished.status}, and on the base they did not."]
    return [f"The tests left no report that can be read: {run.fault}\n{run.ending}"] if run.fault else []
