import click

from harness.cli import on_peer
from harness.cli.common import json_option, lane_names, opened, verb
from harness.cli.output import coloured, emit, say
from harness.run.control import stop


@verb("harness stop --all")
@click.argument("lane", required=False, shell_complete=lane_names)
@click.option("--all", "everything", is_flag=True, help="Every run of this workspace, the waiting ones too.")
@on_peer.option
@json_option
async def command(lane: str | None, everything: bool, peer: str | None, as_json: bool) -> None:
    """End runs now, with all of their processes."""
    if bool(lane) == everything:
        raise click.UsageError("Give either a LANE or --all.")
    if peer is not None:
        if not lane:
            raise click.UsageError("With --on, give a LANE.")
        await on_peer.stop(peer, lane, as_json)
        return
    async with opened() as (workspace, ledger):
        stopped = await stop(ledger, lane)
    if lane and not stopped:
        workspace.require_lane(lane)
    if as_json:
        emit([run.document() for run in stopped])
    elif not stopped:
        say("Nothing is running.")
    for run in () if as_json else stopped:
        say(f"{run.lane} ({run.id}): ", coloured(run.outcome))
