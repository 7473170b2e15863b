"""A plain folder, as a repo whose history lives in the state. Nothing is added to the folder.

The history names each file and its hash. Contents come from the folder as it is now, or from a proposal's own copy.
"""

import os
import shutil
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from harness.errors import HarnessError, Refused
from harness.formats.text import some
from harness.host import files, folder_files, folder_history, locks, metadata
from harness.host.folder_history import BRANCH, WRITING
from harness.host.git import Git
from harness.host.metadata import Metadata
from harness.host.private_repo import Entry, files_of
from harness.host.process import uninterrupted
from harness.host.repo import Base, Repo, open_repo
from harness.host.state import State
from harness.policy import strays
from harness.policy.fence import FileChange

_NOTED = "metadata"


class Folder(Repo, frozen=True):
    passed_over: Mapping[str, str] = {}
    """The files that the history cannot hold, and why."""
    earlier: Mapping[str, bytes] | None = None
    """In a replay, these stand in for the files that an accept has since rewritten."""

    def read(self, name: str) -> bytes | None:
        if self.earlier and name in self.earlier:
            return self.earlier[name]
        return folder_files.read(f"{self.path}/{name}")

    async def ignores(self, path: str) -> bool:
        return not await self.git("ls-tree", BRANCH, "--", f":(literal){path}")

    async def blobs_at(self, commit: str, paths: Sequence[str]) -> dict[str, str | None]:
        entries = await files_of(self.git, commit)
        return {path: entries[path].blob if path in entries else None for path in paths}

    async def receive(self, pack: bytes) -> None:
        """Add a pack's commits and trees to the history, and none of its files."""
        async with self._locked() as git:
            unpacked = await self._unpack(replace(git, settings=("core.fsync=none",)), [pack])
            wanted = await folder_history.all_but_contents(unpacked)
            await git("unpack-objects", "-q", stdin=await unpacked("pack-objects", "--stdout", "-q", stdin=wanted))
            await files.remove_tree(self._unpacked)

    async def record(self, entries: Mapping[str, Entry], parent: str) -> str:
        """Return a commit of just these files, which no branch holds."""
        async with self._locked() as git:
            return await folder_history.commit(git, entries, parent)

    async def advance(
        self, base: Base, commit: str, packs: Sequence[Path] = (), noted: Mapping[str, Metadata] = {}
    ) -> None:
        """Write a commit's files, whose contents are in `packs`.

        The branch moves first, and that is the decision. Whoever next opens the folder finishes the writing.
        """
        async with self._locked() as git:
            changes = await git.changed_files(base.commit, commit)
            if busy := [file.path for file in changes if not self._can_write(file)]:
                raise HarnessError(
                    f"nothing was changed in {self.path}: {some(busy)} has just changed, or cannot be written."
                )
            unpacked = await self._unpack(git, [pack.read_bytes() for pack in packs])
            await unpacked.read([file.after for file in changes if file.after])  # None may be missing later.
            files.save(self._unpacked / _NOTED, metadata.encode(noted))
            files.save(self.git_dir / WRITING, base.commit.encode())
            await git("update-ref", f"refs/heads/{BRANCH}", commit, base.commit)
            await uninterrupted(self._finish_writing())

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[Git]:
        """Hold the history's lock, and first finish what its last holder left."""
        async with locks.held(folder_history.lock_of(self.git_dir)) as lock:
            await self._finish_writing()
            yield replace(self.git, holding=(*self.git.holding, lock))

    @property
    def _unpacked(self) -> Path:
        """This folder of objects lasts only as long as the step that needs their contents."""
        return self.git_dir / "unpacked"

    async def _unpack(self, git: Git, packs: Sequence[bytes]) -> Git:
        self._unpacked.mkdir()
        git = git.with_env(GIT_OBJECT_DIRECTORY=self._unpacked)
        for pack in packs:
            await git("unpack-objects", "-q", stdin=pack)
        return git

    def _can_write(self, file: FileChange) -> bool:
        return folder_files.can_replace(self.path / file.path, file.before)

    async def _finish_writing(self) -> None:
        if before := files.read(self.git_dir / WRITING, 100).data.decode():
            changes = await self.git.changed_files(before, BRANCH)
            git = self.git.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=self._unpacked.name)
            contents = iter(await git.read([file.after for file in changes if file.after]))
            noted = metadata.read_saved(self._unpacked / _NOTED)
            drafted = {file for file in changes if self._draft_of(file).exists()}
            for file in changes:
                self._write(file, next(contents) if file.after else None, noted.get(file.path), file in drafted)
            (self.git_dir / WRITING).unlink()
        await files.remove_tree(self._unpacked)

    def _draft_of(self, file: FileChange) -> Path:
        return (self.path / file.path).with_name(f".harness-{file.new_blob[:12]}")

    def _write(self, file: FileChange, data: bytes | None, noted: Metadata | None, was_drafted: bool) -> None:
        path, draft = self.path / file.path, self._draft_of(file)
        written = folder_files.read(path) if was_drafted else None
        is_cut_short = data is not None and written is not None and data.startswith(written)
        if not (is_cut_short or self._can_write(file)):
            draft.unlink(missing_ok=True)  # It is written already, or the person has typed in it since.
        elif data is None:
            path.unlink()
        else:
            its = metadata.after(file, metadata.of(path))
            wanted = its.no_more_open_than(noted) if its else noted
            folder_files.write(path, data, draft, 0o777 if file.is_executable else 0o666, wanted)

    async def _refreshed(self, state: State, about: Collection[str]) -> "Folder":
        async with self._locked() as git:
            await folder_history.drop_contents(state, git)
            head = (await self.branches()).get(BRANCH)
            known = await files_of(git, head) if head else {}
            blobs = {name: known[name].blob if name in known else None for name in about}
            if any(blobs.values()) and all(folder_files.holds(self.path / name, blobs[name]) for name in blobs):
                return self
            listed = set(folder_files.documents(self.path))
            conflicts = set(filter(strays.is_sync_conflict, listed))
            names = (listed - conflicts) | await self._also_followed(known.keys() - (listed - conflicts))
            entries, passed_over = folder_files.scan(self.path, names, self.git_dir / "hashes")
            if known and not entries:
                raise Refused(f"the folder {self.path} is empty. Mount it, or correct the lane's folder.")
            if not head or entries != known:
                await git("update-ref", f"refs/heads/{BRANCH}", await folder_history.commit(git, entries, head))
        return replace(self, passed_over=dict.fromkeys(conflicts - names, strays.SYNC_CONFLICT) | passed_over)

    async def _also_followed(self, unlisted: Collection[str]) -> set[str]:
        """Return those of the history's files that are no documents, and stay in it because a lane wrote them."""
        paths = {name: self.path / name for name in unlisted}
        names = {
            name for name, path in paths.items() if os.path.exists(path) and not folder_files.is_behind_a_link(path)
        }
        if stray := {name for name in names if strays.is_litter(name) or strays.is_sync_conflict(name)}:
            return names - (stray - await folder_history.proposed_paths(self.git))
        return names


async def resembles(state: State, recorded: str, path: Path) -> bool:
    """Whether most of the files that a folder had when it was at `recorded` are in `path`."""
    git = folder_history.git_of(state.folder_history(recorded))
    names = (await git.attempt("ls-tree", "-r", "-z", "--name-only", BRANCH)).stdout.split(b"\0")[:-1]
    return 2 * sum((path / os.fsdecode(name)).exists() for name in names) > len(names)


def copy_history(state: State, recorded: str, path: Path) -> None:
    shutil.rmtree(state.folder_history(path), ignore_errors=True)
    shutil.copytree(state.folder_history(recorded), state.folder_history(path), copy_function=os.link)


async def open_place(state: State, path: Path | str, is_folder: bool, about: Collection[str] = ()) -> Repo:
    """Open a lane's repo, or its folder, whose history then has what the folder holds now.

    Whoever only cares `about` some files does not move that history on while those are unchanged.
    """
    if not is_folder:
        return await open_repo(Path(path))
    path = Path(path).resolve()
    if not path.is_dir():
        raise Refused(f"the folder {path} does not exist. Mount it, or correct the lane's folder.")
    if state.root.is_relative_to(path) and not any(part.startswith(".") for part in state.root.relative_to(path).parts):
        raise Refused(f"the folder {path} holds the harness's state. Move HARNESS_STATE_DIR out of it.")
    git_dir = state.folder_history(path)
    async with locks.held(folder_history.lock_of(git_dir)):
        await folder_history.create(git_dir)
    return await Folder(path, git_dir, "sha1", True, folder_history.git_of(git_dir))._refreshed(state, about)
