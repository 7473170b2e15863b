"""Items that passed alone may fail together. Find the most that pass as one tree."""

from collections.abc import Sequence

from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate
from harness.gates.judge import Judge
from harness.gates.verdict import CutShort, Passed, TurnedDown
from harness.host.private_repo import as_puts
from harness.policy.fence import Diff


class Together:
    """`best` has been judged whole at every moment, so the search can be cut short."""

    def __init__(self, judge: Judge, area: WorkArea, alone: Sequence[Passed]) -> None:
        self.best = alone[0]
        self.left_out: dict[str, TurnedDown] = {}
        """Why each item that is not in `best` did not fit."""
        self._judge = judge
        self._area = area
        self._alone = alone

    async def search(self) -> None:
        first, *rest = self._alone
        kept = await self._add([first], rest)
        # It may be the first that clashes with all the others.
        if 2 * len(kept) <= len(rest):
            first, *rest = sorted(self._alone, key=lambda one: any(one is other for other in kept))
            await self._add([first], rest)

    async def _add(self, kept: Sequence[Passed], more: Sequence[Passed]) -> Sequence[Passed]:
        """Add them all, or else each half in turn: a few judgements for each item that does not fit."""
        if not more:
            return kept
        try:
            judgement = await self._judge(await self._combined([*kept, *more]))
        except CutShort as error:
            judgement = TurnedDown("time", str(error))
            # Halving would wait out the gate's timeout again at each step.
            if len(rest := [one for one in more if one.item_id != error.item]) < len(more):
                self.left_out[error.item] = judgement
                return await self._add(kept, rest)
        if isinstance(judgement, Passed):
            self.best = max(self.best, judgement, key=lambda passed: len(passed.candidate.works))
            return [*kept, *more]
        if len(more) == 1:
            self.left_out[more[0].item_id] = judgement
            return kept
        middle = len(more) // 2
        return await self._add(await self._add(kept, more[:middle]), more[middle:])

    async def _combined(self, passed: Sequence[Passed]) -> Candidate:
        private, head = self._area.private, self._area.base.commit
        files = [file for one in passed for file in one.candidate.diff.files]
        diff = await private.diff(head, await private.tree_with(head, as_puts(files))) if files else Diff(head)
        works = [work for one in passed for work in one.candidate.works]
        return Candidate(head, diff, sorted(works, key=lambda work: work.item.id))
