"""Turn a proposal down. The reason is kept as inert signal: only `distill` shows it again."""

from pathlib import Path

from harness.errors import Refused
from harness.host.git import GitError
from harness.host.repo import open_repo
from harness.ledger.store import Ledger
from harness.queue.reconcile import settled_queue
from harness.review import lookup


async def reject(ledger: Ledger, proposal_id: str, reason: str | None) -> str:
    async with settled_queue(ledger) as lock:
        proposal = lookup.undecided(ledger, proposal_id)
        proposal.move(ledger, "rejected", by="person", reason=reason or None)
        offer, kept = proposal.offer, None
        if offer.kind == "change":
            try:
                repo = await open_repo(Path(str(offer.repo)))
                kept = await repo.holding(lock).delete_branch(str(offer.branch), str(offer.commit))
            except (Refused, GitError) as error:
                kept = str(error)
    return f"its branch stays, since {kept}" if kept else f"`harness undo {proposal_id}` restores it for 30 days"
