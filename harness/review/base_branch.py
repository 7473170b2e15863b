"""The steps of a decision that touch the person's repo. The caller holds the queue."""

from collections.abc import Sequence

from harness.formats.text import some
from harness.host import remotes
from harness.host.folder import Folder
from harness.host.metadata import Metadata
from harness.host.repo import Base, Repo
from harness.ledger import proposals
from harness.ledger.events import Change, Decision
from harness.ledger.proposal import Proposal
from harness.ledger.store import Ledger
from harness.policy.states import ProposalState
from harness.proposals import branch, file_metadata, saved
from harness.proposals.reconcile import finish_step


async def move_base(
    ledger: Ledger, repo: Repo, step: ProposalState, base: Base, intents: Sequence[tuple[Proposal[Change], Decision]]
) -> None:
    """Record each intent, move the base to the last one's `after`, and record what then is true.

    Each intent's commit is an ancestor of the last, so after a crash either all of them have happened or none has.
    """
    wanted: dict[str, Metadata] = {}
    for change, intent in () if base.is_remote else intents:
        wanted |= await file_metadata.note_down(ledger, repo, step, change, intent)
    for change, intent in intents:
        change.record(ledger, intent, step)
    try:
        commit = str(intents[-1][1].after)
        if isinstance(repo, Folder):
            packs = [
                saved.pack_named(
                    ledger, change, saved.LATEST_UNDO if step is ProposalState.UNDOING else str(intent.after)
                )
                for change, intent in intents
            ]
            await repo.advance(base, commit, packs, wanted)
        else:
            await (remotes.push(repo, base, commit) if base.is_remote else repo.advance(base, commit))
    finally:
        for change, _ in intents:
            await finish_step(ledger, proposals.get(ledger, change.id))


async def tidy_branch(ledger: Ledger, repo: Repo, proposal_id: str) -> str:
    """Leave on the branch only what is pending, and delete it if nothing is. Returns what to tell the person of it."""
    change = proposals.get_change(ledger, proposal_id)
    if change.state is ProposalState.PENDING:
        name = change.content.branch
        await branch.keep_in_step(ledger, repo, change, (await repo.branches()).get(name))
        is_in_step = (await repo.branches()).get(name) == proposals.get_change(ledger, proposal_id).commits[-1]
        if is_in_step or not (refused := change.parts(ProposalState.REJECTED)):
            return ""
        return f"; you are using its branch, so that still holds {some(refused)}: use `harness accept`, not git merge"
    why = await repo.delete_branch(change.content.branch, change.commits)
    return f"; its branch stays, since {why}" if why else ""
