"""Delete what has been decided or has expired."""

from collections import defaultdict
from dataclasses import dataclass, field
from time import time

from harness.errors import Refused
from harness.host.git import GitError
from harness.ledger import proposals
from harness.ledger.proposal import is_change
from harness.ledger.store import Ledger
from harness.policy.states import ProposalState
from harness.proposals import saved
from harness.proposals.reconcile import locked_queue
from harness.run.expiry import clear_history_caches, expire, forget_tested_trees

_DECIDED = (ProposalState.ACCEPTED, ProposalState.REJECTED, ProposalState.SUPERSEDED, ProposalState.UNDONE)


@dataclass
class Pruned:
    deleted: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)
    transcripts: int = 0


async def prune(ledger: Ledger) -> Pruned:
    """Dead worktrees went when the ledger was opened."""
    pruned = Pruned(transcripts=await expire(ledger, time()))
    await clear_history_caches(ledger, unused_since=time())
    await forget_tested_trees(ledger, older_than=time())
    async with locked_queue(ledger) as lock:
        decided = defaultdict(list)
        for change in filter(is_change, proposals.in_steps(ledger, *_DECIDED)):
            decided[change.content.repo].append(change)
        for path, changes in decided.items():
            try:
                repo = (await saved.repo_of(ledger, changes[0])).holding(lock)
                ours = {change.content.branch: change.commits for change in changes}
                for branch in sorted(ours.keys() & await repo.branches()):
                    if why := await repo.delete_branch(branch, ours[branch]):
                        pruned.kept[branch] = why
                    else:
                        pruned.deleted.append(branch)
            except (Refused, GitError) as error:
                pruned.kept[path] = str(error)
    return pruned
