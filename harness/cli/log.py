import csv
import sys

import click

from harness.cli.common import json_option, lane_names, opened, verb
from harness.cli.output import coloured, emit, say, table
from harness.cli.views import fate_lines, when
from harness.formats.duration import spell
from harness.formats.text import inert, one_line
from harness.ledger import runs, search

_COLUMNS = (
    "run",
    "lane",
    "trigger",
    "outcome",
    "reason",
    "exit_code",
    "started_at",
    "duration_s",
    "proposals",
    "mode",
    "model",
    "tokens",
    "origin",
)


@verb("harness log --lane tidy-notes --limit 5")
@click.option("--lane", metavar="NAME", shell_complete=lane_names, help="Only this lane's runs.")
@click.option(
    "--limit", metavar="N", type=click.IntRange(1, 2**62), help="By default 20, or all of them with --json or --csv."
)
@click.option(
    "--search",
    "words",
    metavar="WORDS",
    help="Only runs that mention these, or whose decided proposals do: in a title, a file, a reason or a note.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV that is safe to open in a spreadsheet.")
@json_option
async def command(lane: str | None, limit: int | None, words: str | None, as_csv: bool, as_json: bool) -> None:
    """List runs, newest first."""
    limit = limit or (None if as_csv or as_json else 20)
    async with opened() as (_, ledger):
        listed, found = (
            search.runs_and_proposals(ledger, words) if words else (runs.newest(ledger, lane, limit or -1), [])
        )
    listed = [run for run in listed if lane in (None, run.lane)][:limit]
    if as_json:
        emit([run.document() for run in listed])
    elif as_csv:
        documents = (run.document() for run in listed)
        csv.writer(sys.stdout).writerows(
            [_COLUMNS, *([_cell(one[column]) for column in _COLUMNS] for one in documents)]
        )
    elif listed:
        rows = [
            (
                run.id,
                when(run.started_at),
                run.lane,
                coloured(run.state),
                spell(run.duration or 0),
                one_line(run.reason, 90),
            )
            for run in listed
        ]
        table(rows, ("run", "started", "lane", "outcome", "took", "reason"))
        shown = {run.id for run in listed}
        for proposal in (one for one in found if one.run in shown):
            say("\n", (proposal.id, "bold"), f" of {proposal.run}: {proposal.title}")
            for line in fate_lines(proposal):
                click.echo(f"  {line}")
    elif words:
        say("Nothing on record mentions that.")
    else:
        say(f'No run of a lane "{lane}" is on record.' if lane else "No runs yet. Start one with `harness run LANE`.")


def _cell(value: object) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = " ".join(value) if isinstance(value, list) else "" if value is None else " ".join(inert(str(value)).split())
    return "'" + text if text.startswith(("=", "+", "-", "@")) else text
