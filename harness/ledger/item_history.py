"""What has become of a lane's items."""

from harness.declaration.lane import GatedLane
from harness.ledger import effects, proposals
from harness.ledger.events import Change, ItemsRecorded, Report
from harness.ledger.places import Moves
from harness.ledger.store import Ledger
from harness.policy.digest import recipe_digest
from harness.policy.history import History, Submission
from harness.policy.states import ProposalState


def read(ledger: Ledger, lane: GatedLane, repo: str | None, branch: str | None) -> History:
    """Each `branch` that a glob matches has a history of its own."""
    history = History(recipe_digest(lane), lane.output)
    kind, moves = Change if lane.makes_changes else Report, Moves(ledger)
    for proposal in reversed(proposals.landed(ledger, lane.name)):
        content = proposal.content
        if not isinstance(content, kind) or content.lane_kind != lane.kind or not content.is_for(repo, branch):
            continue
        if proposal.state is ProposalState.PENDING:
            history.mended_by |= dict.fromkeys(content.also_mends, proposal.id)
        for item in content.items:
            fate = proposal.fate_of(item)
            submission = Submission(
                proposal=proposal.id,
                landed_at=proposal.landed_at,
                state=fate.state,
                reason=fate.decision.reason or "",
                is_refused=fate.is_refusal,
                recipe=content.recipe,
                title=item.title,
                version=item.version,
                output=item.output,
                result=item.result,
                files=proposal.files_of(item),
                made_on=content.base,
                merged_as=fate.decision.after,
                goal=item.goal,
                is_on_its_way=fate.decision.is_remote and fate.state is ProposalState.ACCEPTED,
                origin=content.origin,
            )
            history.submissions[item.id].append(submission)
    for effect in effects.confirmed(ledger, lane.name):
        if moves.repo(effect.seq, effect.plan.repo) == repo:
            history.sent.add((effect.plan.item, effect.plan.version))
    for row, recorded in ledger.every(ItemsRecorded, lane.name):
        if moves.place(row.seq, recorded.repo, recorded.branch or "") != (repo, branch or ""):
            continue
        history.forget(set(recorded.gone), row.at)
        if recorded.recipe == history.recipe:
            history.unchanged_at |= dict.fromkeys(recorded.unchanged, row.at)
            history.failures.update(recorded.failed)
            history.tried.update([*recorded.failed, *recorded.unfinished])
            history.reasons |= recorded.reasons
    return history
