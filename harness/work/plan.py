"""Where each of a source's items stands, before any model call."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from harness.declaration.lane import Backlog, GatedLane, Repair
from harness.languages import is_test_path
from harness.policy import globs
from harness.policy.coherence import ITEMS_FILES
from harness.policy.fence import Fence
from harness.policy.history import PARK_AFTER, ItemState, Standing
from harness.policy.items import WorkItem
from harness.policy.states import ProposalState
from harness.work.backed_out import lost_proposals
from harness.work.site import Site
from harness.work.sources.listing import Listing

_NOTHING = "/.git"
_STILL_TO_DO = (ItemState.DUE, ItemState.PARKED)


class Plan(Struct, frozen=True):
    standings: Mapping[str, Standing]
    """They are keyed by id, and include what could not be made an item."""
    due: list[WorkItem]
    """They are in the order in which to take them."""

    def having(self, *states: ItemState) -> dict[str, Standing]:
        return {item_id: standing for item_id, standing in self.standings.items() if standing.state in states}


async def plan(
    site: Site, listing: Listing, walled: Collection[str], uncommitted: Collection[str], forced: Collection[str] = ()
) -> Plan:
    """Work out where each item stands. The `forced` items are due whatever has become of them before."""
    history, lane = site.history, site.lane
    tree = await site.area.files() if history.submissions and lane.makes_changes else {}
    lost = await lost_proposals(site, listing.items)
    shared_fence = None if ITEMS_FILES in lane.writes else fence_for(lane, walled)

    def blob_at(path: str) -> str | None:
        return entry.blob if (entry := tree.get(path)) else None

    def obstacle(item: WorkItem) -> str | None:
        if item.id in listing.obstacles or not lane.makes_changes:
            return listing.obstacles.get(item.id)
        if lane.backlog is Backlog.FILES and (item.id in uncommitted or item.output in uncommitted):
            return "it has uncommitted edits."
        fault = item.output and (shared_fence or fence_for(lane, walled, item)).path_fault(item.output)
        return f"{item.output} cannot be written: {fault}." if fault else None

    standings = {name: Standing(ItemState.LEFT_OUT, why) for name, why in listing.unlisted.items()}
    for item in listing.items:
        standing = Standing(ItemState.DUE) if item.id in forced else history.standing(item, blob_at, lost)
        if standing.state is ItemState.ACCEPTED and item.id in listing.outdated:
            is_parked = history.failures[item.key] >= PARK_AFTER
            standing = Standing(ItemState.PARKED if is_parked else ItemState.DUE, listing.outdated[item.id])
        if standing.state in _STILL_TO_DO and (why := obstacle(item)):
            standing = Standing(ItemState.LEFT_OUT, why)
        standings[item.id] = standing
    due = [item for item in listing.items if standings[item.id].state is ItemState.DUE]
    return Plan(standings, sorted(due, key=history.turn))


def newly_gone(site: Site, listing: Listing) -> list[str]:
    """Return the items that were tried or decided before, and that the backlog no longer lists."""
    if not site.lane.each or listing.unlisted:
        return []
    history = site.history
    decided = {
        item_id
        for item_id in history.submissions
        if any(submission.state is not ProposalState.PENDING for submission in history.since_it_was_listed(item_id))
    }
    return sorted(decided.union(item_id for item_id, _ in history.tried).difference(item.id for item in listing.items))


def fence_for(lane: GatedLane, walled: Collection[str], item: WorkItem | None = None) -> Fence:
    own_files = [globs.literal(path) for path in (item.files if item else ())] or [_NOTHING]
    patterns = [one for pattern in lane.writes for one in (own_files if pattern == ITEMS_FILES else [pattern])]
    # The harness chooses a transform's outputs, so that needs no `writes`.
    rules = [globs.matcher(patterns or ["*"])]
    if lane.edits_only:
        rules.append(globs.matcher(lane.edits_only))
    if isinstance(lane, Repair):
        rules.append(lambda path: not is_test_path(path))
    if lane.checklist:
        rules.append(globs.matcher(["*", "!" + globs.literal(lane.checklist)]))
    return Fence(lambda path: all(rule(path) for rule in rules), walled, lane.budget)
