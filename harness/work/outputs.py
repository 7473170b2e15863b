"""Where a transform may put an output."""

import asyncio
from collections.abc import Sequence

from harness.formats.text import lossy
from harness.gates import linking
from harness.host.state import short_hash
from harness.ledger import proposals
from harness.policy import items
from harness.policy.digest import digest
from harness.policy.history import Submission
from harness.policy.items import WorkItem
from harness.policy.states import ProposalState
from harness.proposals import saved
from harness.work.site import Site


async def output_obstacles(site: Site, found: Sequence[WorkItem]) -> dict[str, str]:
    """A lane replaces no file but its input, and what it wrote itself."""
    elsewhere = [item for item in found if item.output not in ("", item.id)] if site.lane.makes_changes else []
    if not elsewhere:
        return {}
    tree, written, obstacles = await site.area.files(), set(site.history.written()), {}
    folders = {folder for path in tree for folder in items.parents(path)}
    for item in elsewhere:
        is_foreign = item.output in tree and (item.output, tree[item.output].blob) not in written
        if is_foreign and not await _was_only_relinked(site, item):
            obstacles[item.id] = f"{item.output} exists, and is not as this lane wrote it."
        elif item.output in folders or any(folder in tree for folder in items.parents(item.output)):
            obstacles[item.id] = f"a file or folder is in the way of {item.output}."
    return obstacles


async def outdated_pages(site: Site, found: Sequence[WorkItem]) -> dict[str, str]:
    """Return why each accepted translation needs new links or ids, now that other pages have come or gone."""
    accepted = [item for item in found if item.output != item.id and _accepted(site, item)]
    if not (accepted and linking.rewrites_pages(site.lane)):
        return {}
    # Every page must be parsed, so a base that was found in order is remembered.
    in_order = (
        site.ledger.state.memo(site.lane.name, site.history.recipe) / f"linked-{short_hash(str(site.area.repo_name))}"
    )
    tree = await site.area.files()
    blobs = [(item.version, tree[item.output].blob) for item in accepted if item.output in tree]
    state = digest([list(tree), [item.version for item in found], blobs])
    if in_order.exists() and in_order.read_text() == state:
        return {}
    pages, outdated = await site.area.pages(), {}
    for item in accepted:
        await asyncio.sleep(0)  # A large site must not keep a stop waiting.
        source, text = pages.before.get(item.id), pages.before.get(item.output)
        if source and text and linking.relinked(pages, item.id, source, item.output, text) != text:
            outdated[item.id] = "its links must follow the other pages"
    if not outdated:
        in_order.parent.mkdir(parents=True, exist_ok=True)
        in_order.write_text(state)
    return outdated


def _accepted(site: Site, item: WorkItem) -> Submission | None:
    """Return the item's latest accepted submission, if the base has it."""
    submissions = site.history.submissions.get(item.id, ())
    latest = next((one for one in submissions if one.state is ProposalState.ACCEPTED), None)
    return latest if latest and latest.output == item.output and not latest.is_on_its_way else None


async def _was_only_relinked(site: Site, item: WorkItem) -> bool:
    """Return whether the item's output differs from what was proposed only by the links that an accept gave it."""
    if not (linking.rewrites_pages(site.lane) and (accepted := _accepted(site, item))):
        return False
    proposal = proposals.get(site.ledger, accepted.proposal)
    [its] = [one for one in proposal.content.items if one.id == item.id]
    source, proposed = map(lossy, saved.sides(site.ledger, proposal, its))
    pages = await site.area.pages()
    texts = (proposed, pages.before.get(item.output, ""))
    return len({linking.relinked(pages, item.id, source, item.output, text) for text in texts}) == 1
