"""The `.git` that a sandbox sees: the base's history, and no other branch, stash or config."""

import os
import shutil
from pathlib import Path

from harness.host import files, locks
from harness.host.git import joined
from harness.host.private_repo import PrivateRepo, make_git_dir
from harness.host.repo import Base
from harness.host.worktree import Worktree

_MAX_PACKS = 50


class GitView:
    def __init__(self, private: PrivateRepo, folder: Path, base: Base, cache: Path | None) -> None:
        self.path = folder
        self._private = private
        self._base = base
        self._cache = cache

    async def show(self, worktree: Worktree, head: str, changed: bool) -> None:
        """Put `head` at HEAD. A changed tree then reads as unstaged edits, with its new files known to git."""
        if not self.path.exists():
            await self._create()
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
        if self._cache is None:
            await self._pack(self.path / "objects/pack", [self._base.commit])
            return
        async with locks.held(self._cache.with_suffix(".lock")):
            await self._top_up(self._cache)
            for part in self._cache.glob("pack-*"):
                os.link(part, self.path / "objects/pack" / part.name)

    async def _top_up(self, cache: Path) -> None:
        """Borrowed objects would show the stash, so the history is packed once and then only extended."""
        note, tip = cache / "tip", self._base.commit
        packed = note.read_text() if note.exists() else None
        if packed == tip:
            return
        extends = packed and len(list(cache.glob("*.pack"))) < _MAX_PACKS
        if not (packed and extends and await self._private.git.is_ancestor(packed, tip)):
            packed = None
            await files.remove_tree(cache)
            cache.mkdir()
        note.unlink(missing_ok=True)  # Cut short from here on, the cache starts afresh next time.
        await self._pack(cache, [tip, f"^{packed}"] if packed else [tip])
        files.save(note, tip.encode())

    async def _pack(self, folder: Path, revisions: list[str]) -> None:
        # A partial clone lacks old file contents.
        flags = ("--revs", "-q", "--missing=allow-any", "--delta-base-offset")
        await self._private.git("pack-objects", *flags, folder / "pack", stdin=joined(revisions, "\n"))
