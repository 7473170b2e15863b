"""The environments that `setup` has built, each in a folder that is named for the digest of what it was built from.

One appears and disappears by a rename, so that whatever has that name is whole.
"""

import json
import os
from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

from msgspec import Struct

from harness.host import files, locks, process
from harness.host.state import State, short_hash

_FOLDER = "environments"
_LARGEST_SOURCE = 2_000_000


class Environment(Struct, frozen=True):
    folder: Path

    @property
    def tree(self) -> Path:
        """It holds the outputs, each at its path in the repo."""
        return self.folder / "tree"

    @property
    def downloads(self) -> Path:
        """It holds what the outputs link to, such as the Python that uv fetched."""
        return self.folder / "downloads"

    @property
    def _listing(self) -> Path:
        return self.folder / "outputs.json"

    @property
    def _users(self) -> Path:
        return self.folder / "users"

    @property
    def outputs(self) -> dict[str, Path]:
        return {name: self.tree / name for name in json.loads(self._listing.read_bytes())}

    @property
    def is_whole(self) -> bool:
        """It is not if it was never built, or if the person has deleted some of it."""
        return self._listing.is_file() and all(path.exists() for path in self.outputs.values())

    def _inside(self, path: str) -> Path | None:
        """Follow a path's links, unless they lead out: an install script may have aimed one at a file of the host's."""
        found = Path(os.path.realpath(self.tree / path))
        return found if found.is_relative_to(self.tree) else None

    def read(self, path: str) -> bytes:
        return files.read(found, _LARGEST_SOURCE).data if (found := self._inside(path)) else b""

    def names_in(self, folder: str) -> list[str]:
        with suppress(OSError):
            return sorted(os.listdir(found)) if (found := self._inside(folder)) else []
        return []

    def files_in(self, folder: str, pass_over: Collection[str]) -> list[str]:
        paths: list[str] = []
        if root := self._inside(folder):
            for parent, folders, names in os.walk(root):
                folders[:] = set(folders).difference(pass_over)
                paths += (f"{folder}{parent.removeprefix(str(root))}/{name}" for name in names)
        return sorted(paths, key=lambda path: (path.count("/"), path))

    def take(self, source: Path, outputs: Sequence[str]) -> None:
        """Move the outputs here from the tree in which they were made."""
        for name in outputs:
            (self.tree / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).rename(self.tree / name)
        self._users.mkdir()
        self._listing.write_text(json.dumps(outputs))

    async def replace_with(self, draft: "Environment") -> None:
        await process.system("/bin/sync", "--file-system", draft.folder, timeout=600)  # Else a power cut empties files.
        await files.remove_tree(self.folder)
        self.folder.parent.mkdir(exist_ok=True)
        draft.folder.rename(self.folder)

    def hold_for(self, work: Path) -> None:
        """Keep it from being pruned for as long as the throwaway folder `work` exists."""
        for link in self._users.iterdir():
            if not link.exists():
                link.unlink()
        if not (link := self._users / short_hash(str(work))).exists():
            link.symlink_to(work)

    def was_used_since(self, moment: float) -> bool:
        users = self._users
        return users.is_dir() and (users.stat().st_mtime > moment or any(map(os.path.exists, users.iterdir())))


def named(state: State, key: str) -> Environment:
    return Environment(state.root / _FOLDER / key)


def locked(state: State, key: str, patience: float) -> AbstractAsyncContextManager[int]:
    """Whoever builds, takes up or deletes an environment holds this lock."""
    return locks.held(state.lock(_FOLDER, key), patience)


def keys(state: State) -> list[str]:
    return sorted(path.name for path in (state.root / _FOLDER).glob("[0-9a-f]" * 32))


async def prune(state: State, needed: Collection[str], unused_since: float) -> int:
    """Delete those that are neither needed nor in use, and return how many they were."""
    if not (spare := set(keys(state)).difference(needed)):
        return 0
    deleted = 0
    async with state.scratch() as rubbish:
        for key in spare:
            with locks.attempt(state.lock(_FOLDER, key)) as lock:
                environment = named(state, key)
                if lock is not None and environment.folder.exists() and not environment.was_used_since(unused_since):
                    environment.folder.rename(rubbish / key)
                    deleted += 1
    return deleted
