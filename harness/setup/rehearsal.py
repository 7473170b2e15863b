"""Run a lane's gates on its base, with no model, and say what they find."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Literal, NamedTuple

from harness.declaration.lane import Gate, GatedLane, Scope
from harness.formats.text import count, one_line, some
from harness.gates.area import WorkArea
from harness.gates.candidate import untouched
from harness.gates.judge import Judge
from harness.host.repo import Repo
from harness.host.sandbox import working_bwrap
from harness.host.secrets import Vault
from harness.ledger.store import Ledger
from harness.policy import test_rules
from harness.policy.states import GateStatus
from harness.testing.baseline import Baseline

Remark = tuple[Literal["ok", "warning", "fault"], str]


class Tally(NamedTuple):
    """What a project's tests do in the sandbox."""

    passed: int
    failed: int
    skipped: int
    failing_files: list[str]

    @classmethod
    def of(cls, base: Baseline) -> "Tally":
        results = base.results.values()
        passed, failed = sum(one.passes for one in results), sum(one.failures for one in results)
        skipped = sum(max(len(one.faults), 1) for one in results if not (one.passes or one.failures))
        return cls(passed, failed, skipped, sorted({test_rules.item_of(one) for one in results if one.failures}))

    def __str__(self) -> str:
        failures = f", {self.failed} failed ({some(map(one_line, self.failing_files))})" if self.failed else ""
        return f"{count(self.passed, 'test')} passed{failures}{f', {self.skipped} skipped' if self.skipped else ''}"


@asynccontextmanager
async def on_its_base(ledger: Ledger, vault: Vault, lane: GatedLane, repo: Repo | None) -> AsyncIterator[WorkArea]:
    """Open a work area. A lane that follows branches is tried on the one that they start from."""
    base = await repo.base(lane.base) if repo else None
    bwrap = await working_bwrap() if lane.needs_sandbox else None
    async with ledger.state.scratch() as folder:
        yield await WorkArea.open(folder, ledger.state, vault, lane, repo, base, bwrap)


async def base_results(area: WorkArea, judge: Judge, gate: Gate) -> Baseline:
    return await (await judge.ready_suite(gate)).base(area.base.commit)


def lacks(base: Baseline) -> Iterator[Remark]:
    """Say which tests fail through the set-up, once for each cause, and why if not one can be loaded."""
    results = list(base.results.values())
    if results and not base.lacks and all(one.is_stand_in and one.failures for one in results):
        yield "warning", f"No test can be loaded. {one_line(results[0].name)}: {one_line(results[0].text, 400)}"
    for lack in dict.fromkeys(base.lacks.values()):
        tests = some(one_line(name) for name, its_lack in base.lacks.items() if its_lack == lack)
        yield "fault" if lack.can_be_mended else "warning", f"{tests} cannot pass in the sandbox: {lack.reason}"


async def try_gates(area: WorkArea, vault: Vault) -> AsyncIterator[Remark]:
    """Run each gate that can judge a tree. A fault that would stop a run is raised."""
    assert area.lane
    judge = Judge(area.lane.gates, area, vault)
    await judge.prepare()
    for gate in area.lane.gates:
        if gate.runs_tests:
            base = await base_results(area, judge, gate)
            yield "ok", f"the gate {gate.name} runs: {Tally.of(base)}"
            for remark in lacks(base):
                yield remark
        elif gate.runs_linters:
            yield "ok", f"the gate {gate.name} runs: {count(len(await judge.lint_findings(gate)), 'finding')}"
        elif gate.command and gate.scope is not Scope.ITEM and area.lane.makes_changes:
            yield await _try_program(judge, gate, area)


async def _try_program(judge: Judge, gate: Gate, area: WorkArea) -> Remark:
    """A gate that fails on the base may be the reason for the lane, or may want an output to look at."""
    verdict = await judge.verdict(gate, untouched(area.base.commit))
    if verdict.status is GateStatus.PASS:
        return "ok", f"the gate {gate.name} passes on the base"
    if verdict.status is GateStatus.ERROR:
        return "fault", f"the gate {gate.name} had an error: {one_line(verdict.output, 400)}"
    is_expected = gate.scope is not Scope.TREE or (area.lane and area.lane.only_when_gates_fail)
    return "ok" if is_expected else "warning", f"the gate {gate.name} fails on the base: {one_line(verdict.output)}"
