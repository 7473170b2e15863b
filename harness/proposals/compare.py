"""What git says has become of a change's files: the person may have merged, edited or deleted anything by hand."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from msgspec import Struct

from harness.host import files
from harness.host.git import Git
from harness.host.private_repo import PrivateRepo
from harness.host.repo import Repo
from harness.ledger import proposals
from harness.ledger.events import Change, Decision
from harness.ledger.proposal import Proposal
from harness.ledger.store import Ledger
from harness.policy.states import Decider
from harness.policy.states import ProposalState as State
from harness.proposals import branch, saved
from harness.proposals.branch import BranchEdit

_COMMITS_SEARCHED = 50
_PATHS_SEARCHED = 200
Group = Sequence[str]
"""The files of one item that share a fate."""


class Comparison(Struct, frozen=True):
    ledger: Ledger
    repo: Repo
    change: Proposal[Change]
    base_tip: str
    branch_tip: str | None
    is_branch_merged: bool
    blobs: Mapping[str, str | None]
    """What the base holds at each of the change's paths."""

    async def decisions(self) -> list[Decision]:
        found: defaultdict[State | None, list[Group]] = defaultdict(list)
        for group in self._groups():
            found[self._at_a_glance(group)].append(group)
        # One merge or one deletion is one decision, so that one `undo` takes it back.
        if doubtful := found.pop(None, []):
            doubtful += found.pop(State.ACCEPTED, [])
            doubtful += [] if self.branch_tip else found.pop(State.REJECTED, [])
        decisions = [self._decision(state, list(chain(*groups))) for state, groups in found.items() if state]
        decisions += await self._search(doubtful) if doubtful else []
        return [decision for decision in decisions if decision.fates]

    def _groups(self) -> Iterator[Group]:
        change = self.change
        owned = [change.parts_of_item(item) for item in change.content.items]
        unowned = change.files.keys() - {path for paths in owned for path in paths}
        for paths in (*owned, *([path] for path in unowned)):
            for state in (State.PENDING, State.SUPERSEDED, State.REJECTED):
                if group := [path for path in paths if change.fates[path].state is state]:
                    yield group

    def _at_a_glance(self, group: Group) -> State | None:
        """Return the group's state, where the base's blobs are enough to tell it."""
        change, fate = self.change, self.change.fates[group[0]]
        is_edited = branch.is_edited(change, self.branch_tip)
        if self.is_branch_merged and (is_edited or not self._has_arrived(group)):
            return None
        if self._has_arrived(group) and not (fate.state is not State.PENDING and self._was_overtaken(group)):
            return State.ACCEPTED
        if fate.state is State.REJECTED and fate.decision.by is Decider.GIT and self.branch_tip:
            return State.PENDING
        if fate.state is not State.PENDING:
            return None if is_edited else fate.state
        if all(change.files[path].is_untouched(self.blobs[path]) for path in group):
            return State.PENDING if self.branch_tip else State.REJECTED
        return None

    def _has_arrived(self, group: Group) -> bool:
        return all(self.change.files[path].has_arrived(self.blobs[path]) for path in group)

    def _was_overtaken(self, group: Group) -> bool:
        """Return whether the same content came in with another proposal, in which case the decision stands."""
        change = self.change
        others = proposals.in_steps(self.ledger, State.ACCEPTED, State.PENDING, since=change.landed_at)
        return any(
            other.fates[path].state is State.ACCEPTED and other.files[path].after == change.files[path].after
            for other in others
            for path in group
            if other.content.repo == change.content.repo and path in other.files
        )

    def _decision(self, state: State, paths: Sequence[str], reason: str = "") -> Decision:
        """Build a decision for the paths whose state is news. Only an accept or a restored branch undoes a verdict."""
        base, fates = self.change.content.base_branch, self.change.fates
        reasons = {
            State.ACCEPTED: f"its content reached {base}",
            State.REJECTED: "its branch was deleted",
            State.PENDING: "its branch is back",
            State.SUPERSEDED: f"it no longer applies to {base}",
        }
        may_move = (State.PENDING,) if state in (State.REJECTED, State.SUPERSEDED) else tuple(State)
        moved = [path for path in paths if fates[path].state is not state and fates[path].state in may_move]
        return Decision(dict.fromkeys(moved, state), Decider.GIT, reason or reasons[state])

    async def _search(self, groups: Sequence[Group]) -> list[Decision]:
        """Search the base for the change. That takes several merges, so "no news" is kept until something moves."""
        note = self.ledger.state.proposal(self.change.id) / "compared"
        question = json.dumps([self.base_tip, self.branch_tip, self.change.seq]).encode()
        if files.read(note, len(question)).data == question:
            return []
        async with saved.private_copy(self.ledger, self.repo, self.change) as private:
            if await private.git.is_ancestor(self.change.commits[-1], self.base_tip):
                decisions = await self._after_a_merge(private, groups)
            else:
                decisions = await self._by_content(private, groups)
        if not any(decision.fates for decision in decisions):
            files.save(note, question)
        return decisions

    async def _after_a_merge(self, private: PrivateRepo, groups: Sequence[Group]) -> list[Decision]:
        """Accept each item that the merge touched, however a conflict was resolved. `-s ours` touches none."""
        change, git = self.change, private.git
        commit = change.commits[-1]
        if self.is_branch_merged and self.branch_tip and await git.is_ancestor(commit, self.branch_tip):
            commit = self.branch_tip
        before, after, through = await self._arrival(git, commit, self.base_tip)
        merged = await git.changed_files(before, after)
        touched = {file.path for file in merged}
        was_renamed = {path for path, file in change.files.items() if file.before and not self.blobs[path] and touched}
        taken = [path for group in groups if (touched | was_renamed).intersection(group) for path in group]
        left = {path for group in groups for path in group}.difference(taken)
        accept = self._decision(State.ACCEPTED, taken)
        # So that `undo` knows how the person reworded the change's lines, or resolved a conflict in them.
        if accept.fates and not await git("rev-list", "--merges", f"{change.content.base}..{commit}"):
            while through:  # It came with another branch, whose own work is none of the proposal's.
                before, after, through = await self._arrival(git, commit, through)
            merged = await git.changed_files(before, after)
            saved.keep_pack(self.ledger, change, after, await private.pack_blobs(merged))
            accept = Decision(accept.fates, accept.by, accept.reason, before, after, merged)
        return [accept, self._decision(State.REJECTED, sorted(left), "its branch was merged without it")]

    async def _arrival(self, git: Git, commit: str, tip: str) -> tuple[str, str, str | None]:
        """Return a branch's commits before and after `commit` reached it, and the tip that brought it, if any."""
        since = f"{commit}..{tip}"
        descendants = set((await git.text("rev-list", "--ancestry-path", since)).split())
        mainline = (await git.text("rev-list", "--first-parent", "--parents", "--reverse", since)).splitlines()
        arrivals = (line.split() for line in mainline if line.split()[0] in descendants)
        after, before, *merged_in = next(arrivals, (commit, commit))
        if before == commit:  # It was a fast-forward.
            return self.change.content.base, commit, None
        return before, after, next((other for other in merged_in if other in descendants), None)

    async def _by_content(self, private: PrivateRepo, groups: Sequence[Group]) -> list[Decision]:
        """Look for a commit to which an item adds nothing, since a squash or a cherry-pick is no ancestor."""
        change, paths = self.change, {path for group in groups for path in group}
        as_landed = BranchEdit(change.content.base, list(change.files.values()))
        as_it_is = await branch.on_branch(private, change, self.base_tip, self.branch_tip)
        literal = [f":(literal){path}" for path in sorted(paths)[:_PATHS_SEARCHED]]
        touching = await private.git.attempt("rev-list", f"{change.content.base}..{self.base_tip}", "--", *literal)
        commits = touching.stdout.decode().split()
        arrived: set[str] = set()
        for edit in (as_landed, as_it_is) if branch.is_edited(change, self.branch_tip) else (as_landed,):
            for commit in dict.fromkeys([self.base_tip, *commits[-_COMMITS_SEARCHED:]]):
                arrived |= await _held_by(private, commit, edit, [group for group in groups if group[0] not in arrived])
        waiting = [group for group in groups if group[0] not in arrived]
        decisions = [self._decision(State.ACCEPTED, sorted(arrived))]
        if self.branch_tip is None:
            return [*decisions, self._decision(State.REJECTED, [path for group in waiting for path in group])]
        clashing = await _clashing(private, self.base_tip, as_it_is, waiting)
        culprit = f"{commits[0][:10]} on" if commits else "a rewrite of"
        reason = f"{culprit} {change.content.base_branch} changed the same lines"
        return [*decisions, self._decision(State.SUPERSEDED, clashing, reason)]


async def _held_by(private: PrivateRepo, commit: str, edit: BranchEdit, groups: Sequence[Group]) -> set[str]:
    """Return the paths of the groups to which the edit would add nothing."""
    wanted = {path for group in groups for path in group}
    if not (its_files := [file for file in edit.files if file.path in wanted]):
        return set()
    merged = await private.replay(its_files, edit.made_on, commit)
    lacking = {*merged.conflicts, *(file.path for file in await private.git.changed_files(commit, merged.tree))}
    if lacking - wanted:  # The base has renamed a file, so it cannot be told whose this is.
        return set()
    present = {file.path for file in its_files}
    return {path for group in groups if lacking.isdisjoint(group) and not present.isdisjoint(group) for path in group}


async def _clashing(private: PrivateRepo, commit: str, edit: BranchEdit, groups: Sequence[Group]) -> list[str]:
    wanted = {path for group in groups for path in group}
    if not (its_files := [file for file in edit.files if file.path in wanted]):
        return []
    conflicts = (await private.replay(its_files, edit.made_on, commit)).conflicts
    return [path for group in groups if not conflicts.isdisjoint(group) for path in group]
