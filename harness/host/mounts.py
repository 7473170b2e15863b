"""Turn a lane's `mounts` into binds, or refuse them."""

import filecmp
import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from harness.errors import Refused
from harness.formats.text import lossy
from harness.host.repo import Repo
from harness.policy.mounts import mount_fault

SYSTEM_FOLDERS = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")))
_MAX_LINKS = 40


class Mounts(Struct):
    outside: dict[Path, Path] = {}
    """The source of each path that the sandbox sees."""
    in_home: dict[Path, Path] = {}
    """Those that the lane names in the home folder, by their path from there."""
    repo_in_home: Path | None = None
    in_tree: dict[str, Path] = {}
    links: dict[Path, Path] = {}
    hidden: list[Path] = []
    """State or secrets that lie among the system's programs."""

    def joined_with(self, more: "Mounts") -> "Mounts":
        outside, in_tree, links = self.outside | more.outside, self.in_tree | more.in_tree, self.links | more.links
        return replace(self, outside=outside, in_home=self.in_home | more.in_home, in_tree=in_tree, links=links)


def is_system(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in SYSTEM_FOLDERS)


async def resolve(declared: Sequence[str], repo: Repo | None, state: Path, secrets: Sequence[Path]) -> Mounts:
    private = {Path.home().resolve(): "your home folder", **dict.fromkeys(secrets, "a secret")}
    sealed = {state: "the harness's state"}
    if runtime := os.environ.get("XDG_RUNTIME_DIR"):
        sealed[Path(runtime).resolve()] = "your runtime folder"
    if repo:
        private[repo.path], sealed[repo.git_dir.resolve()] = "the repo", "the repo's git folder"

    def allowed(path: Path, label: str) -> Path:
        if not path.exists():
            raise Refused(f"the mount {label} does not exist ({path}). Create it, or remove it from mounts.")
        if fault := mount_fault(path.resolve(), private, sealed):
            raise Refused(f"the mount {label} is refused: {fault}. Mount only the folder that is needed.")
        if not (path.is_dir() or path.is_file()):
            raise Refused(f"the mount {label} is refused: it is neither a folder nor a file.")
        return path.resolve()

    mounts = Mounts(hidden=[path for path in (state, *secrets) if is_system(path) and path.exists()])
    mounts.repo_in_home = _from_home(repo.path) if repo else None
    for name in (match for pattern in declared for match in _expanded(pattern, repo)):
        if not repo and not os.path.isabs(name):
            raise Refused(f"the mount {name} is relative, and the lane has no repo. Give its full path.")
        path = Path(os.path.normpath(repo.path / name if repo else name))
        source = allowed(path, name)
        if repo and (path.is_relative_to(repo.path) or not os.path.isabs(name)):
            inside = os.path.relpath(path, repo.path)
            if not await is_ignored(repo, inside):
                raise Refused(
                    f"the mount {name} is not an ignored folder or file of {repo.path}. Add it to .gitignore."
                )
            mounts.in_tree[inside] = source
        else:
            mounts.outside[path] = source
            if inside_home := _from_home(path):
                mounts.in_home[inside_home] = source
        if (source / "pyvenv.cfg").is_file():
            if source != path and not (repo and source.is_relative_to(repo.path)):
                mounts.outside[source] = source  # Its scripts name their Python by the path that it was made at.
            _add_python(mounts, source, name, allowed)
    return mounts


def _expanded(name: str, repo: Repo | None) -> list[str]:
    """A relative mount with a `*` stands for all that it matches. With no match, it is refused as missing."""
    if not repo or os.path.isabs(name) or "*" not in name:
        return [name]
    return sorted(glob.glob(name, root_dir=repo.path, recursive=True)) or [name]


def _from_home(path: Path) -> Path | None:
    homes = (home for home in (Path.home(), Path.home().resolve()) if home in path.parents)
    return next((path.relative_to(home) for home in homes), None)


def _add_python(mounts: Mounts, venv: Path, name: str, allowed: Callable[[Path, str], Path]) -> None:
    """A virtual environment's Python is a chain of links, often into the home folder, or else a copy."""
    start = venv / "bin/python"
    if not start.exists():
        raise Refused(f"the mount {name} is a virtual environment whose Python is gone. Make it again.")
    settings = lossy((venv / "pyvenv.cfg").read_bytes())
    home = re.search(r"(?m)^home *= *(.*?)\s*$", settings)
    # Python finds its library from `home`, which need not lie on the chain.
    at_home = [path for path in Path(home[1]).glob("python*") if _is_same_program(path, start)] if home else []
    python = (at_home[0] if at_home else start).resolve()
    for link in (link for path in (start, *at_home) for link in _links_from(path)):
        if link.is_relative_to(venv) or is_system(link) or link.is_relative_to("/etc/alternatives"):
            continue
        if link.parent.parent.resolve() == python.parent.parent:
            mounts.outside[link.parent.parent] = allowed(python.parent.parent, f"of {name}'s Python")
        else:
            mounts.links[link] = python


def _is_same_program(path: Path, other: Path) -> bool:
    return path.is_file() and (path.samefile(other) or filecmp.cmp(path, other, shallow=False))


async def is_ignored(repo: Repo, folder: str) -> bool:
    """By the repo, or by a `.gitignore` of its own, as a virtual environment has."""
    if await repo.ignores(folder):
        return True
    return await repo.ignores(f"{folder}/any") and not await repo.git("ls-files", "--", f":(literal){folder}")


def _links_from(path: Path) -> Iterator[Path]:
    yield path
    for _ in range(_MAX_LINKS):
        if not path.is_symlink():
            break
        path = Path(os.path.normpath(path.parent / path.readlink()))
        yield path
    yield path.resolve()
