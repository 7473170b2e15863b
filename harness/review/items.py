"""A lane's backlog: list it, and add to it."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple

from harness.declaration.lane import Backlog, GatedLane
from harness.errors import HarnessError, UsageError
from harness.gates.area import WorkArea
from harness.gates.judge import Judge
from harness.host.folder import open_place
from harness.host.repo import Base, Repo
from harness.host.sandbox import working_bwrap
from harness.host.state import new_id
from harness.ledger import item_history
from harness.ledger.events import TaskAsked
from harness.ledger.store import Ledger, LedgerError
from harness.policy.fence import walled_in
from harness.policy.history import ItemState, Standing
from harness.policy.items import Recurs
from harness.policy.launch import Cleared
from harness.policy.states import ProposalState
from harness.work import plan, sources
from harness.work.site import Site
from harness.work.sources.listing import Listing
from harness.workspace import Workspace

_LONGEST_TASK = 20_000
_AS_ITEM = {
    ProposalState.PENDING: ItemState.PENDING,
    ProposalState.ACCEPTED: ItemState.ACCEPTED,
    ProposalState.REJECTED: ItemState.REJECTED,
    ProposalState.UNDONE: ItemState.REJECTED,
}


class Listed(NamedTuple):
    id: str
    state: ItemState
    reason: str
    title: str
    proposal: str | None
    repo: str | None
    base: str | None


async def list_items(workspace: Workspace, ledger: Ledger, name: str) -> list[Listed]:
    """List the lane's items, and where each stands. This runs the lane's source, but no model."""
    cleared = workspace.cleared(name)
    if not isinstance(lane := cleared.lane, GatedLane):
        raise UsageError(f"{name} is a script on the host, which has no items.")
    listed = []
    for path in lane.repos or [None]:
        repo = await open_place(ledger.state, path, lane.in_folder) if path else None
        for base in await repo.bases(lane.base) if repo else [None]:
            try:
                listed += [item async for item in _of_base(workspace, ledger, cleared, lane, repo, base)]
            except LedgerError:
                raise
            except HarnessError as error:
                if not (repo and base and lane.follows_branches):
                    raise
                reason = workspace.vault().mask(str(error))  # One bad branch must not hide the others' items.
                listed.append(Listed(base.branch, ItemState.LEFT_OUT, reason, "", None, str(repo.path), base.branch))
    return listed


async def _of_base(
    workspace: Workspace, ledger: Ledger, cleared: Cleared, lane: GatedLane, repo: Repo | None, base: Base | None
) -> AsyncIterator[Listed]:
    vault, its_branch = workspace.vault(), base.branch if base and not lane.in_folder else None
    runs_commands = lane.needs_sandbox and bool(lane.each or lane.prepare)
    async with ledger.state.scratch() as folder:
        area = await WorkArea.open(
            folder, ledger.state, vault, lane, repo, base, await working_bwrap() if runs_commands else None
        )
        judge = Judge(lane.gates, area, vault)
        history = item_history.read(ledger, lane, area.repo_name, area.matched_branch)
        zone, scripts = cleared.config.zone, workspace.scripts_for(lane)
        site = await Site.open(lane, zone, area, judge, ledger, history, scripts, lambda *_: None)
        prepared = await site.after_prepare()
        listing = await sources.list_items(prepared) if prepared else Listing([])
        walled = walled_in(repo.path, workspace.walled_paths()) if repo else set()
        uncommitted = set(await repo.uncommitted(area.base.branch)) if repo else set()
        standings = dict((await plan.plan(site, listing, walled, uncommitted)).standings)
    titles = {item.id: item.title or item.text for item in listing.items}
    always_due = {item.id for item in listing.items if item.recurs is Recurs.EVERY_RUN}
    for item_id, (latest, *_) in site.history.submissions.items():
        # What has been mended leaves its backlog, but the person still wants to see what became of it.
        has_left = item_id not in standings and lane.backlog is not Backlog.FILES
        if latest.state in _AS_ITEM and (has_left or (item_id in always_due and latest.state is ProposalState.PENDING)):
            standings[item_id] = Standing(_AS_ITEM[latest.state], latest.reason, latest.proposal)
            titles[item_id] = latest.title
    for item_id, standing in standings.items():
        title = vault.mask(titles.get(item_id, ""))
        yield Listed(item_id, standing.state, standing.reason, title, standing.proposal, area.repo_name, its_branch)


def ask(workspace: Workspace, ledger: Ledger, name: str, text: str, repo: Path | None) -> str:
    """Queue a task for the lane, and return the new item's id."""
    lane = workspace.cleared(name).lane
    if not lane.takes_requests:
        raise UsageError(f"{name} takes no requests. Give it `each: {{asked: true}}`.")
    if not 0 < len(text := text.strip()) <= _LONGEST_TASK:
        raise UsageError(f"say what should be done, in up to {_LONGEST_TASK} characters.")
    repos = [path.resolve() for path in lane.repos]
    if (repo and repo.resolve() not in repos) or (not repo and len(repos) > 1):
        raise UsageError(f"name one of its repos with --repo: {', '.join(map(str, repos))}.")
    task_id = new_id("a", 7)
    ledger.append(TaskAsked(workspace.vault().mask(text), str(repo.resolve()) if repo else None), task_id, name)
    return task_id
