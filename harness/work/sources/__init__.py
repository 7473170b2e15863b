"""Where a lane's items come from, one source a file."""

from collections.abc import Awaitable, Callable

from harness.declaration.lane import Backlog
from harness.policy.items import WorkItem
from harness.policy.origin import is_grant
from harness.work.site import Site
from harness.work.sources import (
    accepted,
    asked,
    checklist,
    command,
    failing_tests,
    files,
    findings,
    pages,
    regressions,
    single,
    untested,
)
from harness.work.sources.listing import Listing

_SOURCES: dict[Backlog, Callable[[Site], Awaitable[Listing]]] = {
    Backlog.REPO: single.whole_repo,
    Backlog.PREPARE: single.prepared,
    Backlog.FILES: files.list_items,
    Backlog.FAILING_TESTS: failing_tests.list_items,
    Backlog.REGRESSIONS: regressions.list_items,
    Backlog.FINDINGS: findings.of_linters,
    Backlog.WARNINGS: findings.of_tests,
    Backlog.UNTESTED: untested.list_items,
    Backlog.COMMAND: command.list_items,
    Backlog.CHECKLIST: checklist.list_items,
    Backlog.PAGES: pages.list_items,
    Backlog.ACCEPTED: accepted.list_items,
    Backlog.ASKED: asked.list_items,
}


async def list_items(site: Site) -> Listing:
    """List the lane's backlog, after the tasks that the person asked for or accepted, and then those of grants."""
    lane, tasks, obstacles = site.lane, list[WorkItem](), dict[str, str]()
    for backlog, is_wanted in ((Backlog.ASKED, lane.takes_requests), (Backlog.ACCEPTED, lane.follows)):
        if is_wanted and backlog is not lane.backlog:
            first = await _SOURCES[backlog](site)
            tasks += first.items
            obstacles |= first.obstacles
    listing, ids = await _SOURCES[lane.backlog](site), {task.id for task in tasks}
    items = [*tasks, *(item for item in listing.items if item.id not in ids)]
    items.sort(key=lambda item: (item.origin is None, is_grant(item.origin)))
    return listing._replace(items=items, obstacles={**listing.obstacles, **obstacles})
