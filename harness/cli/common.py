"""What the verbs share: their options, the workspace and the ledger."""

import asyncio
import inspect
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any

import click

from harness.cli.output import emit, say, warn
from harness.errors import HarnessError, PartlyDone, UsageError
from harness.ledger import proposals, runs, store
from harness.review.opening import catch_up_with_git
from harness.run.recovery import open_ledger
from harness.workspace import Workspace, find


def _remember_workspace(context: click.Context, _: click.Parameter, value: Path | None) -> None:
    if value:
        context.meta["workspace"] = value


workspace_option = click.option(
    "-C",
    metavar="DIR",
    type=click.Path(path_type=Path, file_okay=False),
    expose_value=False,
    is_eager=True,
    callback=_remember_workspace,
    help="The workspace. By default HARNESS_WORKSPACE, or the nearest folder upward with a harness.yaml.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def verb(example: str) -> Callable[[Callable[..., Any]], click.Command]:
    """Make a command from a function, which may be async and may return an exit code."""

    def decorate(function: Callable[..., Any]) -> click.Command:
        @wraps(function)
        def call(**arguments: Any) -> Any:
            if not inspect.iscoroutinefunction(function):
                return function(**arguments)
            return asyncio.run(function(**arguments))

        return workspace_option(click.command(example.split()[1], epilog=f"\b\nExample: {example}")(call))

    return decorate


def chosen_workspace() -> Path | None:
    named = click.get_current_context().meta.get("workspace") or os.environ.get("HARNESS_WORKSPACE")
    return Path(named) if named else None


def workspace() -> Workspace:
    return find(chosen_workspace())


@asynccontextmanager
async def opened(lane: str | None = None, reconciled: bool = False) -> AsyncIterator[tuple[Workspace, store.Ledger]]:
    """Open the workspace and its ledger. If a `lane` is named, it must exist."""
    found = workspace()
    if lane is not None:
        found.require_lane(lane)
    async with open_ledger(found.state) as ledger:
        if reconciled:
            await catch_up_with_git(found, ledger)
        yield found, ledger


async def decide_each(ids: Sequence[str], done: str, decide: Callable[[str], Awaitable[str]], as_json: bool) -> int:
    """Apply a decision to each id, and return the exit code. One failure does not hold up the rest."""
    results = []
    for one in dict.fromkeys(ids):
        try:
            results.append({"id": one, "ok": True, "message": (message := await decide(one))})
            if not as_json:
                say(f"{one} {done}: {message}.")
        except UsageError:
            raise
        except HarnessError as error:
            results.append({"id": one, "ok": False, "message": str(error)})
            subject = one if isinstance(error, PartlyDone) else f"{one} was not {done}"
            warn(f"harness: {subject}: {error}")
    if as_json:
        emit(results)
    return 0 if all(result["ok"] for result in results) else 1


def _completer(
    choices: Callable[[Workspace], list[str]],
) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(context: click.Context, _: click.Parameter, start: str) -> list[str]:
        with context.scope(cleanup=False), suppress(HarnessError):
            return [choice for choice in choices(workspace()) if choice.startswith(start)]
        return []

    return complete


def _recent_ids(found: Workspace) -> list[str]:
    async def read() -> list[str]:
        async with store.connect(found.state) as ledger:
            return [
                *(one.id for one in proposals.landed(ledger, newest=30)),
                *(one.id for one in runs.newest(ledger, None, 10)),
            ]

    return asyncio.run(read())


lane_names = _completer(lambda found: list(found.lane_files))
gate_names = _completer(lambda found: list(found.gate_files))
recent_ids = _completer(_recent_ids)
