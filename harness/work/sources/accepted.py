"""What the person has accepted of another lane's reports."""

from harness.host.state import short_hash
from harness.policy.digest import digest
from harness.policy.goals import task_goal
from harness.policy.items import Recurs, WorkItem
from harness.policy.origin import PERSON, is_grant
from harness.policy.states import ProposalState
from harness.proposals import reports
from harness.work.site import Site
from harness.work.sources.listing import Listing


async def list_items(site: Site) -> Listing:
    reporter, goal, items = site.lane.follows, task_goal(site.lane), dict[str, WorkItem]()
    for report in reports.of_lane(site.ledger, reporter, site.area.repo_name):
        origin = report.content.origin if is_grant(report.content.origin) else PERSON
        for title, text, files in reports.reported(site.ledger, report, report.parts(ProposalState.ACCEPTED)):
            # An id comes from the words, so what is reported and accepted again is still one item.
            its_id = short_hash(text)[:8]
            items[its_id] = WorkItem(
                its_id, digest(text), goal, text, files, title=title, recurs=Recurs.NEVER, origin=origin
            )
    is_idle = not (items or site.lane.takes_requests)
    return Listing(list(items.values()), remark=f"you have accepted no report of {reporter}" if is_idle else "")
