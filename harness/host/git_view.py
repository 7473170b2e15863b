"""The `.git` that a sandbox sees: the base's history, and no other branch, stash or config."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from harness.host import files, locks
from harness.host.git import joined
from harness.host.private_repo import PrivateRepo, make_git_dir
from harness.host.repo import Base
from harness.host.worktree import Worktree
from harness.policy.digest import digest

_MAX_PACKS = 50
_LONGEST_NOTE = 100_000_000


class _Link(NamedTuple):
    """A pack of the history from the link before it up to `tip`."""

    tip: str
    pack: str


class GitView:
    def __init__(self, private: PrivateRepo, folder: Path, base: Base, cache: Path | None) -> None:
        self.path = folder
        self._private = private
        self._base = base
        self._cache = cache
        self._is_whole = False

    async def show(self, worktree: Worktree, head: str, changed: bool) -> None:
        """Put `head` at HEAD. A changed tree then reads as unstaged edits, with its new files known to git."""
        if not self._is_whole:
            await files.remove_tree(self.path)  # An earlier start on it may have been cancelled.
            await self._create()
            self._is_whole = True
        if head != self._base.commit:
            await self._pack(self.path / "objects/pack", [head, f"^{self._base.commit}"])
        (self.path / "refs/heads" / self._base.branch).write_text(head + "\n")
        index = shutil.copy2(worktree.index, self.path / "index")
        if changed:
            await worktree.git.with_env(GIT_INDEX_FILE=index)("reset", "-q", "--intent-to-add", head, "--", ".")

    async def _create(self) -> None:
        make_git_dir(self.path, self._private.source, f"ref: refs/heads/{self._base.branch}")
        (self.path / "refs/heads" / self._base.branch).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self._private.folder / "info/exclude", self.path / "info")
        if (shallow := self._private.folder / "shallow").exists():
            shutil.copy(shallow, self.path)
        if self._cache is None:
            await self._pack(self.path / "objects/pack", [self._base.commit])
            return
        async with locks.held(self._cache.with_suffix(".lock")):
            for link in await self._chain(self._cache):
                for part in self._cache.glob(f"pack-{link.pack}.*"):
                    os.link(part, self.path / "objects/pack" / part.name)

    async def _chain(self, cache: Path) -> list[_Link]:
        """Packs that hold the base's history and no more, since borrowed objects would show the stash.

        The cache is one chain for all the repo's branches. Where it leads away from this base, it is cut at the fork.
        """
        note, tip, git = cache / "chain", self._base.commit, self._private.git
        depth = digest(files.read(self.path / "shallow", _LONGEST_NOTE).data)
        made_at_depth, *lines = files.read(note, _LONGEST_NOTE).data.decode().split("\n")
        saved = [_Link(*line.split()) for line in lines] if made_at_depth == depth and len(lines) < _MAX_PACKS else []
        if saved and saved[-1].tip == tip:
            return saved
        chain, fork = list(saved), ""
        while chain and not await git.is_ancestor(chain[-1].tip, tip):
            fork = (await git.attempt("merge-base", chain.pop().tip, tip)).stdout.decode().strip()
        cache.mkdir(exist_ok=True)
        note.unlink(missing_ok=True)  # Cut short from here on, the cache starts afresh next time.
        for part in cache.iterdir():
            if not any(link.pack in part.name for link in chain):
                part.unlink()
        for commit in filter(None, (fork, tip)):
            if not chain or chain[-1].tip != commit:
                chain.append(_Link(commit, await self._pack(cache, [commit, *(f"^{link.tip}" for link in chain[-1:])])))
        files.save(note, "\n".join([depth, *map(" ".join, chain)]).encode())
        return chain

    async def _pack(self, folder: Path, revisions: list[str]) -> str:
        # A partial clone lacks old file contents.
        flags = ("--revs", "-q", "--missing=allow-any", "--delta-base-offset")
        return await self._private.git.text("pack-objects", *flags, folder / "pack", stdin=joined(revisions, "\n"))
