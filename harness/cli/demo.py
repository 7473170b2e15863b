from functools import partial
from pathlib import Path
from shlex import quote

import click

from harness.cli.common import json_option, verb
from harness.cli.output import Span, coloured, emit, say, table, warn
from harness.errors import UsageError
from harness.formats.text import one_line
from harness.setup import demo

_LABELS = {"passed": ("passed", "green"), "gate_failed": ("turned down", "red"), "failed": ("failed", "red")}


@verb("harness demo --tests")
@click.option(
    "--notes",
    metavar="DIR",
    type=click.Path(path_type=Path, exists=True, file_okay=False),
    help="Tidy a copy of these notes.",
)
@click.option("--tests", is_flag=True, help="Add tests to a small healthy project, in place of tidying notes.")
@click.option("--repair", is_flag=True, help="Mend three small faults in code, in place of tidying notes.")
@click.option("--url", help="Use this OpenAI-compatible server, as in http://127.0.0.1:8000/v1.")
@click.option("--model", metavar="NAME", help="With --url: the model. By default, the first that the server lists.")
@json_option
async def command(
    notes: Path | None, tests: bool, repair: bool, url: str | None, model: str | None, as_json: bool
) -> int:
    """Run a real lane on a small local model.

    It needs no GPU and no root. The first time, it downloads about 400 MB.
    """
    if sum(map(bool, (notes, tests, repair))) > 1:
        raise UsageError("give one of --tests, --repair and --notes.")
    start = demo.add_tests if tests else demo.repair if repair else partial(demo.tidy, notes)
    result = await start(url, model, warn)
    if as_json:
        accounts = [{"path": path, "status": status, "reason": words} for path, (status, words) in result.items.items()]
        emit(
            {
                **result.run.document(),
                "workspace": str(result.workspace),
                "state": result.own_state and str(result.own_state),
                "repo": str(result.repo),
                "branch": result.branch,
                "functions" if tests else "tests" if repair else "notes": accounts,
            }
        )
    else:
        _tell(result, shows_diff=tests or repair)
    return result.run.end.exit_code or 0


def _tell(result: demo.Demo, shows_diff: bool) -> None:
    say()
    rows: list[tuple[Span, ...]] = [
        (_LABELS.get(status, (status, "yellow")), path, one_line(words, 160))
        for path, (status, words) in result.items.items()
    ]
    table(rows)
    say()
    if shows_diff and result.diff:
        say(result.diff)
    say("The run's outcome is ", coloured(result.run.outcome), "." if result.branch else f": {result.run.reason}")
    if not result.branch:
        return
    if len(result.run.proposals) == 1:
        say("What passed waits on the branch ", (result.branch, "bold"), f"\nof {result.repo}. Try:\n")
    else:
        say(f"{len(result.run.proposals)} proposals for {result.repo} wait for you. Try:\n")
    say(f"  cd {quote(str(result.workspace))}")
    state = f"HARNESS_STATE_DIR={quote(str(result.own_state))} " if result.own_state else ""
    for step in (f"show {result.run.proposals[0]}", f"show {result.run.id}", "review", "status"):
        say(f"  {state}{result.program} {step}")
