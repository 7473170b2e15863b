"""The proposals that a run of `add-tests` is filling: one for each test file, each with a place in the queue."""

from collections import Counter
from contextlib import AsyncExitStack

from harness.policy.items import WorkItem
from harness.proposals.capacity import Capacity

_MOST_TESTS = 20
"""A person reads about this many at a go. The rest of the file's work waits for a later night."""


class Batches:
    def __init__(self, capacity: Capacity | None, places: AsyncExitStack) -> None:
        """The run holds one place already. A run that lands nothing has no `capacity`, and needs none."""
        self._capacity, self._places = capacity, places
        self._sizes = Counter[str]()

    def has_room_for(self, item: WorkItem) -> bool:
        if item.output in self._sizes:
            return self._sizes[item.output] < _MOST_TESTS
        return not (self._sizes and self._capacity) or self._capacity.has_room()

    async def add(self, item: WorkItem, tests: int) -> bool:
        """Count tests towards their file's proposal. Return False if the queue has no place for a new one."""
        needs_a_place = self._sizes and item.output not in self._sizes
        if needs_a_place and self._capacity and not await self._capacity.another_place(self._places):
            return False
        self._sizes[item.output] += tests
        return True
