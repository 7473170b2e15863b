"""The state folder: where it is, and what goes where in it."""

import hashlib
import os
import re
import stat
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec import Struct
from platformdirs import user_state_path

from harness.errors import Refused
from harness.host import files, locks

CONFIG = "harness.yaml"
_OWN_NAME = re.compile(r"[a-z][0-9a-f]{7,11}")
_LONGEST_NOTE = 1_000_000


def new_id(letter: str, digits: int = 11) -> str:
    return letter + os.urandom(6).hex()[:digits]


class State(Struct, frozen=True):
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

    def history(self, repo: Path) -> Path:
        return self.root / "history" / short_hash(str(repo))

    def folder_history(self, folder: Path | str) -> Path:
        return self.root / "folders" / short_hash(str(folder))

    def memo(self, lane: str, recipe: str) -> Path:
        return self.root / "memos" / lane / short_hash(recipe)

    def checkpoints(self, lane: str) -> Path:
        return self.root / "checkpoints" / lane

    def page(self, lane: str, repo: str | None, url: str) -> Path:
        return self.root / "pages" / lane / short_hash(f"{repo}\n{url}")

    def tested(self, surroundings: str) -> Path:
        return self.root / "tested" / short_hash(surroundings)

    def work(self, owner: str) -> Path:
        return self.root / "work" / owner

    def names_in(self, folder: str) -> list[str]:
        """List the names in a folder that we could have made, since the person's own files may be there too."""
        return sorted(path.name for path in (self.root / folder).glob("*") if _OWN_NAME.fullmatch(path.name))

    def is_alive(self, owner: str) -> bool:
        return locks.is_claimed(self.lock("alive", owner))

    @asynccontextmanager
    async def scratch(self, owner: str | None = None) -> AsyncIterator[Path]:
        """Lend a throwaway folder. Its name is alive while the block runs, and recovery clears it if we die."""
        owner = owner or new_id("t")
        with locks.claim(self.lock("alive", owner)):
            try:
                self.work(owner).mkdir(parents=True)
                yield self.work(owner)
            finally:
                await files.remove_tree(self.work(owner))


def short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:12]


def open_state(workspace: Path, name: str, declarations: Sequence[Path]) -> State:
    chosen, marks = os.environ.get("HARNESS_STATE_DIR"), _marks(declarations)
    root = Path(chosen).expanduser().resolve() if chosen else _default_folder(workspace, name, marks)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    mode = root.stat().st_mode
    if mode & stat.S_ISVTX:
        raise Refused(f"{root} is shared with other users. Set HARNESS_STATE_DIR to a folder of its own.")
    if mode & 0o077:
        root.chmod(0o700)
    owner = _owner(root)
    if owner and owner.resolve() != workspace and _is_a_workspace(owner):
        raise Refused(f"{root} holds the state of the workspace {owner}. Give this one another HARNESS_STATE_DIR.")
    if owner != workspace:
        if owner and (its_marks := _saved_marks(root)):  # It may not have moved, but be on a disk that is away.
            files.save(_former_note(root, owner), "\n".join(sorted(its_marks)).encode())
        files.save(root / "workspace", os.fsencode(workspace))
        _former_note(root, workspace).unlink(missing_ok=True)
    if not chosen and _saved_marks(root) != marks:
        files.save(root / "marks", "\n".join(sorted(marks)).encode())
    return State(root)


def _owner(state: Path) -> Path | None:
    note = files.read(state / "workspace", _LONGEST_NOTE).data
    return Path(os.fsdecode(note)) if note else None


def _is_a_workspace(folder: Path) -> bool:
    return (folder / CONFIG).exists()


def _marks(declarations: Sequence[Path]) -> set[str]:
    """Fingerprint each file by name, size and time. A move keeps those, so they identify a moved workspace."""
    marks = set()
    for path in declarations:
        with suppress(OSError):
            status = path.stat()
            marks.add(short_hash(f"{path.name} {status.st_size} {status.st_mtime_ns}"))
    return marks


def _saved_marks(state: Path) -> set[str]:
    return _marks_in(state / "marks")


def _marks_in(note: Path) -> set[str]:
    return set(files.read(note, _LONGEST_NOTE).data.decode().split())


def _former_note(state: Path, workspace: Path) -> Path:
    """Return the file that holds the marks of a workspace whose state has gone to another."""
    return state / f"former-{short_hash(str(workspace))}"


def _taken_while_away(parent: Path, workspace: Path, marks: set[str]) -> Path | None:
    """Return the state that a copy took for its own, if that has let go of it. If it has not, say where it went."""
    for note in sorted(parent.glob(str(_former_note(Path("*"), workspace)))):
        if marks.isdisjoint(_marks_in(note)):
            continue
        if (owner := _owner(note.parent)) and _is_a_workspace(owner):
            raise Refused(
                f"the record of {workspace} went to {owner}, which was opened while this one was away. "
                f"To take it back, delete {note.parent / 'workspace'}. To start a new record here, delete {note}."
            )
        return note.parent
    return None


def _default_folder(workspace: Path, name: str, marks: set[str]) -> Path:
    """Choose the state folder. Each names its workspace, so a moved one keeps it and a namesake gets its own."""
    parent = user_state_path("harness").resolve()
    owners = {note.parent: owner for note in sorted(parent.glob("*/workspace")) if (owner := _owner(note.parent))}
    if folder := next((folder for folder, owner in owners.items() if owner.resolve() == workspace), None):
        return folder
    if folder := _taken_while_away(parent, workspace, marks):
        return folder
    deserted = [folder for folder, owner in owners.items() if not _is_a_workspace(owner)]
    with_our_files = [folder for folder in deserted if marks & _saved_marks(folder)]
    namesakes = [folder for folder in deserted if re.fullmatch(rf"{re.escape(name)}(-[0-9a-f]{{12}})?", folder.name)]
    for candidates in (with_our_files, namesakes):
        if len(candidates) == 1:
            return candidates[0]
    return parent / (f"{name}-{short_hash(str(workspace))}" if parent / name in owners else name)
