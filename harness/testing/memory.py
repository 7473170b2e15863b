"""Remember what the tests did on a tree, from one run or accept to the next, while their surroundings stay the same."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from time import time
from typing import TypeVar

import msgspec
from msgspec import Struct

from harness.formats.duration import DAY
from harness.formats.test_results import Results
from harness.host import files, locks, process
from harness.host.secrets import Vault
from harness.testing.runs import SuiteRun

T = TypeVar("T")
KEPT_FOR = 7 * DAY
"""A test can also depend on the date."""
_LARGEST_RECORD = 500_000_000
_SYSTEM_DEPTH = 4
"""A package manager renames files into folders no deeper than this, such as /usr/local/lib/python3/dist-packages."""
_NO_PROGRAMS = ("/usr/share", "/usr/include", "/usr/src")


class BaseRecord(Struct):
    results: Results
    seconds: float
    longest_pause: float
    least_limit: float
    """The seconds that any test is given."""
    selects: bool | None
    """Whether the command keeps to a selection, once that has been seen."""
    made_at: float
    flaky: set[str] = set()
    varying: set[str] = set()
    """The tests whose ids change from run to run."""
    order_dependent: set[str] = set()
    """The tests that end one way in a run of all, and another way alone."""
    reruns: dict[str, int] = {}
    """How often each test has been run again."""

    @classmethod
    def of(cls, run: SuiteRun, least_limit: float, selects: bool | None) -> "BaseRecord":
        return cls(run.results, run.seconds, run.longest_pause, least_limit, selects, time())


class Memory(Struct, frozen=True):
    folder: Path
    """It is named for the gate and for all else that the tests could depend on."""
    vault: Vault

    def recall(self, tree: str) -> BaseRecord | None:
        record = self.load(tree, BaseRecord)
        return record if record and 0 <= time() - record.made_at < KEPT_FOR else None

    def load(self, name: str, kind: type[T]) -> T | None:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(files.read(self.folder / name, _LARGEST_RECORD).data, type=kind)
        return None

    def keep(self, name: str, record: object) -> None:
        """Save a record, unless it holds a secret or a file's name that is not text. That base is run each time."""
        with suppress(UnicodeEncodeError):
            if not self.vault.finds(data := msgspec.json.encode(record)):
                files.save(self.folder / name, data)

    async def keep_cache(self, cache: Path) -> None:
        """Save what a base's run has left for the compiler, in place of what an earlier one did."""
        async with locks.held(self.folder / "lock"):
            kept, unfinished = self.folder / "cache", self.folder / "unfinished"
            for folder in (kept, unfinished):
                await files.remove_tree(folder)
            await _copy(cache, unfinished)
            with suppress(FileNotFoundError):  # A copy that was killed halfway must never be restored.
                unfinished.rename(kept)

    async def restore_cache(self, cache: Path) -> None:
        """Bring back each compiler's folder that `cache` lacks. A mix of two builds could pass for a fresh one."""
        async with locks.held(self.folder / "lock"):
            cache.mkdir(exist_ok=True)
            for kept in (self.folder / "cache").glob("*"):
                if not (kept.is_symlink() or os.path.lexists(cache / kept.name)):
                    await _copy(kept, cache / kept.name)


async def _copy(source: Path, target: Path) -> None:
    if source.exists():  # cp follows no link that a sandbox has left.
        await process.system("/bin/cp", "-anT", "--reflink=auto", "--", source, target, timeout=600)


def fingerprint(mounted: Iterable[Path]) -> str:
    """Return a digest that changes when a mounted file does, or when the system installs a program or library."""
    digest = hashlib.sha256()
    for path in sorted(mounted):
        for stamp in _file_stamps(path):
            digest.update(stamp)
    for stamp in _folder_stamps("/usr", _SYSTEM_DEPTH):
        digest.update(stamp)
    return digest.hexdigest()


def _stamp(path: str | Path) -> bytes:
    # Installers set a file's time of modification as they like, but cannot set its time of change.
    return b"%b %d\0" % (os.fsencode(path), os.lstat(path).st_ctime_ns)


def _file_stamps(root: Path) -> Iterator[bytes]:
    if root.is_file():
        yield _stamp(root)
    pending = [str(root)]
    while pending:
        with suppress(OSError):
            for entry in sorted(os.scandir(pending.pop()), key=lambda entry: entry.name):
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                elif entry.is_file(follow_symlinks=False) or entry.is_symlink():
                    yield _stamp(entry.path)


def _folder_stamps(folder: str, depth: int) -> Iterator[bytes]:
    with suppress(OSError):
        yield _stamp(folder)
        inner = (
            sorted(entry.path for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False)) if depth else ()
        )
        for path in (path for path in inner if path not in _NO_PROGRAMS):
            yield from _folder_stamps(path, depth - 1)
