"""A throwaway repository for a plain folder. It reads contents from the folder, so it has none that were deleted."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.host import folder_files
from harness.host.folder import Folder
from harness.host.private_repo import Entry, Merge, PrivateRepo, Put, as_puts, blob_id
from harness.host.repo import Base, Repo
from harness.policy.fence import ABSENT, Diff, FileChange

_BYTES_AT_ONCE = 20_000_000


def private_repo_of(folder: Path, source: Repo | None, ignored: Sequence[str] = ()) -> PrivateRepo:
    return FolderCopy(folder, source, ignored) if isinstance(source, Folder) else PrivateRepo(folder, source, ignored)


class FolderCopy(PrivateRepo):
    source: Folder

    def __init__(self, folder: Path, source: Folder, ignored: Sequence[str]) -> None:
        super().__init__(folder, source, ignored)
        self._stored: set[str] = set()
        self._since_listed: Sequence[FileChange] = ()

    async def start_at(self, base: Base, needs_every_file: bool) -> Base:
        """Return the base as it can be read now, and hide all that came before it."""
        is_replay = self.source.earlier is not None  # Its base is old, so many files may have changed since.
        if needs_every_file or is_replay:
            listed = await self.files(base.commit)
            found = await self._read_in(listed, as_it_is=True)
            if (entries := {path: Entry(listed[path].mode, blob) for path, blob in found.items()}) != listed:
                commit = await self.source.record(entries, base.commit)
                self._since_listed = await self.git.changed_files(base.commit, commit)
                base = base._replace(commit=commit)
        (self.folder / "shallow").write_text(base.commit + "\n")
        return base

    async def up_to_date(self, tree: str) -> str:
        if not self._since_listed:
            return tree
        entries = await self.files(tree)
        stale = [file for file in self._since_listed if entries.get(file.path) == Entry(file.old_mode, file.old_blob)]
        return await self.tree_with(await self.commit(tree, (), "Stale"), as_puts(stale))

    async def obtain(self, entries: Mapping[str, Entry]) -> Collection[str]:
        await self._read_in({path: entry for path, entry in entries.items() if entry.blob not in self._stored})
        others = [entry.blob for entry in entries.values() if entry.blob not in self._stored]
        self._stored.update(found[0] for found in await self.git.look_up(others) if found)
        return [path for path, entry in entries.items() if entry.blob in self._stored]

    async def diff(self, before: str, tree: str) -> Diff:
        changed = await self.git.changed_files(before, tree)
        await self.obtain({file.path: Entry(file.old_mode, file.old_blob) for file in changed if file.before})
        return await super().diff(before, tree)

    async def replay(self, files: Sequence[FileChange], made_on: str, onto: str) -> Merge:
        """Merge as usual. A file whose content at `onto` can no longer be read is a conflict."""
        entries = await self.files(onto)
        touched = {file.path: entries[file.path] for file in files if file.path in entries}
        unreadable = touched.keys() - await self.obtain(touched)
        readable = [file for file in files if file.path not in unreadable]
        may_have_moved = any(file.before and file.path not in entries for file in readable)
        origin = await self.less_new_files(made_on, onto) if may_have_moved and await self.has(made_on) else onto
        merged = await super().replay(readable, origin, onto)
        return merged._replace(conflicts=merged.conflicts | unreadable)

    async def less_new_files(self, since: str, commit: str) -> str:
        """Return `commit` less the files that are new `since` another. From there, git can follow a rename to them."""
        changed = await self.git.changed_files(since, commit)
        new = await self.obtain({file.path: Entry(file.new_mode, file.new_blob) for file in changed if not file.before})
        return await self.commit(await self.tree_with(commit, [Put(path, ABSENT, "") for path in new]), (), "Earlier")

    async def _read_in(self, entries: Mapping[str, Entry], as_it_is: bool = False) -> dict[str, str]:
        """Store the files that are still as listed, or else `as_it_is`, and return the blob of each."""
        found, batch, size = {}, [], 0
        for path, entry in entries.items():
            if (data := self.source.read(path)) is None:
                continue
            is_as_listed = (blob := blob_id(data)) == entry.blob
            if is_as_listed or (as_it_is and not folder_files.is_behind_a_link(self.source.path / path)):
                found[path], size = blob, size + len(data)
                batch.append(data)
            if size > _BYTES_AT_ONCE:
                await self._store(batch)
                batch, size = [], 0
        if batch:
            await self._store(batch)
        self._stored.update(found.values())
        return found

    async def _store(self, contents: Iterable[bytes]) -> None:
        script = b"".join(b"blob\ndata %d\n%b\n" % (len(data), data) for data in contents)
        git = replace(self.git, settings=(*self.git.settings, "core.compression=0"))
        await git("fast-import", "--quiet", "--depth=0", stdin=script)
