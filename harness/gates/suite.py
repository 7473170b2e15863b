"""A `tests_ran` gate in one work area. It runs each base once, and holds each candidate to that."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from harness.checks.subject import Problem
from harness.declaration.lane import Gate
from harness.formats.test_results import Result
from harness.gates import suite_run
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate, untouched
from harness.gates.catching import Catching
from harness.gates.checkout import Checkout
from harness.gates.lab import Lab
from harness.gates.pins import MountedPins
from harness.gates.suite_adding import Adding
from harness.gates.suite_candidate import CandidateTests
from harness.gates.suite_faults import SetupFaults
from harness.gates.suite_reproduce import Reproduction
from harness.gates.suite_trial import RERUNS_TO_LIST, Trial
from harness.gates.verdict import GateError, SetupFault, Verdict
from harness.host.secrets import Vault
from harness.policy import test_rules
from harness.policy.digest import digest, gate_digest
from harness.policy.goals import KeepGreen, Reproduce
from harness.testing import baseline, memory
from harness.testing.baseline import Baseline, RunTests, UnusableBase
from harness.testing.memory import BaseRecord, Memory

_DEFAULT_TEST_TIMEOUT = "60"


class Suite:
    def __init__(self, area: WorkArea, gate: Gate, vault: Vault, pins: MountedPins) -> None:
        self._faults = SetupFaults(area, gate, untouched(area.base.commit), pins, vault)
        self._vault = vault
        self._area = area
        self._gate = gate
        self._bases: dict[str, Baseline | GateError] = {}
        self._labs: dict[str, Lab] = {}
        self._memory: Memory | None = None
        self._lock = asyncio.Lock()

    async def failures(self) -> Mapping[str, Sequence[Result]]:
        """Return the tests that fail on the base every time, by their file."""
        base = await self.base(self._area.base.commit)
        await base.look_for_flakiness(base.failures, RERUNS_TO_LIST)
        await self._remember(self._area.base.commit, base.record)
        by_file = defaultdict(list)
        for failure in base.failures:
            by_file[test_rules.item_of(failure)].append(failure)
        return dict(sorted(by_file.items()))

    async def verdict(self, candidate: Candidate) -> Verdict:
        tests = await self.tests_of(candidate)
        base, trial = tests.base, await self._trial(tests)
        if problems := await trial.problems():
            return Verdict.from_problems(self._gate.name, list(map(Problem, problems)))
        await self._remember(candidate.head, base.record)
        if record := trial.record():  # Once it is accepted, this tree is the next base.
            await self._remember(candidate.tree, record)
        return trial.verdict()

    async def tests_of(self, candidate: Candidate) -> CandidateTests:
        return CandidateTests(self._area, self._gate, await self.base(candidate.head), candidate)

    async def command(self, checkout: Checkout) -> str | None:
        """Return a shell command with which an agent can run the tests in its checkout, if there is one."""
        return await suite_run.command_by_hand(self._area, self._gate, checkout, untouched(self._area.base.commit))

    async def _trial(self, tests: CandidateTests) -> Trial:
        if tests.candidate.adds_tests:
            return Catching(tests, await self.lab(tests.candidate.head))
        if Reproduce() in tests.candidate.goals:
            return Reproduction(tests)
        keeps_tests = KeepGreen(keeps_tests=True) in tests.candidate.goals
        return Adding(tests) if keeps_tests and tests.candidate.diff.files else Trial(tests)

    async def lab(self, head: str) -> Lab:
        if head not in self._labs:
            self._labs.setdefault(head, Lab(await self.tests_of(untouched(head)), await self._remembered()))
        return self._labs[head]

    async def base(self, head: str) -> Baseline:
        async with self._lock:
            if head not in self._bases:
                try:
                    self._bases[head] = await self._examined(head)
                except UnusableBase as error:
                    self._bases[head] = GateError(str(error))
                except SetupFault as fault:
                    self._bases[head] = fault
        if isinstance(base := self._bases[head], GateError):
            raise base
        return base

    async def _examined(self, head: str) -> Baseline:
        """Return a base's results. Where that is the lane's own base, the set-up must not be what fails."""
        if head != self._area.base.commit:
            return await self._recall_or_measure(head)
        try:
            base = await self._recall_or_measure(head)
        except UnusableBase:
            await self._faults.explain_an_unusable_base()
            raise
        await self._faults.examine(base)
        return base

    async def _recall_or_measure(self, head: str) -> Baseline:
        run_tests = partial(suite_run.run, self._area, self._gate, untouched(head))
        measure = partial(self._measure, head, partial(run_tests, fills_cache=True))
        remembered = await self._remembered()
        if not (record := remembered.recall(await self._area.private.tree_of(head))):
            return Baseline(await measure(), run_tests, self._gate.timeout, None)
        await remembered.restore_cache(self._area.cache)
        await (base := Baseline(record, run_tests, self._gate.timeout, measure)).confirm()
        return base

    async def _measure(self, head: str, run_tests: RunTests) -> BaseRecord:
        setting = self._area.env.get("TEST_TIMEOUT", _DEFAULT_TEST_TIMEOUT)
        if not (re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", setting) and float(setting)):
            raise UnusableBase(f'env.TEST_TIMEOUT is "{setting}". Give a number of seconds above zero, such as 20.')
        record = await baseline.measure(
            run_tests, float(setting), self._gate.timeout, bool(self._gate.runner), self._area.is_compared
        )
        await (await self._remembered()).keep_cache(self._area.cache)
        await self._remember(head, record)
        return record

    async def _remembered(self) -> Memory:
        if self._memory is None:
            area = self._area
            machine = await asyncio.to_thread(memory.fingerprint, area.mounted)
            memory_limit = area.lane and area.lane.budget.command_memory
            surroundings = [gate_digest(self._gate), area.repo_name, area.env, memory_limit, area.absent_submodules]
            self._memory = Memory(area.state.tested(digest([*surroundings, area.is_compared, machine])), self._vault)
        return self._memory

    async def _remember(self, commit_or_tree: str, record: BaseRecord) -> None:
        (await self._remembered()).keep(await self._area.private.tree_of(commit_or_tree), record)
