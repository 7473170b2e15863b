"""A line for a few places that processes share. The more urgent go first, and equals in the order of their coming."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from time import monotonic, monotonic_ns

from harness.host import locks

_HIGHEST_PRIORITY = 1000
_POLL = 0.01
_SLOW_POLL = 0.2
_SLOW_AFTER = 10


class WaitingLine:
    """Each ticket is a claimed file whose name sorts it into the line. It is empty until it has a place."""

    def __init__(self, folder: Path, places: int, priority: int, overtakes: bool = False) -> None:
        """With `overtakes`, a place that a less urgent ticket holds counts as free, since that will give way."""
        self._folder, self._places, self._overtakes = folder, places, overtakes
        self._rank = f"{_HIGHEST_PRIORITY - priority:04}"
        self._has_moved = asyncio.Event()

    @asynccontextmanager
    async def ticket(self) -> AsyncIterator[str]:
        try:
            with ExitStack() as stack:
                async with locks.held(self._folder / ".door"):
                    ticket = f"{self._rank}-{monotonic_ns():020}-{os.getpid()}"
                    stack.enter_context(locks.claim(self._folder / ticket))
                yield ticket
        finally:
            self._has_moved.set()

    async def admit(self, ticket: str, patience: float = float("inf")) -> bool:
        """Wait for a place. Return False if patience runs out, which it does only behind equal tickets."""
        began = patient_since = monotonic()
        while True:
            self._has_moved.clear()
            async with locks.held(self._folder / ".door"):
                ahead = [other for other in self._others(ticket) if other < ticket or self._keeps_its_place(other)]
                if len(ahead) < self._places:
                    (self._folder / ticket).write_bytes(b"admitted")
                    return True
            if not all(other.startswith(self._rank) for other in ahead):
                patient_since = monotonic()
            elif monotonic() - patient_since >= patience:
                return False
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL if monotonic() - began < _SLOW_AFTER else _SLOW_POLL):
                    await self._has_moved.wait()

    def is_wanted(self, ticket: str, by_equals: bool) -> bool:
        """Return whether more urgent tickets need this one's place, or with `by_equals`, equally urgent ones."""
        others = self._others(ticket)
        rivals = [other for other in others if other < ticket or (by_equals and other.startswith(self._rank))]
        return len(rivals) >= self._places

    def _others(self, ticket: str) -> list[str]:
        return [other for other in locks.living_claims(self._folder) if other != ticket]

    def _keeps_its_place(self, ticket: str) -> bool:
        with suppress(FileNotFoundError):
            return not self._overtakes and (self._folder / ticket).stat().st_size > 0
        return False
