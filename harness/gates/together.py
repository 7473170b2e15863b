"""Items that passed alone may fail together. Find the most that pass as one tree."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from harness.gates import linking, new_tests
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate
from harness.gates.judge import Judge
from harness.gates.verdict import CutShort, Passed, TurnedDown
from harness.host.private_repo import as_puts
from harness.policy.fence import Diff

T = TypeVar("T")


async def offer_in_halves(items: Sequence[T], take: Callable[[Sequence[T]], Awaitable[bool]]) -> None:
    """Offer all the items to `take`, and if it returns False, each half in turn, down to single items.

    That costs one offer if all fit, and a few more for each item that does not.
    """
    if items and not await take(items) and (middle := len(items) // 2):
        await offer_in_halves(items[:middle], take)
        await offer_in_halves(items[middle:], take)


class Together:
    """The search of a run. `best` has been judged at every moment, so the search can be cut short.

    Parts are the exception: until some of them have passed as a whole, `best` is still a part.
    """

    def __init__(self, judge: Judge, area: WorkArea, alone: Sequence[Passed]) -> None:
        self.best = alone[0]
        self.left_out: dict[str, TurnedDown] = {}
        """Why each item that is not in `best` did not fit."""
        self._judge = judge
        self._area = area
        self._alone = alone
        self._kept: list[Passed] = []

    async def search(self) -> None:
        if self.best.candidate.is_part:
            await offer_in_halves(self._alone, self._add)
            return
        await self._start_from(*self._alone)
        # It may be the first that clashes with all the others.
        if 2 * len(self._kept) < len(self._alone):
            await self._start_from(*sorted(self._alone, key=lambda one: any(one is kept for kept in self._kept)))

    async def _start_from(self, first: Passed, *rest: Passed) -> None:
        self._kept = [first]
        await offer_in_halves(rest, self._add)

    async def _add(self, more: Sequence[Passed]) -> bool:
        """Keep these items if they pass beside those that are kept. Return whether they are dealt with."""
        try:
            judgement = await self._judge(await self._combined([*self._kept, *more]))
        except CutShort as error:
            judgement = TurnedDown("time", str(error))
            # Halving would wait out the gate's timeout again at each step.
            if len(rest := [one for one in more if one.item_id != error.item]) < len(more):
                self.left_out[error.item] = judgement
                await offer_in_halves(rest, self._add)
                return True
        if isinstance(judgement, Passed):
            self._kept += more
            self.best = max(self.best, judgement, key=lambda one: (not one.candidate.is_part, len(one.candidate.works)))
        elif len(more) == 1:
            self.left_out[more[0].item_id] = judgement
        return isinstance(judgement, Passed)

    async def _combined(self, passed: Sequence[Passed]) -> Candidate:
        if passed[0].candidate.adds_tests:
            return await self._judge.tidied(await new_tests.joined(self._area, [one.candidate for one in passed]))
        private, head = self._area.private, self._area.base.commit
        files = [file for one in passed for file in one.candidate.diff.files]
        diff = await private.diff(head, await private.tree_with(head, as_puts(files))) if files else Diff(head)
        works = [work for one in passed for work in one.candidate.works]
        return await linking.linked(self._area, Candidate(head, diff, sorted(works, key=lambda work: work.item.id)))
