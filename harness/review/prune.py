"""Delete what has been decided or has expired."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from time import time

from harness.errors import Refused
from harness.host import environments
from harness.host.git import GitError
from harness.ledger import proposals
from harness.ledger.proposal import is_change
from harness.ledger.store import Ledger
from harness.policy.states import ProposalState
from harness.proposals import saved
from harness.proposals.reconcile import locked_queue
from harness.run.expiry import clear_history_caches, expire, forget_tested_trees, needed_environments
from harness.workspace import Workspace

_DECIDED = (ProposalState.ACCEPTED, ProposalState.REJECTED, ProposalState.SUPERSEDED, ProposalState.UNDONE)


@dataclass
class Pruned:
    deleted: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)
    transcripts: int = 0
    environments: int = 0


async def prune(workspace: Workspace, ledger: Ledger, all_environments: bool) -> Pruned:
    """Dead worktrees went when the ledger was opened."""
    pruned = Pruned(transcripts=await expire(ledger, time()))
    await clear_history_caches(ledger, unused_since=time())
    await forget_tested_trees(ledger, older_than=time())
    needed = set() if all_environments else await needed_environments(workspace, ledger)
    pruned.environments = await environments.prune(ledger.state, needed, unused_since=math.inf)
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
