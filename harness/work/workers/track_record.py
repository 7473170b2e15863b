"""Learn whether a model can tell what a call should give, and ask it only for what it can do."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from harness.code.writing.prompts import Ask
from harness.host import files

_ENOUGH = 3
_CALLS_BETWEEN_CHANCES = 15


class _Tally(msgspec.Struct):
    right: float = 0
    wrong: float = 0
    """Each reply shares one point between these, since one real bug may fail all of its expectations."""
    expectations: int = 0
    replies: int = 0
    mostly_wrong: int = 0
    """This counts replies."""
    has_passed_control: bool | None = None
    """None until the control question has been put."""


Control = Callable[[], Awaitable[bool]]
"""Put the control question to the model, and return whether it passed."""


class TrackRecord:
    def __init__(self, path: Path) -> None:
        self._path, self._tally = path, _Tally()
        with suppress(msgspec.DecodeError):
            self._tally = msgspec.json.decode(files.read(path, 1000).data, type=_Tally)
        self._turns = 0
        self._probation = asyncio.Lock()

    @property
    def is_trusted(self) -> bool:
        return self.is_mostly_right and (self._tally.expectations >= _ENOUGH or bool(self._tally.has_passed_control))

    @property
    def is_mostly_right(self) -> bool:
        return bool(self._tally.has_passed_control) or self._tally.right > self._tally.wrong

    @property
    def is_in_doubt(self) -> bool:
        tally = self._tally
        return not tally.has_passed_control and (not tally.replies or tally.wrong > tally.right)

    @property
    def only_guesses(self) -> bool:
        """Return whether it is wrong so often that its disagreeing with the code says nothing of the code."""
        return self._tally.mostly_wrong > 1 and self.is_in_doubt and self._tally.expectations > _ENOUGH

    @property
    def is_weak(self) -> bool:
        return self._seems_weak and self._tally.has_passed_control is False

    @property
    def _seems_weak(self) -> bool:
        chances = 2 * _ENOUGH if self.is_mostly_right else _ENOUGH - (not self._tally.right)
        return not self.is_trusted and (self.only_guesses or self._tally.replies >= chances)

    @asynccontextmanager
    async def turn(self, may_wait: bool, is_plain: bool) -> AsyncIterator[Ask | None]:
        """Say what to ask for: nothing, if the model is weak and the question `may_wait`.

        An unknown model gets one question at a time. Only a function that `is_plain` suits calls with their results.
        """
        async with self._probation:
            if not (self.is_trusted or self.is_weak):
                yield Ask.RESULTS if is_plain and self.is_in_doubt else Ask.TESTS
                return
        if self.is_trusted:
            yield Ask.TESTS
        elif may_wait:
            yield None
        else:
            self._turns += 1
            yield Ask.CALLS if self._turns % _CALLS_BETWEEN_CHANCES else Ask.RESULTS

    async def take_control(self, control: Control) -> None:
        """Put the control question once, to a model that is not trusted. Awkward code can make any model seem weak."""
        if self._tally.has_passed_control is None and not self.is_trusted:
            self._tally.has_passed_control = await control()
            self._save()

    def _save(self) -> None:
        files.save(self._path, msgspec.json.encode(self._tally))

    def note_a_runaway(self) -> None:
        """One that cannot end a few lines could spend minutes on whole tests, so that costs it another chance."""
        self._tally.replies += 1
        self._save()

    def note(self, right: int, wrong: int) -> None:
        """Count the expectations of a reply that hold on the base, and those that do not."""
        tally = self._tally
        if judged := right + wrong:
            tally.right += right / judged
            tally.wrong += wrong / judged
            tally.expectations += judged
        tally.replies += 1
        tally.mostly_wrong += wrong > right
        self._save()
