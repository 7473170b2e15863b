"""Judge a tree that differs from the one that the run judged."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec import Struct

from harness.declaration.lane import GatedLane
from harness.errors import HarnessError, Refused
from harness.formats.text import clip
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate
from harness.gates.judge import Judge
from harness.gates.verdict import Verdict
from harness.host.repo import Base, Repo
from harness.host.sandbox import working_bwrap
from harness.ledger.events import GateRanAgain
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import GateStatus
from harness.proposals import saved
from harness.workspace import Workspace


class GateRefusal(HarnessError):
    """A gate did not pass what the person asked for. They may overrule it."""

    def __init__(self, finding: str, output: str) -> None:
        super().__init__(f"{finding} To overrule it, add --anyway.\n{output}")
        self.without_advice = f"{finding}\n{output}"
        """For a face that has its own way to overrule."""


class Regating(Struct, frozen=True):
    """A proposal's lane as it is now, with a place to run its gates."""

    lane: GatedLane
    area: WorkArea
    judge: Judge

    async def verdicts(self, candidate: Candidate, what: str, anyway: bool) -> list[Verdict]:
        """With `anyway`, every gate is heard and none can refuse."""
        verdicts = []
        for gate in self.lane.gates:
            verdicts.append(verdict := await self.judge.verdict(gate, candidate))
            if verdict.status is not GateStatus.PASS and not anyway:
                how = "fails" if verdict.status is GateStatus.FAIL else "had an error on"
                finding = f'the gate "{gate.name}" {how} {what}. Nothing was changed.'
                raise GateRefusal(finding, clip(verdict.output, 4000).rstrip())
        return verdicts


@asynccontextmanager
async def regating(
    workspace: Workspace, ledger: Ledger, proposal: AnyProposal, repo: Repo | None, base: Base | None
) -> AsyncIterator[Regating]:
    def record(_: str, verdict: Verdict) -> None:
        proposal.record(ledger, GateRanAgain(verdict.gate, verdict.status))

    lane, vault = _gating_lane(workspace, proposal), workspace.vault()
    bwrap = await working_bwrap() if any(gate.runs_in_sandbox for gate in lane.gates) else None
    async with ledger.state.scratch() as folder:
        area = await WorkArea.open(folder, ledger.state, vault, lane, repo, base, bwrap)
        await saved.restore(ledger, proposal, area.private)
        yield Regating(lane, area, Judge(lane.gates, area, vault, record))


def _gating_lane(workspace: Workspace, proposal: AnyProposal) -> GatedLane:
    advice = "Mend the lane, or merge its branch yourself."
    try:
        lane = workspace.cleared(proposal.lane).lane
    except Refused as error:
        raise HarnessError(f"the result must be gated, but the lane does not load:\n{error}\n{advice}") from None
    if not isinstance(lane, GatedLane):
        raise HarnessError(f"the result must be gated, but the lane has no gates now. {advice}")
    return lane
