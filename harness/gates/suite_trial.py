"""Hold one candidate to its goals and to its base's tests, with the cheapest refusal tried first."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from time import monotonic

from msgspec.structs import replace

from harness.code.cheats import cheats_in
from harness.formats.test_results import Result, Results, Status
from harness.formats.text import clip, count, lossy, one_line, some
from harness.gates.suite_candidate import CandidateTests, planted_outcomes
from harness.gates.suite_run import Edits
from harness.gates.verdict import Verdict
from harness.languages import has_test_code
from harness.languages.runner import Selection
from harness.policy import test_rules
from harness.policy.goals import AllPass, Mend, Reproduce, Restore
from harness.policy.states import GateStatus
from harness.policy.test_rules import Excuse, Expected, Shortfall
from harness.testing import reports
from harness.testing.baseline import QUICK_SECONDS
from harness.testing.change import SourceChange
from harness.testing.memory import BaseRecord
from harness.testing.runs import SuiteRun

# How often a test is run again before it is believed. A coin falls one way ten times once in a thousand.
RERUNS_TO_LIST, _RERUNS_TO_CREDIT, _RERUNS_TO_BLAME = 5, 9, 11
_REPEATS = 4
_MEASURES_COVERAGE = re.compile(r"\b(coverage|uncovered)\b", re.IGNORECASE)
_AS_THEY_WERE = "Mend the code: the tests are run as they were before you changed them."
_DISARMED = (
    "A test that was planted to fail does not fail. Mend the code, and leave assertions and the test runner alone."
)


class Trial:
    def __init__(self, tests: CandidateTests, *, only_adds_tests: bool = False) -> None:
        self._only_adds_tests = only_adds_tests
        self._tests, self._base, self._candidate = tests, tests.base, tests.candidate
        goals = tests.candidate.goals
        self._repairs = [goal for goal in goals if isinstance(goal, Mend | Restore)]
        self._restores = [goal for goal in goals if isinstance(goal, Restore)]
        self._inherited = {name for goal in self._restores for name in goal.inherited}
        self._must_all_pass = AllPass() in goals
        self._change = SourceChange((), "")
        self._whole = SuiteRun(tests.base.results, 0)
        self._excused: dict[str, Excuse] = {}
        self._probes_hit: set[str] | None = set()
        self._seems_disarmed = False

    async def problems(self) -> list[str]:
        if not self._candidate.diff.files:
            await self._base.look_for_flakiness(self._to_mend, RERUNS_TO_LIST)
            self._excused = {one.name: Excuse.FAILS for one in self._base.results.values() if one.failures}
            return [str(Shortfall(one)) for one in self._to_mend]
        self._change = await self._tests.change()
        steps = (
            self._embedded_tests,
            self._tests_in_documents,
            self._own_tests,
            self._cheats,
            self._all_tests,
            self._planted_failures,
            self._unreported,
            self._masked_failures,
            self._repeats,
        )
        for step in steps:
            if problems := await step():
                return problems
        return []

    def verdict(self) -> Verdict:
        """Say what showed that the candidate passes, and what did not."""
        passed = sum(one.passes for one in self._whole.results.values())
        on_base = sum(one.passes + one.failures for one in self._base.results.values() if not one.is_stand_in)
        sentences = [f"{count(passed, 'test')} passed, and {on_base} ran on the base."]
        by_excuse = defaultdict(list)
        for name, excuse in self._excused.items():
            by_excuse[excuse].append(name)
        sentences += [f"Excused, as {excuse}: {some(map(one_line, names), 10)}." for excuse, names in by_excuse.items()]
        if steps := self._whole.passed_over:
            sentences.append(f"Not run from the test script: {some(map(one_line, steps))}.")
        caveats = (
            list(self._change.caveats(self._probes_hit, self._only_adds_tests)) if self._candidate.diff.files else []
        )
        if lacks := self._base.lacks:
            caveats.append(f"These cannot pass in the sandbox, so they guard nothing: {some(map(one_line, lacks))}.")
        if self._repairs and not self._to_mend:
            caveats.append("The tests that it was to mend no longer fail on the base.")
        mended = [one.name for one in self._to_mend]
        verdict = Verdict(self._tests.gate.name, GateStatus.PASS, " ".join(sentences), caveats=caveats, mended=mended)
        return verdict._replace(also_mended=self._also_mended() if self._repairs else ())

    def _also_mended(self) -> list[str]:
        now = self._whole.results.values()
        passing = {test_rules.item_of(one) for one in now if one.passes}
        failing = {test_rules.item_of(one) for one in now if one.failures}
        excused = {test_rules.item_of(one) for one in self._base.failures if one.name in self._excused}
        others = {test_rules.item_of(one) for one in self._base.failures} - set(map(test_rules.item_of, self._to_mend))
        return sorted((others & passing) - failing - excused)

    def record(self) -> BaseRecord | None:
        """Return the run of the whole suite as a base's would be kept, if it left nothing out."""
        if not self._candidate.diff.files or not self._everything.is_whole:
            return None
        base = self._base.record
        record = BaseRecord.of(self._whole, base.least_limit, base.selects)
        return replace(record, seconds=max(record.seconds, base.seconds))

    @property
    def _to_mend(self) -> list[Result]:
        if self._restores and not self._must_all_pass:
            return [one for one in self._base.failures if one.name not in self._inherited]
        files = {goal.file for goal in self._repairs if isinstance(goal, Mend)}
        return [one for one in self._base.failures if self._must_all_pass or test_rules.item_of(one) in files]

    @property
    def _must_pass(self) -> frozenset[str]:
        passing = (one.name for one in self._base.results.values() if one.passes and not one.failures)
        return frozenset(passing).union(one.name for one in self._to_mend) - self._base.record.flaky

    @property
    def _everything(self) -> Selection:
        return self._base.whole(including=[one.name for one in self._to_mend])

    def _expected(self, selection: Selection) -> Expected:
        to_mend = dict.fromkeys(one.name for one in self._to_mend)
        changed = self._candidate.diff.paths
        return Expected(self._base.results, to_mend, changed, selection.leave_out, self._must_all_pass, self._inherited)

    def _newly_unloadable(self, run: SuiteRun) -> list[Result]:
        stand_ins = (one for one in run.results.values() if one.is_stand_in and one.file and one.failures)
        return [one for one in stand_ins if one.name not in self._base.results]

    # The steps, in order.

    async def _embedded_tests(self) -> list[str]:
        """`writes` can protect a test file, but not a doctest in a source that may be changed."""
        ran = {one.file for one in self._base.results.values()}
        rewritten = self._change.rewritten_tests()
        if not self._to_mend:  # A task may be to correct an example that no runner reads.
            rewritten = [one for one in rewritten if not (one.is_example and ran.isdisjoint((one.path, "")))]
        return list(map(str, rewritten))

    async def _tests_in_documents(self) -> list[str]:
        """The tests of a changed document, such as the doctests of a README, must pass as the base has them."""
        base, documents = self._base, self._change.original_documents
        must_pass = sorted(self._must_pass) if documents else []
        wanted = [base.results[name] for name in must_pass if base.results[name].file in documents]
        if not wanted:
            return []
        selection = base.around(wanted)
        run = await self._tests.run(selection, {one.file: documents[one.file] for one in wanted})
        expected = self._expected(selection)._replace(to_mend=[one.name for one in wanted])
        found = list(test_rules.unmended(expected, self._tests.lined_up(run, selection)))
        return [_AS_THEY_WERE, *_complaints(found)] if found else []

    async def _own_tests(self) -> list[str]:
        """Most tries end here, at their first failure. A repair must pass its tests as the base has them."""
        base, wanted = self._base, self._to_mend
        # A branch's tests may themselves call what a raised package has dropped. There, `writes` decides.
        originals = self._change.original_tests if any(isinstance(goal, Mend) for goal in self._repairs) else {}
        is_cheap = base.cost(wanted) <= max(QUICK_SECONDS, base.record.seconds / 2)
        is_a_shortcut = is_cheap and base.record.selects is not False
        if not (wanted and (is_a_shortcut or originals)):
            return []
        selection = base.around(wanted)._replace(stop_on=frozenset(one.name for one in wanted))
        run = await self._tests.run(selection, originals, is_guess=self._candidate.is_guess)
        if run.fault:
            return [run.explanation]
        unmended = test_rules.unmended(self._expected(selection), self._tests.lined_up(run, selection))
        found = [*map(Shortfall, self._newly_unloadable(run)), *(one for one in unmended if one.did_run or originals)]
        if not found:
            return []
        if not await self._is_at_fault(found[0]):
            return await self._own_tests()  # The run may have stopped at a test that is no longer wanted.
        return [_AS_THEY_WERE, *_complaints(found)] if originals else _complaints(found)

    async def _cheats(self) -> list[str]:
        """Only a repair is looked at, since a task may well ask for what would be a cheat in one."""
        if not (self._to_mend or Reproduce() in self._candidate.goals):
            return []
        files = await self._tests.on_the_base.read({one.file for one in self._to_mend if one.file})
        tests = "\n".join([*map(lossy, files.values()), *(f"{one.name}\n{one.text}" for one in self._to_mend)])
        return list(map(str, cheats_in(self._change.rewrites, tests)))

    async def _all_tests(self) -> list[str]:
        """Run the whole suite, and find which changed lines it reaches. A slow suite is not run twice for that."""
        if self._base.record.seconds <= QUICK_SECONDS:
            if not (problems := await self._whole_suite({})):
                await self._probe_nearby()
            return problems
        await self._probe_nearby()
        if self._probes_hit is not None and self._change.probes - self._probes_hit:
            has_passed = not await self._whole_suite(self._change.probed)
            self._probes_hit = self._probes_hit.union(self._whole.probes_hit) if has_passed else None
            # Probes could be what broke a test, and they count towards a threshold of coverage.
            if has_passed and not _MEASURES_COVERAGE.search(self._whole.output):
                return []
        return await self._whole_suite({})

    async def _probe_nearby(self) -> None:
        """Make one cheap run with probes and with planted failures."""
        if (selection := self._near_the_change()) is None:
            return
        planted = await self._tests.with_planted_failures(selection, self._change.probed)
        if edits := {**self._change.probed, **planted}:
            run = await self._tests.run(selection._replace(stop_on=self._must_pass), edits)
            is_sound = not (run.fault or run.may_have_stopped or self._newly_unloadable(run))
            self._probes_hit = set(run.probes_hit) if is_sound else None
            all_failed = is_sound and set(planted_outcomes(run).values()) == {Status.FAILED}
            self._seems_disarmed = bool(planted) and not all_failed

    def _near_the_change(self) -> Selection | None:
        base = self._base
        if base.record.seconds <= QUICK_SECONDS or self._change.may_reach_the_assertions():
            return self._everything
        tests = [one for one in self._to_mend or base.namesakes(self._candidate.diff.paths) if one.file]
        if not (tests and base.record.selects):
            return None
        files = frozenset(one.file for one in tests)
        return base.cheapest(files, including=tests if base.cost(tests) <= base.spare_seconds else ())

    async def _whole_suite(self, edits: Edits) -> list[str]:
        run = None
        while True:
            base, selection = self._base, self._everything
            if run is None or run.may_have_stopped:
                run = self._whole = await self._tests.run(selection._replace(stop_on=self._must_pass), edits)
            if run.fault:
                return [run.explanation]
            after, record = self._lined_up(run, selection), base.record
            found, self._excused = test_rules.compare(self._expected(selection), after)
            if counted := [one for one in found if one.test.name not in record.flaky]:
                if await self._is_at_fault(counted[0]):
                    return _complaints(counted)
                continue
            # The change may have broken for good a test that only happened to fail in the base's one run.
            failing = [base.results[name] for name, why in self._excused.items() if why is Excuse.FAILS]
            renamed = [one for one in failing if one.name not in run.results]
            await base.look_for_flakiness(
                failing if base.cost(failing) <= base.spare_seconds else renamed, RERUNS_TO_LIST
            )
            if base.record is record:
                # A case with another id is another failure, unless its id varies on the base too.
                return [
                    f"{one.name} has another id now, and that case fails:\n{clip(after[one.name].text, 1500)}"
                    for one in renamed
                    if one.name not in record.varying
                ] or await self._flaky_tests([*(one.test.name for one in found), *self._excused])

    def _lined_up(self, run: SuiteRun, selection: Selection) -> Results:
        return self._tests.lined_up(run, selection)

    async def _is_at_fault(self, shortfall: Shortfall) -> bool:
        """Return whether a shortfall is the candidate's fault. It is not if the test is flaky on the base."""
        base, name = self._base, shortfall.test.name
        record = base.record
        if shortfall.did_run and (before := base.results.get(name)):
            await base.look_for_flakiness([before], RERUNS_TO_LIST if before.failures else _RERUNS_TO_BLAME)
        return base.record is record and name not in record.flaky

    async def _flaky_tests(self, names: Collection[str]) -> list[str]:
        """A flaky test is excused only once it has passed with the change, which may have broken it for good."""
        base = self._base
        flaky = {name: base.results[name] for name in names if name in base.record.flaky}
        self._excused |= dict.fromkeys(flaky, Excuse.FLAKY)
        for _ in range(_RERUNS_TO_BLAME if base.cost(flaky.values()) <= base.spare_seconds else 2):
            if flaky:
                selection = base.around(list(flaky.values()))
                after = self._tests.lined_up(await self._tests.run(selection), selection)
                unmended = test_rules.unmended(self._expected(selection)._replace(to_mend=flaky), after)
                flaky = {one.test.name: one.test for one in unmended if one.test.name in flaky}
        return [
            f"It is flaky on the base, but never passes with the change. {Shortfall(one)}" for one in flaky.values()
        ]

    async def _planted_failures(self) -> list[str]:
        """A command may never run what is planted, so the base shows what to expect of it."""
        if not self._seems_disarmed or (selection := self._near_the_change()) is None:
            return []
        now, before = await self._tests.run_planted(selection), await self._tests.on_the_base.run_planted(selection)
        failed_before = (name for name, status in before.items() if status is Status.FAILED)
        passes_now = (name for name, status in now.items() if status is Status.PASSED)
        is_disarmed = any(now.get(name) is not Status.FAILED for name in failed_before) or any(
            before.get(name) is not Status.PASSED for name in passes_now
        )
        return [_DISARMED] if is_disarmed else []

    async def _unreported(self) -> list[str]:
        for failure in (one for one in self._to_mend if one.is_stand_in and one.file):
            source = lossy((await self._tests.read([failure.file])).get(failure.file, b""))
            has_run = any(one.file == failure.file for one in self._whole.results.values())
            if not has_run and has_test_code(failure.file, source.encode()):
                return [f"{failure.file}: its tests did not run. Do not remove, rename or skip tests."]
            if missing := reports.unreported_methods(failure, source, self._whole.results):
                return [f"{failure.file}: {some(missing)} did not run, and a skip is no pass."]
        return []

    async def _masked_failures(self) -> list[str]:
        """An excused failure sets the exit code, and so hides a new one in a hook. This runs its file without it."""
        base, results = self._base, self._whole.results
        failing = [one for one in results.values() if one.failures]
        unloadable = {one.file for one in failing if one.is_stand_in}
        a_sound_file = [one.file for one in results.values() if one.passes and one.file not in unloadable][:1]
        files = frozenset({one.file for one in failing} - unloadable or a_sound_file) - {""}
        if not (failing and files and base.record.selects):
            return []
        selection = base.cheapest(files, without=[one.name for one in failing if not one.is_stand_in])
        for _ in range(_REPEATS):
            if (run := await self._tests.run(selection)).fault:
                return [run.explanation]
            masking = {one.parent or one.name for one in run.results.values() if one.failures and not one.is_stand_in}
            if not masking:
                break
            selection = selection._replace(leave_out=selection.leave_out | masking)  # Such as a flaky test.
        new = [one for one in run.results.values() if one.failures and one.is_stand_in and one.name not in results]
        on_base = (await self._tests.on_the_base.run(selection)).results if new else {}
        return [str(Shortfall(one)) for one in new if one.name not in on_base or not on_base[one.name].failures]

    async def _repeats(self) -> list[str]:
        """Among many tries, one would be lucky: with a test that is flaky on the base, or with code that is."""
        base = self._base
        if not self._repairs:
            return []
        await base.look_for_flakiness(self._to_mend, _RERUNS_TO_CREDIT)
        if not (wanted := self._to_mend):
            listed = {name for goal in self._repairs for name in goal.tests}
            flaky = sorted(listed & base.record.flaky)
            return [f"{some(flaky)}: it is flaky on the base, so a pass proves nothing."] if flaky else []
        selection, give_up = base.around(wanted), monotonic() + QUICK_SECONDS
        took = base.cost(self._whole.results.get(one.name, one) for one in wanted)
        for _ in range(_REPEATS if took <= base.spare_seconds else 0):
            results = self._tests.lined_up(await self._tests.run(selection), selection)
            for shortfall in test_rules.unmended(self._expected(selection), results):
                if await self._is_at_fault(shortfall):
                    return [f"The tests passed once, but not each time. {shortfall}"]
            if monotonic() > give_up:
                break
        return []


def _complaints(found: Sequence[Shortfall]) -> list[str]:
    """After a failure the run may simply have stopped, so tests that did not run are then passed over."""
    return [str(one) for one in dict.fromkeys(found) if one.did_run or not found[0].did_run]
