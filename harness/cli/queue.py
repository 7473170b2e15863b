import click

from harness.cli.common import json_option, opened, verb
from harness.cli.output import emit, say
from harness.cli.views import queue_table
from harness.ledger import proposals
from harness.policy.states import ProposalState
from harness.review import overlaps, sendings
from harness.review.order import surprising_last


@verb("harness queue --all")
@click.option("--all", "everything", is_flag=True, help="Decided proposals too.")
@json_option
async def command(everything: bool, as_json: bool) -> None:
    """List the proposals that wait, oldest first, but a doubtful repair last."""
    async with opened(reconciled=True) as (_, ledger):
        listed = proposals.landed(ledger) if everything else surprising_last(proposals.pending(ledger))
        touching, sent = overlaps.among(ledger, listed), sendings.in_brief(ledger, listed)
    if as_json:
        others = {one.id: [other._asdict() for other in touching[one.id]] for one in listed}
        emit([{**one.document(), "sent": sent.get(one.id), "overlaps": others[one.id]} for one in listed])
    elif listed:
        queue_table(listed, sent)
        for one in listed:
            if one.comparison and one.comparison.breaks and one.state is ProposalState.PENDING:
                say((f"! {one.id} may break an input: {one.comparison.examples[0].call}", "yellow"))
        for its_id, other in overlaps.each_pair_once(touching):
            say((f"! {its_id}: {other.id} {other.warning}", "yellow"))
    else:
        say("Nothing waits.")
