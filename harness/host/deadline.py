"""When work must end: after so many seconds of its own, or at a fixed moment, whichever comes first."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from math import inf
from time import monotonic, time

_LOOKS_EVERY = 0.25


class Deadline:
    def __init__(self, seconds: float = inf, clock: Callable[[], float] = monotonic, curfew: float = inf) -> None:
        """The `seconds` are those of `clock`, which may stand still. The `curfew` comes even in a suspend."""
        self.curfew = curfew
        self.kept_back = 0.0
        """Work ends this many seconds before the curfew, to leave time for what follows it."""
        self._clock, self._end = clock, clock() + seconds

    @property
    def left(self) -> float:
        return min(self._end - self._clock(), self._until_the_curfew)

    @property
    def at(self) -> float:
        """This is the monotonic time at which it comes, if the clock runs from now on."""
        return monotonic() + self.left

    @property
    def is_set_by_the_curfew(self) -> bool:
        return self._until_the_curfew < self._end - self._clock()

    @property
    def _until_the_curfew(self) -> float:
        return self.curfew - self.kept_back - time()

    def allow(self, seconds: float) -> None:
        """Put it off until there are this many seconds left, though never past the curfew."""
        self._end, self.kept_back = max(self._end, self._clock() + seconds), 0

    @asynccontextmanager
    async def enforced(
        self, busy: AbstractAsyncContextManager[None] | None = None, early_by: float = 0
    ) -> AsyncIterator[None]:
        """Raise `TimeoutError` at the deadline, or as soon after it as `busy` is free."""

        async def expire(limit: asyncio.Timeout) -> None:
            while (left := self.left - early_by) > 0:
                await asyncio.sleep(min(left, _LOOKS_EVERY))
            async with busy or nullcontext():
                limit.reschedule(0)
                await asyncio.Event().wait()

        async with asyncio.timeout(None) as limit:
            watch = asyncio.create_task(expire(limit))
            try:
                yield
            finally:
                watch.cancel()
