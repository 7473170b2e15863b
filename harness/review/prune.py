"""Delete what has been decided or has expired."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from time import time

from harness.errors import Refused
from harness.host.git import GitError
from harness.host.repo import open_repo
from harness.ledger import proposals
from harness.ledger.store import Ledger
from harness.queue.reconcile import settled_queue
from harness.run.expiry import expire


@dataclass
class Pruned:
    deleted: list[str] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)
    transcripts: int = 0


async def prune(ledger: Ledger) -> Pruned:
    """Dead worktrees went when the ledger was opened."""
    pruned = Pruned(transcripts=await expire(ledger, time()))
    async with settled_queue(ledger) as lock:
        decided: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for proposal in proposals.in_steps(ledger, "accepted", "rejected", "superseded", "undone"):
            if (offer := proposal.offer).branch:
                decided[str(offer.repo)][offer.branch] = str(offer.commit)
        for path, commits in decided.items():
            try:
                repo = (await open_repo(Path(path))).holding(lock)
                for branch in sorted(commits.keys() & await repo.branches()):
                    if why := await repo.delete_branch(branch, commits[branch]):
                        pruned.kept[branch] = why
                    else:
                        pruned.deleted.append(branch)
            except (Refused, GitError) as error:
                pruned.kept[path] = str(error)
    return pruned
