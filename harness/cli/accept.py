import click

from harness.cli.common import decide_each, json_option, opened, recent_ids, verb
from harness.review import lookup
from harness.review.accept import Terms
from harness.review.batch import Batch
from harness.review.commit_rules import Wishes


@verb("harness accept p3f9 --only notes/soup.md")
@click.argument("prefixes", metavar="ID...", nargs=-1, required=True, shell_complete=recent_ids)
@click.option(
    "--only", metavar="PATH", multiple=True, help="Take this item, file or folder, and reject the rest. Repeatable."
)
@click.option("--keep", is_flag=True, help="With --only: leave the rest pending.")
@click.option("--reason", metavar="TEXT", help="With --only: why the rest is rejected.")
@click.option("--anyway", is_flag=True, help="Overrule a gate that fails the merged result, on the record.")
@click.option("--message", "-m", metavar="TEXT", help="The commit's subject, and the title of its pull request.")
@click.option("--no-verify", is_flag=True, help="Run none of your commit hooks.")
@json_option
async def command(
    prefixes: tuple[str, ...],
    only: tuple[str, ...],
    keep: bool,
    reason: str | None,
    anyway: bool,
    message: str | None,
    no_verify: bool,
    as_json: bool,
) -> int:
    """Merge a change, file a report, or add a note to memory.

    If the base has moved, the merged result is gated again, once for all the changes that you name. It never
    overwrites an uncommitted, untracked or ignored file. It sends only what the lane's `on_accept` and your `ask`
    rules say; if that fails, accept again.
    """
    if only and len(prefixes) > 1:
        raise click.UsageError("--only goes with one ID.")
    if keep and not only:
        raise click.UsageError("--keep goes with --only.")
    if reason and (keep or not only):
        raise click.UsageError("--reason says why the rest is rejected, so it goes with --only, and not with --keep.")
    wishes = Wishes(message and message.strip(), runs_hooks=not no_verify)
    async with opened(reconciled=True) as (workspace, ledger):
        ids = [lookup.proposal_id(ledger, prefix) for prefix in prefixes]
        batch = Batch(workspace, ledger, ids, Terms(only, keep, anyway, reason=reason or None, commit=wishes))
        return await decide_each(ids, "accepted", batch.accept, as_json)
