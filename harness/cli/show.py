from collections.abc import Iterable
from typing import Any

import click
from msgspec import to_builtins

from harness.cli import on_peer
from harness.cli.common import json_option, opened, recent_ids, verb
from harness.cli.output import emit
from harness.cli.views import ask_lines, proposal_lines, run_lines
from harness.ledger import asks, proposals
from harness.ledger.store import Ledger
from harness.policy.states import Topic
from harness.review import contents, lookup
from harness.workspace import Workspace


@verb("harness show p3f9")
@click.argument("prefix", metavar="ID", shell_complete=recent_ids)
@on_peer.option
@json_option
async def command(prefix: str, peer: str | None, as_json: bool) -> None:
    """Show a proposal with its diff, the story of a run, or the text of an ask."""
    if peer is not None:
        await on_peer.show(peer, prefix, as_json)
        return
    async with opened(reconciled=True) as (workspace, ledger):
        document, lines = await _shown(workspace, ledger, prefix)
    if as_json:
        emit(document)
    else:
        click.echo("\n".join(lines))


async def _shown(workspace: Workspace, ledger: Ledger, prefix: str) -> tuple[dict[str, Any], Iterable[str]]:
    if prefix.isascii() and (ask := asks.find(ledger, prefix)):
        return ask.document(), ask_lines(ask)
    topic, full_id = lookup.resolve(ledger, prefix, Topic.PROPOSAL, Topic.RUN)
    if topic is Topic.RUN:
        return (run := contents.of_run(ledger, full_id)), run_lines(run)
    proposal = proposals.get(ledger, full_id)
    read = await contents.of_proposal(workspace, ledger, proposal)
    document = {
        **proposal.document(),
        "summary": proposal.content.summary,
        "gates": to_builtins(proposal.content.verdicts),
        "doubts": [passage.document() for passage in read.doubts],
        "diff": read.diff,
        "text": read.text,
        "sendings": [sending._asdict() for sending in read.sendings],
        "consequences": read.consequences,
        "revisions": [step._asdict() for step in read.steps],
        "overlaps": [overlap._asdict() for overlap in read.overlaps],
    }
    return document, proposal_lines(proposal, read)
