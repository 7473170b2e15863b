"""What a command prints, in the sandbox."""

from pathlib import PurePosixPath
from posixpath import normpath

from harness.errors import HarnessError
from harness.formats import findings
from harness.formats.findings import Fault, Finding
from harness.formats.text import lossy, unix_lines
from harness.policy.digest import digest
from harness.policy.goals import task_goal
from harness.policy.items import WorkItem
from harness.work.site import Site
from harness.work.sources.listing import Listing, argument

_MAX_BYTES = 100_000_000
_FOUND_SOMETHING = 1
"""How linters exit when they have findings."""


async def list_items(site: Site) -> Listing:
    finished = await site.run("the backlog's command", argument(site), _MAX_BYTES)
    if finished.is_cut:
        raise HarnessError("the backlog's command printed more than 100 MB. Make it print less.")
    found = list(findings.read(unix_lines(lossy(finished.stdout))))
    items = [_item(site, one) for one in found if isinstance(one, Finding)]
    faults = {one.place: one.message for one in found if isinstance(one, Fault)}
    if finished.code != 0 and not (finished.code == _FOUND_SOMETHING and items):
        raise HarnessError(f"the backlog's command {finished.brief}")
    if faults and not items:
        place, message = next(iter(faults.items()))
        raise HarnessError(f"the backlog's command printed no item. {place.capitalize()}: {message}")
    return Listing(items, unlisted=faults)


def _item(site: Site, finding: Finding) -> WorkItem:
    root = site.area.repo.path if site.area.repo else "/"
    paths = (PurePosixPath(normpath(name)) for name in finding.files)
    files = tuple(str(path.relative_to(root) if path.is_relative_to(root) else path) for path in paths)
    return WorkItem(
        finding.id, digest([finding.text, files]), task_goal(site.lane), finding.text, files, line=finding.line
    )
