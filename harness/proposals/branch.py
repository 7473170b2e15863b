"""A change's branch holds just what is pending, so that a plain `git merge` takes nothing that was turned down."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from harness.errors import HarnessError
from harness.formats.text import count, one_line
from harness.host.git import joined
from harness.host.private_repo import PrivateRepo
from harness.host.repo import Repo
from harness.ledger import proposals
from harness.ledger.events import BranchRebuilt, Change, Content, Decision
from harness.ledger.proposal import Proposal
from harness.ledger.store import Ledger
from harness.policy.fence import FileChange
from harness.policy.states import Decider, ProposalState
from harness.proposals import saved

# A forge acts on "#1", "GH-1", "@name" and "[skip ci]" in a subject.
_PLAIN_PATH = re.compile(r"(?!.*GH-)[\w./-]{1,80}", re.IGNORECASE)


class BranchEdit(NamedTuple):
    """Changes of files, and the commit that they were made on."""

    made_on: str
    files: Sequence[FileChange]


def subject_for(lane: str, paths: Sequence[str]) -> str:
    """Return the subject of a commit or a pull request. It names only a plain path, since a model may choose one."""
    is_plain = len(paths) == 1 and _PLAIN_PATH.fullmatch(paths[0])
    return f"{lane}: change {paths[0] if is_plain else count(len(paths), 'file')}"


def commit_message(
    subject: str, lane: str, run_id: str, content: Content, gates: Iterable[str] = (), overruled: Iterable[str] = ()
) -> str:
    """Write the message for a tree that `gates` passed. It has no word of the model's, which could close an issue."""
    model = content.model and content.model + (" (fallback)" if content.by_fallback else "")
    trailers = [("Lane", lane), ("Run", run_id), ("Model", model), ("Gates", ", ".join(dict.fromkeys(gates)))]
    trailers += [("Overruled", gate) for gate in overruled]
    lines = [f"Harness-{name}: {one_line(value)}" for name, value in trailers if value]
    return "\n".join([subject, "", *lines, ""])


def is_edited(change: Proposal[Change], branch_tip: str | None) -> bool:
    """Return whether the person has moved the branch."""
    return branch_tip is not None and branch_tip not in change.commits


async def require_the_latest_revision(private: PrivateRepo, change: Proposal[Change], tip: str | None) -> None:
    """Refuse a branch that the person built on an old revision, as when it was checked out and could not move."""
    if len(change.revisions) == 1 or tip is None or not is_edited(change, tip):
        return
    under_it = [commit for commit in change.commits if await private.git.is_ancestor(commit, tip)]
    if under_it and change.commits.index(under_it[-1]) < change.commits.index(change.content.commit):
        raise HarnessError(
            f"your commits on its branch are on an earlier revision. Move them to revision {len(change.revisions)}: "
            f"git rebase --onto {change.commits[-1]} {under_it[-1]} {change.content.branch}"
        )


async def on_branch(
    private: PrivateRepo, change: Proposal[Change], base_tip: str, branch_tip: str | None
) -> BranchEdit:
    """Return what the branch changes, with the person's own commits."""
    if branch_tip is None or not is_edited(change, branch_tip):
        return BranchEdit(change.content.base, [change.files[path] for path in change.on_branch])
    base = change.content.base
    # They may have rebased it, or merged the base into it.
    shared = (await private.git.attempt("merge-base", base_tip, branch_tip)).stdout.decode().strip() or base
    # Commits that the base has since dropped are no part of the change.
    fork = next(iter(await dropped_commits(private, change, base_tip, branch_tip)), shared)
    return BranchEdit(fork, await private.git.changed_files(fork, branch_tip))


async def dropped_commits(private: PrivateRepo, change: Proposal[Change], base_tip: str, branch_tip: str) -> list[str]:
    """Return the branch's commits that the base once had and has dropped, newest first. They may hold a leak."""
    earlier = [revision.content.base for revision in change.revisions]
    if change.content.base_is_remote and private.source:
        earlier += await private.source.earlier_tips(change.content.base_branch)
    stdin = joined([*earlier, f"^{base_tip}"], "\n")
    if not (dropped := set((await private.git.text("rev-list", "--ignore-missing", "--stdin", stdin=stdin)).split())):
        return []
    its_own = await private.git.text("rev-list", "--topo-order", f"{base_tip}..{branch_tip}")
    return [commit for commit in its_own.split() if commit in dropped]


async def keep_in_step(ledger: Ledger, repo: Repo, change: Proposal[Change], tip: str | None) -> None:
    """Make the branch hold what is pending, unless it was edited or is checked out. The caller holds the queue."""
    waiting, commit = change.parts(ProposalState.PENDING), change.commits[-1]
    if not waiting or tip is None or is_edited(change, tip):
        return
    if set(waiting) != set(change.on_branch):
        await _rebuild(ledger, repo, change, waiting)
        await keep_in_step(ledger, repo, proposals.get_change(ledger, change.id), tip)
    elif tip != commit:
        await saved.restore(ledger, change, repo)
        await repo.move_branch(change.content.branch, tip, commit)


async def _rebuild(ledger: Ledger, repo: Repo, change: Proposal[Change], paths: Sequence[str]) -> None:
    content = change.content
    async with saved.private_copy(ledger, repo, change) as private:
        tree, conflicts = await private.replay([change.files[path] for path in paths], content.base, content.base)
        if conflicts:  # It was restored after a revision, for which the base had moved on.
            reason = f"{content.base_branch} changed the same lines"
            change.decide(ledger, Decision(dict.fromkeys(conflicts, ProposalState.SUPERSEDED), Decider.GIT, reason))
            return
        commit = content.commit
        if tree != await private.tree_of(commit):
            message = commit_message(f"{change.lane}: what is left of {change.id}", change.lane, change.run, content)
            commit = await private.commit(tree, [content.base], message)
            saved.keep_pack(ledger, change, commit, await private.pack(commit, [content.base, content.commit]))
    change.record(ledger, BranchRebuilt(commit, paths))
