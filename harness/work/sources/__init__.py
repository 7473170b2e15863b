"""Where a lane's items come from, one source a file."""

from collections.abc import Awaitable, Callable
from pkgutil import resolve_name

from harness.declaration.lane import Backlog, ModelLane
from harness.work.site import Site
from harness.work.sources.listing import Listing

Source = Callable[[Site], Awaitable[Listing]]
# Named and not imported, so that a run loads only its own.
SOURCES = {
    Backlog.REPO: "single:whole_repo",
    Backlog.PREPARE: "single:prepared",
    Backlog.FILES: "files:list_items",
    Backlog.FAILING_TESTS: "failing_tests:list_items",
    Backlog.COMMAND: "command:list_items",
    Backlog.CHECKLIST: "checklist:list_items",
    Backlog.ASKED: "asked:list_items",
}


async def list_items(site: Site) -> Listing:
    lane = site.lane
    listing = await _source(lane.backlog)(site)
    if isinstance(lane, ModelLane) and lane.takes_requests and lane.backlog is not Backlog.ASKED:
        return listing._replace(items=[*(await _source(Backlog.ASKED)(site)).items, *listing.items])
    return listing


def _source(backlog: Backlog) -> Source:
    source: Source = resolve_name(f"{__name__}.{SOURCES[backlog]}")
    return source
