"""Bring the ledger into line with git: finish what a crash cut short, and record what the person did by hand."""

from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from time import time

from harness.errors import Refused
from harness.formats.duration import DAY
from harness.host import files, locks
from harness.host.git import GitError
from harness.host.private_repo import PrivateRepo
from harness.host.repo import Repo, open_repo
from harness.ledger import proposals
from harness.ledger.proposals import Proposal
from harness.ledger.store import Ledger
from harness.policy.fence import ABSENT
from harness.queue import memory

KEPT_FOR = 30 * DAY
_COMMITS_SEARCHED = 50
_OUTCOME_OF = {"accepting": ("accepted", "pending"), "undoing": ("undone", "accepted")}
_REASONS = {
    "accepted": "its content reached {base}",
    "rejected": "its branch was deleted",
    "superseded": "it no longer applies to {base}",
}


@asynccontextmanager
async def settled_queue(ledger: Ledger) -> AsyncIterator[int]:
    """Hold the queue, true to git. Every step on a proposal is taken in here, so a half-taken one has a dead owner."""
    async with locks.held(ledger.state.lock("queue")) as lock:
        for proposal in proposals.in_steps(ledger, "landing", "accepting", "undoing"):
            with suppress(Refused, GitError):  # While a repo is missing, nothing is concluded.
                await finish_step(ledger, proposal)
        by_repo = defaultdict(list)
        turned_down = proposals.in_steps(ledger, "superseded", "rejected", since=time() - KEPT_FOR)
        for proposal in proposals.in_steps(ledger, "pending") + turned_down:
            if proposal.offer.kind == "change":
                by_repo[Path(str(proposal.offer.repo))].append(proposal)
        for path, changes in by_repo.items():
            with suppress(Refused, GitError):
                await _reconcile(ledger, await open_repo(path), changes)
        yield lock


async def settle(ledger: Ledger) -> None:
    async with settled_queue(ledger):
        pass


async def finish_step(ledger: Ledger, proposal: Proposal) -> None:
    """A step that is under way either reached git or the file, or it did not."""
    offer, intent = proposal.offer, proposal.decision
    repo = await open_repo(Path(str(offer.repo))) if offer.kind == "change" else None
    if proposal.step == "landing":
        landed = offer.branch in await repo.branches() if repo else ledger.state.inbox(proposal.id).exists()
        proposal.move(ledger, "pending" if landed else "dropped")
        return
    if repo:
        happened = await repo.git.is_ancestor(intent["after"], f"refs/heads/{offer.base_branch}")
    else:
        happened = memory.holds(Path(intent["file"]), offer.summary) == (proposal.step == "accepting")
    done, not_done = _OUTCOME_OF[proposal.step]
    proposal.move(ledger, done if happened else not_done, **(intent if happened else intent.get("undoes", {})))


async def _reconcile(ledger: Ledger, repo: Repo, changes: Sequence[Proposal]) -> None:
    tips = await repo.branches()
    for base_branch in {change.offer.base_branch for change in changes} & tips.keys():
        tip = tips[base_branch]
        moved = [
            change
            for change in changes
            if change.offer.base_branch == base_branch
            and (change.step, tip, tips.get(str(change.offer.branch)))
            != ("pending", change.offer.base, change.offer.commit)
        ]
        if not moved:
            continue
        merged = await repo.branches(f"--merged={tip}")
        names = [name for change in moved for name in (change.offer.base, *(f"{tip}:{path}" for path in change.paths))]
        found = iter(await repo.git.look_up(names))
        for change in moved:
            knows_base = next(found)
            blobs = [entry[0] if (entry := next(found)) else None for _ in change.paths]
            if knows_base:  # Otherwise another repository stands at this path.
                await _conclude(ledger, repo, change, blobs, tip, tips.get(str(change.offer.branch)), merged)


async def _conclude(
    ledger: Ledger,
    repo: Repo,
    change: Proposal,
    blobs: Sequence[str | None],
    tip: str,
    branch_tip: str | None,
    merged: Mapping[str, str],
) -> None:
    offer, facts = change.offer, {}
    merged_tip = merged.get(str(offer.branch))
    if merged_tip == offer.commit or (_has_arrived(change, blobs) and not _was_overtaken(ledger, change)):
        state = "accepted"
    elif change.step == "rejected" and change.decision["by"] == "git" and branch_tip:
        change.move(ledger, "pending", by="git", reason="its branch is back")
        return
    elif change.step != "pending" and branch_tip in (None, offer.commit):
        return
    elif _is_untouched(change, blobs):
        state = "pending" if branch_tip else "rejected"
    else:
        state = await _search(ledger, repo, change, tip, branch_tip)
    if state == "accepted" and merged_tip and await _only_adds_to(repo, str(offer.commit), merged_tip):
        facts = {"before": offer.base, "after": merged_tip}  # So that `undo` takes the person's additions back too.
    if state == "accepted" or (state != "pending" and change.step == "pending"):
        change.move(ledger, state, by="git", reason=_REASONS[state].format(base=offer.base_branch), **facts)


async def _only_adds_to(repo: Repo, commit: str, branch_tip: str) -> bool:
    return await repo.git.is_ancestor(commit, branch_tip) and not await repo.git(
        "rev-list", "--merges", f"{commit}..{branch_tip}"
    )


def _has_arrived(change: Proposal, blobs: Sequence[str | None]) -> bool:
    return all(
        blob == (None if file.new_mode == ABSENT else file.new_blob) != file.old_blob
        for file, blob in zip(change.offer.files, blobs, strict=True)
    )


def _was_overtaken(ledger: Ledger, change: Proposal) -> bool:
    """A decision stands when the same content came in with another proposal."""
    if change.step == "pending":
        return False
    results = {(file.path, file.new_blob) for file in change.offer.files}
    later = (other.offer for other in proposals.in_steps(ledger, "accepted", since=change.landed_at))
    return any(
        (file.path, file.new_blob) in results for one in later if one.repo == change.offer.repo for file in one.files
    )


def _is_untouched(change: Proposal, blobs: Sequence[str | None]) -> bool:
    """The base still has each file as the change found it. A change of mode alone leaves no trace in a blob."""
    return all(
        blob == (None if file.old_mode == ABSENT else file.old_blob) != file.new_blob
        for file, blob in zip(change.offer.files, blobs, strict=True)
    )


async def _search(ledger: Ledger, repo: Repo, change: Proposal, tip: str, branch_tip: str | None) -> str:
    """The answer is kept until the base or the branch moves: it takes several merges to find."""
    note, question = ledger.state.proposal(change.id) / "compared", f"{tip} {branch_tip} "
    if not (answer := files.read(note, 200).data.decode()).startswith(question):
        async with ledger.state.scratch() as folder:
            answer = question + await _compare(await with_change(ledger, folder, repo, change), change, tip, branch_tip)
        files.save(note, answer.encode())
    return answer.removeprefix(question)


async def _compare(private: PrivateRepo, change: Proposal, tip: str, branch_tip: str | None) -> str:
    """A squash or a cherry-pick is no ancestor of the base, so look for a commit to which the change adds nothing."""
    offer, commit = change.offer, str(change.offer.commit)
    if await private.git.is_ancestor(commit, tip):
        return "accepted"
    paths = [f":(literal){path}" for path in change.paths[:200]]
    touching = (await private.git.text("rev-list", "--reverse", f"{offer.base}..{tip}", "--", *paths)).split()
    versions = [(offer.base, commit)]
    if branch_tip and branch_tip != commit:
        versions.append((await fork_point(private, change, tip, branch_tip), branch_tip))
    for ancestor, version in versions:
        is_empty = await private.tree_of(ancestor) == await private.tree_of(version)
        for candidate in () if is_empty else dict.fromkeys([tip, *touching[:_COMMITS_SEARCHED]]):
            if await private.merge(ancestor, candidate, version) == await private.tree_of(candidate):
                return "accepted"
    if branch_tip is None:
        return "rejected"
    return "pending" if await private.merge(versions[-1][0], tip, branch_tip) else "superseded"


async def fork_point(private: PrivateRepo, change: Proposal, tip: str, branch_tip: str) -> str:
    """Where the branch left the base. The person may have rebased it, or merged the base into it."""
    base = change.offer.base
    if branch_tip == change.offer.commit:
        return base
    shared = (await private.git.attempt("merge-base", tip, branch_tip)).stdout.decode().strip() or base
    # Commits that the base has since dropped are no part of the change.
    was_rewound = await private.git.is_ancestor(base, branch_tip) and await private.git.is_ancestor(shared, base)
    return base if was_rewound else shared


def saved_objects(ledger: Ledger, change: Proposal) -> Path:
    return ledger.state.proposal(change.id) / "objects.pack"


async def with_change(ledger: Ledger, folder: Path, repo: Repo, change: Proposal) -> PrivateRepo:
    """A private repo that has the change's commit, even if git has collected it."""
    private = PrivateRepo(folder / "git", repo)
    if (pack := saved_objects(ledger, change)).exists():
        await private.receive(pack.read_bytes())
    return private
