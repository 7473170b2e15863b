"""Revert an accept or restore a reject, or say why that cannot be done."""

from pathlib import Path

from harness.errors import HarnessError
from harness.host.repo import Repo, open_repo
from harness.ledger import proposals
from harness.ledger.proposals import Proposal
from harness.ledger.store import Ledger
from harness.queue import memory
from harness.queue.land import commit_message
from harness.queue.reconcile import finish_step, saved_objects, settled_queue, with_change
from harness.review.accept import move_base


async def undo(ledger: Ledger, proposal_id: str) -> str:
    async with settled_queue(ledger) as lock:
        proposal = proposals.get(ledger, proposal_id)
        if proposal.step not in ("accepted", "rejected"):
            raise HarnessError(f"{proposal_id} is {proposal.step}, so there is no decision to undo.")
        is_change = proposal.offer.kind == "change"
        repo = (await open_repo(Path(str(proposal.offer.repo)))).holding(lock) if is_change else None
        if proposal.step == "rejected":
            return await _restore(ledger, repo, proposal)
        if repo:
            return await _revert(ledger, repo, proposal)
        if proposal.offer.kind == "report":
            proposal.move(ledger, "undone", by="person")
            return "it is no longer filed"
        path = Path(proposal.decision["file"])
        if not memory.holds(path, proposal.offer.summary):
            raise HarnessError(f"the note is no longer in {path} as it was added. Edit that file yourself.")
        proposal.move(ledger, "undoing", by="person", file=str(path), undoes=proposal.decision)
        memory.remove(path, proposal.offer.summary)
        await finish_step(ledger, proposals.get(ledger, proposal_id))
        return f"removed from {path}"


async def _restore(ledger: Ledger, repo: Repo | None, proposal: Proposal) -> str:
    offer = proposal.offer
    if repo and offer.branch not in await repo.branches():
        if not (pack := saved_objects(ledger, proposal)).exists():
            raise HarnessError(f"{proposal.id} was rejected more than 30 days ago, and its saved copy has expired.")
        if await repo.git.look_up([offer.base]) == [None]:
            raise HarnessError(f"the commit that {proposal.id} was made on is no longer in {repo.path}.")
        await repo.receive(pack.read_bytes())
        await repo.create_branch(str(offer.branch), str(offer.commit))
    proposal.move(ledger, "pending", by="person")
    return "it is pending again"


async def _revert(ledger: Ledger, repo: Repo, proposal: Proposal) -> str:
    offer, decision = proposal.offer, proposal.decision
    base = await repo.base(offer.base_branch)
    before, after = decision.get("before", offer.base), decision.get("after", str(offer.commit))
    async with ledger.state.scratch() as folder:
        private = await with_change(ledger, folder, repo, proposal)
        if not (tree := await private.merge(after, base.commit, before)):
            raise HarnessError(
                f"{base.branch} has since changed the same lines, so the revert conflicts. Nothing was changed."
            )
        if tree == await private.tree_of(base.commit):
            proposal.move(ledger, "undone", by="person")
            return f"{base.branch} no longer held it, so nothing was reverted"
        commit = await private.commit(
            tree, [base.commit], commit_message(f"Revert {offer.branch}", proposal.lane, proposal.run, offer)
        )
        pack = await private.pack(commit, [base.commit])
    await move_base(ledger, repo, proposal, "undoing", base, commit, pack, undoes=decision)
    return f"reverted on {base.branch} by {commit[:10]}"
