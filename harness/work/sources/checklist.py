"""The open boxes of a Markdown checklist, in order."""

from harness.errors import Refused, Unreadable
from harness.formats import checklist
from harness.formats.text import decode
from harness.host.state import short_hash
from harness.policy.digest import digest
from harness.policy.goals import task_goal
from harness.policy.items import WorkItem
from harness.work.site import Site
from harness.work.sources.listing import Listing, argument


async def list_items(site: Site) -> Listing:
    name = argument(site).removeprefix("./")
    if (data := (await site.area.read([name])).get(name)) is None:
        if site.lane.takes_requests:
            return Listing([], remark=f"there is no {name}")
        raise Refused(f"the checklist {name} is not a file on {site.area.base.branch}. Commit it, or correct each.")
    try:
        tasks = checklist.open_tasks(decode(data))
    except Unreadable as error:
        raise Refused(f"the checklist {name} cannot be read: {error}") from None
    # An id comes from the task's own words, so it keeps its history when other lines move.
    by_id = {short_hash(" ".join(task.title.split()))[:8]: task for task in tasks}
    return Listing(
        [
            WorkItem(its_id, digest(task.text), task_goal(site.lane), task.text, title=task.title)
            for its_id, task in by_id.items()
        ]
    )
