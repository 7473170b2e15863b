from time import time

import click

from harness.cli import progress_bar
from harness.cli.common import json_option, lane_names, opened, verb
from harness.cli.output import coloured, emit, say, warn
from harness.errors import Outcome
from harness.formats.duration import spell
from harness.ledger.runs import Run
from harness.policy.states import FAILURES
from harness.review.items import require_items
from harness.run.context import Options
from harness.run.lifecycle import run_lane
from harness.schedule.catch_up import is_due


@verb("harness run tidy-notes --dry-run")
@click.argument("lane", shell_complete=lane_names)
@click.option("--scheduled", is_flag=True, help="Take the lane's latest due slot, once. This is what a timer passes.")
@click.option("--if-due", is_flag=True, help="With --scheduled: do and record nothing unless a slot is waiting.")
@click.option("--dry-run", is_flag=True, help="Call the model and the gates, and land nothing.")
@click.option("--redo", is_flag=True, help="Take every item, also those that are done, rejected or parked.")
@click.option(
    "--item", "items", metavar="ID", multiple=True, help="Take only this item, whatever its state. Repeatable."
)
@json_option
async def command(
    lane: str, scheduled: bool, if_due: bool, dry_run: bool, redo: bool, items: tuple[str, ...], as_json: bool
) -> int:
    """Run a lane now.

    The exit code follows the outcome: 0 proposed, no_change or succeeded; 1 gate_failed, failed or unknown;
    75 skipped; 78 refused; 124 timed_out; 143 or 130 stopped. A script that fails gives its own code.
    """
    # A timer that outlived its lane is refused on the record. A person's slip is a usage error.
    async with opened(None if scheduled else lane) as (workspace, ledger):
        if scheduled and if_due and not is_due(workspace, ledger, lane, time()):
            if as_json:
                emit({"lane": lane, "run": None})
            return 0
        if items and not scheduled:
            await require_items(workspace, ledger, lane, items)
        with progress_bar.shown() as display:
            options = Options(scheduled, dry_run, redo, items, progress=display.say, watch=display.watch)
            run = await run_lane(workspace, ledger, lane, options)
    report(run, as_json)
    return run.end.exit_code or 0


def report(run: Run, as_json: bool = False) -> None:
    has_failed = run.outcome in FAILURES
    if as_json:
        emit(run.document())
    else:
        say(f"{run.lane}: ", coloured(run.outcome), (f"  run {run.id}, {spell(run.duration or 0)}", "dim"))
        if not has_failed:
            say(run.reason)
    if has_failed:
        warn(run.reason)
    if not as_json and (run.proposals or (has_failed and run.outcome is not Outcome.REFUSED)):
        say(("Next: harness review" if run.proposals else f"Next: harness show {run.id}", "dim"))
