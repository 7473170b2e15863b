"""What the person has queued with `harness ask`."""

from harness.ledger import item_history
from harness.policy.digest import digest
from harness.policy.goals import task_goal
from harness.policy.items import Recurs, WorkItem
from harness.work.site import Site
from harness.work.sources.listing import Listing


async def list_items(site: Site) -> Listing:
    tasks = item_history.asked(site.ledger, site.lane.name, site.area.repo_name)
    return Listing(
        [
            WorkItem(task_id, digest(text), task_goal(site.lane), text, recurs=Recurs.NEVER, is_request=True)
            for task_id, text in tasks.items()
        ]
    )
