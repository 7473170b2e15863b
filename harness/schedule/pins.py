"""What an installed job pins, so that it runs at night as it did by day."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, unquote

from harness.errors import Refused
from harness.formats.text import inert
from harness.host.sandbox import PATH, find_bwrap
from harness.workspace import CONFIG, Workspace

MARK = "# harness workspace"


def command(workspace: Workspace, *args: str) -> list[str]:
    # -P keeps a folder named `harness` in the working directory from being imported.
    return [sys.executable, "-P", "-m", "harness", "-C", _printable(workspace.root), *args]


def environment(workspace: Workspace, *programs: str) -> dict[str, str]:
    return {"LANG": "C.UTF-8", "HARNESS_STATE_DIR": _printable(workspace.state.root), **machine(workspace, *programs)}


def machine(workspace: Workspace, *programs: str) -> dict[str, str]:
    """Return all but the state folder, which is made when it is looked for."""
    found = filter(None, (find_bwrap(), *map(shutil.which, ("git", *programs))))
    shell = [os.path.abspath(folder) for folder in os.get_exec_path()]
    # In the shell's order, so that the same one of two namesakes is found.
    holders = sorted(
        (os.path.dirname(os.path.abspath(path)) for path in found),
        key=lambda folder: shell.index(folder) if folder in shell else len(shell),
    )
    folders = dict.fromkeys([*holders, *PATH.split(":")])
    pinned = {"HOME": str(workspace.home), "PATH": ":".join(folders)}
    pinned |= {name: os.environ[name] for name in ("TZ", "XDG_CACHE_HOME") if os.environ.get(name)}
    return {"LANG": "C.UTF-8", **printable(pinned)}


def printable(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: _printable(value) for name, value in variables.items()}


def _printable(value: str | Path) -> str:
    if not (text := str(value)).isprintable():
        raise Refused(f"{inert(text)!r} holds a control character, which a scheduler cannot take. Rename it.")
    return text


def mark(workspace: Workspace) -> str:
    return f"{MARK} {workspace.name} {quote(os.fsencode(workspace.root))}"


def is_ours(line: str, workspace: Workspace, has_our_state: bool) -> bool:
    """Marked by this workspace, or by one that has since moved here: it had our name, or its jobs have our state."""
    if not line.startswith(MARK + " "):
        return False
    name, _, path = line.removeprefix(MARK + " ").strip().partition(" ")
    root = Path(unquote(path))
    return root == workspace.root or ((name == workspace.name or has_our_state) and not (root / CONFIG).exists())
