"""List what a checkout holds and git ignores, and set apart whatever may be a secret."""

import os
import posixpath
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from harness.formats.text import lossy
from harness.host.on_disk import OnDisk
from harness.host.repo import Repo
from harness.languages import LANGUAGES
from harness.policy import ignored
from harness.policy.items import parents

_MOST_FILES = 20_000
_BYTES_READ = 100_000


class Ignored(NamedTuple):
    harmless: list[str]
    secrets: list[str]
    """These are never mounted unless a lane names them."""


async def ignored_in(repo: Repo) -> list[str]:
    """Return the outermost ignored paths, less caches and logs."""
    if repo.is_bare:
        return []
    listing = await repo.git.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    paths = {path.rstrip("/") for path in listing}
    return sorted(path for path in paths if paths.isdisjoint(parents(path)) and not ignored.is_litter(path))


def sort_out(root: Path, paths: list[str]) -> Ignored:
    found = Ignored([], [])
    for path in paths:
        (found.secrets if _may_be_secret(root, path) else found.harmless).append(path)
    return found


def is_environment(root: Path, path: str) -> bool:
    kinds = (language.toolchain.dependencies for language in LANGUAGES)
    return any(kind.is_environment(OnDisk(root / path), path) for kind in kinds)


def head_of(path: Path) -> str:
    """Return how a text file starts, and nothing for any other."""
    if path.is_file() and os.access(path, os.R_OK):
        with path.open("rb") as file:
            return "" if b"\0" in (data := file.read(_BYTES_READ)) else lossy(data)
    return ""


def contents_of(folder: Path) -> list[str]:
    """Return the paths of a folder's files, or of as many as are worth reading."""

    def walk() -> Iterator[str]:
        for parent, _, names in os.walk(folder):
            yield from (os.path.relpath(posixpath.join(parent, name), folder) for name in names)

    return list(islice(walk(), _MOST_FILES))


def _may_be_secret(root: Path, path: str) -> bool:
    place = root / path
    if is_environment(root, path):
        return False
    if place.is_symlink() or ignored.is_named_as_a_secret(path):
        return True
    if not place.is_dir():
        return ignored.holds_a_secret(path, head_of(place))
    names = contents_of(place)
    if len(names) == _MOST_FILES or any(map(ignored.is_named_as_a_secret, names)):
        return True
    return any(ignored.holds_a_secret(name, head_of(place / name)) for name in filter(ignored.may_be_settings, names))
