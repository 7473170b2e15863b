"""File locks. The kernel frees them when their holder dies, and they are polled so that a deadline can end a wait."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from time import monotonic

from harness.errors import HarnessError

_POLL = 0.01


@contextmanager
def attempt(path: Path) -> Iterator[int | None]:
    """The lock's descriptor, or None if another process holds it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        yield descriptor if _take(descriptor, fcntl.LOCK_EX) else None
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # A daemon may have inherited it through git.
        os.close(descriptor)


def _take(descriptor: int, mode: int) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@asynccontextmanager
async def held(path: Path, patience: float = 300) -> AsyncIterator[int]:
    give_up = monotonic() + patience
    while True:
        with attempt(path) as descriptor:
            if descriptor is not None:
                yield descriptor
                return
        if monotonic() > give_up:
            raise HarnessError(f"another harness process still holds {path}. Try again when it has finished.")
        await asyncio.sleep(_POLL)


@contextmanager
def claim(path: Path) -> Iterator[None]:
    """A new file that is locked from the moment it appears, so that an unlocked one has a dead owner."""
    draft = path.with_name(f".{path.name}")
    with attempt(draft):
        draft.rename(path)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def is_claimed(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not _take(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def living_claims(folder: Path) -> list[str]:
    living = []
    for path in sorted(folder.glob("[!.]*")):
        if is_claimed(path):
            living.append(path.name)
        else:
            path.unlink(missing_ok=True)
    return living
