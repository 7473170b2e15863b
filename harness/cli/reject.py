import click

from harness.cli.common import decide_each, json_option, lane_names, opened, recent_ids, verb
from harness.cli.output import warn
from harness.ledger import proposals
from harness.review import lookup
from harness.review.reject import reject


@verb('harness reject p3f9 --reason "The tags are too general."')
@click.argument("prefixes", metavar="[ID]...", nargs=-1, shell_complete=recent_ids)
@click.option("--lane", metavar="NAME", shell_complete=lane_names, help="Reject all that this lane has pending.")
@click.option("--only", metavar="PATH", multiple=True, help="Only this item, file or folder. Repeatable.")
@click.option("--reason", metavar="TEXT", help="Why. `harness distill` shows it again; no model sees it.")
@json_option
async def command(
    prefixes: tuple[str, ...], lane: str | None, only: tuple[str, ...], reason: str | None, as_json: bool
) -> int:
    """Turn proposals down, and delete their branches."""
    if bool(prefixes) == bool(lane):
        raise click.UsageError("Give either IDs or --lane.")
    if only and len(prefixes) != 1:
        raise click.UsageError("--only goes with one ID.")
    async with opened(reconciled=True) as (workspace, ledger):
        ids = [lookup.proposal_id(ledger, prefix) for prefix in prefixes]
        ids += [proposal.id for proposal in proposals.pending(ledger) if proposal.lane == lane]
        if lane and not ids:
            workspace.require_lane(lane)
            warn(f"{lane} has nothing pending.")
        return await decide_each(ids, "rejected", lambda one: reject(workspace, ledger, one, reason, only), as_json)
