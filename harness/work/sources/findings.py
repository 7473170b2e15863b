"""The findings of a `lint` gate's linters, in the files that the base tracks."""

from harness.formats.text import inert
from harness.policy.digest import digest
from harness.policy.goals import Clear
from harness.policy.items import WorkItem
from harness.work.site import Site
from harness.work.sources.listing import Listing, argument


async def list_items(site: Site) -> Listing:
    gate = next(gate for gate in site.lane.gates if gate.name == argument(site))
    tracked = await site.area.files()
    items, unlisted = [], {}
    for one in await site.judge.lint_findings(gate):
        if one.files[0] not in tracked:
            continue
        if inert(one.id) != one.id or "\n" in one.id:
            unlisted[ascii(one.files[0])] = "its name holds a control character. Rename it."
        else:
            items.append(
                WorkItem(one.id, digest([one.text, one.files]), Clear(one.id), one.text, one.files, line=one.line)
            )
    return Listing(items, unlisted=unlisted)
