"""The one item of a lane that has no backlog."""

from harness.policy.goals import AllPass
from harness.policy.items import PREPARED, WHOLE_REPO, Recurs, WorkItem, output_path
from harness.work.outputs import output_obstacles
from harness.work.site import Site
from harness.work.sources.listing import Listing


async def whole_repo(site: Site) -> Listing:
    return Listing([WorkItem(WHOLE_REPO, site.area.base.commit, AllPass(), recurs=Recurs.EVERY_RUN)])


async def prepared(site: Site) -> Listing:
    version = site.area.private.blob_id(site.prepared or b"")
    item = WorkItem(PREPARED, version, AllPass(), output=output_path(site.lane.output, PREPARED, site.date))
    return Listing([item], await output_obstacles(site, [item]))
