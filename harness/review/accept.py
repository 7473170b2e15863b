"""Accept a proposal: it succeeds whole, or changes nothing."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.errors import HarnessError, UsageError
from harness.formats import patch
from harness.formats.text import some
from harness.host.private_repo import PrivateRepo, Put
from harness.host.repo import Base, Repo, open_repo
from harness.ledger import proposals
from harness.ledger.proposals import Proposal
from harness.ledger.store import Ledger
from harness.policy.digest import digest
from harness.queue import memory
from harness.queue.land import commit_message
from harness.queue.reconcile import finish_step, fork_point, settle, settled_queue, with_change
from harness.review import lookup
from harness.review.regate import gate_again
from harness.workspace import Workspace

_TRIES = 3


async def accept(
    workspace: Workspace, ledger: Ledger, proposal_id: str, only: Sequence[str] = (), shown: str | None = None
) -> str:
    """`shown` is the tip of the branch that the person read."""
    await settle(ledger)
    proposal = lookup.undecided(ledger, proposal_id)
    if proposal.offer.kind == "change":
        return await _accept_change(workspace, ledger, proposal, only, shown)
    if only:
        raise UsageError(f"{proposal_id} is a {proposal.offer.kind}, which has no files to pick from.")
    async with settled_queue(ledger):
        if proposal.offer.kind == "report":
            lookup.undecided(ledger, proposal_id).move(ledger, "accepted", by="person")
            return f"filed as {ledger.state.inbox(proposal_id)}"
        path = workspace.memory_path(proposal.lane)
        memory.holds(path, proposal.offer.summary)  # A file that cannot be read stops us before anything is recorded.
        lookup.undecided(ledger, proposal_id).move(ledger, "accepting", by="person", file=str(path))
        memory.add(path, proposal.offer.summary)
        await finish_step(ledger, proposals.get(ledger, proposal_id))
    return f"added to {path}"


def _chosen(proposal: Proposal, paths: Sequence[str], only: Sequence[str]) -> list[str]:
    """The files that `only` names, by path or by folder. None, if it names them all."""
    chosen = set()
    for name in (os.path.normpath(name).removeprefix(f"{proposal.offer.repo}/") for name in only):
        if not (matches := {path for path in paths if name == "." or f"{path}/".startswith(f"{name}/")}):
            raise UsageError(f"{proposal.id} does not change {name}. It changes {some(paths)}.")
        chosen |= matches
    return sorted(chosen) if len(chosen) < len(paths) else []


async def _accept_change(
    workspace: Workspace, ledger: Ledger, proposal: Proposal, named: Sequence[str], shown: str | None
) -> str:
    repo = await open_repo(Path(str(proposal.offer.repo)))
    for _ in range(_TRIES):
        # Gates can take minutes, so the merge is built and judged before the queue is held.
        seen = base, branch_tip = await _tips(repo, proposal)
        if shown not in (None, branch_tip):
            raise HarnessError(f"the branch of {proposal.id} has changed since it was shown. Read it again.")
        async with ledger.state.scratch() as folder:
            private = await with_change(ledger, folder, repo, proposal)
            commit, facts = await _merge(private, proposal, base, branch_tip, named)
            pack = await private.pack(commit, [base.commit])
            is_as_gated = await private.tree_of(commit) == await private.tree_of(str(proposal.offer.commit))
            if not is_as_gated:
                await gate_again(
                    workspace, ledger, folder / "gating", repo, base, proposal, commit, pack, facts.get("only", ())
                )
        async with settled_queue(ledger) as lock:
            lookup.undecided(ledger, proposal.id)
            if await _tips(repo, proposal) != seen:
                continue
            await move_base(ledger, repo.holding(lock), proposal, "accepting", base, commit, pack, **facts)
            kept = await repo.holding(lock).delete_branch(str(proposal.offer.branch), str(proposal.offer.commit))
        said = f"merged into {base.branch}" + ("" if is_as_gated else ", after the gates passed the merged result")
        return said + (f"; its branch stays, since {kept}" if kept else "")
    raise HarnessError(f"{proposal.offer.base_branch} kept moving while the gates ran. Nothing was changed. Try again.")


async def _tips(repo: Repo, proposal: Proposal) -> tuple[Base, str]:
    tips, offer = await repo.branches(), proposal.offer
    for branch in (offer.base_branch, offer.branch):
        if branch not in tips:
            raise HarnessError(f"{repo.path} has no branch {branch}. Restore it, or `harness reject {proposal.id}`.")
    return Base(offer.base_branch, tips[offer.base_branch]), tips[str(offer.branch)]


async def _merge(
    private: PrivateRepo, proposal: Proposal, base: Base, branch_tip: str, named: Sequence[str]
) -> tuple[str, dict[str, Any]]:
    """The commit that the base will move to, built away from any checkout, and what `--only` took and left."""
    offer = proposal.offer
    ancestor = await fork_point(private, proposal, base.commit, branch_tip)
    change = await private.change(ancestor, branch_tip)
    if not change.files:
        raise HarnessError(f"{offer.branch} no longer holds a change. Restore it (git branch -f), or reject it.")
    theirs, facts = branch_tip, {}
    if only := _chosen(proposal, change.paths, named):
        theirs = await private.tree_with(
            ancestor, [Put(f.path, f.new_mode, f.new_blob) for f in change.files if f.path in only]
        )
        facts = {"only": only, "rest": digest(patch.essence((await private.change(theirs, branch_tip)).patch))}
    elif base.commit == ancestor:
        return branch_tip, {}
    if not (tree := await private.merge(ancestor, base.commit, theirs)):
        raise HarnessError(
            f"{proposal.id} conflicts with {base.branch}, so it is superseded. Nothing was changed. "
            "Resolve that on its branch, or let the lane's next run take it up again."
        )
    # After a rewrite of the base, a merge commit would bring the old history back.
    is_merge = not only and await private.git.is_ancestor(ancestor, base.commit)
    message = commit_message(f"Accept {'part of ' if only else ''}{offer.branch}", proposal.lane, proposal.run, offer)
    return await private.commit(tree, [base.commit, branch_tip] if is_merge else [base.commit], message), facts


async def move_base(
    ledger: Ledger, repo: Repo, proposal: Proposal, step: str, base: Base, commit: str, pack: bytes, **facts: Any
) -> None:
    """Record the intent, move the base, and record what then is true. The caller holds the queue."""
    await repo.receive(pack)
    proposal.move(ledger, step, by="person", before=base.commit, after=commit, **facts)
    try:
        await repo.advance(base, commit)
    finally:
        await finish_step(ledger, proposals.get(ledger, proposal.id))
