"""Durable writes, and the removal of folders that a sandbox has had its way with."""

import os
import stat
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness.declaration.sources import File
from harness.errors import HarnessError
from harness.host import metadata, process
from harness.host.metadata import Metadata

_FLUSHES_AT_ONCE = 8


def save(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replace a file whole, or leave it as it was. A link is followed, and an existing file keeps its metadata."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        create(draft, data, mode, metadata.of(path))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def create(path: Path, data: bytes, mode: int, wanted: Metadata | None) -> bool:
    """Make a file with the `wanted` metadata, or else with `mode` less the umask. Return whether it has all of it."""
    path.unlink(missing_ok=True)
    try:
        with open(path, "xb", opener=partial(os.open, mode=0o600 if wanted else mode)) as file:
            file.write(data)
            file.flush()
            has_it_all = wanted is None or wanted.give_to(path)
            os.fsync(file.fileno())
    except OSError:
        path.unlink(missing_ok=True)
        raise
    return has_it_all


def save_new(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Many files that nothing reads yet. Flushed side by side, they share their trips to the disk."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in contents.items():
        (folder / name).write_bytes(data)
    with ThreadPoolExecutor(_FLUSHES_AT_ONCE) as pool:
        list(pool.map(_flush, (folder / name for name in contents)))


def _flush(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def read(path: Path, limit: int) -> File:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return File(fault="it is not a plain file.")
        if status.st_size > limit:
            return File(fault=f"it is larger than {limit // 1_000_000} MB. Make it smaller.")
        return File(path.read_bytes(), bool(status.st_mode & stat.S_IXUSR))
    except FileNotFoundError:
        return File(fault="it does not exist.")
    except (OSError, ValueError) as error:
        return File(fault=f"it cannot be read: {getattr(error, 'strerror', error)}.")


def lay_out(folder: Path, files: Mapping[str, File]) -> Path:
    """Write frozen files into a new folder. Those whose names lead outside it are left out."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, file in files.items():
        path = Path(os.path.normpath(folder / name))
        if path.is_relative_to(folder) and not name.startswith("~") and not file.fault:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(file.data)
            path.chmod(0o755 if file.executable else 0o644)
    return folder


async def remove_tree(*folders: Path) -> None:
    # Unlike shutil, rm copes with any depth, and does not block the event loop.
    if any(map(Path.exists, folders)) and (await process.system("/bin/rm", "-rf", "--", *folders, timeout=600)).code:
        await process.system("/bin/chmod", "-R", "u+rwX", "--", *folders, timeout=600)
        if (removal := await process.system("/bin/rm", "-rf", "--", *folders, timeout=600)).code != 0:
            raise HarnessError(f"cannot remove {folders[0]}: {removal.brief}")
