"""The launch gate over some paths. It needs no model, repo, sandbox or state."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness.errors import UsageError
from harness.policy import launch
from harness.policy.launch import Violation
from harness.workspace import CONFIG, FOLDERS, SUFFIXES, Workspace, enclosing, find


def check(paths: Sequence[Path], fallback: Path | None) -> tuple[int, list[Violation]]:
    """How many lanes there are, and every violation, with files named from the working directory."""
    workspaces: dict[Path, Workspace] = {}
    lanes: dict[Path, Workspace] = {}
    for given in paths:
        if not os.path.lexists(given) and fallback and os.path.lexists(fallback / given):
            given = fallback / given
        if not os.path.lexists(given):
            raise UsageError(f"{given} does not exist.")
        root = enclosing(given) or find(fallback).root
        workspace = workspaces.setdefault(root, Workspace(root))
        path = given.resolve() if given.is_dir() and given.name != "lanes" else given.parent.resolve() / given.name
        lanes |= dict.fromkeys(_lane_files(workspace, path), workspace)
    violations: set[Violation] = set()
    for path, workspace in lanes.items():
        if isinstance(verdict := launch.clear(workspace.lane_at(path)), list):
            violations.update(replace(one, file=_shown(workspace.root / one.file)) for one in verdict)
    return len(lanes), sorted(violations)


def _lane_files(workspace: Workspace, path: Path) -> Iterator[Path]:
    others = [workspace.root / name for name in (CONFIG, *FOLDERS) if name != "lanes"]
    if path == workspace.root or any(map(path.is_relative_to, others)):
        path = workspace.root / "lanes"
    found = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    return (one for one in found if one.suffix.lower() in SUFFIXES)


def _shown(path: Path) -> str:
    path = Path(os.path.normpath(path))
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
