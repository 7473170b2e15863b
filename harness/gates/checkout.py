"""One copy of a tree, in which commands run."""

import os
from collections.abc import Mapping
from pathlib import Path

from harness.declaration import commands
from harness.declaration.commands import Command
from harness.declaration.sources import File
from harness.errors import Refused
from harness.host import files
from harness.host.git_view import GitView
from harness.host.private_repo import PrivateRepo
from harness.host.process import Finished, Watch
from harness.host.sandbox import OWN, Sandbox
from harness.host.worktree import Worktree

_WORKSPACE = OWN / "workspace"


class Checkout:
    """A copy of a tree, and the sandbox's view of it. To git, a changed tree is an unstaged edit of its head."""

    def __init__(self, folder: Path, private: PrivateRepo, view: GitView, sandbox: Sandbox | None) -> None:
        self.folder = folder
        self._worktree = Worktree(private, folder / "files")
        self._view = view
        self._sandbox = sandbox
        self._head = self._tree = ""
        self._is_checked_out = self._is_shown = False

    def reset(self, head: str, tree: str | None = None) -> None:
        """Start again from `tree`, or else from `head`. Nothing that was written before lasts."""
        self._head, self._tree = head, tree or head
        self._is_checked_out = self._is_shown = False

    async def worktree(self) -> Worktree:
        if not self._is_checked_out:
            await self._worktree.check_out(self._tree)
            self._is_checked_out = True
        return self._worktree

    async def snapshot(self) -> str:
        return await self._worktree.snapshot() if self._is_checked_out else self._tree

    async def run(
        self,
        command: Command,
        *,
        timeout: float | None,
        keep: int,
        writable: bool = True,
        given: Mapping[Path, Path] | None = None,
        env: Mapping[str, str] | None = None,
        logs: Mapping[Path, Path] | None = None,
        fills_cache: bool = False,
        watch: Watch | None = None,
    ) -> Finished:
        if self._sandbox is None:
            raise Refused("a command needs the sandbox, and none was prepared.")
        worktree = await self.worktree()
        if not self._is_shown:
            await self._view.show(worktree, self._head, changed=self._tree != self._head)
            self._is_shown = True
        return await self._sandbox.run(
            command,
            worktree,
            self._view.path,
            writable=writable,
            timeout=timeout,
            keep=keep,
            given=given or {},
            env=env or {},
            logs=logs or {},
            fills_cache=fills_cache,
            watch=watch,
        )

    async def run_own(
        self, command: Command, scripts: Mapping[str, File], timeout: float | None, keep: int
    ) -> Finished:
        """Run one of the lane's own commands, with the frozen copy of the workspace's `scripts/`."""

        def place(word: str) -> str | None:
            return str(_WORKSPACE / word) if os.path.normpath(word) in scripts else None

        given = {_WORKSPACE: files.lay_out(self.folder / "workspace", scripts)} if scripts else {}
        command = commands.relocate(command, place)
        return await self.run(command, timeout=timeout, keep=keep, given=given, fills_cache=True)

    def file(self, name: str) -> Path | None:
        """Return a plain file that a command left, unless it is a link to one of the host's."""
        root = self._worktree.path
        path = Path(os.path.realpath(root / name))
        return path if path.is_relative_to(root) and path.is_file() else None
