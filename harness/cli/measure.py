import click

from harness.cli.common import json_option, verb, workspace
from harness.cli.output import emit, table
from harness.errors import UsageError
from harness.setup.measure import items_a_minute


@verb("harness measure --slots 1 --slots 4")
@click.option("--model", "name", metavar="NAME", default="default", show_default=True, help="A model of harness.yaml.")
@click.option(
    "--slots",
    metavar="N",
    type=click.IntRange(1, 256),
    multiple=True,
    default=(1, 4),
    help="Requests in flight. Repeatable.",
)
@json_option
async def command(name: str, slots: tuple[int, ...], as_json: bool) -> None:
    """Measure how many items a minute your server gets through.

    It runs the demo's lane on the sample notes, one attempt each, in a throwaway workspace. Use it to choose a
    model's concurrency.
    """
    found = workspace()
    if name not in found.config.models:
        raise UsageError(f'harness.yaml has no model "{name}".')
    results = [await items_a_minute(found, name, number) for number in slots]
    if as_json:
        emit([result._asdict() for result in results])
    else:
        table(
            [tuple(map(str, result)) for result in results], ("slots", "items", "passed", "seconds", "items a minute")
        )
