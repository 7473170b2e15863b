"""Merge what is open of a change into the base as it is now, away from any checkout."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from harness.declaration.lane import GatedLane
from harness.errors import HarnessError
from harness.formats.text import some
from harness.gates import new_tests
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate, read_context, shown
from harness.host.private_repo import PrivateRepo
from harness.host.repo import Base, Repo
from harness.ledger.events import Change
from harness.ledger.proposal import Proposal, input_file
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.fence import Diff
from harness.policy.goals import Catch
from harness.policy.states import Decider
from harness.policy.states import ProposalState as State
from harness.proposals import branch, choice, own_lines, saved
from harness.proposals.branch import BranchEdit


class Merged(Struct, frozen=True):
    tree: str
    taken: Sequence[str]
    """The paths that it takes, with any that the person has added on the branch."""
    fork: str | None
    """Where the branch left the base, if this is just what the branch holds."""


async def tips(repo: Repo, change: Proposal[Change]) -> tuple[Base, str | None]:
    content = change.content
    found = await repo.tips(content.base_branch, content.branch)
    if content.base_branch not in found:
        if content.base_is_matched:
            raise HarnessError(f"{content.base_branch} is gone, and {change.id} went with it. Nothing was changed.")
        advice = f"Restore it, or `harness reject {change.id}`."
        raise HarnessError(f"{repo.path} has no branch {content.base_branch}. {advice}")
    return found[content.base_branch], found[content.branch].commit if content.branch in found else None


async def merge(
    private: PrivateRepo,
    change: Proposal[Change],
    base: Base,
    branch_tip: str | None,
    names: Sequence[str] = (),
    spared: Sequence[str] = (),
) -> Merged:
    """Merge the named parts; or else those that are pending; or else those undone or superseded that still apply."""
    await branch.require_the_latest_revision(private, change, branch_tip)
    held = await branch.on_branch(private, change, base.commit, branch_tip)
    decided = set(change.parts(State.ACCEPTED, State.REJECTED, State.UNDONE))
    from_branch = BranchEdit(held.made_on, [file for file in held.files if file.path not in decided])
    edits = [*await _saved_edits(private, change, {file.path for file in from_branch.files}), from_branch]
    available = {file.path for edit in edits for file in edit.files}
    if names:
        wanted = set(choice.named_parts(change, names, available))
    else:
        wanted = {file.path for file in from_branch.files} if change.state is State.PENDING else available
    if not wanted:
        raise HarnessError(
            f"{change.content.branch} no longer holds a change. Restore it (git branch -f), or reject it."
        )
    wanted = set(choice.without_spared(change, wanted, spared))
    while True:
        tree, conflicts = await _replay(private, edits, wanted, base.commit)
        if not conflicts:
            is_the_branch = wanted == {file.path for file in held.files} and not wanted & decided
            return Merged(tree, sorted(wanted), held.made_on if is_the_branch and branch_tip else None)
        lost = {part for item in change.items_with(conflicts) for part in change.parts_of_item(item)}
        if names or not conflicts <= lost or not (wanted := wanted - lost):
            raise HarnessError(
                f"{change.id} conflicts with {base.branch} in {some(sorted(conflicts))}. Nothing was changed. "
                "Resolve that on its branch, or let the lane's next run take it up again."
            )


async def _saved_edits(private: PrivateRepo, change: Proposal[Change], on_branch: Collection[str]) -> list[BranchEdit]:
    """Return the edits that have left the branch and may still be accepted. An undone one is as it was accepted."""
    superseded = [change.files[path] for path in change.parts(State.SUPERSEDED) if path not in on_branch]
    undone = change.parts(State.UNDONE)
    by_accept = {id(change.accepts[path]): path for path in undone if path in change.accepts}
    edits = [BranchEdit(change.content.base, superseded)]
    for path in by_accept.values():
        accept, edit = change.accepts[path], await as_accepted(private, change, path, undone)
        if accept.is_remote or all(file.path in change.files for file in edit.files):
            edits.append(edit)
            continue
        # The accept followed a rename. Such a file is merged as it was proposed, since its fate goes by that name.
        in_place = {file.path: file for file in edit.files if file.path in change.files}
        moved = [change.files[part] for part in undone if change.accepts.get(part) is accept and part not in in_place]
        edits += [edit._replace(files=list(in_place.values())), BranchEdit(change.content.base, moved)]
    return edits


async def as_accepted(private: PrivateRepo, change: Proposal[Change], path: str, among: Collection[str]) -> BranchEdit:
    """Return what the accept that took `path` did to the base, less the parts that are not `among` these.

    The person's own commits are left out too, unless the accept only delivered them, and so the base never got them.
    """
    accept, wanted = change.accepts[path], set(among)

    def is_wanted(name: str) -> bool:
        return name not in change.files or (name in wanted and change.accepts.get(name) is accept)

    own = BranchEdit(change.content.base, [file for file in change.files.values() if is_wanted(file.path)])
    if not (accept.before and accept.after):
        return own
    if accept.is_remote:
        return BranchEdit(accept.before, [file for file in accept.files if is_wanted(file.path)])
    if not all(await private.git.look_up([accept.before, accept.after])):
        return own
    # A merge into an older branch also brings it the base's commits.
    if accept.by is Decider.GIT and not await private.git.is_ancestor(own.made_on, accept.before):
        return own
    return await own_lines.as_merged(private, own, accept.before, accept.after)


async def _replay(
    private: PrivateRepo, edits: Sequence[BranchEdit], wanted: Collection[str], onto: str
) -> tuple[str, frozenset[str]]:
    tree = None
    for made_on, its_files in edits:
        if chosen := [file for file in its_files if file.path in wanted]:
            onto = await private.commit(tree, [onto], "So far") if tree else onto
            tree, conflicts = await private.replay(chosen, made_on, onto)
            if conflicts:
                return tree, conflicts
    return tree or await private.tree_of(onto), frozenset()


async def candidate(
    ledger: Ledger, area: WorkArea, lane: GatedLane, tree: str | None, *taken: tuple[AnyProposal, Collection[str]]
) -> Candidate:
    """Return a candidate of `tree`, with the items that own the taken parts of each proposal. A report has no tree."""
    head = area.base.commit
    items = [(one, item) for one, parts in taken for item in one.items_with(parts) or one.content.items[:1]]
    diff = await area.private.diff(head, await area.private.up_to_date(tree)) if tree else Diff(head)
    inputs = await area.read([item.input for _, item in items if item.input]) if tree or lane.in_folder else {}
    sources = {item.input for one, item in items if input_file(item) and item.input not in one.files}
    if lane.in_folder and (gone := sources - inputs.keys()):
        raise HarnessError(f"it was made from {some(sorted(gone))}, which is no longer in {area.root}.")
    outputs = await _contents(area.private, diff, {item.output for _, item in items})
    context, works = await read_context(lane, area), []
    for proposal, item in items:
        source, output = saved.sides(ledger, proposal, item)
        if isinstance(item.goal, Catch):  # The rest of its file is not its work.
            output = new_tests.code_in(item.output, outputs.get(item.output, b""), item.goal) or output
        else:
            output = outputs.get(item.output, output)
        works.append(shown(lane, item, inputs.get(item.input, source), output, context))
    return Candidate(head, diff, works)


async def _contents(private: PrivateRepo, diff: Diff, paths: Collection[str]) -> Mapping[str, bytes]:
    blobs = {file.path: file.after for file in diff.files if file.path in paths and file.after}
    return dict(zip(blobs, await private.git.read(list(blobs.values())), strict=True))
