from harness.cli.common import json_option, opened, verb
from harness.cli.output import emit, say
from harness.run.control import set_paused


@verb("harness pause")
@json_option
async def command(as_json: bool) -> None:
    """Skip all runs until resumed."""
    async with opened() as (_, ledger):
        set_paused(ledger, True)
    if as_json:
        emit({"paused": True})
    else:
        say("Paused: runs are skipped until `harness resume`. End those that are at work with `harness stop --all`.")
