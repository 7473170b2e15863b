"""A throwaway repository that borrows the person's objects. Their hooks, filters, config and locks never meet it."""

import asyncio
import hashlib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from harness.formats import patch as patches
from harness.host.git import Git, GitError, file_changes, joined
from harness.host.repo import Base, Repo
from harness.policy.fence import ABSENT, SUBMODULE, Diff, FileChange
from harness.policy.items import parents

PLAIN_FILE = "100644"
_TOO_LARGE_TO_COMPARE = 50_000_000
# Files are the committed bytes, and no attribute hides a file's lines from the count.
_ATTRIBUTES = b"\n* -text -ident -working-tree-encoding !diff\n"


class Entry(Struct, frozen=True, gc=False):
    mode: str
    blob: str

    @property
    def is_plain_file(self) -> bool:
        return self.mode.startswith("100")


class Put(NamedTuple):
    path: str
    mode: str
    content: bytes | str
    """The bytes, or the id of a blob."""


class Merge(NamedTuple):
    tree: str
    conflicts: frozenset[str] = frozenset()
    """Where there are any, the tree holds conflict markers."""


def as_puts(files: Iterable[FileChange]) -> list[Put]:
    return [Put(file.path, file.new_mode, file.new_blob) for file in files]


def blob_id(data: bytes, algorithm: str = "sha1") -> str:
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest()


async def files_of(git: Git, commit: str) -> dict[str, Entry]:
    rows = (row.partition("\t") for row in await git.fields("ls-tree", "-r", "-z", commit))
    return {path: Entry(facts[:6], facts.rpartition(" ")[2]) for facts, _, path in rows}


async def blobs_of(git: Git, files: Iterable[FileChange]) -> bytes:
    """Return a pack of both sides of each file."""
    sides = (side for file in files for side in ((file.old_mode, file.before), (file.new_mode, file.after)))
    blobs = dict.fromkeys(blob for mode, blob in sides if blob and mode != SUBMODULE)
    return await git("pack-objects", "--stdout", "-q", stdin=joined(list(blobs), "\n"))


def make_git_dir(folder: Path, repo: Repo | None, head: str) -> None:
    """By hand, since that takes no process and no template."""
    for part in ("objects/info", "objects/pack", "refs/heads", "info"):
        (folder / part).mkdir(parents=True)
    is_sha1 = repo is None or repo.object_format == "sha1"
    layout = (
        "repositoryformatversion = 0" if is_sha1 else "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256"
    )
    (folder / "config").write_text(f"[core]\n{layout}\n")
    (folder / "HEAD").write_text(head + "\n")
    if repo and (repo.git_dir / "shallow").exists():
        (folder / "shallow").write_bytes((repo.git_dir / "shallow").read_bytes())


class PrivateRepo:
    def __init__(self, folder: Path, source: Repo | None, ignored: Sequence[str] = ()) -> None:
        self.folder = folder
        self.source = source
        make_git_dir(folder, source, "ref: refs/heads/private")
        if source:
            (folder / "objects/info/alternates").write_bytes(os.fsencode(source.git_dir / "objects") + b"\n")
        self._attributes = self._borrow("info/attributes")
        (folder / "info/attributes").write_bytes(self._attributes + _ATTRIBUTES)
        (folder / "info/exclude").write_bytes(self._borrow("info/exclude") + b"\n" + joined(ignored, "\n"))
        env = {"GIT_DIR": str(folder), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        self.git = Git(folder, env, ("core.fsync=none",))
        self._names_a_filter: dict[str, bool] = {}
        """Of each commit's .gitattributes that has been asked for."""
        self._scratch = asyncio.Lock()
        """Guards the one scratch ref and the scratch indexes."""

    async def start_at(self, base: Base, needs_every_file: bool) -> Base:
        """Return the base to work on. Only a plain folder's can differ from the one that was asked for."""
        return base

    async def up_to_date(self, tree: str) -> str:
        """Return a change to the base that `start_at` was given, as a change to the one that it returned."""
        return tree

    async def obtain(self, entries: Mapping[str, Entry]) -> Collection[str]:
        """Make ready the contents of some files, and return their paths. A plain folder's may have changed since."""
        return entries.keys()

    def ignore(self, patterns: Sequence[str]) -> None:
        with (self.folder / "info/exclude").open("ab") as exclude:
            exclude.write(joined(patterns, "\n"))

    def _borrow(self, name: str) -> bytes:
        path = self.source.git_dir / name if self.source else None
        return path.read_bytes() if path and path.is_file() else b""

    def blob_id(self, data: bytes) -> str:
        return blob_id(data, self.source.object_format if self.source else "sha1")

    async def empty_commit(self) -> str:
        return await self.commit(await self.git.text("mktree"), (), "Nothing")

    async def has(self, name: str) -> bool:
        return await self.git.look_up([name]) != [None]

    async def commit(self, tree: str, parent_commits: Iterable[str], message: str) -> str:
        links = [word for parent in parent_commits for word in ("-p", parent)]
        return await self.git.text("commit-tree", f"{tree}^{{tree}}", *links, stdin=message.encode(errors="replace"))

    async def tree_of(self, commit: str) -> str:
        return await self.git.text("rev-parse", f"{commit}^{{tree}}")

    async def files(self, commit: str) -> dict[str, Entry]:
        return await files_of(self.git, commit)

    async def tree_with(self, commit: str, puts: Iterable[Put]) -> str:
        """The tree of `commit` with some files set, at a cost that does not grow with the repo."""
        script = [b"commit refs/scratch\ncommitter harness <> 0 +0000\ndata 0\nfrom %b\n" % commit.encode()]
        for path, mode, content in sorted(puts, key=lambda put: put.mode != ABSENT):
            name = b'"%b"' % os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
            if mode == ABSENT:
                script.append(b"D %b\n" % name)
            elif isinstance(content, str):
                script.append(b"M %b %b %b\n" % (mode.encode(), content.encode(), name))
            else:
                script.append(b"M %b inline %b\ndata %d\n%b\n" % (mode.encode(), name, len(content), content))
        script.append(b'ls ""\n\nreset refs/scratch\n')
        async with self._scratch:
            return (await self.git.text("fast-import", "--quiet", "--force", stdin=b"".join(script))).split()[2]

    async def apply(self, commit: str, patch: bytes) -> str:
        git = self.git.with_env(GIT_INDEX_FILE=self.folder / "patch-index")
        await git("read-tree", commit)
        await git("apply", "--cached", "--whitespace=nowarn", "--recount", stdin=patch)
        return await git.text("write-tree", "--missing-ok")

    async def diff(self, before: str, tree: str) -> Diff:
        output = await self.git(
            "diff-tree", "-r", "-z", "--raw", "--patch", "--no-renames", "--full-index", before, tree
        )
        listing, _, patch = output.partition(b"\0\0")
        files = file_changes(listing)
        added = removed = size = 0
        for line in patches.edited_lines(patch):
            added, removed, size = added + line.startswith(b"+"), removed + line.startswith(b"-"), size + len(line)
        if b"\nBinary files " in patch:
            size = max(size, sum(found[1] for found in await self.git.look_up([f.new_blob for f in files]) if found))
        return Diff(tree, files, patch, added, removed, size)

    async def diff_within(self, before: str, tree: str, most_bytes: int) -> Diff:
        """With no patch where sizes alone show it to be too large: git needs many times its size to make one."""
        files = await self.git.changed_files(before, tree)
        found = await self.git.look_up([blob for file in files for blob in (file.old_blob, file.new_blob)])
        sizes = [entry[1] if entry else 0 for entry in found]
        pairs = zip(sizes[::2], sizes[1::2], strict=True)
        size = sum(abs(new - old) if max(old, new) < _TOO_LARGE_TO_COMPARE else max(old, new) for old, new in pairs)
        return Diff(tree, files, size=size) if size > most_bytes else await self.diff(before, tree)

    async def normalised(self, before: str, diff: Diff) -> Diff:
        """The diff with its line ends as `git add` would store them. Otherwise no checkout of it is clean."""
        if not self.source or b"\r\n" not in diff.patch:
            return diff
        text_files = await self.source.stored_with_lf([file.path for file in diff.files if file.after])
        files = [file for file in diff.files if file.path in text_files]
        contents = await self.git.read([file.new_blob for file in files])
        puts = {put.path: put for put in as_puts(diff.files)}
        for file, data in zip(files, contents, strict=True):
            puts[file.path] = Put(file.path, file.new_mode, data.replace(b"\r\n", b"\n"))
        return await self.diff(before, await self.tree_with(before, puts.values())) if files else diff

    async def filtered(self, commit: str, paths: Sequence[str]) -> set[str]:
        """Those of `paths` whose committed bytes are not their content, because a filter such as LFS manages them."""
        if not (paths and await self._may_filter(commit, paths)):
            return set()
        git = self.git.with_env(GIT_INDEX_FILE=self.folder / "attribute-index")
        async with self._scratch:
            await git("read-tree", commit)
            fields = await git.fields("check-attr", "--cached", "-z", "--stdin", "filter", stdin=joined(paths))
        pairs = zip(fields[::3], fields[2::3], strict=True)
        return {path for path, name in pairs if name not in ("unspecified", "unset")}

    async def _may_filter(self, commit: str, paths: Sequence[str]) -> bool:
        files = {".gitattributes", *(f"{folder}/.gitattributes" for path in paths for folder in parents(path))}
        names = {f"{commit}:{file}" for file in files if "\n" not in file}
        unread = sorted(names - self._names_a_filter.keys())
        present = {name: found[0] for name, found in zip(unread, await self.git.look_up(unread), strict=True) if found}
        rules = dict(zip(present, await self.git.read(list(present.values())), strict=True))
        self._names_a_filter |= {name: b"filter" in rules.get(name, b"") for name in unread}
        return b"filter" in self._attributes or any(self._names_a_filter[name] for name in names)

    async def replay(self, files: Sequence[FileChange], made_on: str, onto: str) -> Merge:
        """Merge some changes of files into the commit `onto`. It needs their blobs, and none of their history."""
        if made_on == onto and await self._holds_what_they_replace(onto, files):
            return Merge(await self.tree_with(onto, as_puts(files)))
        origin = made_on if await self.has(made_on) else onto  # With it, git can follow a rename.
        ancestor = await self.tree_with(origin, as_puts(file.reversed() for file in files))
        theirs = await self.tree_with(origin, as_puts(files))
        paths = frozenset(file.path for file in files)
        if origin == onto and any(file.path not in paths for file in await self.git.changed_files(ancestor, theirs)):
            return Merge(theirs, paths)  # A file or a folder is in the way.
        merged = await self._merge(ancestor, onto, theirs)
        # A conflict may be named by a path that the base has renamed a file to.
        return merged._replace(conflicts=merged.conflicts & paths or paths) if merged.conflicts else merged

    async def _holds_what_they_replace(self, commit: str, files: Sequence[FileChange]) -> bool:
        """A file that was decided before a revision was made on an older commit than the rest."""
        found = await self.git.look_up([f"{commit}:{file.path}" for file in files])
        return [entry[0] if entry else None for entry in found] == [file.before for file in files]

    async def _merge(self, ancestor: str, ours: str, theirs: str) -> Merge:
        # Git before 2.40 cannot be told the ancestor, so the three trees get a small history of their own.
        root = await self.commit(ancestor, (), "ancestor")
        sides = [await self.commit(tree, [root], name) for tree, name in ((ours, "ours"), (theirs, "theirs"))]
        merged = await self.git.attempt("merge-tree", "--write-tree", "--no-messages", "--name-only", "-z", *sides)
        if merged.code not in (0, 1) or not merged.stdout:
            raise GitError(f"git merge-tree {merged.brief}. harness needs git 2.38 or later.")
        tree, *names = filter(None, os.fsdecode(merged.stdout).split("\0"))
        return Merge(tree, frozenset(names or ["."]) if merged.code else frozenset())

    async def pack_blobs(self, files: Iterable[FileChange]) -> bytes:
        """The contents of some files before and after, which outlive any rewrite of the history."""
        return await blobs_of(self.git, files)

    async def pack(self, commit: str, known: Iterable[str]) -> bytes:
        """What `commit` needs beyond the `known` commits."""
        revisions = joined([commit, *(f"^{other}" for other in known)], "\n")
        return await self.git("pack-objects", "--revs", "--stdout", "-q", stdin=revisions)

    async def receive(self, pack: bytes) -> None:
        await self.git("unpack-objects", "-q", stdin=pack)
