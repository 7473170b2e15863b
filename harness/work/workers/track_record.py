"""Learn whether a model can tell what a call should give, and ask it only for what it can do."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from harness.code.writing.prompts import Ask
from harness.host import files

_ENOUGH = 3
_TRUSTED_SHARE = 2 / 3
_CALLS_BETWEEN_CHANCES = 15


class TrackRecord:
    def __init__(self, path: Path) -> None:
        self._path, self._right, self._wrong = path, 0, 0
        with suppress(msgspec.DecodeError):
            self._right, self._wrong = msgspec.json.decode(files.read(path, 100).data, type=tuple[int, int])
        self._turns = 0
        self._probation = asyncio.Lock()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Ask]:
        """Say what to ask for. An unknown model gets one question at a time."""
        async with self._probation:
            if self._right + self._wrong < _ENOUGH:
                yield Ask.RESULTS
                return
        self._turns += 1
        if self._right >= _TRUSTED_SHARE * (self._right + self._wrong):
            yield Ask.TESTS
        else:
            yield Ask.CALLS if self._turns % _CALLS_BETWEEN_CHANCES else Ask.RESULTS

    def note(self, right: int, wrong: int) -> None:
        """Count the tests of a reply that pass on the base, and those that do not."""
        self._right, self._wrong = self._right + right, self._wrong + wrong
        files.save(self._path, msgspec.json.encode((self._right, self._wrong)))
