"""A throwaway repository that borrows the person's objects. Their hooks, filters, config and locks never meet it."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.formats import patch as patches
from harness.formats.text import lossy
from harness.host.git import Git, GitError, joined
from harness.host.repo import Repo
from harness.policy.fence import ABSENT, Change, FileChange
from harness.policy.items import parents

PLAIN_FILE = "100644"
# Files are the committed bytes, and no attribute hides a file's lines from the count.
_ATTRIBUTES = b"\n* -text -ident -working-tree-encoding !diff\n"


class Entry(NamedTuple):
    mode: str
    blob: str


class Put(NamedTuple):
    path: str
    mode: str
    content: bytes | str
    """The bytes, or the id of a blob."""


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

    def _borrow(self, name: str) -> bytes:
        path = self.source.git_dir / name if self.source else None
        return path.read_bytes() if path and path.is_file() else b""

    def blob_id(self, data: bytes) -> str:
        algorithm = self.source.object_format if self.source else "sha1"
        return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest()

    async def empty_commit(self) -> str:
        return await self.commit(await self.git.text("mktree"), (), "Nothing")

    async def commit(self, tree: str, parent_commits: Iterable[str], message: str) -> str:
        links = [word for parent in parent_commits for word in ("-p", parent)]
        return await self.git.text("commit-tree", f"{tree}^{{tree}}", *links, stdin=message.encode(errors="replace"))

    async def tree_of(self, commit: str) -> str:
        return await self.git.text("rev-parse", f"{commit}^{{tree}}")

    async def files(self, commit: str) -> dict[str, Entry]:
        rows = (row.partition("\t") for row in await self.git.fields("ls-tree", "-r", "-z", commit))
        return {path: Entry(facts[:6], facts.rpartition(" ")[2]) for facts, _, path in rows}

    async def read(self, blobs: Sequence[str]) -> list[bytes]:
        stream = await self.git("cat-file", "--batch=%(objectsize)", stdin=joined(blobs, "\n")) if blobs else b""
        contents, at = [], 0
        for blob in blobs:
            start = stream.index(b"\n", at) + 1
            if not stream[at : start - 1].isdigit():
                raise GitError(f"the repo lacks the object {blob}. If it is a partial clone, fetch its files.")
            at = start + int(stream[at:start]) + 1
            contents.append(stream[start : at - 1])
        return contents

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
        return (await self.git.text("fast-import", "--quiet", "--force", stdin=b"".join(script))).split()[2]

    async def apply(self, commit: str, patch: bytes) -> str:
        git = self.git.with_env(GIT_INDEX_FILE=self.folder / "patch-index")
        await git("read-tree", commit)
        await git("apply", "--cached", "--whitespace=nowarn", "--recount", stdin=patch)
        return await git.text("write-tree")

    async def change(self, before: str, tree: str) -> Change:
        output = await self.git(
            "diff-tree", "-r", "-z", "--raw", "--patch", "--no-renames", "--full-index", before, tree
        )
        listing, _, patch = output.partition(b"\0\0")
        fields = os.fsdecode(listing).split("\0") if listing else []
        files = [
            FileChange(path, *facts[1:].split()[:4]) for facts, path in zip(fields[::2], fields[1::2], strict=True)
        ]
        lines = list(patches.edited_lines(patch))
        added = sum(line.startswith(b"+") for line in lines)
        size = sum(map(len, lines))
        if b"\nBinary files " in patch:
            size = max(size, sum(found[1] for found in await self.git.look_up([f.new_blob for f in files]) if found))
        return Change(tree, files, patch, added, len(lines) - added, size)

    async def filtered(self, commit: str, paths: Sequence[str]) -> set[str]:
        """Those of `paths` whose committed bytes are not their content, because a filter such as LFS manages them."""
        names = [".gitattributes", *{f"{folder}/.gitattributes" for path in paths for folder in parents(path)}]
        names = [name for name in names if "\n" not in name] if paths else []
        blobs = [found[0] for found in await self.git.look_up([f"{commit}:{name}" for name in names]) if found]
        if not paths or not any(b"filter" in rules for rules in (self._attributes, *await self.read(blobs))):
            return set()
        git = self.git.with_env(GIT_INDEX_FILE=self.folder / "attribute-index")
        await git("read-tree", commit)
        fields = await git.fields("check-attr", "--cached", "-z", "--stdin", "filter", stdin=joined(paths))
        pairs = zip(fields[::3], fields[2::3], strict=True)
        return {path for path, name in pairs if name not in ("unspecified", "unset")}

    async def merge(self, ancestor: str, ours: str, theirs: str) -> str | None:
        """The tree of a three-way merge, or None on a conflict."""
        # Git before 2.40 cannot be told the ancestor, so the three trees get a small history of their own.
        root = await self.commit(ancestor, (), "ancestor")
        sides = [await self.commit(tree, [root], name) for tree, name in ((ours, "ours"), (theirs, "theirs"))]
        merged = await self.git.attempt("merge-tree", "--write-tree", "--no-messages", *sides)
        if merged.code not in (0, 1) or not merged.stdout:
            raise GitError(f"git merge-tree {merged.brief}. harness needs git 2.38 or later.")
        return lossy(merged.stdout).split()[0] if merged.code == 0 else None

    async def pack(self, commit: str, known: Iterable[str]) -> bytes:
        """What `commit` needs beyond the `known` commits."""
        revisions = joined([commit, *(f"^{other}" for other in known)], "\n")
        return await self.git("pack-objects", "--revs", "--stdout", "-q", stdin=revisions)

    async def receive(self, pack: bytes) -> None:
        await self.git("unpack-objects", "-q", stdin=pack)
