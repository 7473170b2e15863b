import click

from harness.cli.common import json_option, lane_names, opened, verb
from harness.cli.output import coloured, emit, say, table
from harness.declaration.lane import is_branch_glob
from harness.formats.text import one_line
from harness.policy.origin import is_grant
from harness.review.items import list_items


@verb("harness items repair-code")
@click.argument("lane", shell_complete=lane_names)
@json_option
async def command(lane: str, as_json: bool) -> None:
    """List a lane's items, and where each stands.

    An item is due, pending, accepted, rejected or parked; or done, if it needed no proposal; or left_out.
    """
    async with opened(lane, reconciled=True) as (workspace, ledger):
        listed = await list_items(workspace, ledger, lane)
        follows_branches = is_branch_glob(workspace.lane(lane).document.get_valid("base", ""))
    if as_json:
        emit([item._asdict() for item in listed])
    elif listed:
        rows = [
            (item.id, coloured(item.state), item.proposal or "", one_line(item.title, 60), one_line(item.reason, 120))
            for item in listed
        ]
        places = {}
        if len({item.repo for item in listed}) > 1:
            places["repo"] = [str(item.repo) for item in listed]
        if follows_branches and any(item.id != item.base for item in listed):
            places["branch"] = [str(item.base) for item in listed]
        if any(is_grant(item.origin) for item in listed):
            places["origin"] = [item.origin or "-" for item in listed]
        header = (*places, "id", "state", "proposal", "title", "last reason")
        table([(*place, *row) for row, *place in zip(rows, *places.values(), strict=True)], header)
    else:
        say(f"{lane} has no items.")
