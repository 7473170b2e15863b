"""What was queued with `ask`: first by the person, and then through a grant."""

from harness.ledger import asks
from harness.policy.digest import digest
from harness.policy.goals import task_goal
from harness.policy.items import Recurs, WorkItem
from harness.policy.origin import PERSON
from harness.work.site import Site
from harness.work.sources.listing import Listing


async def list_items(site: Site) -> Listing:
    items = [
        WorkItem(
            ask.id,
            digest(ask.task.text),
            task_goal(site.lane),
            ask.task.text,
            recurs=Recurs.NEVER,
            is_request=ask.task.origin == PERSON,
            origin=ask.task.origin,
            limits=ask.left,
        )
        for ask in asks.standing(site.ledger, site.lane.name, site.area.repo_name)
    ]
    spent = {
        item.id: f"what {item.origin} may spend on it is spent. Withdraw it, or ask for it yourself."
        for item in items
        if item.limits and min(item.limits) <= 0
    }
    return Listing(sorted(items, key=lambda item: not item.is_request), spent)
