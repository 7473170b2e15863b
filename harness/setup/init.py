"""Make a workspace, and add the lanes that ship with the harness."""

import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.formats import strict_yaml
from harness.workspace import CONFIG, FOLDERS, name_for

BUNDLED = Path(__file__).parent.parent / "bundled"
_CONFIG = """\
name: {name}
models:
  default:
    url: http://127.0.0.1:8000/v1   # `harness serve-model` starts a server here
    model: qwen
    concurrency: 4
"""
_BACKED_UP = "~/src"


class GateCopy(NamedTuple):
    """A shipped gate with its samples, under a name and with a file of its own."""

    name: str
    shipped_name: str
    text: str


def offered_lanes() -> dict[str, Path]:
    return {path.stem: path for folder in ("lanes", "examples") for path in sorted((BUNDLED / folder).glob("*.yaml"))}


def initialise(
    root: Path, lane: str | None, repos: Sequence[Path], text: str | None = None, gate: GateCopy | None = None
) -> list[str]:
    """Return what was created. `text` is the lane's file, if it is not to be as shipped."""
    if lane and list(root.glob(f"lanes/{lane}.y*ml")):
        raise HarnessError(f"{root} already has the lane {lane}. Edit it, or rename it first.")
    for folder in FOLDERS:
        (root / folder).mkdir(parents=True, exist_ok=True)
    created = [CONFIG] if _create(root / CONFIG, _CONFIG.format(name=json.dumps(name_for(root))).encode()) else []
    if lane:
        text = text or offered_lanes()[lane].read_text()
        if gate and _create(root / f"gates/{gate.name}.yaml", gate.text.encode()):
            created.append(f"gates/{gate.name}.yaml")
        shipped_as = {f"gates/{gate.name}": f"gates/{gate.shipped_name}"} if gate else {}
        for name in needed_by(text):
            if not (root / name).exists():
                source = BUNDLED / shipped_as.get(name, name)
                for path in [source] if source.is_file() else source.rglob("*"):
                    if path.is_file() and "__pycache__" not in path.parts:
                        _create(root / name / path.relative_to(source), path.read_bytes())
                created.append(name)
        _create(root / f"lanes/{lane}.yaml", _with_repos(text, repos).encode())
        created.append(f"lanes/{lane}.yaml")
    return created


def take_out(root: Path, created: Sequence[str]) -> None:
    """Remove what `initialise` has just created for a lane."""
    for path in (root / name for name in created if name != CONFIG):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def needed_by(lane: str) -> list[str]:
    gates = [
        name
        for gate in strict_yaml.parse(lane).value.get("gates", ())
        for name in (f"gates/{gate}.yaml", f"gates/{gate}")
    ]
    return [*gates, *dict.fromkeys(re.findall(r"scripts/[\w-]+", lane))]


def _with_repos(lane: str, repos: Sequence[Path]) -> str:
    if not repos:
        return lane
    paths = ", ".join(json.dumps(str(repo.expanduser().resolve()), ensure_ascii=False) for repo in repos)
    takes_files = "inputs" in (keys := strict_yaml.parse(lane).value) and "each" not in keys
    key = "folder" if takes_files and len(repos) == 1 and _is_outside_git(repos[0].expanduser().resolve()) else "repo"
    line = f"{key}: {paths}" if len(repos) == 1 else f"repo: [{paths}]"
    lane, replaced = re.subn(r"(?m)^repo: .*", lambda _: line, lane)
    return lane if replaced else lane.replace(f"{_BACKED_UP},", f"{paths},")


def _is_outside_git(path: Path) -> bool:
    is_bare_repo = (path / "HEAD").is_file() and (path / "objects").is_dir()
    return path.is_dir() and not is_bare_repo and not any((one / ".git").exists() for one in (path, *path.parents))


def _create(path: Path, data: bytes) -> bool:
    if path.exists():
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    if data.startswith(b"#!"):  # A wheel need not keep the mode.
        path.chmod(0o755)
    return True
