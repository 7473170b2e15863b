"""The throwaway place where one repo is worked on and judged. Files are checked out only when something needs them."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from harness.declaration import commands
from harness.declaration.commands import Command
from harness.declaration.lane import Budget, GatedLane
from harness.declaration.sources import File
from harness.errors import Refused
from harness.formats.text import some
from harness.host import files, machine, mounts, submodules
from harness.host.git_view import GitView
from harness.host.private_repo import Entry, PrivateRepo
from harness.host.process import Finished, Watch
from harness.host.repo import Base, Repo
from harness.host.sandbox import OWN, ROOT_WITHOUT_REPO, Sandbox
from harness.host.secrets import Vault
from harness.host.state import State
from harness.host.worktree import Worktree
from harness.policy import globs

_WORKSPACE = OWN / "workspace"


def _root_of(repo: Repo | None) -> Path:
    return repo.path if repo else ROOT_WITHOUT_REPO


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

    def file(self, name: str) -> Path | None:
        """Return a plain file that a command left, unless it is a link to one of the host's."""
        root = self._worktree.path
        path = Path(os.path.realpath(root / name))
        return path if path.is_relative_to(root) and path.is_file() else None


class WorkArea:
    def __init__(
        self,
        folder: Path,
        state: State,
        lane: GatedLane | None,
        private: PrivateRepo,
        base: Base,
        sandbox: Sandbox | None,
    ) -> None:
        self.folder = folder
        self.state = state
        self.lane = lane
        self.env = lane.env if lane else {}
        self.private = private
        self.repo = private.source
        self.base = base
        self.absent_submodules: list[str] = []
        self.cache = folder / "cache"
        """What commands find in `$HARNESS_CACHE`."""
        self.mounted: Sequence[Path] = ()
        """The host's files and folders that the lane's `mounts` bring in."""
        self._history_cache = state.history(self.repo.git_dir) if self.repo else None
        self._sandbox = sandbox
        self._files: dict[str, Entry] | None = None
        self._idle: list[Checkout] = []
        self._numbers = count()
        self._gate_slots = asyncio.Semaphore(machine.room_for_commands(sandbox.memory) if sandbox else 1)

    @classmethod
    async def open(
        cls,
        folder: Path,
        state: State,
        vault: Vault,
        lane: GatedLane | None,
        repo: Repo | None,
        base: Base | None,
        bwrap: str | None,
    ) -> "WorkArea":
        binds = await mounts.resolve(lane.mounts if lane else (), repo, state.root, vault.paths)
        private = PrivateRepo(folder / "git", repo, list(map(globs.literal, binds.in_tree)))
        base = base or Base("main", await private.empty_commit())
        if not bwrap:
            return cls(folder, state, lane, private, base, None)
        mounted = [*binds.outside.values(), *binds.in_tree.values()]
        copies = await submodules.check_out(private, base.commit, folder / "submodules")
        binds = replace(binds, in_tree={**{path: copy for path, copy in copies.items() if copy}, **binds.in_tree})
        memory = (lane.budget if lane else Budget()).command_memory << 20
        sandbox = Sandbox(
            bwrap, _root_of(repo), lane.env if lane else {}, binds, memory, vault.spellings, folder / "cache"
        )
        area = cls(folder, state, lane, private, base, sandbox)
        area.mounted = mounted
        area.absent_submodules = [path for path, copy in copies.items() if not copy]
        await area.require_all_files()
        return area

    @property
    def root(self) -> Path:
        """Where the sandbox has the tree."""
        return _root_of(self.repo)

    @property
    def repo_name(self) -> str | None:
        return str(self.repo.path) if self.repo else None

    async def require_all_files(self) -> None:
        """Refuse a partial clone that lacks files of the base, since that cannot be checked out."""
        if not (self.repo and self.repo.is_partial):
            return
        listing = await self.private.git.text(
            "rev-list", "--objects", "--missing=print", f"{self.base.commit}^{{tree}}"
        )
        if missing := {line[1:] for line in listing.split("\n") if line.startswith("?")}:
            names = some(path for path, entry in (await self.files()).items() if entry.blob in missing)
            raise Refused(
                f"{self.repo.path} is a partial clone, and lacks {names or 'some files'}. "
                f"Fetch them: git archive {self.base.branch} >/dev/null"
            )

    async def files(self) -> Mapping[str, Entry]:
        """Return the files of the base, by path."""
        if self._files is None:
            self._files = await self.private.files(self.base.commit)
        return self._files

    async def read(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Return the contents of those `paths` that are plain files of the base."""
        entries = await self.files() if paths else {}
        present = [path for path in paths if path in entries and entries[path].is_plain_file]
        contents = await self.private.git.read([entries[path].blob for path in present])
        return dict(zip(present, contents, strict=True))

    @contextmanager
    def checkout(self, tree: str | None = None) -> Iterator[Checkout]:
        """Lend the caller a checkout of the base, or of a change to it, that nobody else uses."""
        if self._idle:
            checkout = self._idle.pop()
        else:
            folder = self.folder / f"checkout-{next(self._numbers)}"
            view = GitView(self.private, folder / "view", self.base, self._history_cache)
            checkout = Checkout(folder, self.private, view, self._sandbox)
        checkout.reset(self.base.commit, tree)
        try:
            yield checkout
        finally:
            self._idle.append(checkout)

    @asynccontextmanager
    async def gate_checkout(self) -> AsyncIterator[Checkout]:
        """Wait for a free slot, and give a checkout. No more gates run than cores, since tests have time limits."""
        async with self._gate_slots:
            with self.checkout() as checkout:
                yield checkout

    async def run_own(
        self, checkout: Checkout, command: Command, scripts: Mapping[str, File], timeout: float | None, keep: int
    ) -> Finished:
        """Run one of the lane's own commands, with the frozen copy of the workspace's `scripts/`."""

        def place(word: str) -> str | None:
            return str(_WORKSPACE / word) if os.path.normpath(word) in scripts else None

        given = {_WORKSPACE: files.lay_out(self.folder / "workspace", scripts)} if scripts else {}
        command = commands.relocate(command, place)
        return await checkout.run(command, timeout=timeout, keep=keep, given=given, fills_cache=True)
