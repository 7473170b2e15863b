"""The throwaway place where one repo is worked on and judged. Files are checked out only when something needs them."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from harness.declaration import commands
from harness.declaration.commands import Command
from harness.declaration.lane import Budget, Lane
from harness.declaration.sources import File
from harness.errors import Refused
from harness.host import files, mounts
from harness.host.git_view import GitView
from harness.host.private_repo import PrivateRepo
from harness.host.process import Finished
from harness.host.repo import Base, Repo
from harness.host.sandbox import OWN, ROOT_WITHOUT_REPO, Sandbox
from harness.host.secrets import Vault
from harness.host.state import State
from harness.host.worktree import Worktree

_WORKSPACE = OWN / "workspace"


class Yard:
    def __init__(self, folder: Path, private: PrivateRepo, base: Base, view: GitView, sandbox: Sandbox | None) -> None:
        self.folder = folder
        self.private = private
        self.repo = private.source
        self.base = base
        self.bench = Worktree(private, folder / "bench")
        """Where gates and `prepare` run. It is reset before each, so nothing that they write lasts."""
        self._worktree = Worktree(private, folder / "worktree")
        self._view = view
        self._sandbox = sandbox

    @classmethod
    async def open(
        cls,
        folder: Path,
        state: State,
        vault: Vault,
        lane: Lane | None,
        repo: Repo | None,
        base: Base | None,
        bwrap: str | None,
    ) -> "Yard":
        binds = await mounts.resolve(lane.mounts if lane else (), repo, state.root, vault.paths)
        private = PrivateRepo(
            folder / "git", repo, ["/" + re.sub(r"([*?\[\\ ])", r"\\\1", name) for name in binds.in_tree]
        )
        cache = state.history(repo.git_dir, base.branch) if repo and base else None
        base = base or Base("main", await private.empty_commit())
        sandbox = None
        if bwrap:
            memory = (lane.budget if lane else Budget()).command_memory << 20
            root = repo.path if repo else ROOT_WITHOUT_REPO
            sandbox = Sandbox(bwrap, root, lane.env if lane else {}, binds, memory, vault.spellings)
        return cls(folder, private, base, GitView(private, folder / "view", base, cache), sandbox)

    async def worktree(self) -> Worktree:
        """Where an agent or a script makes its change."""
        if not self._worktree.path.exists():
            await self._worktree.check_out(self.base.commit)
        return self._worktree

    async def snapshot(self) -> str:
        return await self._worktree.snapshot() if self._worktree.path.exists() else self.base.commit

    async def in_worktree(
        self,
        command: Command,
        *,
        writable: bool,
        timeout: float | None,
        keep: int,
        scripts: Mapping[str, File] | None = None,
    ) -> Finished:
        sandbox, worktree = self._need_sandbox(), await self.worktree()
        await self._view.show(worktree, self.base.commit, changed=False)
        command, given = self.with_scripts(command, scripts or {})
        return await sandbox.run(
            command, worktree, self._view.path, writable=writable, timeout=timeout, keep=keep, given=given, env={}
        )

    async def on_bench(
        self,
        command: Command,
        head: str,
        tree: str | None,
        *,
        timeout: float,
        keep: int,
        given: Mapping[Path, Path],
        env: Mapping[str, str],
        without: str | None = None,
    ) -> Finished:
        """Run on a fresh copy of `tree`, or of the commit `head` if there is no change."""
        sandbox = self._need_sandbox()
        await self.bench.check_out(tree or head)
        await self._view.show(self.bench, head, changed=tree is not None)
        if without and (stale := self.bench_file(without)):
            stale.unlink()
        return await sandbox.run(
            command, self.bench, self._view.path, writable=True, timeout=timeout, keep=keep, given=given, env=env
        )

    def bench_file(self, name: str) -> Path | None:
        """A plain file that a command left, and not a link to one of the host's."""
        path = Path(os.path.realpath(self.bench.path / name))
        return path if path.is_relative_to(self.bench.path) and path.is_file() else None

    def with_scripts(self, command: Command, scripts: Mapping[str, File]) -> tuple[Command, dict[Path, Path]]:
        """Point a command at the frozen copy of the workspace's `scripts/`."""
        if not scripts:
            return command, {}

        def place(word: str) -> str | None:
            return str(_WORKSPACE / word) if os.path.normpath(word) in scripts else None

        return commands.relocate(command, place), {_WORKSPACE: files.lay_out(self.folder / "workspace", scripts)}

    def _need_sandbox(self) -> Sandbox:
        if self._sandbox is None:
            raise Refused("a command needs the sandbox, and none was prepared.")
        return self._sandbox
