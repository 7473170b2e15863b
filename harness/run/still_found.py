"""What a lane's source finds in a repo, whether or not any of it is due."""

from harness.declaration.lane import Backlog
from harness.formats.text import one_line, some
from harness.ledger.events import StillFound
from harness.policy.history import ItemState
from harness.policy.items import PREPARED
from harness.proposals.reports import facts_in
from harness.work.plan import Plan
from harness.work.site import Site

_LISTS_FAILURES = (Backlog.FAILING_TESTS, Backlog.REGRESSIONS)


def still_found(site: Site, plan: Plan) -> StillFound | None:
    repo, lane = site.area.repo_name, site.lane
    if lane.backlog in _LISTS_FAILURES:
        # What is left out may fail only in the sandbox.
        failing = (
            f"{name} ({one.state})" for name, one in plan.standings.items() if one.state is not ItemState.LEFT_OUT
        )
        return StillFound(repo, site.judge.mask(text), is_failure=True) if (text := some(failing)) else None
    if lane.pages and (unread := [url for url in plan.having(ItemState.LEFT_OUT) if url in lane.pages]):
        return StillFound(repo, f"{some(unread)} cannot be read", is_failure=True)
    standing = plan.standings.get(PREPARED)
    report = standing.proposal if standing else None
    if not (site.prepared and (lane.alerts or report)):
        return None
    lines = filter(str.strip, site.judge.mask(facts_in(site.prepared)).split("\n"))
    facts = some((one_line(line).rstrip(".") for line in lines), 3)
    if lane.alerts:
        return StillFound(repo, f"{facts}. See {report}" if report else facts, is_failure=True)
    return StillFound(repo, f"prepare still finds what {report} reported: {facts}", is_failure=False)
