"""What was queued with `ask`, by the person or through a grant."""

from harness.ledger import asks
from harness.policy.digest import digest
from harness.policy.goals import task_goal
from harness.policy.items import Recurs, WorkItem
from harness.policy.origin import PERSON
from harness.work.site import Site
from harness.work.sources.listing import Listing


async def list_items(site: Site) -> Listing:
    standing = asks.standing(site.ledger, site.lane.name, site.area.repo_name)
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
        for ask in standing
    ]
    spent = {
        ask.id: f"what {ask.task.origin} may spend on it is spent. Withdraw it, or ask for it yourself."
        for ask in standing
        if ask.is_spent
    }
    return Listing(items, spent)
