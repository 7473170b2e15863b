"""The items of another lane's reports that the person has accepted."""

from harness.formats.text import lossy, one_line
from harness.host.state import short_hash
from harness.ledger import proposals
from harness.ledger.events import Report
from harness.policy.digest import digest
from harness.policy.goals import task_goal
from harness.policy.items import Recurs, WorkItem
from harness.policy.states import ProposalState
from harness.proposals import saved
from harness.work.site import Site
from harness.work.sources.listing import Listing, argument


async def list_items(site: Site) -> Listing:
    reporter, items = argument(site), dict[str, WorkItem]()
    for report in proposals.landed(site.ledger, reporter):
        if not isinstance(report.content, Report) or report.content.repo != site.area.repo_name:
            continue
        for one in report.items_with(report.parts(ProposalState.ACCEPTED)):
            if text := lossy(saved.sides(site.ledger, report, one)[1]).strip():
                # An id comes from the words, so what is reported and accepted again is still one item.
                its_id, title = short_hash(text)[:8], one.title or one_line(text.partition("\n")[0].lstrip("# "))
                goal = task_goal(site.lane)
                items[its_id] = WorkItem(its_id, digest(text), goal, text, one.files, title=title, recurs=Recurs.NEVER)
    is_idle = not (items or site.lane.takes_requests)
    return Listing(list(items.values()), remark=f"you have accepted no report of {reporter}" if is_idle else "")
