"""Keep what the person has erased from a plain folder from coming back to a model or a gate in earlier work."""

from harness.ledger.events import ProposedItem
from harness.ledger.proposal import input_file
from harness.work.site import Site


async def may_be_quoted(site: Site, item: ProposedItem, made_on: str) -> bool:
    """Return whether an item's work may draw on a file that has been edited or deleted since the commit `made_on`.

    An output that replaces its input does not count, since it is merged with that file as it is now.
    """
    if not site.lane.in_folder:
        return False
    if not await site.area.private.has(made_on):
        return True
    changed = await site.area.private.git.changed_files(made_on, site.area.base.commit)
    paths, source = {file.path for file in changed if file.before}, input_file(item)
    return (source in paths and source != item.output) if source else bool(paths)
