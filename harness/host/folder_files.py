"""Find, read and write the files of a plain folder, any of which may change or vanish at any moment."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from time import time_ns
from typing import NamedTuple

import msgspec

from harness.errors import Unreadable
from harness.host import files
from harness.host.metadata import Metadata
from harness.host.private_repo import PLAIN_FILE, Entry, blob_id
from harness.policy import strays

EXECUTABLE_FILE = "100755"
_MAX_BYTES = 1_000_000
_COARSEST_CLOCK = 2 * 10**9
_ATTACHMENTS = frozenset(
    [
        "7z",
        "aac",
        "avi",
        "avif",
        "bin",
        "bmp",
        "bz2",
        "db",
        "dmg",
        "doc",
        "docx",
        "epub",
        "exe",
        "flac",
        "gif",
        "gz",
        "heic",
        "ico",
        "iso",
        "jpeg",
        "jpg",
        "key",
        "m4a",
        "m4v",
        "mkv",
        "mov",
        "mp3",
        "mp4",
        "mpg",
        "odp",
        "ods",
        "odt",
        "ogg",
        "opus",
        "otf",
        "pdf",
        "png",
        "ppt",
        "pptx",
        "psd",
        "rar",
        "raw",
        "sqlite",
        "svg",
        "tar",
        "tif",
        "tiff",
        "ttf",
        "wav",
        "webm",
        "webp",
        "woff",
        "woff2",
        "xls",
        "xlsx",
        "xz",
        "zip",
        "zst",
    ]
)

_Stamp = tuple[int, int, int, int]
_Hashes = dict[bytes, tuple[_Stamp, str]]


class Scan(NamedTuple):
    entries: dict[str, Entry]
    passed_over: dict[str, str]
    """The files that cannot be worked on, and why."""


def documents(root: Path) -> Iterator[str]:
    """Yield the files that may be read. Attachments are told by their names, so that they are never opened."""
    return (name for name in names(root) if name.rpartition("/")[2].rpartition(".")[2].lower() not in _ATTACHMENTS)


def names(root: Path, inside: str = "") -> Iterator[str]:
    """Yield the person's own files. What is hidden is an editor's."""
    try:
        entries = list(os.scandir(root / inside))
    except OSError:
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "node_modules":
            continue
        name = inside + entry.name
        if entry.is_dir(follow_symlinks=False):
            yield from () if strays.is_litter(f"{name}/") else names(root, f"{name}/")
        elif not strays.is_litter(name):
            yield name


def is_behind_a_link(path: Path) -> bool:
    return os.path.realpath(path) != str(path)


def read(path: Path | str) -> bytes | None:
    """Return a file's content, or None if it has gone or cannot be worked on."""
    with suppress(OSError, Unreadable):
        return _read(path)
    return None


def _read(path: Path | str) -> bytes:
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK)) as file:
        _require_fit(os.fstat(file.fileno()))
        return file.read()


def _require_fit(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable("it is not a plain file.")
    if status.st_size > _MAX_BYTES:
        raise Unreadable("it is larger than 1 MB.")


def holds(path: Path, blob: str | None) -> bool:
    """Return whether the file has this content, or for None, whether there is no such file."""
    if blob is None:
        return not os.path.lexists(path)
    return not (now := files.read(path, 100 * _MAX_BYTES)).fault and blob_id(now.data) == blob


def scan(root: Path, names: Iterable[str], cache: Path) -> Scan:
    """Hash the files. One whose size and times are as `cache` has them is not read again."""
    known = msgspec.msgpack.decode(cache.read_bytes(), type=_Hashes) if cache.exists() else {}
    found, settled_before = Scan({}, {}), time_ns() - _COARSEST_CLOCK
    hashes: _Hashes = {}
    for name in names:
        path, key = f"{root}/{name}", os.fsencode(name)
        try:
            _require_fit(status := os.lstat(path))
            stamp = (status.st_ino, status.st_size, status.st_mtime_ns % 2**63, status.st_ctime_ns % 2**63)
            blob = known[key][1] if key in known and known[key][0] == stamp else blob_id(_read(path))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, Unreadable) as error:
            found.passed_over[name] = str(error) if isinstance(error, Unreadable) else "it cannot be read."
            continue
        found.entries[name] = Entry(EXECUTABLE_FILE if status.st_mode & stat.S_IXUSR else PLAIN_FILE, blob)
        if max(status.st_mtime_ns, status.st_ctime_ns) < settled_before:  # Else an edit might not change its times.
            hashes[key] = stamp, blob
    if hashes != known:
        files.save(cache, msgspec.msgpack.encode(hashes))
    return found


def can_replace(path: Path, blob: str | None) -> bool:
    """Return whether the file is still `blob`, and we may write it without taking it from its owner."""
    nearest = next(folder for folder in path.parents if folder.exists())
    if is_behind_a_link(path) or not nearest.is_dir() or not os.access(nearest, os.W_OK) or not holds(path, blob):
        return False
    return blob is None or os.access(path, os.W_OK) or path.stat().st_uid == os.geteuid()


def write(path: Path, data: bytes, draft: Path, mode: int, wanted: Metadata | None) -> None:
    """Write a file through a draft, which is an ordinary new file of this `mode` unless some metadata is `wanted`.

    Where a new file could not have the old one's metadata or hard links, the old one is overwritten. The draft then
    lasts until that is done, as a sign that the file may be cut short.
    """
    for folder in reversed([folder for folder in path.parents if not folder.exists()]):
        folder.mkdir()
        if wanted and os.geteuid() == 0:
            with suppress(OSError):
                os.chown(folder, wanted.owner, wanted.group)
    has_it_all = files.create(draft, data, mode, wanted)
    if not os.access(path, os.W_OK) or (has_it_all and path.stat().st_nlink == 1):
        draft.replace(path)
        return
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
        if wanted and stat.S_IMODE(path.stat().st_mode) != wanted.mode:
            with suppress(PermissionError):
                os.fchmod(file.fileno(), wanted.mode)
    draft.unlink()
