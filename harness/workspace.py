"""Find a workspace, and freeze what a lane needs from it."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from harness.declaration import commands
from harness.declaration.build import named_places
from harness.declaration.config import Config, build_config
from harness.declaration.lane import Lane
from harness.declaration.sources import MAX_BYTES, Document, File, GateSource, LaneSource, memory_file, read_document
from harness.errors import Refused, UsageError
from harness.formats.text import did_you_mean
from harness.host import files, programs, state
from harness.host.secrets import Vault
from harness.host.state import State, open_state
from harness.policy import launch
from harness.policy.coherence import NAME
from harness.policy.launch import Cleared

CONFIG = state.CONFIG
FOLDERS = ("lanes", "gates", "scripts", "memory")
SUFFIXES = (".yaml", ".yml")
MAX_PROGRAM_BYTES = 100_000_000
MAX_GATE_FILES = 5000


class RepoUse(NamedTuple):
    is_folder: bool
    lanes: set[str]


def enclosing(start: Path) -> Path | None:
    start = Path(os.path.abspath(start))
    return next((folder.resolve() for folder in (start, *start.parents) if (folder / CONFIG).exists()), None)


def find(chosen: Path | None) -> "Workspace":
    if chosen and not (chosen.expanduser() / CONFIG).exists():
        raise UsageError(f"{chosen} holds no {CONFIG}. Make a workspace there with `harness init {chosen}`.")
    if not (root := enclosing(chosen.expanduser() if chosen else Path.cwd())):
        raise UsageError(f"there is no {CONFIG} here or above. Run `harness init`, or name a workspace with -C DIR.")
    return Workspace(root)


def owner_of(its_state: State) -> "Workspace":
    return Workspace(Path(os.fsdecode((its_state.root / "workspace").read_bytes())))


class Workspace:
    """Each declaration is read once, so an edit in mid-command does not reach it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.home = Path.home()
        self._gates: dict[str, GateSource] = {}
        self._documents: dict[tuple[Path, str], Document] = {}
        self._files: dict[Path, File] = {}

    @cached_property
    def document(self) -> Document:
        return read_document(CONFIG, files.read(self.root / CONFIG, MAX_BYTES), "harness")

    @property
    def name(self) -> str:
        return str(self.document.get_valid("name") or name_for(self.root))

    @cached_property
    def config(self) -> Config:
        if violations := launch.config_violations(self.document):
            raise Refused("\n".join(map(str, violations)))
        return build_config(self.document.entries)

    @cached_property
    def state(self) -> State:
        declarations = [self.root / CONFIG, *(paths[0] for paths in self.lane_files.values())]
        return open_state(self.root, self.name, declarations)

    def places(self) -> dict[Path, RepoUse]:
        """Return each repo and folder that a lane names."""
        found: dict[Path, RepoUse] = {}
        for lane, paths in self.lane_files.items():
            document = self.lane_document(paths[0])
            for key in ("repo", "folder"):
                for name in named_places({key: document.get_valid(key)}):
                    found.setdefault(self._locate(name).resolve(), RepoUse(key == "folder", set())).lanes.add(lane)
        return found

    def vault(self) -> Vault:
        return Vault(self.config.secrets, self.root)

    def memory_path(self, lane: str) -> Path:
        return self.root / memory_file(lane)

    @cached_property
    def lane_files(self) -> dict[str, list[Path]]:
        return self._declarations("lanes")

    @cached_property
    def gate_files(self) -> dict[str, list[Path]]:
        return self._declarations("gates")

    def _declarations(self, folder: str) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path in sorted((self.root / folder).glob("[!.]*")):
            if path.suffix.lower() in SUFFIXES:
                found.setdefault(path.stem, []).append(path)
        return found

    def require_lane(self, name: str) -> None:
        if name not in self.lane_files:
            raise UsageError(
                f'there is no lane "{name}" in {self.root / "lanes"}.{did_you_mean(name, self.lane_files)}'
            )

    def cleared(self, name: str) -> Cleared:
        verdict = launch.clear(self.lane(name))
        if not isinstance(verdict, Cleared):
            raise Refused("\n".join(map(str, verdict)))
        return verdict

    def cleared_lanes(self) -> list[Cleared]:
        return [verdict for name in self.lane_files if isinstance(verdict := launch.clear(self.lane(name)), Cleared)]

    def lane(self, name: str) -> LaneSource:
        return self.lane_at(self.lane_files.get(name, [self.root / "lanes" / f"{name}.yaml"])[0])

    def lane_at(self, path: Path) -> LaneSource:
        document = self.lane_document(path)
        texts = [name for key in ("prompt_file", "schema") if (name := document.get_valid(key))]
        if self.memory_path(path.stem).exists():
            texts.append(memory_file(path.stem))
        frozen = {name: self._read(self._locate(name), MAX_BYTES) for name in texts}
        if document.get_valid("reversibility") == "R2":
            own = list(self._approved_programs(document))
        else:
            own = list(filter(commands.in_scripts, self._programs(_commands(document))))
        frozen |= {name: self._read(self._locate(name), MAX_PROGRAM_BYTES) for name in own}
        gates = {name: self.gate(name) for name in document.get_valid("gates", ()) if name in self.gate_files}
        lost = self._lost_scripts(document)
        return LaneSource(path.stem, self.root, self.home, self.document, document, gates, frozen, own, lost)

    def _lost_scripts(self, lane: Document) -> dict[str, str]:
        """In the sandbox, a script may be the repo's own. That cannot be told of a repo which is not checked out."""
        repos = [self._locate(name) for key in ("repo", "folder") for name in named_places({key: lane.get_valid(key)})]
        if "repo" in lane.entries and not all((repo / ".git").exists() for repo in repos):
            return {}
        scripts = {script: key for key, one in _own_commands(lane).items() if (script := commands.own_script(one))}
        places = (self.root, *repos)
        return {script: key for script, key in scripts.items() if not any((one / script).exists() for one in places)}

    def lane_document(self, path: Path) -> Document:
        return self._declaration(path, self.lane_files, "lane")

    def gate(self, name: str) -> GateSource:
        if name not in self._gates:
            document = self._declaration(self.gate_files[name][0], self.gate_files, "gate")
            folder = self.root / "gates" / name
            frozen = _read_folder(folder)
            if schema := document.get_valid("schema"):
                frozen[schema] = files.read(commands.locate(schema, folder, self.home), MAX_BYTES)
            self._gates[name] = GateSource(document, frozen)
        return self._gates[name]

    def frozen_scripts(self) -> dict[str, File]:
        return {f"scripts/{name}": file for name, file in _read_folder(self.root / "scripts").items()}

    def scripts_for(self, lane: Lane) -> dict[str, File]:
        """Return the copy of `scripts/` that the lane's commands get in the sandbox, if any names a file there."""
        names_one = any(commands.in_scripts(word) for command in lane.commands for word in commands.programs(command))
        return self.frozen_scripts() if names_one else {}

    def declared_files(self) -> set[Path]:
        """Return the prompts, schemas and programs that the lanes and harness.yaml name."""
        names = self._programs(self.document.get_valid(key, {}).get("command") for key in ("guard", "notify"))
        for declarations in self.lane_files.values():
            lane = self.lane_document(declarations[0])
            names += (lane.get_valid("prompt_file"), lane.get_valid("schema"), *self._programs(_commands(lane)))
        return {self._locate(name) for name in names if name}

    def walled_paths(self) -> set[Path]:
        """Return all that no run may change, both as named and where links lead."""
        paths = {self.root / name for name in (CONFIG, *FOLDERS)}
        paths.update(path for folder in FOLDERS for path in (self.root / folder).rglob("*") if path.is_symlink())
        paths.update(self.declared_files())
        for name, declarations in self.gate_files.items():
            if schema := self._declaration(declarations[0], self.gate_files, "gate").get_valid("schema"):
                paths.add(commands.locate(schema, self.root / "gates" / name, self.home))
        return {Path(resolve(path)) for path in paths for resolve in (os.path.normpath, os.path.realpath)}

    def _declaration(self, path: Path, siblings: dict[str, list[Path]], schema_name: str) -> Document:
        if (path, schema_name) not in self._documents:
            file = files.read(path, MAX_BYTES)
            if path in siblings.get(path.stem, ()) and len(siblings[path.stem]) > 1:
                file = File(fault=f"both {path.stem}.yaml and {path.stem}.yml exist. Keep one.")
            self._documents[path, schema_name] = read_document(os.path.relpath(path, self.root), file, schema_name)
        return self._documents[path, schema_name]

    def _read(self, path: Path, limit: int) -> File:
        if path not in self._files:
            self._files[path] = files.read(path, limit)
        return self._files[path]

    def _locate(self, name: str) -> Path:
        return commands.locate(name, self.root, self.home)

    def _programs(self, declared: Iterable[commands.Command | None]) -> list[str]:
        """Return the words of the commands that name a program of the person's, not of the system."""
        words = (word for command in declared if command for word in commands.programs(command))
        return [word for word in words if programs.is_own(self._locate(word), self.root)]

    def _approved_programs(self, lane: Document) -> Iterator[str]:
        """Yield what an approval covers: also programs on the PATH or behind a variable, and helpers that they name."""
        named = self._programs(_commands(lane))
        found = [
            name
            for one in _commands(lane)
            for name in programs.named_by(one, self.root, self.home, lane.get_valid("env", {}))
        ]
        texts = [os.fsencode(commands.spell(command)) for command in _commands(lane)]
        texts += (files.read(self._locate(name), MAX_BYTES).data for name in named + found)
        yield from named
        paths = {self._locate(name) for name in named}
        yield from (
            name
            for name in (*found, *programs.mentioned(texts, self.frozen_scripts()))
            if self._locate(name) not in paths
        )


def _own_commands(lane: Document) -> dict[str, commands.Command]:
    """Return the commands that do the lane's work, by their keys."""
    found = {key: lane.get_valid(key) for key in ("command", "prepare")}
    found |= {key: lane.get_valid(key, {}).get("command") for key in ("each", "setup")}
    return {key: command for key, command in found.items() if command}


def _commands(lane: Document) -> list[commands.Command]:
    steps = ("command", "retract", "status")
    sending = (lane.get_valid(key, {}).get(step) for key in ("effect", "on_accept") for step in steps)
    return [*_own_commands(lane).values(), *filter(None, sending)]


def name_for(folder: Path) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]+", "-", folder.name).strip("-_")[:64]
    return name if NAME.fullmatch(name) else "workspace"


def _read_folder(folder: Path) -> dict[str, File]:
    found: dict[str, File] = {}
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if name not in ("__pycache__", ".git"))
        for name in sorted(names):
            if len(found) >= MAX_GATE_FILES:
                return {".": File(fault=f"{folder} holds more than {MAX_GATE_FILES} files. Use mounts for those.")}
            found[os.path.relpath(Path(parent, name), folder)] = files.read(Path(parent, name), MAX_PROGRAM_BYTES)
    return found
