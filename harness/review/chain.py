"""Build the commits that an accept moves the base over, one for each change, and have the last one's tree judged."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.errors import HarnessError
from harness.gates import linking
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate
from harness.gates.verdict import Passed
from harness.host.private_repo import PrivateRepo, as_puts
from harness.host.repo import Base, Repo
from harness.ledger.events import Change
from harness.ledger.proposal import Proposal
from harness.ledger.store import Ledger
from harness.policy.fence import FileChange
from harness.policy.states import ProposalState
from harness.proposals import merge, saved
from harness.proposals.branch import commit_message, dropped_commits, is_edited
from harness.proposals.merge import Merged
from harness.review.commit_rules import Applied, CommitRules
from harness.review.regate import regating
from harness.workspace import Workspace


class Branch(NamedTuple):
    change: Proposal[Change]
    tip: str | None

    @property
    def edited_tip(self) -> str | None:
        return self.tip if is_edited(self.change, self.tip) else None


class Link(NamedTuple):
    """One change's step from the commit `before` to the commit `after`, which is in the person's repo."""

    branch: Branch
    taken: Sequence[str]
    before: str
    after: str
    files: Sequence[FileChange]
    overruled: Sequence[str]
    was_judged_again: bool
    subject: str | None


async def build(
    workspace: Workspace,
    ledger: Ledger,
    repo: Repo,
    base: Base,
    branches: Sequence[Branch],
    only: Sequence[str],
    anyway: bool,
    rules: CommitRules,
) -> list[Link]:
    """Merge the branches in order. The gates of each lane judge the result once, unless it is a tree they passed."""
    changes = [branch.change for branch in branches]
    async with saved.private_copy(ledger, repo, *changes) as private:
        merges, result = await _merge_in_turn(private, base, branches, only)
        is_known = len(changes) == 1 and await _is_as_judged(private, changes[0], merges[0])
        judged: dict[str, Passed] = {}
        for lane in () if is_known else dict.fromkeys(change.lane for change in changes):
            taken = [(one, merged.taken) for one, merged in zip(changes, merges, strict=True) if one.lane == lane]
            async with regating(workspace, ledger, [change for change, _ in taken], repo, base) as gates:
                await gates.area.private.receive(await private.pack(result, [base.commit]))
                candidate = await merge.candidate(ledger, gates.area, gates.lane, merges[-1].tree, *taken)
                if len(changes) == 1:  # A group that has a dead link fails, and its changes are then taken singly.
                    candidate, merges[0] = await _relinked(gates.area, private, candidate, merges[0])
                judged[lane] = await gates.passed(candidate, "the merged result", anyway)
        links, before = [], base.commit
        for branch, merged in zip(branches, merges, strict=True):
            change, passed = branch.change, judged.get(branch.change.lane)
            overruled = passed.overruled if passed else ()
            # A commit names only the gates that passed its very tree.
            if passed and merged is merges[-1]:
                passes = [verdict.gate for verdict in passed.verdicts]
            else:
                passes = list(change.gate_evidence()) if await _is_as_judged(private, change, merged) else []
            after, subject = await _commit(repo, private, branch, before, merged, passes, overruled, rules)
            files = await private.git.changed_files(before, after)
            saved.keep_pack(ledger, change, after, await private.pack_blobs(files))
            if base.is_remote:  # No branch will hold the commit while it waits to be sent.
                saved.keep_pack(ledger, change, f"{after}-whole", await private.pack(after, [before]))
            links.append(Link(branch, merged.taken, before, after, files, overruled, bool(passed), subject))
            before = after
    return links


async def _merge_in_turn(
    private: PrivateRepo, onto: Base, branches: Sequence[Branch], only: Sequence[str]
) -> tuple[list[Merged], str]:
    """Return each branch's merge into those before it, and a scratch commit of the last."""
    merges: list[Merged] = []
    for change, tip in branches:
        merged = await merge.merge(private, change, onto, tip, only, change.spared(only))
        # What clashes with an earlier change, or repeats it, gets its fate from git once that one is accepted.
        is_whole = set(merged.taken).issuperset(change.parts(ProposalState.PENDING))
        if merges and (not is_whole or merged.tree == merges[-1].tree):
            raise HarnessError(f"{change.id} overlaps an earlier change, and must be accepted after it.")
        merges.append(merged)
        onto = onto._replace(commit=await private.commit(merged.tree, [onto.commit], "Merged"))
    return merges, onto.commit


async def _relinked(
    area: WorkArea, private: PrivateRepo, candidate: Candidate, merged: Merged
) -> tuple[Candidate, Merged]:
    """Spell the links of translated pages for the merged tree, which may lack a page that they were proposed with."""
    if (linked := await linking.linked(area, candidate)) is candidate:
        return candidate, merged
    commit = await area.private.commit(linked.tree, [linked.head], "Linked")
    await private.receive(await area.private.pack(commit, [linked.head]))
    # The candidate may also have what the person has done in a plain folder since the merge, which is no part of it.
    relinked = as_puts(await area.private.git.changed_files(candidate.tree, linked.tree))
    tree = await private.tree_with(await private.commit(merged.tree, (), "Merged"), relinked)
    return linked, Merged(tree, merged.taken, fork=None)


async def _is_as_judged(private: PrivateRepo, change: Proposal[Change], merged: Merged) -> bool:
    return change.content.judged_whole and merged.tree == await private.tree_of(change.content.commit)


async def _commit(
    repo: Repo,
    private: PrivateRepo,
    branch: Branch,
    before: str,
    merged: Merged,
    passes: Sequence[str],
    overruled: Sequence[str],
    rules: CommitRules,
) -> Applied:
    """Return a commit of the merge that follows `before`. It is in both `repo` and `private`."""
    change, content = branch.change, branch.change.content
    is_as_it_landed = branch.tip == content.commit and content.judged_whole
    # A merge with a commit that is made anew would only add a second commit for the same change.
    keeps_the_branch = branch.edited_tip or (is_as_it_landed and (merged.fork == before or not rules.remake_commits))
    # After a rewrite of the base, a merge commit would bring the old history back.
    is_merge = merged.fork and keeps_the_branch and not await dropped_commits(private, change, before, str(branch.tip))
    parents = [before, str(branch.tip)] if is_merge else [before]
    if is_merge and merged.fork == before and not overruled:
        return await rules.applied(change, merged.taken, before, parents[-1])
    subject = f"Accept {'' if set(merged.taken) >= change.files.keys() else 'part of '}{content.branch}"
    message = commit_message(subject, change.lane, change.run, content, passes, overruled)
    commit = await private.commit(merged.tree, parents, message)
    await repo.receive(await private.pack(commit, [before]))
    return await rules.applied(change, merged.taken, before, commit)
