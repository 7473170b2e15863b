from pathlib import Path

import click

from harness.cli import on_peer
from harness.cli.common import json_option, lane_names, opened, verb
from harness.cli.output import emit, say
from harness.review.asking import ask, withdraw


@verb('harness ask do-tasks "Add a --quiet flag."')
@click.argument("lane", shell_complete=lane_names)
@click.argument("text", required=False)
@click.option("--repo", metavar="PATH", type=click.Path(path_type=Path), help="Which, if the lane has several.")
@click.option("--withdraw", "withdrawn", metavar="ID", help="In place of TEXT: take back a task that you asked for.")
@on_peer.option
@json_option
async def command(
    lane: str, text: str | None, repo: Path | None, withdrawn: str | None, peer: str | None, as_json: bool
) -> int | None:
    """Queue a task for a lane's next run, or withdraw one."""
    if (text is None) == (withdrawn is None):
        raise click.UsageError("Give either TEXT or --withdraw ID.")
    if peer is not None:
        if withdrawn is not None:
            return await on_peer.withdraw(peer, lane, withdrawn, as_json)
        return await on_peer.ask(peer, lane, text or "", str(repo.resolve()) if repo else None, as_json)
    async with opened(lane) as (workspace, ledger):
        if withdrawn is None:
            item = ask(workspace, ledger, lane, text or "", repo)
            document: dict[str, object] = {"lane": lane, "id": item}
            said = f"Queued as {item}. To have it done now: harness run {lane} --item {item}"
        else:
            pending = withdraw(ledger, lane, withdrawn)
            document = {"lane": lane, "id": withdrawn, "withdrawn": True, "pending": pending}
            rest = (f" {one} already answers it, and is still pending: harness reject {one}" for one in pending)
            said = f"{withdrawn} is withdrawn.{''.join(rest)}"
    if as_json:
        emit(document)
    else:
        say(said)
    return 0
