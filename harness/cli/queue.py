import click

from harness.cli.common import json_option, opened, verb
from harness.cli.output import emit, say
from harness.cli.views import queue_table
from harness.ledger import proposals


@verb("harness queue --all")
@click.option("--all", "everything", is_flag=True, help="Decided proposals too.")
@json_option
async def command(everything: bool, as_json: bool) -> None:
    """List the proposals that wait, oldest first."""
    async with opened(reconciled=True) as (_, ledger):
        listed = proposals.landed(ledger) if everything else proposals.pending(ledger)
    if as_json:
        emit([proposal.document() for proposal in listed])
    elif listed:
        queue_table(listed)
    else:
        say("Nothing waits.")
