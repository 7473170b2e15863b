from dataclasses import asdict

from harness.cli.common import json_option, opened, verb
from harness.cli.output import emit, say
from harness.formats.text import count
from harness.review.prune import prune


@verb("harness prune")
@json_option
async def command(as_json: bool) -> None:
    """Delete decided branches, dead worktrees and old transcripts."""
    async with opened() as (_, ledger):
        pruned = await prune(ledger)
    if as_json:
        emit(asdict(pruned))
        return
    for branch in pruned.deleted:
        say(f"Deleted {branch}")
    for name, why in pruned.kept.items():
        say(f"Kept {name}: {why}")
    say(f"Branches deleted: {len(pruned.deleted)}. {count(pruned.transcripts, 'transcript')} had expired.")
