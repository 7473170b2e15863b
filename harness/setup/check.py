"""The launch gate over some paths. It needs no model, repo, sandbox or state."""

import asyncio
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from pathlib import Path

from msgspec.structs import replace

from harness.errors import UsageError
from harness.formats.text import did_you_mean
from harness.host import process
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
    return len(lanes), _violations(workspaces.values(), lanes)


def check_tracked() -> tuple[int, list[Violation]]:
    """The same for the lanes that git tracks here, in whichever workspaces. Other files have no say."""
    listing = asyncio.run(process.system("git", "ls-files", "-z"))
    if listing.code != 0:
        raise UsageError(f"git ls-files {listing.brief}")
    tracked = {Path.cwd() / name for name in os.fsdecode(listing.stdout).split("\0")}
    lanes: dict[Path, Workspace] = {}
    for workspace in (Workspace(path.parent) for path in tracked if path.name == CONFIG):
        is_whole = workspace.root / "lanes" in tracked  # A link, or a submodule.
        lanes |= {path: workspace for path in _lane_files(workspace, workspace.root) if is_whole or path in tracked}
    return len(lanes), sorted([*_violations(set(lanes.values()), lanes), *_untracked_gates(lanes, tracked)])


def _untracked_gates(lanes: Mapping[Path, Workspace], tracked: Set[Path]) -> Iterator[Violation]:
    """They pass on this disk, and would be missing from the commit."""
    for path, workspace in lanes.items():
        lane = workspace.lane_document(path)
        for name in lane.get_valid("gates", ()):
            for gate in workspace.gate_files.get(name, ()):
                if not {gate, gate.parent} & tracked:
                    message = f'the gate "{name}" is not in git. Run git add {_shown(gate)}.'
                    yield Violation(_shown(path), lane.parsed.line("gates"), "gate_chain", message)


def _lanes_granted_in_vain(workspace: Workspace) -> Iterator[Violation]:
    """These stop no run. But a lane that is later given such a name would be granted unawares."""
    config = workspace.document
    for name, grant in (config.get_valid("grants") or {}).items():
        for lane in (lane for lane in grant["lanes"] if lane not in workspace.lane_files):
            message = f'there is no lane "{lane}".{did_you_mean(lane, workspace.lane_files)}'
            yield Violation(config.file, config.parsed.line("grants", name, "lanes"), "declaration", message)


def _violations(workspaces: Iterable[Workspace], lanes: Mapping[Path, Workspace]) -> list[Violation]:
    violations = {
        replace(one, file=_shown(workspace.root / one.file))
        for workspace in workspaces
        for one in (*launch.config_violations(workspace.document), *_lanes_granted_in_vain(workspace))
    }
    for path, workspace in lanes.items():
        if isinstance(verdict := launch.clear(workspace.lane_at(path)), list):
            violations.update(replace(one, file=_shown(workspace.root / one.file)) for one in verdict)
    return sorted(violations)


def _lane_files(workspace: Workspace, path: Path) -> Iterator[Path]:
    others = [workspace.root / name for name in (CONFIG, *FOLDERS) if name != "lanes"]
    if path == workspace.root or any(map(path.is_relative_to, others)):
        path = workspace.root / "lanes"
    found = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    return (one for one in found if one.suffix.lower() in SUFFIXES)


def _shown(path: Path) -> str:
    path = Path(os.path.normpath(path))
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
