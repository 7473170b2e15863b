from dataclasses import asdict

import click

from harness.cli.common import json_option, opened, verb
from harness.cli.output import emit, say
from harness.formats.text import count
from harness.review.prune import prune


@verb("harness prune")
@click.option("--environments", is_flag=True, help="Also those that a base still needs, so that `setup` runs again.")
@json_option
async def command(environments: bool, as_json: bool) -> None:
    """Delete decided branches, old transcripts and unused environments."""
    async with opened() as (workspace, ledger):
        pruned = await prune(workspace, ledger, environments)
    if as_json:
        emit(asdict(pruned))
        return
    for branch in pruned.deleted:
        say(f"Deleted {branch}")
    for name, why in pruned.kept.items():
        say(f"Kept {name}: {why}")
    if pruned.environments:
        say(f"Deleted {count(pruned.environments, 'environment')}")
    say(f"Branches deleted: {len(pruned.deleted)}. {count(pruned.transcripts, 'transcript')} had expired.")
