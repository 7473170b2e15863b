"""The state folder: where it is, and what goes where in it."""

import hashlib
import os
import re
import stat
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.errors import Refused
from harness.host import files, locks

_OWN_NAME = re.compile(r"[a-z][0-9a-f]{7,11}")


def new_id(letter: str, digits: int = 11) -> str:
    return letter + os.urandom(6).hex()[:digits]


@dataclass(frozen=True)
class State:
    root: Path

    @property
    def ledger(self) -> Path:
        return self.root / "ledger.db"

    def lock(self, *names: str) -> Path:
        return self.root.joinpath("locks", *names)

    def run(self, run_id: str) -> Path:
        return self.root / "runs" / run_id

    def proposal(self, proposal_id: str) -> Path:
        return self.root / "proposals" / proposal_id

    def inbox(self, proposal_id: str) -> Path:
        return self.root / "inbox" / f"{proposal_id}.md"

    def effect(self, effect_id: str) -> Path:
        return self.root / "effects" / effect_id

    def history(self, repo: Path, branch: str) -> Path:
        return self.root / "history" / short_hash(f"{repo}\n{branch}")

    def work(self, owner: str) -> Path:
        return self.root / "work" / owner

    def names_in(self, folder: str) -> list[str]:
        """Only names that we could have made: the folder may be shared with the person's own files."""
        return sorted(path.name for path in (self.root / folder).glob("*") if _OWN_NAME.fullmatch(path.name))

    def is_alive(self, owner: str) -> bool:
        return locks.is_claimed(self.lock("alive", owner))

    @asynccontextmanager
    async def scratch(self, owner: str | None = None) -> AsyncIterator[Path]:
        """A throwaway folder. Its name is alive while the block runs, and recovery clears it if we die."""
        owner = owner or new_id("t")
        with locks.claim(self.lock("alive", owner)):
            try:
                self.work(owner).mkdir(parents=True)
                yield self.work(owner)
            finally:
                await files.remove_tree(self.work(owner))


def short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]


def open_state(workspace: Path, name: str) -> State:
    chosen = os.environ.get("HARNESS_STATE_DIR")
    root = Path(chosen).expanduser().resolve() if chosen else _default_folder(workspace, name)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    mode = root.stat().st_mode
    if mode & stat.S_ISVTX:
        raise Refused(f"{root} is shared with other users. Set HARNESS_STATE_DIR to a folder of its own.")
    if mode & 0o077:
        root.chmod(0o700)
    return State(root)


def _default_folder(workspace: Path, name: str) -> Path:
    """Each folder names its workspace, so a renamed or moved one keeps its state and a namesake gets its own."""
    from platformdirs import user_state_path

    parent = user_state_path("harness").resolve()
    owners = {note.parent: Path(os.fsdecode(note.read_bytes())) for note in sorted(parent.glob("*/workspace"))}
    if folder := next((folder for folder, owner in owners.items() if owner == workspace), None):
        return folder
    namesakes = (folder for folder in owners if re.fullmatch(rf"{re.escape(name)}(-[0-9a-f]{{12}})?", folder.name))
    deserted = [folder for folder in namesakes if not owners[folder].exists()]
    folder = parent / (f"{name}-{short_hash(str(workspace))}" if parent / name in owners else name)
    folder = deserted[0] if len(deserted) == 1 else folder
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    files.save(folder / "workspace", os.fsencode(workspace))
    return folder
