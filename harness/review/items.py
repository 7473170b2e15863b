"""List a lane's backlog."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from harness.declaration.lane import Backlog, GatedLane, Transform
from harness.errors import HarnessError, UsageError
from harness.formats.text import did_you_mean
from harness.gates.area import WorkArea
from harness.gates.judge import Judge
from harness.host.folder import open_place
from harness.host.repo import Base, Repo
from harness.host.sandbox import working_bwrap
from harness.ledger import item_history
from harness.ledger.store import Ledger, LedgerError
from harness.policy.fence import walled_in
from harness.policy.history import ItemState, Standing
from harness.policy.items import Recurs
from harness.policy.launch import Cleared
from harness.policy.states import ProposalState
from harness.proposals import remote
from harness.work import plan, sources
from harness.work.site import Site
from harness.work.sources.listing import Listing
from harness.work.workers.drafts import Drafts
from harness.workspace import Workspace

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
    origin: str | None = None
    """It is None for an item of the lane's own backlog that no run has landed yet."""


async def list_items(workspace: Workspace, ledger: Ledger, name: str) -> list[Listed]:
    """List the lane's items, and where each stands. This runs the lane's source, but no model."""
    cleared = workspace.cleared(name)
    lane, listed = _with_items(cleared), []
    async for repo, base in _bases(ledger, lane):
        try:
            async with _opened(workspace, ledger, cleared, repo, base) as site:
                listed += await _of_base(workspace, site)
        except LedgerError:
            raise
        except HarnessError as error:
            if not (repo and base and lane.follows_branches):
                raise
            reason = workspace.vault().mask(str(error))  # One bad branch must not hide the others' items.
            listed.append(Listed(base.branch, ItemState.LEFT_OUT, reason, "", None, str(repo.path), base.branch))
    return listed


async def require_items(workspace: Workspace, ledger: Ledger, name: str, ids: Sequence[str]) -> None:
    """Raise a usage error if the lane lacks one of these items. Any other fault is left for the run to record."""
    known = set[str]()
    try:
        cleared = workspace.cleared(name)
        async for repo, base in _bases(ledger, _with_items(cleared), fetches=True):
            async with _opened(workspace, ledger, cleared, repo, base) as site:
                listing = await sources.list_items(site)
            known.update(listing.unlisted, (item.id for item in listing.items))
            if known.issuperset(ids):
                return
    except (UsageError, LedgerError):
        raise
    except (HarnessError, OSError):
        return
    unknown = next(its_id for its_id in ids if its_id not in known)
    raise UsageError(f"{name} has no item {unknown}.{did_you_mean(unknown, known)} See `harness items {name}`.")


def _with_items(cleared: Cleared) -> GatedLane:
    if not isinstance(cleared.lane, GatedLane):
        raise UsageError(f"{cleared.lane.name} is a script on the host, which has no items.")
    return cleared.lane


async def _bases(
    ledger: Ledger, lane: GatedLane, fetches: bool = False
) -> AsyncIterator[tuple[Repo | None, Base | None]]:
    if not lane.repos:
        yield None, None
    for path in lane.repos:
        repo = await open_place(ledger.state, path, lane.in_folder)
        if fetches:
            await remote.fetch(ledger, lane, repo)
        for base in await repo.bases(lane.base):
            yield repo, base


@asynccontextmanager
async def _opened(
    workspace: Workspace, ledger: Ledger, cleared: Cleared, repo: Repo | None, base: Base | None
) -> AsyncIterator[Site]:
    lane, vault = _with_items(cleared), workspace.vault()
    bwrap = await working_bwrap() if lane.needs_sandbox and (lane.each or lane.prepare) else None
    async with ledger.state.scratch() as folder:
        area = await WorkArea.open(folder, ledger.state, vault, lane, repo, base, bwrap)
        history = item_history.read(ledger, lane, area.repo_name, area.matched_branch)
        judge, scripts = Judge(lane.gates, area, vault), workspace.scripts_for(lane)
        yield await Site.open(lane, cleared.config.zone, area, judge, ledger, history, scripts, lambda *_: None)


async def _of_base(workspace: Workspace, site: Site) -> list[Listed]:
    lane, area, vault = site.lane, site.area, workspace.vault()
    prepared = await site.after_prepare()
    listing = await sources.list_items(prepared) if prepared else Listing([])
    walled = walled_in(area.repo.path, workspace.walled_paths()) if area.repo else set()
    uncommitted = set(await area.repo.uncommitted(area.base.branch)) if area.repo else set()
    standings = {**listing.watched, **(await plan.plan(site, listing, walled, uncommitted)).standings}
    if isinstance(lane, Transform) and lane.backlog is Backlog.FILES:
        standings |= await _screened(Drafts(lane, site, vault, is_afresh=False), listing, standings)
    titles = {item.id: item.title or item.text for item in listing.items}
    origins = {item_id: submissions[0].origin for item_id, submissions in site.history.submissions.items()}
    origins |= {item.id: item.origin for item in listing.items if item.origin}
    always_due = {item.id for item in listing.items if item.recurs is Recurs.EVERY_RUN}
    for item_id, (latest, *_) in site.history.submissions.items():
        # What has been mended leaves its backlog, but the person still wants to see what became of it.
        has_left = item_id not in standings and lane.backlog is not Backlog.FILES
        if latest.state in _AS_ITEM and (has_left or (item_id in always_due and latest.state is ProposalState.PENDING)):
            standings[item_id] = Standing(_AS_ITEM[latest.state], latest.reason, latest.proposal)
            titles[item_id] = latest.title
    place = area.repo_name, area.base.branch if area.repo and not lane.in_folder else None
    return [
        Listed(
            item_id,
            standing.state,
            standing.reason,
            vault.mask(titles.get(item_id, "")),
            standing.proposal,
            *place,
            origins.get(item_id),
        )
        for item_id, standing in standings.items()
    ]


async def _screened(drafts: Drafts, listing: Listing, standings: Mapping[str, Standing]) -> dict[str, Standing]:
    """Return where each file stands that a run would not give to the model."""
    undecided = [item for item in listing.items if standings[item.id].state in (ItemState.DUE, ItemState.DONE)]
    return {
        item_id: Standing(ItemState.LEFT_OUT if result.reason else ItemState.DONE, result.reason)
        for item_id, result in (await drafts.screen(undecided, len(undecided))).items()
    }
