"""The open boxes of a Markdown checklist, in order."""

from collections import defaultdict
from collections.abc import Sequence

from harness.errors import Refused, Unreadable
from harness.formats import checklist
from harness.formats.checklist import Box
from harness.formats.text import decode
from harness.host.state import short_hash
from harness.ledger import proposals
from harness.policy.digest import digest
from harness.policy.goals import task_goal
from harness.policy.items import WorkItem
from harness.work.site import Site
from harness.work.sources.listing import Listing, argument


async def list_items(site: Site) -> Listing:
    name = argument(site).removeprefix("./")
    if (data := (await site.area.read([name])).get(name)) is None:
        if site.lane.takes_requests or site.lane.follows:
            return Listing([], remark=f"there is no {name}")
        raise Refused(f"the checklist {name} is not a file on {site.area.base.branch}. Commit it, or correct each.")
    try:
        boxes = list(checklist.boxes(decode(data)))
    except Unreadable as error:
        raise Refused(f"the checklist {name} cannot be read: {error}") from None
    namesakes = defaultdict(list)
    for box in boxes:
        namesakes[box.title].append(box)
    ids = {box: its_id for alike in namesakes.values() for box, its_id in _ids(site, alike).items()}
    items = {}
    for box in (box for box in boxes if box.is_open):
        title = f"{box.title} ({box.place[-1]})" if box.place and len(namesakes[box.title]) > 1 else box.title
        items[ids[box]] = WorkItem(ids[box], digest(box.text), task_goal(site.lane), _with_its_place(box), title=title)
    return Listing(list(items.values()))


def _with_its_place(box: Box) -> str:
    return f"{box.text}\n\nIn the checklist, it stands under: {' > '.join(box.place)}" if box.place else box.text


def _ids(site: Site, alike: Sequence[Box]) -> dict[Box, str]:
    """Give ids to the boxes that have one title.

    An id comes from a task's own words, so it keeps its history when it moves. Its place counts only to tell it
    from a namesake, and a box keeps the id that it has on record when namesakes come and go.
    """
    title, on_record = alike[0].title, site.history.submissions
    plain, ids, first_at = short_hash(title)[:8], dict[Box, str](), dict[tuple[str, ...], str]()
    for box in alike:
        is_first_there = first_at.setdefault(box.place, box.text) == box.text
        ids[box] = short_hash(repr([*box.place, title if is_first_there else box.text]))[:8]
    if len(alike) == 1 and ids[alike[0]] not in on_record:
        return {alike[0]: plain}
    if plain in on_record:
        [done] = proposals.get(site.ledger, on_record[plain][0].proposal).content.items
        owners = [box for box in alike if done.text in (box.text, _with_its_place(box)) and ids[box] not in on_record]
        ids |= dict.fromkeys(owners[-1:], plain)
    return ids
