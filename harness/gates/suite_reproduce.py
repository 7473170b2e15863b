"""Hold a candidate to the goal `Reproduce`: a new test fails on the base through the bug, and the change mends it."""

from collections.abc import Sequence
from time import monotonic

from harness.formats.test_results import Status
from harness.formats.text import clip, one_line, some
from harness.gates.suite_adding import Adding
from harness.gates.suite_candidate import CandidateTests
from harness.gates.verdict import Verdict
from harness.languages.runner import Selection
from harness.policy.goals import Reproduce
from harness.policy.test_rules import Shortfall
from harness.testing.baseline import QUICK_SECONDS
from harness.testing.bug_change import FailedTest
from harness.testing.runs import SuiteRun

_ROUNDS = 3
_NO_TEST = "There is no new test. Add one, in a test file, that fails because of the reported bug."
_NO_FAILURE = (
    "No new test fails without the fix, so the bug is not shown. "
    "Add a test that asserts the right behaviour, as the report gives it, and fails on the code as it was."
)
_NOT_LOADED = (
    "Without the fix, the tests cannot be loaded or fail outside any test, which does not show the bug. "
    "Use only names that the code has already, and put the check inside a named test."
)
_UNSTEADY = "It is flaky, or it reads the source's text. Call the code, and check what that does."


class Reproduction(Adding):
    """The usual trial, with the proof of the bug before it."""

    def __init__(self, tests: CandidateTests) -> None:
        super().__init__(tests)
        self._items = [work.item for work in tests.candidate.works if isinstance(work.item.goal, Reproduce)]
        self.shown: list[FailedTest] = []
        """The new tests that fail on the base."""

    async def problems(self) -> list[str]:
        for step in (self.unproved_bug, self._unproved_fix, self._unsteady, self._usual_problems, self._unrun):
            if problems := await step():
                return problems
        return await self._broken(lifted={test.result.name for test in self._fixed if test.was_marked})

    def verdict(self) -> Verdict:
        """Say how the tests failed on the base. Review shows the last line first."""
        verdict, mended = super().verdict(), [test.result.name for test in self._fixed]
        # A subtest says what went wrong, and its parent only that something did.
        parents = {test.result.parent for test in self.shown}
        first, caveats = next(test for test in self.shown if test.result.name not in parents), list(verdict.caveats)
        in_full = f"On the base, {first.result.name} failed:\n{clip(first.result.text, 900)}"
        in_brief = f"On the base, {one_line(first.result.name)} fails: {first.symptom}"
        if marks := {test.result.name: test.mark for test in self.shown if test.mark}:
            is_strict = all(mark.is_strict for mark in marks.values())
            then = "will fail the suite once it passes" if is_strict else "counts only once its mark is removed"
            caveats.insert(0, f"The bug is not fixed. {some(marks)} is marked as expected to fail, and {then}.")
        if unseen := self.change.unseen_errors(self.shown):
            caveats.append(f"The report names {some(unseen)}, and the failure does not. It may show another bug.")
        if values := self.change.special_cases(self.shown):
            caveats.append(f"The fix singles out {some(values)}, as the new test has it. It may mend only that input.")
        outcome = "It still fails." if first.mark else "With the change it passes."
        output = f"{in_full}\n{in_brief} — {outcome} {verdict.output}"
        return verdict._replace(output=output, caveats=caveats, mended=mended)

    @property
    def _fixed(self) -> list[FailedTest]:
        return [test for test in self.shown if not test.mark]

    @property
    def _selection(self) -> Selection:
        """The changed test files, without the tests that hang. With no file that is seen to hold tests, all run."""
        return self._base.whole()._replace(files=frozenset(self.change.files_with_tests))

    # The steps, in order.

    async def unproved_bug(self) -> list[str]:
        """Run the new tests without the fix, and return why they do not show the bug."""
        report = "\n".join(item.text for item in self._items)
        if altered := await self._altered(report):
            return altered
        change = self.change
        if change.only_comments:
            sources = some(file.path for file in change.fix)
            return [f"Only comments or layout changed in {sources}, and that fixes nothing. Change what the code does."]
        if not change.tests:
            return [_NO_TEST]
        if (run := await self._tests.run(self._selection, change.without_the_fix)).fault:
            return [run.explanation]
        failures = [one for one in run.results.values() if one.failures]
        paths = {"", *(file.path for file in change.tests)}
        failed = [change.failed_test(one) for one in failures if one.file in paths and not one.is_stand_in]
        self.shown = [test for test in failed if self._is_new(test)]
        unloaded = [one for one in failures if one.is_stand_in and one.name not in self._base.results]
        if unloaded:
            return [f"{_NOT_LOADED}\n{Shortfall(unloaded[0])}"]
        if not self.shown or (change.fix and not self._fixed):
            return [_NO_FAILURE]
        return list(filter(None, map(change.objection, self.shown)))

    def _is_new(self, test: FailedTest) -> bool:
        """A test that the base has as an expected failure counts as new when its mark is taken away."""
        return not test.mark if test.was_marked else test.result.name not in self._base.results

    async def _unproved_fix(self) -> list[str]:
        fixed = {test.result.name for test in self._fixed}
        if len(self._items) > 1:  # Proposals that are accepted together must each keep their own proof.
            lost = [name for item in self._items for name in item.tests if name not in fixed]
            if lost or len(self.shown) < len(self._items):
                return [f"{some(lost) or 'The test of one of the bugs'} no longer fails without the fix."]
        if not fixed:
            return []
        if not self.change.fix:
            return [f"The test shows the bug. Now fix the code.\n{Shortfall(self._fixed[0].result)}"]
        run = await self._tests.run(self._selection)
        return [run.explanation] if run.fault else _not_passing(self._fixed, run)

    async def _unsteady(self) -> list[str]:
        """Run the tests again on each side, which now has the other's text too. Only behaviour may tell them apart."""
        give_up = monotonic() + QUICK_SECONDS
        unfixed, fixed = self.change.disguised(is_fixed=False), self.change.disguised(is_fixed=True)
        for _ in range(_ROUNDS):
            results = (await self._tests.run(self._selection, unfixed)).results
            for name in (test.result.name for test in self.shown):
                if name not in results or not results[name].failures:
                    return [f"{name} does not always fail without the fix. {_UNSTEADY}"]
            if self._fixed and (found := _not_passing(self._fixed, await self._tests.run(self._selection, fixed))):
                return [f"The test does not always pass with the fix. {_UNSTEADY}", *found]
            if monotonic() > give_up:
                break
        return []

    async def _unrun(self) -> list[str]:
        """A runner that is given a file by name may run tests that the project's own suite would never find."""
        ran = self._whole.results
        absent = [test.result.name for test in self.shown if (test.result.parent or test.result.name) not in ran]
        if absent:
            return [f"The whole suite does not run {some(absent)}. Put it where the other tests are."]
        return _not_passing(self._fixed, self._whole)


def _not_passing(tests: Sequence[FailedTest], run: SuiteRun) -> list[str]:
    """Return what is amiss with each test that did not pass. A file that did not load explains them all."""
    unloaded = [one for one in run.results.values() if one.failures and one.is_stand_in]
    found = []
    for before in (test.result for test in tests):
        after = run.results.get(before.name) or next((one for one in unloaded if one.could_hide(before)), None)
        if after is None or after.status is not Status.PASSED:
            found.append(str(Shortfall(after or before, did_run=after is not None)))
    return list(dict.fromkeys(found))
