"""A workspace with the lane `tidy-notes`, over a new repo that holds a copy of some notes."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from harness.errors import UsageError
from harness.host.git import Git
from harness.setup.init import BUNDLED, initialise
from harness.workspace import CONFIG, Workspace

LANE = "tidy-notes"
SAMPLE_NOTES = BUNDLED / "notes"


def find_notes(source: Path) -> list[str]:
    """Hidden folders hold an editor's own files, such as its trash."""
    paths = (path.relative_to(source) for path in source.rglob("*") if path.suffix in (".md", ".MD") and path.is_file())
    if not (names := sorted(str(path) for path in paths if not any(part.startswith(".") for part in path.parts))):
        raise UsageError(f"{source} holds no Markdown notes (*.md).")
    return names


async def build(folder: Path, source: Path, config: Mapping[str, Any], attempts: int) -> Workspace:
    repo, names = folder / "notes", find_notes(source)
    for name in names:
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, repo / name)
    git = Git(repo, {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"})
    for step in (("init", "-q", "-b", "main"), ("add", "--all"), ("commit", "-q", "-m", "Add the notes")):
        await git(*step)
    (folder / CONFIG).write_text(yaml.safe_dump(dict(config), sort_keys=False))
    initialise(folder, LANE, [repo])
    lane = folder / "lanes" / f"{LANE}.yaml"
    budget = {"items": len(names), "attempts": attempts, "time": f"{5 + len(names)}m", "tokens": 20_000 * len(names)}
    lane.write_text(lane.read_text() + yaml.safe_dump({"budget": budget}))
    return Workspace(folder.resolve())
