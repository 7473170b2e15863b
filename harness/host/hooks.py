"""Find the person's commit hooks, and what a sandbox must see for them to work."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from harness.errors import Refused
from harness.formats.text import lossy
from harness.host import files, mounts
from harness.host.git import Git
from harness.host.mounts import Mounts
from harness.host.private_repo import PrivateRepo, make_git_dir
from harness.host.repo import Repo

ON_A_MERGE = "pre-merge-commit"
ON_FILES = ("pre-commit", ON_A_MERGE)
ON_THE_MESSAGE = ("prepare-commit-msg", "commit-msg")
MESSAGE_FILE = "COMMIT_EDITMSG"
# Other settings may hold a token.
_SETTINGS_READ = r"^((hooks?|secrets|gerrit|trailer|lefthook|husky)\..*|core\.(whitespace|commentchar))$"
_INSTALLED_IN_THE_REPO = ("node_modules", ".venv", "venv")
_PARTS_OF_A_PREFIX = ("bin", "lib", "lib64", "libexec")
_FULL_PATH = re.compile(r"""(?:(~|\$HOME"?|\$\{HOME\}"?)|(?<![\w$}.]))(/[\w./+@-]+)""")
_LONGEST_SCRIPT = 100_000


class Hooks(Struct, frozen=True):
    repo: Repo
    folder: Path
    names: Sequence[str]
    settings: Sequence[tuple[str, str]]
    """Those that a hook may read. They include the hooks that are commands in the configuration, and not files."""

    @classmethod
    async def of(cls, repo: Repo) -> "Hooks":
        paths = [path for _, path in await repo.git.configured(r"^core\.hookspath$", "--type=path")]
        folder = Path(os.path.normpath(repo.path / paths[-1])) if paths else repo.git_dir / "hooks"
        settings = await repo.git.configured(_SETTINGS_READ)
        events = _of_configured_hooks(settings, "event")
        names = [name for name in (*ON_FILES, *ON_THE_MESSAGE) if name in events or _is_program(folder / name)]
        return cls(repo, folder, [] if repo.is_bare else names, settings)

    @property
    def _files(self) -> list[Path]:
        return [path.resolve() for name in self.names if _is_program(path := self.folder / name)]

    @property
    def _is_in_the_git_dir(self) -> bool:
        return self.folder.is_relative_to(self.repo.git_dir)

    @property
    def environment(self) -> dict[str, str]:
        found = {"PRE_COMMIT_HOME": str(_pre_commit_home()), "PYTHONUSERBASE": str(Path.home() / ".local")}
        if folders := ":".join(map(str, _own_path())):
            found["PATH"] = folders
        return {**found, "GIT_EDITOR": ":", "GIT_INDEX_FILE": ".git/index"}

    async def mounts(self, state: Path, secrets: Sequence[Path]) -> Mounts:
        """Return the hooks as the checkout has them, so that no change can switch one off, and their tools."""
        found = Mounts()
        # Husky keeps its stubs in `_`, and the person's hooks beside that.
        folder = self.folder.parent if self.folder.name == "_" else self.folder
        places = [folder] if folder.is_dir() and not self._is_in_the_git_dir else []
        places += [file for file in self._files if not file.is_relative_to(folder)]
        for place in places:
            if not place.is_relative_to(self.repo.path):
                found = (await mounts.resolve([str(place)], None, state, secrets)).joined_with(found)
            elif place != self.repo.path and not place.is_relative_to(self.repo.git_dir):
                found.in_tree[str(place.relative_to(self.repo.path))] = place.resolve()
        for tool in dict.fromkeys(self._tools()):
            if tool.exists() and not mounts.is_system(tool):
                with suppress(Refused):  # What no lane may mount stays out.
                    found = (await mounts.resolve([str(tool)], self.repo, state, secrets)).joined_with(found)
        return replace(found, outside=_outermost(found.outside), in_home=_outermost(found.in_home))

    def _tools(self) -> Iterator[Path]:
        yield from (self.repo.path / name for name in _INSTALLED_IN_THE_REPO)
        yield from (_pre_commit_home(), *_pre_commit_home().glob("*/py_env-*"), *Path.home().glob(".local/lib/python*"))
        for folder in _own_path():
            yield from (folder, *_installation_around(folder))
            for link in filter(Path.is_symlink, folder.glob("*")):
                yield from _installation_of(link)
        scripts = [lossy(files.read(file, _LONGEST_SCRIPT).data) for file in self._files]
        for home, path in _FULL_PATH.findall("\n".join([*scripts, *_of_configured_hooks(self.settings, "command")])):
            if _is_program(program := Path(f"{Path.home() if home else ''}{path}")):
                yield from _installation_of(program)

    async def lay_out(
        self,
        git_dir: Path,
        private: PrivateRepo,
        objects: Path,
        branch: str,
        refs: Mapping[str, str],
        identity: tuple[str, str],
    ) -> None:
        """Make a git folder for one run of a hook. The hook may write it, so no git on the host may use it again."""
        make_git_dir(git_dir, self.repo, f"ref: refs/heads/{branch}")
        for ref, commit in refs.items():
            files.save(git_dir / ref, f"{commit}\n".encode())
        (git_dir / "objects/info/alternates").write_text(f"{objects}\n")
        shutil.copytree(private.folder / "info", git_dir / "info", dirs_exist_ok=True)
        # A hook for all of the person's repos may go on to the repo's own.
        if (own := self.folder if self._is_in_the_git_dir else self.repo.git_dir / "hooks").is_dir():
            shutil.copytree(own, git_dir / "hooks", symlinks=True)
        settings = [*self.settings, ("user.name", identity[0]), ("user.email", identity[1])]
        settings += [] if self._is_in_the_git_dir else [("core.hooksPath", str(self.folder))]
        for key, value in settings:
            await Git(git_dir.parent, {})("config", "--file", git_dir / "config", "--add", "--", key, value)


def _of_configured_hooks(settings: Sequence[tuple[str, str]], field: str) -> list[str]:
    return [value for key, value in settings if key.startswith("hook.") and key.endswith(f".{field}")]


def _outermost(binds: Mapping[Path, Path]) -> dict[Path, Path]:
    """Leave out what another mount holds. The way to it may be a link, on which nothing can be mounted."""
    return {place: source for place, source in binds.items() if binds.keys().isdisjoint(place.parents)}


def _is_program(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def _pre_commit_home() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("PRE_COMMIT_HOME") or cache / "pre-commit").resolve()


def _own_path() -> list[Path]:
    """Return the folders of the person's PATH that a sandbox does not have anyway."""
    folders = (Path(os.path.realpath(name)) for name in os.get_exec_path() if os.path.isabs(name))
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder) and not mounts.is_system(folder)]


def _installation_of(program: Path) -> list[Path]:
    """Return a program, with what it needs to start."""
    target = Path(os.path.realpath(program))
    packages = [folder for folder in reversed(target.parents) if folder.name == "node_modules"][:1]
    return [*_installation_around(program.parent), *(packages or _installation_around(target.parent) or [target])]


def _installation_around(folder: Path) -> list[Path]:
    """Return the virtual environment, the version manager or the libraries that a folder's programs need."""
    root = folder.parent
    if os.path.isfile(root / "pyvenv.cfg") or folder.name == "shims":
        return [root]
    # The rest of a prefix, such as conda's or ~/.local, may hold a token.
    return [root / part for part in _PARTS_OF_A_PREFIX] if folder.name == "bin" else []
