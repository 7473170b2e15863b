"""Find the person's commit hooks, and what a sandbox must see for them to work."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from harness.errors import Refused
from harness.formats.text import lossy
from harness.host import files, mounts
from harness.host.git import Git
from harness.host.mounts import Mounts
from harness.host.private_repo import PrivateRepo, make_git_dir
from harness.host.repo import Repo

ON_FILES = ("pre-commit", "pre-merge-commit")
ON_THE_MESSAGE = ("prepare-commit-msg", "commit-msg")
MESSAGE_FILE = "COMMIT_EDITMSG"
# Other settings may hold a token.
_SETTINGS_READ = r"^((hooks?|secrets|gerrit|trailer|lefthook|husky)\..*|core\.(whitespace|commentchar))$"
_INSTALLED_IN_THE_REPO = ("node_modules", ".venv", "venv")
_ABSOLUTE_PATH = re.compile(r"(?<![\w$}.])/[\w./+@-]+")
_LONGEST_SCRIPT = 100_000


class Hooks(Struct, frozen=True):
    repo: Repo
    folder: Path
    names: Sequence[str]

    @classmethod
    async def of(cls, repo: Repo) -> "Hooks":
        # The last value is the one with which the harness switches hooks off.
        *configured, _ = await repo.git.fields("config", "-z", "--type=path", "--get-all", "core.hooksPath")
        folder = Path(os.path.normpath(repo.path / configured[-1])) if configured else repo.git_dir / "hooks"
        names = [name for name in (*ON_FILES, *ON_THE_MESSAGE) if os.access(folder / name, os.X_OK)]
        return cls(repo, folder, [] if repo.is_bare else names)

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
        places = [] if self._is_in_the_git_dir else [folder]
        targets = ((self.folder / name).resolve() for name in self.names)
        places += [target for target in targets if not target.is_relative_to(folder)]
        for place in places:
            if not place.is_relative_to(self.repo.path):
                found = (await mounts.resolve([str(place)], None, state, secrets)).joined_with(found)
            elif place != self.repo.path and not place.is_relative_to(self.repo.git_dir):
                found.in_tree[str(place.relative_to(self.repo.path))] = place.resolve()
        for tool in dict.fromkeys(self._tools()):
            if tool.exists() and not mounts.is_system(tool):
                with suppress(Refused):  # What no lane may mount stays out.
                    found = (await mounts.resolve([str(tool)], self.repo, state, secrets)).joined_with(found)
        return found

    def _tools(self) -> Iterator[Path]:
        yield from (self.repo.path / name for name in _INSTALLED_IN_THE_REPO)
        yield from (_pre_commit_home(), *_pre_commit_home().glob("*/py_env-*"), *Path.home().glob(".local/lib/python*"))
        for folder in _own_path():
            yield _installation_of(folder)
            yield from (_installation_of(link) for link in folder.glob("*") if link.is_symlink())
        for name in self.names:
            script = lossy(files.read((self.folder / name).resolve(), _LONGEST_SCRIPT).data)
            named = (Path(path) for path in _ABSOLUTE_PATH.findall(script))
            yield from (_installation_of(path) for path in named if os.path.isfile(path) and os.access(path, os.X_OK))

    async def lay_out(
        self, git_dir: Path, private: PrivateRepo, objects: Path, branch: str, head: str, identity: tuple[str, str]
    ) -> None:
        """Make a git folder for one run of a hook. The hook may write it, so no git on the host may use it again."""
        make_git_dir(git_dir, self.repo, f"ref: refs/heads/{branch}")
        files.save(git_dir / "refs/heads" / branch, f"{head}\n".encode())
        (git_dir / "objects/info/alternates").write_text(f"{objects}\n")
        shutil.copytree(private.folder / "info", git_dir / "info", dirs_exist_ok=True)
        # A hook for all of the person's repos may go on to the repo's own.
        if (own := self.folder if self._is_in_the_git_dir else self.repo.git_dir / "hooks").is_dir():
            shutil.copytree(own, git_dir / "hooks", symlinks=True)
        listing = await self.repo.git.attempt("config", "-z", "--get-regexp", _SETTINGS_READ)
        settings = [entry.partition("\n")[::2] for entry in os.fsdecode(listing.stdout).split("\0")[:-1]]
        settings += [("user.name", identity[0]), ("user.email", identity[1])]
        settings += [] if self._is_in_the_git_dir else [("core.hooksPath", str(self.folder))]
        for key, value in settings:
            await Git(git_dir.parent, {})("config", "--file", git_dir / "config", "--add", "--", key, value)


def _pre_commit_home() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("PRE_COMMIT_HOME") or cache / "pre-commit").resolve()


def _own_path() -> list[Path]:
    """Return the folders of the person's PATH that a sandbox does not have anyway."""
    folders = (Path(os.path.realpath(name)) for name in os.get_exec_path() if os.path.isabs(name))
    return [folder for folder in dict.fromkeys(folders) if os.path.isdir(folder) and not mounts.is_system(folder)]


def _installation_of(program: Path) -> Path:
    """Return the virtual environment or the Node packages that a program is part of, or else the program."""
    for path in (program, target := Path(os.path.realpath(program))):
        if os.path.isfile((root := path.parent if path.name == "bin" else path.parent.parent) / "pyvenv.cfg"):
            return root
    return next((folder for folder in reversed(target.parents) if folder.name == "node_modules"), target)
