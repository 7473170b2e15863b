"""The demo: a real lane, a real small model, and an account of every item."""

import asyncio
import os
import shutil
import sys
import tempfile
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from shlex import quote
from typing import Any

from msgspec import Struct

from harness.errors import Refused, Skipped
from harness.formats.text import lossy
from harness.host import http
from harness.host.sandbox import downloaded_tools, find_bwrap
from harness.ledger import proposals, runs
from harness.ledger.events import ItemsRecorded, WorkPlanned
from harness.ledger.proposal import is_change
from harness.ledger.store import Ledger
from harness.model.discovery import read_json
from harness.proposals import saved
from harness.run.context import Options
from harness.run.lifecycle import run_lane
from harness.run.recovery import open_ledger
from harness.setup import (
    broken_project,
    downloads,
    healthy_project,
    notes_workspace,
    sample_project,
    serve,
    server_plan,
)
from harness.setup.downloads import Tell
from harness.workspace import Workspace

_STATE = "HARNESS_STATE_DIR"


class Demo(Struct, frozen=True):
    workspace: Path
    repo: Path
    own_state: Path | None
    """Its state folder, if the one that the environment names belongs to another workspace."""
    run: runs.Run
    branch: str | None
    diff: str
    items: dict[str, tuple[str, str]]
    """What became of each item, and why."""

    @property
    def program(self) -> str:
        """How to call the harness from a shell, which may not have it on its PATH."""
        beside_python = Path(sys.executable).with_name("harness")
        return "harness" if shutil.which("harness") or not beside_python.exists() else quote(str(beside_python))


async def tidy(notes: Path | None, url: str | None, model: str | None, tell: Tell) -> Demo:
    source = notes or notes_workspace.SAMPLE_NOTES
    names = notes_workspace.find_notes(source)
    folder, config = await _new_folder(url, model)
    workspace = await notes_workspace.build(folder, source, config, attempts=2)
    opening = f"Tidying {len(names)} notes with {{}}. The gates will judge each one."
    return await _run(workspace, notes_workspace.LANE, workspace.root / "notes", names, opening, tell)


async def add_tests(url: str | None, model: str | None, tell: Tell) -> Demo:
    lane, names = healthy_project.LANE, healthy_project.FUNCTIONS
    workspace = await sample_project.build(*await _new_folder(url, model), lane, healthy_project.FILES, tries=4)
    opening = "Adding tests to a project whose own all pass, with {}. Each must catch a planted fault."
    return await _run(workspace, lane, workspace.root / "project", names, opening, tell)


async def repair(url: str | None, model: str | None, tell: Tell) -> Demo:
    lane, names = broken_project.LANE, broken_project.TEST_FILES
    workspace = await sample_project.build(*await _new_folder(url, model), lane, broken_project.files(), tries=10)
    opening = f"Mending {len(names)} failing test files with {{}}. The tests will judge each try."
    return await _run(workspace, lane, workspace.root / "project", names, opening, tell)


async def _new_folder(url: str | None, model: str | None) -> tuple[Path, dict[str, Any]]:
    """With the settings for a workspace in it."""
    if url := url and url.rstrip("/"):
        server = {"url": url, "model": model or await _first_model(url), "wait": "5s"}
    else:
        server = {"url": f"http://127.0.0.1:{serve.free_port()}/v1", "model": "smollm2", "tool_calls": "json"}
    (parent := downloaded_tools().with_name("demo")).mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=parent, prefix="demo-"))
    serving = {} if url else {"serve": {"backend": "embedded"}}
    return folder, {"name": folder.name, "models": {"default": server}, **serving}


async def _run(workspace: Workspace, lane: str, repo: Path, names: list[str], opening: str, tell: Tell) -> Demo:
    """`opening` is said once the model answers, with the model's name in its braces."""
    own_state = _own_state(workspace)
    serve.cancel_on_sigterm()
    async with AsyncExitStack() as stack:
        if workspace.config.serve:
            if not find_bwrap():
                await downloads.program("bwrap", tell)
            await stack.enter_async_context(serve.serving(server_plan.plan(workspace.config, None, None), tell))
        ledger = await stack.enter_async_context(open_ledger(workspace.state))
        tell(opening.format(workspace.config.models["default"].model))
        run = await run_lane(workspace, ledger, lane, Options(progress=lambda line: tell(f"  {line}")))
        changes = [one for its_id in run.proposals if is_change(one := proposals.get(ledger, its_id))]
        diff = lossy(b"".join(patch for change in changes for patch in saved.patches(ledger, change).values()))
        branch = changes[0].content.branch if changes else None
        return Demo(workspace.root, repo, own_state, run, branch, diff, _account(ledger, run, names))


def _own_state(workspace: Workspace) -> Path | None:
    try:
        _ = workspace.state
    except Refused:
        os.environ[_STATE] = str(folder := workspace.root.with_name(f"{workspace.root.name}-state"))
        return folder
    return None


async def _first_model(url: str) -> str:
    with suppress(http.NoConnection, http.BrokenConnection, TimeoutError, TypeError, LookupError):
        async with (
            asyncio.timeout(10),
            http.session(url, None) as session,
            session.request(f"{url}/models") as response,
        ):
            return str(read_json(await http.read_start(response))["data"][0]["id"])
    raise Skipped(f"{url}/models is unreachable, or lists no model. Check --url, or name one with --model.")


def _account(ledger: Ledger, run: runs.Run, names: list[str]) -> dict[str, tuple[str, str]]:
    account = dict.fromkeys(names, ("not reached", ""))
    for planned in runs.events_of(ledger, run.id, WorkPlanned):
        account |= {path: ("left out", why) for path, why in planned.left_out.items()}
    for recorded in runs.events_of(ledger, run.id, ItemsRecorded):
        account |= {path: ("unchanged", "it needs nothing") for path, _ in recorded.unchanged}
    return account | {item.id: (item.status, item.reason) for item in runs.items_of(ledger, run.id)}
