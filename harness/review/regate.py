"""Judge a tree that differs from the one that the run judged."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from msgspec import Struct

from harness.declaration.lane import GatedLane
from harness.errors import HarnessError, Refused
from harness.formats.text import clip
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate
from harness.gates.judge import Judge
from harness.gates.verdict import GateError, Passed, Verdict
from harness.host.repo import Base, Repo
from harness.host.sandbox import working_bwrap
from harness.ledger.events import GateRanAgain
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import GateStatus
from harness.proposals import saved
from harness.proposals.land import Proposer
from harness.workspace import Workspace


class GateRefusal(HarnessError):
    """A gate did not pass what the person asked for. They may overrule it."""

    def __init__(self, verdict: Verdict, what: str) -> None:
        how = "fails" if verdict.status is GateStatus.FAIL else "had an error on"
        finding = f'the gate "{verdict.gate}" {how} {what}. Nothing was changed.'
        output = clip(verdict.output, 4000).rstrip()
        super().__init__(f"{finding} To overrule it, add --anyway.\n{output}")
        self.gate = verdict.gate
        self.without_advice = f"{finding}\n{output}"
        """The message for an interface that has its own way to overrule."""


class Regating(Struct, frozen=True):
    """A lane as it is now, with a place to run its gates."""

    lane: GatedLane
    area: WorkArea
    judge: Judge
    verdicts: Sequence[Verdict]
    """All that the judge has reported so far."""
    proposer_for: Callable[[AnyProposal], Proposer]
    """It gives what lands a further revision of a proposal, in the name of the run that made that."""

    async def passed(self, candidate: Candidate, what: str, anyway: bool) -> Passed:
        """Have the candidate judged, and raise a `GateRefusal` unless it passes or `anyway` overrules the gates."""
        if anyway:
            return await self.judge.overrule(candidate)
        with suppress(GateError):
            if isinstance(judgement := await self.judge(candidate), Passed):
                return judgement
        raise GateRefusal(self.verdicts[-1], what)


@asynccontextmanager
async def regating(
    workspace: Workspace, ledger: Ledger, of_one_lane: Sequence[AnyProposal], repo: Repo | None, base: Base | None
) -> AsyncIterator[Regating]:
    """Open a work area that holds these proposals. Each verdict goes on the record of all of them."""
    verdicts: list[Verdict] = []

    def record(_: str, verdict: Verdict) -> None:
        verdicts.append(verdict)
        for proposal in of_one_lane:
            proposal.record(ledger, GateRanAgain(verdict.gate, verdict.status))

    lane, vault = _gating_lane(workspace, of_one_lane[0]), workspace.vault()
    bwrap = await working_bwrap() if any(gate.runs_in_sandbox for gate in lane.gates) else None
    async with ledger.state.scratch() as folder:
        area = await WorkArea.open(folder, ledger.state, vault, lane, repo, base, bwrap)
        for proposal in of_one_lane:
            await saved.restore(ledger, proposal, area.private)

        def proposer_for(one: AnyProposal) -> Proposer:
            return Proposer(ledger, lane, area, vault, one.run, one.content.model, one.content.by_fallback)

        yield Regating(lane, area, Judge(lane.gates, area, vault, record), verdicts, proposer_for)


def _gating_lane(workspace: Workspace, proposal: AnyProposal) -> GatedLane:
    advice = "Mend the lane, or merge its branch yourself."
    try:
        lane = workspace.cleared(proposal.lane).lane
    except Refused as error:
        raise HarnessError(f"the result must be gated, but the lane does not load:\n{error}\n{advice}") from None
    if not isinstance(lane, GatedLane):
        raise HarnessError(f"the result must be gated, but the lane has no gates now. {advice}")
    return lane
