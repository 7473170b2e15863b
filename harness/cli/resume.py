import click

from harness.cli.common import json_option, lane_names, opened, verb
from harness.cli.output import emit, say
from harness.ledger import runs
from harness.run.control import resume_lane, set_paused


@verb("harness resume tidy-notes")
@click.argument("lane", required=False, shell_complete=lane_names)
@json_option
async def command(lane: str | None, as_json: bool) -> None:
    """Let runs start again.

    With LANE, lift the pause that five rejections in a row put on that lane.
    """
    async with opened(lane, reconciled=True) as (_, ledger):
        if lane:
            resume_lane(ledger, lane)
        else:
            set_paused(ledger, False)
        paused = runs.is_paused(ledger)
    if as_json:
        emit({"paused": paused, "lane": lane})
    else:
        say(
            f"Resumed {lane}." if lane else "Resumed.",
            " All runs are still paused: `harness resume`." if paused else "",
        )
