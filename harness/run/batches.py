"""The proposals that a run of `add-tests` is filling: one for each test file, each with a place in the queue."""

from collections import Counter
from collections.abc import Callable, Collection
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

    def room(self, under_way: Collection[WorkItem]) -> Callable[[WorkItem], bool]:
        """Return what tells whether an item has room, if each that is under way should bring one test."""
        sizes = self._sizes + Counter(item.output for item in under_way)
        places_to_take = len(sizes) + 1 - max(len(self._sizes), 1)
        takes_a_new_file = not (places_to_take and self._capacity) or self._capacity.has_room(places_to_take)
        return lambda item: sizes[item.output] < _MOST_TESTS if item.output in sizes else takes_a_new_file

    async def add(self, item: WorkItem, tests: int) -> bool:
        """Count tests towards their file's proposal. Return False if the queue has no place for a new one."""
        needs_a_place = self._sizes and item.output not in self._sizes
        if needs_a_place and self._capacity and not await self._capacity.another_place(self._places):
            return False
        self._sizes[item.output] += tests
        return True
