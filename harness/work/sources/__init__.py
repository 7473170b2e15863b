"""Where a lane's items come from, one source a file."""

from collections.abc import Awaitable, Callable

from harness.declaration.lane import Backlog, ModelLane
from harness.work.site import Site
from harness.work.sources.listing import Listing

Source = Callable[[Site], Awaitable[Listing]]


async def list_items(site: Site) -> Listing:
    lane = site.lane
    listing = await _source(lane.backlog)(site)
    if isinstance(lane, ModelLane) and lane.takes_requests and lane.backlog is not Backlog.ASKED:
        return listing._replace(items=[*(await _source(Backlog.ASKED)(site)).items, *listing.items])
    return listing


def _source(backlog: Backlog) -> Source:
    """Only the lane's own is imported."""
    match backlog:
        case Backlog.REPO:
            from harness.work.sources import single

            return single.whole_repo
        case Backlog.PREPARE:
            from harness.work.sources import single

            return single.prepared
        case Backlog.FILES:
            from harness.work.sources import files

            return files.list_items
        case Backlog.FAILING_TESTS:
            from harness.work.sources import failing_tests

            return failing_tests.list_items
        case Backlog.COMMAND:
            from harness.work.sources import command

            return command.list_items
        case Backlog.CHECKLIST:
            from harness.work.sources import checklist

            return checklist.list_items
        case Backlog.ASKED:
            from harness.work.sources import asked

            return asked.list_items
