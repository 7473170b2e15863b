"""The proposals that a run of `add-tests` is filling: one for each test file, each with a place in the queue."""

from collections import Counter
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack

from harness.policy.items import WorkItem
from harness.proposals.capacity import Capacity
from harness.work.workers.tests_state import ENOUGH_TESTS

_MOST_TESTS, _TESTS_OF_A_FUNCTION = 30, 2


class Batches:
    def __init__(self, capacity: Capacity | None, places: AsyncExitStack) -> None:
        """The run holds one place already. A run that lands nothing has no `capacity`, and needs none."""
        self._capacity, self._places = capacity, places
        self._sizes = Counter[str]()

    def room(self, under_way: Collection[WorkItem]) -> Callable[[WorkItem], bool]:
        """Return what tells whether an item may begin, with room kept for what those under way will bring."""
        coming = Counter(item.output for item in under_way)
        files = {*self._sizes, *coming}
        unplaced = len(files) - (len(self._sizes) or 1)  # The run's first place is held from the start.
        takes_another_file = not (files and self._capacity) or self._capacity.has_room(besides=unplaced)

        def has_room(item: WorkItem) -> bool:
            if item.output not in files:
                return takes_another_file
            size = self._sizes[item.output]
            return size < ENOUGH_TESTS and size + coming[item.output] * _TESTS_OF_A_FUNCTION < _MOST_TESTS

        return has_room

    async def add(self, item: WorkItem, tests: int) -> bool:
        """Count tests towards their file's proposal. Return False if the queue has no place for a new one."""
        needs_a_place = self._sizes and item.output not in self._sizes
        if needs_a_place and self._capacity and not await self._capacity.another_place(self._places):
            return False
        self._sizes[item.output] += tests
        return True
