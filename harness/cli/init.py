from pathlib import Path

import click

from harness.cli.common import chosen_workspace, json_option, verb
from harness.cli.output import emit, progress, say, warn
from harness.errors import HarnessError
from harness.formats.locales import HumanLanguage
from harness.formats.text import count
from harness.setup import translating
from harness.setup.first_look import FirstLook
from harness.setup.init import offered_lanes
from harness.workspace import enclosing


@verb("harness init ~/night --repo ~/src/widget")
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
    help="The lane's repo. With no --lane, add each lane for code that has work there. Repeatable.",
)
@click.option("--language", metavar="TAG", help="With a lane that translates, the language: fr, ja or pt-BR, say.")
@click.option("--no-tests", is_flag=True, help="With --lane, do not run the project's tests.")
@json_option
async def command(
    folder: Path | None, lane: str | None, repos: tuple[Path, ...], language: str | None, no_tests: bool, as_json: bool
) -> int:
    """Make a workspace, or add ready-made lanes to one.

    A lane that works on code is fitted to the repo: its test runner, its sources, its environment and its generated
    files. The tests are then run once in the sandbox. No file is ever overwritten.
    """
    if no_tests and not lane:
        raise click.UsageError("--no-tests goes with --lane.")
    language_gate = translating.language_gate(lane) if lane else None
    if language is not None and not language_gate:
        lanes = " or ".join(filter(translating.language_gate, offered_lanes()))
        raise click.UsageError(f"--language goes with --lane {lanes}.")
    here = enclosing(Path.cwd()) if lane or repos else None
    root = (folder or chosen_workspace() or here or Path.cwd()).expanduser().resolve()
    look = FirstLook(root, repos, progress)
    if lane and language_gate:
        lane = await look.add_translation(lane, language_gate, _language(language))
    else:
        await (look.add_those_with_work() if repos and not lane else look.add(lane, runs_tests=not no_tests))
    added = [lane] if lane else [work.lane for work in look.work if work.amount]
    if as_json:
        emit(_document(look))
    else:
        _show(look, added)
    return 1 if look.is_blocked and not added else 0


def _language(word: str | None) -> HumanLanguage | None:
    try:
        return None if word is None else translating.target_language(word)
    except HarnessError as error:
        raise click.BadParameter(str(error), param_hint="--language") from None


def _document(look: FirstLook) -> dict[str, object]:
    return {
        "workspace": str(look.root),
        "created": look.created,
        "advice": list(dict.fromkeys(look.advice)),
        "mounts": look.mounts,
        "tests": [{"repo": repo, "base": base, **tally._asdict()} for repo, base, tally in look.tested],
        "lanes": [work._asdict() for work in look.work],
    }


def _show(look: FirstLook, added: list[str]) -> None:
    say(f"In {look.root}: ", f"created {', '.join(look.created)}." if look.created else "nothing to create.")
    if look.mounts:
        say(f"The sandbox has {', '.join(look.mounts)}.")
    for repo, base, tally in look.tested:
        say(f"{repo} at {base}: {tally}.")
    for work in (work for work in look.work if work.amount):
        say((work.lane, "bold"), f": {count(work.amount, work.unit)}")
    if idle := [work.lane for work in look.work if not work.amount]:
        say(f"No work now for {', '.join(idle)}. To add one all the same, name it with --lane.")
    for line in dict.fromkeys(look.advice):
        warn(line)
    # To `doctor`, a gate that has not been calibrated is a fault.
    first_run = ["harness calibrate", "harness doctor", *(f"harness run {lane}" for lane in added[:1])]
    if added or not look.repos:
        steps = first_run if added else ["harness init --repo PATH"]
        say(("Next: " + " && ".join([f"cd {look.root}"] * (look.root != Path.cwd()) + steps), "dim"))
