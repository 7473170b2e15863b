"""Which accepted tasks the base no longer has. A task has no blob of its own to tell by, as a file does."""

from collections.abc import Collection, Sequence

from harness.host.folder_copy import FolderCopy
from harness.host.private_repo import as_puts
from harness.ledger import proposals
from harness.policy.history import Submission
from harness.policy.items import Recurs, WorkItem
from harness.policy.states import ProposalState
from harness.proposals import saved
from harness.work.site import Site


async def lost_proposals(site: Site, items: Sequence[WorkItem]) -> set[str]:
    accepted = [
        (item, submission)
        for item in items
        if item.is_task and item.recurs is not Recurs.WHILE_LISTED
        for submission in site.history.submissions.get(item.id, ())
        if submission.state is ProposalState.ACCEPTED and submission.files
    ]
    if not accepted:
        return set()
    in_history = await _in_history(site, {submission.merged_as for _, submission in accepted if submission.merged_as})
    return {
        submission.proposal
        for item, submission in accepted
        if await _is_lost(site, item, submission, submission.merged_as in in_history)
    }


async def _in_history(site: Site, commits: Collection[str]) -> set[str]:
    git = (site.area.repo or site.area.private).git  # A plain folder's history is hidden from the work area.
    known = {found[0] for found in await git.look_up(list(commits)) if found}
    revisions = "".join(f"{commit}\n" for commit in (*known, f"^{site.area.base.commit}"))
    return known - set((await git.text("rev-list", "--stdin", stdin=revisions.encode())).split())


async def _is_lost(site: Site, item: WorkItem, submission: Submission, is_in_history: bool) -> bool:
    private, base, tree = site.area.private, site.area.base.commit, await site.area.files()
    blobs = {file.path: tree[file.path].blob if file.path in tree else None for file in submission.files}
    is_untouched = all(file.is_untouched(blobs[file.path]) for file in submission.files)
    if is_in_history:
        if not is_untouched or item.recurs is Recurs.NEVER:
            return False
        # It was reverted, unless its files have only moved.
        since = str(submission.merged_as)
        if isinstance(private, FolderCopy):  # Git must be shown no other deleted file, which it would try to read.
            await saved.restore(site.ledger, proposals.get(site.ledger, submission.proposal), private)
            since = await private.tree_with(await private.less_new_files(since, base), as_puts(submission.files))
        renames = ("diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", since, base)
        return blobs.keys().isdisjoint(await private.git.fields(*renames))
    if is_untouched or all(file.has_arrived(blobs[file.path]) for file in submission.files):
        return is_untouched
    # After a reset or a rebase, it is lost if it would still add something. In doubt it is done.
    if not all(
        await private.git.look_up([blob for file in submission.files for blob in (file.before, file.after) if blob])
    ):
        return False
    merged = await private.replay(submission.files, submission.made_on, base)
    return not merged.conflicts and merged.tree != await private.tree_of(base)
