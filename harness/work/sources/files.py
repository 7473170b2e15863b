"""The files that match `inputs`."""

from collections.abc import Mapping

from harness.host.folder import Folder
from harness.host.private_repo import Entry
from harness.policy import globs, items, strays
from harness.policy.goals import AllPass, usual_goal
from harness.policy.items import WorkItem
from harness.work.outputs import outdated_pages, output_obstacles
from harness.work.site import Site
from harness.work.sources.listing import Listing


async def list_items(site: Site) -> Listing:
    lane, repo, tree = site.lane, site.area.repo, await site.area.files()
    is_input = globs.matcher(lane.inputs)
    inputs = {path: entry for path, entry in tree.items() if is_input(path) and path not in lane.context}
    if lane.output:
        found = _with_outputs(site, inputs)
    else:
        goal = usual_goal(lane)
        found = [WorkItem(path, entry.blob, goal, files=(path,), title=path) for path, entry in inputs.items()]
    obstacles = await output_obstacles(site, found)
    obstacles |= {item.id: "it is a symlink or a submodule." for item in found if not tree[item.id].is_plain_file}
    obstacles |= {item.id: strays.SYNC_CONFLICT for item in found if strays.is_sync_conflict(item.id)}
    unlisted = (
        {path: why for path, why in repo.passed_over.items() if is_input(path)} if isinstance(repo, Folder) else {}
    )
    outdated = await outdated_pages(site, [item for item in found if item.id not in obstacles])
    return Listing(found, obstacles, unlisted, "" if found else "no committed file matches inputs", outdated)


def _with_outputs(site: Site, inputs: Mapping[str, Entry]) -> list[WorkItem]:
    """Pair each input with its output. A file that is itself an output is not taken as an input."""
    lane = site.lane
    paired = [
        WorkItem(path, entry.blob, AllPass(), files=(path,), output=items.output_path(lane.output, path, site.date))
        for path, entry in inputs.items()
    ]
    outputs = {path for path, _ in site.history.written()} | {one.output for one in paired if one.output != one.id}
    found = [item for item in paired if item.id not in outputs]
    if lane.output != "{path}":
        items.require_distinct_outputs(found)
    return found
