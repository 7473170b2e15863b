"""The files that match `inputs`."""

from collections.abc import Mapping

from harness.declaration.lane import ModelLane, Transform
from harness.host.folder import Folder
from harness.policy import globs, items
from harness.policy.items import WorkItem
from harness.work.outputs import output_obstacles
from harness.work.site import Site
from harness.work.sources.listing import Listing


async def list_items(site: Site) -> Listing:
    lane, repo, tree = site.lane, site.area.repo, await site.area.files()
    assert isinstance(lane, ModelLane) and repo is not None
    is_input = globs.matcher(lane.inputs)
    paths = [path for path in tree if is_input(path) and path not in lane.context]
    if isinstance(lane, Transform):
        found = _with_outputs(site, lane, {path: tree[path].blob for path in paths})
    else:
        found = [WorkItem(path, tree[path].blob, files=(path,), title=path) for path in paths]
    obstacles = await output_obstacles(site, found)
    obstacles |= {item.id: "it is a symlink or a submodule." for item in found if not tree[item.id].is_plain_file}
    unlisted = (
        {path: why for path, why in repo.passed_over.items() if is_input(path)} if isinstance(repo, Folder) else {}
    )
    return Listing(found, obstacles, unlisted, "" if found else "no committed file matches inputs")


def _with_outputs(site: Site, lane: Transform, blobs: Mapping[str, str]) -> list[WorkItem]:
    """An output is never an input."""
    paired = [
        WorkItem(path, blob, files=(path,), output=items.output_path(lane.output, path, site.date))
        for path, blob in blobs.items()
    ]
    outputs = {path for path, _ in site.history.written()} | {one.output for one in paired if one.output != one.id}
    found = [item for item in paired if item.id not in outputs]
    if lane.output != "{path}":
        items.require_distinct_outputs(found)
    return found
