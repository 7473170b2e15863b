"""Hold a candidate that may add tests to the tests as the base has them."""

from collections.abc import Collection

from harness.formats.text import some
from harness.gates.suite_candidate import CandidateTests
from harness.gates.suite_trial import RERUNS_TO_LIST, Trial
from harness.policy import test_rules
from harness.policy.test_rules import Expected
from harness.testing.bug_change import BugChange

_ONLY_ADD = "Existing tests cannot be altered. Put them back, and add a new test with a name of its own."
_AS_THEY_WERE = "With the change, the tests fail as they were before you added to them."


class Adding(Trial):
    """The usual trial, in which no test may be altered, and none that is added may cover for the change."""

    def __init__(self, tests: CandidateTests) -> None:
        super().__init__(tests, only_adds_tests=True)
        self.change = BugChange((), "")

    async def problems(self) -> list[str]:
        return await self._altered("") or await self._usual_problems() or await self._broken()

    async def _usual_problems(self) -> list[str]:
        return await super().problems()

    async def _altered(self, report: str) -> list[str]:
        self.change = BugChange((await self._tests.change()).files, report)
        altered = list(self.change.alterations())
        return [f"{some(altered)}. {_ONLY_ADD}"] if altered else []

    async def _broken(self, lifted: Collection[str] = ()) -> list[str]:
        """What was added to the tests, such as a fixture, could hide from the others what the change has broken.

        The `lifted` tests have lost their mark as expected to fail.
        """
        if not (self.change.fix and self.change.tests):
            return []
        base, selection = self._base, self._base.whole()
        if (run := await self._tests.run(selection, self.change.without_the_tests)).fault:
            return [run.explanation]
        expected = Expected(base.results, (), [file.path for file in self.change.fix], selection.leave_out)
        after = base.lined_up(run, selection, expected.changed)
        found = [one for one in test_rules.compare(expected, after).shortfalls if one.test.name not in lifted]
        doubted = [base.results[one.test.name] for one in found[:1] if one.test.name in base.results]
        await base.look_for_flakiness(doubted, RERUNS_TO_LIST)
        steady = [str(one) for one in found if one.test.name not in base.record.flaky]
        return [_AS_THEY_WERE, *steady] if steady else []
