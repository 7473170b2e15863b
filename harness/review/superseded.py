"""What a superseded part lost to, and what becomes of its work."""

from collections.abc import Iterable, Sequence

from harness.formats.text import one_line, some
from harness.ledger import proposals
from harness.ledger.events import Change
from harness.ledger.proposal import Proposal, is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import ProposalState
from harness.review import overlaps

_LATEST = 100


def explain(ledger: Ledger, proposal: AnyProposal) -> str:
    """Return sentences that name the winner and the next step, or nothing if no part is superseded."""
    if not (is_change(proposal) and (lost := proposal.parts(ProposalState.SUPERSEDED))):
        return ""
    what = "It" if len(lost) == len(proposal.fates) else one_line(some(lost))
    decision = proposal.fates[lost[0]].decision
    if decision.base_is_gone:
        return f"{what} left the queue, since {decision.reason}. There is nothing to do."
    if winners := _winners(ledger, proposal, lost):
        names = some(f"{one.id} of {one.lane}" for one in winners)
        cause = f"{what} lost to {names}, which you accepted and which changed the same lines."
    else:
        cause = f"{what} lost its place, since {decision.reason}."
    if later := successor(proposal, proposals.landed(ledger, proposal.lane, _LATEST)):
        return f"{cause} {later.id} replaces it, and is {later.state}."
    return f"{cause} The lane's next run takes up what is still due. To have that now: `harness run {proposal.lane}`"


def successor(proposal: AnyProposal, of_its_lane: Iterable[AnyProposal]) -> AnyProposal | None:
    """Return the first later proposal that holds an item which this one lost."""
    ids = {item.id for item in proposal.items_with(proposal.parts(ProposalState.SUPERSEDED))}
    place = proposal.content.repo, proposal.content.matched_branch
    later = (one for one in of_its_lane if one.landed_at > proposal.landed_at and one.content.is_for(*place))
    return next((one for one in later if any(item.id in ids for item in one.content.items)), None)


def _winners(ledger: Ledger, change: Proposal[Change], lost: Sequence[str]) -> list[Proposal[Change]]:
    def has_won(other: Proposal[Change], path: str) -> bool:
        fate = other.fates.get(path)
        was_first = fate and fate.state is ProposalState.ACCEPTED and fate.seq < change.fates[path].seq
        return bool(was_first) and overlaps.collide(ledger, change, other, path)

    place = change.content.repo, change.content.base_branch
    decided = proposals.in_steps(ledger, ProposalState.ACCEPTED, ProposalState.PENDING, since=change.landed_at)
    rivals = (one for one in decided if is_change(one) and (one.content.repo, one.content.base_branch) == place)
    return [one for one in rivals if any(has_won(one, path) for path in lost)]
