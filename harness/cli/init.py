from pathlib import Path

import click

from harness.cli.common import chosen_workspace, json_option, verb
from harness.cli.output import emit, say, warn
from harness.setup.init import Fitted, fit, initialise, offered_lanes
from harness.workspace import enclosing


@verb("harness init ~/night --lane tidy-notes --repo ~/notes")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path, file_okay=False))
@click.option(
    "--lane", type=click.Choice(list(offered_lanes())), help="Add this lane, with its gates, samples and scripts."
)
@click.option(
    "--repo",
    "repos",
    metavar="PATH",
    multiple=True,
    type=click.Path(path_type=Path),
    help="The lane's repo. Repeatable.",
)
@json_option
async def command(folder: Path | None, lane: str | None, repos: tuple[Path, ...], as_json: bool) -> None:
    """Make a workspace, or add a ready-made lane to one.

    A lane that works on code is fitted to the repo: its test runner, its sources, and its .venv or node_modules.
    No file is ever overwritten.
    """
    if repos and not lane:
        raise click.UsageError("--repo goes with --lane.")
    root = (folder or chosen_workspace() or (lane and enclosing(Path.cwd())) or Path.cwd()).expanduser().resolve()
    text, advice = await fit(lane, repos) if lane else Fitted("")
    created = initialise(root, lane, repos, text)
    if as_json:
        emit({"workspace": str(root), "created": created, "advice": list(advice)})
        return
    say(f"In {root}: ", f"created {', '.join(created)}." if created else "nothing to create.")
    for line in advice:
        warn(line)
    # To `doctor`, a gate that has not been calibrated is a fault.
    first_run = ["harness calibrate", "harness doctor", f"harness run {lane}"]
    steps = first_run if lane else ["harness init --lane tidy-notes --repo PATH"]
    say(("Next: " + " && ".join([f"cd {root}"] * (root != Path.cwd()) + steps), "dim"))
