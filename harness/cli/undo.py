import click

from harness.cli.common import decide_each, json_option, opened, recent_ids, verb
from harness.policy.states import Topic
from harness.review import lookup
from harness.review.effects import retract_run
from harness.review.undo import undo


@verb("harness undo p3f9")
@click.argument("prefixes", metavar="ID...", nargs=-1, required=True, shell_complete=recent_ids)
@click.option(
    "--only", metavar="PATH", multiple=True, help="Only the decision on this item, file or folder. Repeatable."
)
@json_option
async def command(prefixes: tuple[str, ...], only: tuple[str, ...], as_json: bool) -> int:
    """Revert an accept and retract what it sent, restore a reject, withdraw a send-back, or retract a run's effect."""
    if only and len(prefixes) > 1:
        raise click.UsageError("--only goes with one ID.")
    async with opened(reconciled=True) as (workspace, ledger):
        topics = {
            full_id: topic
            for topic, full_id in (lookup.resolve(ledger, one, Topic.PROPOSAL, Topic.RUN) for one in prefixes)
        }
        if only and Topic.RUN in topics.values():
            raise click.UsageError("--only goes with a proposal, and that is a run.")

        async def undo_one(one: str) -> str:
            return await (
                retract_run(workspace, ledger, one) if topics[one] is Topic.RUN else undo(ledger, one, only=only)
            )

        return await decide_each(list(topics), "undone", undo_one, as_json)
