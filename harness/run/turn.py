"""A run's turn at the machine, which it gives up between items whenever another run needs it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from harness.host.line import WaitingLine
from harness.ledger.progress import Meter, Wait


class Turn:
    def __init__(self, line: WaitingLine, meter: Meter) -> None:
        self._line, self._meter = line, meter
        self._held = AsyncExitStack()
        self._ticket = ""
        self._has_been_used = False
        """A try has ended since it was taken, so a run of the same priority may have it now."""
        self._under_way = 0
        self._is_idle = asyncio.Event()
        self._is_idle.set()
        self._door = asyncio.Lock()

    async def take(self, patience: float = float("inf")) -> bool:
        """Join the line, and return whether the turn came in time."""
        self._has_been_used = False
        with self._meter.waiting_for(Wait.TURN):
            self._ticket = await self._held.enter_async_context(self._line.ticket())
            return await self._line.admit(self._ticket, patience)

    async def give_up(self) -> None:
        await self._held.aclose()

    @asynccontextmanager
    async def for_a_try(self) -> AsyncIterator[None]:
        """If the turn is wanted, let the tries that are under way end, and then wait for it to come round again."""
        async with self._door:
            if self._line.is_wanted(self._ticket, by_equals=self._has_been_used):
                await self._is_idle.wait()
                await self.give_up()
                await self.take()
            self._under_way += 1
            self._is_idle.clear()
        try:
            yield
        finally:
            self._under_way, self._has_been_used = self._under_way - 1, True
            if not self._under_way:
                self._is_idle.set()
