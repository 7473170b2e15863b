"""The throwaway place where one repo is worked on and judged. Files are checked out only when something needs them."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager
from copy import copy as shallow_copy
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from harness.checks.subject import MARKDOWN_SUFFIXES
from harness.declaration.lane import Backlog, Budget, GatedLane, Transform
from harness.errors import Refused
from harness.formats.text import lossy, some
from harness.gates import setup
from harness.gates.checkout import Checkout
from harness.gates.setup import Announce
from harness.host import folder_files, machine, mounts, submodules
from harness.host.environments import Environment
from harness.host.folder import Folder
from harness.host.folder_copy import private_repo_of
from harness.host.git_view import GitView
from harness.host.private_repo import Entry, PrivateRepo
from harness.host.repo import Base, Repo
from harness.host.sandbox import ROOT_WITHOUT_REPO, Sandbox
from harness.host.secrets import Vault
from harness.host.state import State
from harness.policy import globs
from harness.policy.items import output_path

if TYPE_CHECKING:
    from harness.formats.markdown.pages import Pages

_LARGEST_PAGE = 5_000_000


def _root_of(repo: Repo | None) -> Path:
    return repo.path if repo else ROOT_WITHOUT_REPO


class WorkArea:
    def __init__(
        self,
        folder: Path,
        state: State,
        vault: Vault,
        lane: GatedLane | None,
        private: PrivateRepo,
        base: Base,
        sandbox: Sandbox | None,
        announce: Announce,
    ) -> None:
        self.folder = folder
        self.state = state
        self.vault = vault
        self.lane = lane
        self.env = lane.env if lane else {}
        self.private = private
        self.repo = private.source
        self.base = base
        self.absent_submodules: list[str] = []
        self.cache = folder / "cache"
        """What commands find in `$HARNESS_CACHE`."""
        self.mounted: Sequence[Path] = ()
        """The host's files and folders that the lane's `mounts` and `setup` bring in."""
        self.environment: Environment | None = None
        """What the lane's `setup` has built for the base."""
        self._history_cache = (
            state.history(self.repo.git_dir) if self.repo and not isinstance(self.repo, Folder) else None
        )
        self._sandbox = sandbox
        self._announce = announce
        self._files: dict[str, Entry] | None = None
        self._pages: Pages | None = None
        self._idle: list[Checkout] = []
        self._numbers = count()
        self.most_commands = machine.room_for_commands(sandbox.memory) if sandbox else 1
        self._gate_slots = asyncio.Semaphore(self.most_commands)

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
        announce: Announce = lambda *_: None,
    ) -> "WorkArea":
        binds = await mounts.resolve(setup.other_mounts(lane) if lane else (), repo, state.root, vault.paths)
        private = private_repo_of(folder / "git", repo, list(map(globs.literal, binds.in_tree)))
        needs_every_file = bool(bwrap) or not isinstance(lane, Transform)
        base = await private.start_at(base or Base("main", await private.empty_commit()), needs_every_file)
        if not bwrap:
            return cls(folder, state, vault, lane, private, base, None, announce)
        mounted = [*binds.outside.values(), *binds.in_tree.values()]
        copies = await submodules.check_out(private, base.commit, folder / "submodules")
        binds = replace(binds, in_tree={**{path: copy for path, copy in copies.items() if copy}, **binds.in_tree})
        memory = (lane.budget if lane else Budget()).command_memory << 20
        sandbox = Sandbox(
            bwrap, _root_of(repo), lane.env if lane else {}, binds, memory, vault.spellings, folder / "cache"
        )
        area = cls(folder, state, vault, lane, private, base, sandbox, announce)
        area.mounted = mounted
        area.absent_submodules = [path for path, copy in copies.items() if not copy]
        await area.require_all_files()
        if lane and lane.setup and repo:
            builder = setup.Builder(lane, lane.setup, state, private, base, sandbox, announce)
            area._mount(await builder.environment(folder, await area.files()))
        return area

    async def beside(self, base: Base) -> "WorkArea":
        """Open another branch of the repo for the same lane, in that branch's own environment."""
        folder, bwrap = self.folder / f"beside-{next(self._numbers)}", self._sandbox.bwrap if self._sandbox else None
        return await self.open(folder, self.state, self.vault, self.lane, self.repo, base, bwrap, self._announce)

    def _mount(self, environment: Environment) -> None:
        assert self._sandbox
        outputs, binds = environment.outputs, self._sandbox.mounts
        binds = replace(binds, in_tree={**binds.in_tree, **outputs})
        self._sandbox = replace(self._sandbox, mounts=binds, downloads=environment.downloads)
        self.private.ignore(list(map(globs.literal, outputs)))
        self.mounted = [*self.mounted, *outputs.values()]
        self.environment = environment

    def with_mounts(self, more: mounts.Mounts) -> "WorkArea":
        """Return the same area with checkouts of its own, whose commands see some more mounts."""
        assert self._sandbox
        area = shallow_copy(self)
        area._idle, area._sandbox = [], replace(self._sandbox, mounts=self._sandbox.mounts.joined_with(more))
        return area

    @property
    def in_tree(self) -> Mapping[str, Path]:
        """What is mounted inside the tree, by its path there."""
        return self._sandbox.mounts.in_tree if self._sandbox else {}

    @property
    def root(self) -> Path:
        """Where the sandbox has the tree."""
        return _root_of(self.repo)

    @property
    def repo_name(self) -> str | None:
        return str(self.repo.path) if self.repo else None

    @property
    def matched_branch(self) -> str | None:
        """The base's name, if it is one of the branches that a glob matches."""
        return self.base.branch if self.lane and self.lane.follows_branches else None

    @property
    def is_compared(self) -> bool:
        """Whether the base is a branch that is held to the default branch, which shows that the set-up is sound."""
        lane = self.lane
        return bool(lane and lane.backlog is Backlog.REGRESSIONS and fnmatchcase(self.base.branch, lane.base or ""))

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

    async def sizes(self, paths: Sequence[str]) -> dict[str, int]:
        """Return the sizes of those `paths` that the base has, and whose contents are at hand."""
        entries = await self.files()
        present = list(await self.private.obtain({path: entries[path] for path in paths if path in entries}))
        found = await self.private.git.look_up([entries[path].blob for path in present])
        return {path: its[1] for path, its in zip(present, found, strict=True) if its}

    async def read(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Return the contents of those `paths` that are plain files of the base."""
        entries = await self.files() if paths else {}
        plain = {path: entries[path] for path in paths if path in entries and entries[path].is_plain_file}
        present = list(await self.private.obtain(plain))
        contents = await self.private.git.read([entries[path].blob for path in present])
        return dict(zip(present, contents, strict=True))

    async def pages(self) -> "Pages":
        """Return the base as a set of Markdown pages, with the lane's outputs as their translations."""
        from harness.formats.markdown.pages import SETTINGS, Pages  # Imported late: it loads the Markdown parser.

        template = self.lane.output if self.lane else ""
        is_input = globs.matcher(self.lane.inputs if self.lane else ())

        def translation_of(path: str) -> str | None:
            is_a_page = path.lower().endswith(MARKDOWN_SUFFIXES) and not path.startswith("../") and is_input(path)
            return output_path(template, path) if is_a_page and template and "{date}" not in template else None

        if self._pages is None:
            tree = await self.files()
            wanted = [path for path in tree if path.lower().endswith(MARKDOWN_SUFFIXES) or SETTINGS.search(path)]
            fitting = [path for path, size in (await self.sizes(wanted)).items() if size <= _LARGEST_PAGE]
            texts = {path: lossy(data) for path, data in (await self.read(fitting)).items()}
            self._pages = Pages({*tree, *self._unlisted_files()}, texts, translation_of)
        return self._pages

    def _unlisted_files(self) -> Iterator[str]:
        """Yield the names of what a folder has beside its documents: pictures, and the mark of a vault."""
        if isinstance(self.repo, Folder):
            yield from folder_files.names(self.repo.path)
            yield from [".obsidian/app.json"] if (self.repo.path / ".obsidian").is_dir() else []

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
