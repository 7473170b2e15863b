from dataclasses import asdict

import click

from harness.cli.common import json_option, lane_names, opened, verb
from harness.cli.output import emit, progress, table
from harness.formats.duration import spell
from harness.trust.replay import Score, replay


@verb("harness replay tidy-notes --model smaller")
@click.argument("lane", shell_complete=lane_names)
@click.option("--model", metavar="NAME", help="A model of harness.yaml. By default, the lane's own.")
@click.option(
    "--runs",
    metavar="N",
    type=click.IntRange(1, 10_000),
    default=10,
    show_default=True,
    help="How many of the latest runs.",
)
@json_option
async def command(lane: str, model: str | None, runs: int, as_json: bool) -> None:
    """Run a lane's recorded inputs again, land nothing, and compare.

    The lane is read as it is now, so a new prompt or gate can be tried too.
    """
    async with opened(lane, reconciled=True) as (workspace, ledger):
        before, after = await replay(workspace, ledger, lane, model, runs, progress)
    if as_json:
        emit({"lane": lane, "recorded": asdict(before), "replayed": asdict(after)})
    else:
        titles = ("model", "passed the gates", "same as what you accepted", "tokens", "time")
        table(zip(titles, _column(before), _column(after), strict=True), ("", "recorded", "replayed"))


def _column(score: Score) -> tuple[str, ...]:
    passed = f"{score.passed} of {score.cases} ({score.passed / score.cases:.0%})"
    return (
        ", ".join(score.models),
        passed,
        f"{score.agreed} of {score.accepted}",
        str(score.tokens),
        spell(score.seconds),
    )
