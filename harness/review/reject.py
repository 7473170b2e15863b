"""Turn down a proposal, or some of it. The reason is kept as inert signal: only `distill` shows it again."""

from collections.abc import Sequence

from harness.errors import Refused
from harness.formats.text import some
from harness.host.git import GitError
from harness.ledger import effects
from harness.ledger.events import Decision, TakenOut
from harness.ledger.proposal import is_change
from harness.ledger.store import Ledger
from harness.policy.states import Decider, ProposalState
from harness.proposals import choice, saved
from harness.proposals.reconcile import locked_queue
from harness.review import lookup, narrow
from harness.review.base_branch import tidy_branch
from harness.workspace import Workspace

_OPEN = (ProposalState.PENDING, ProposalState.SUPERSEDED)


async def reject(
    workspace: Workspace,
    ledger: Ledger,
    proposal_id: str,
    reason: str | None,
    only: Sequence[str] = (),
    seen: str | None = None,
) -> str:
    if only and (tests := narrow.named_tests(proposal := lookup.as_seen(ledger, proposal_id, seen), only)):
        why = TakenOut(ProposalState.REJECTED, reason or None)
        await narrow.take_out(workspace, ledger, proposal, dict.fromkeys(tests, why))
        return f"{some(sorted(tests))} only, and the rest is still pending"
    async with locked_queue(ledger) as lock:
        proposal = lookup.as_seen(ledger, proposal_id, seen)
        states = _OPEN if proposal.state in _OPEN else _OPEN[:1]
        parts = choice.named_parts(proposal, only, proposal.parts(*_OPEN)) or lookup.require_parts(proposal, *states)
        rest = saved.digest_of(ledger, proposal, parts) if is_change(proposal) else None
        fates = dict.fromkeys(parts, ProposalState.REJECTED)
        proposal.decide(ledger, Decision(fates, Decider.PERSON, reason or None, rest=rest))
        aftermath = ""
        if is_change(proposal):
            try:
                aftermath = await tidy_branch(
                    ledger, (await saved.repo_of(ledger, proposal)).holding(lock), proposal_id
                )
            except (Refused, GitError) as error:
                aftermath = f"; its branch stays, since {error}"
    is_partial = any(part not in fates for part in proposal.parts(ProposalState.PENDING))
    said = f"{some(parts)} only, and the rest is still pending; " if is_partial else ""
    if any(not one.plan.proposal for one in effects.standing(effects.behind(ledger, proposal))):
        said += "what its run has sent stays sent; "
    return f"{said}`harness undo {proposal_id}` restores it for 30 days{aftermath}"
