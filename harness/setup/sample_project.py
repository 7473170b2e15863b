"""A workspace with one shipped lane, over a new repo with some given files."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from harness.host.git import Git
from harness.setup.fitting import Fitter
from harness.setup.init import initialise
from harness.workspace import CONFIG, Workspace


async def build(folder: Path, config: Mapping[str, Any], lane: str, files: Mapping[str, str], tries: int) -> Workspace:
    repo = folder / "project"
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    git = Git(repo, {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"})
    for step in (("init", "-q", "-b", "main"), ("add", "--all"), ("commit", "-q", "-m", "Start the project")):
        await git(*step)
    (folder / CONFIG).write_text(yaml.safe_dump(dict(config), sort_keys=False))
    keys = yaml.safe_load((await Fitter([repo]).fit(lane)).text)
    keys["budget"]["tries"] = tries
    initialise(folder, lane, [repo], yaml.safe_dump(keys, sort_keys=False))
    return Workspace(folder.resolve())
