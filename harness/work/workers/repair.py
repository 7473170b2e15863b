"""A repair: each item climbs from one definition to several, and then to an agent, as far as that pays."""

from collections import Counter, deque
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from math import inf

from harness.code.search import Search
from harness.declaration.lane import Budget, Repair
from harness.ledger import steps
from harness.ledger.events import StepTried
from harness.policy.items import WorkItem
from harness.policy.ladder import REMEMBERED, Step, Tried, next_step
from harness.work.formats.base import Draft
from harness.work.formats.code_draft import ReplyCap, is_large
from harness.work.formats.repair import OneDefinition, SeveralDefinitions, Survey, fits_alone
from harness.work.suspects import Suspects
from harness.work.workers import briefing
from harness.work.workers.agent import AgentWorker
from harness.work.workers.asking import Asker
from harness.work.workers.protocol import Assignment, LeftOut, Try, Unchanged, WorkerContext
from harness.work.workers.transform import DraftTry, TransformWorker

_ASKED_ABOUT_ALONE = 12
"""The other suspects are shown only among several."""
_ROOM_IF_UNKNOWN = 16_000
_LEAST_ROOM_FOR_AN_AGENT = 8000


@dataclass
class _Climb:
    """How far one item has come."""

    taken: Counter[Step] = field(default_factory=Counter)
    search: Search | None = None
    survey: Survey | None = None


class RepairWorker:
    asks_again = False

    def __init__(self, lane: Repair, context: WorkerContext) -> None:
        self._lane, self._context = lane, context
        self._agent = AgentWorker(lane, context)
        self._transform = TransformWorker(lane, context)
        """It takes what the person has asked for, which names no failing test."""
        self.attempts, self.width = self._transform.attempts, self._transform.width
        # An agent's work is too dear to drop at the first complaint. Its turns bound it.
        self._agents_attempts = int(min(Budget().attempts, context.config.limits.get("attempts", inf)))
        self._suspects = Suspects(context.site)
        self._cap = ReplyCap(thinks=bool(lane.thinking))
        self._climbs: dict[str, _Climb] = {}
        self._records: dict[str, deque[Tried]] = {}

    async def screen(self, items: Sequence[WorkItem], wanted: int) -> Mapping[str, LeftOut | Unchanged]:
        screened = dict(await self._transform.screen([item for item in items if not item.failures], wanted))
        for item in items:
            if wanted and item.failures:
                if await self._suspects.has_any(item):
                    self._climbs[item.id] = _Climb()
                else:
                    screened[item.id] = LeftOut("its tests reach no definition in the files that `inputs` names.")
            wanted -= bool(wanted) and item.id not in screened
        if self._lane.tools and self._climbs:
            await self._agent.screen(items, wanted)
        return screened

    def start(self, assignment: Assignment, number: int) -> AbstractAsyncContextManager[Try]:
        start = self._climb if assignment.item.failures else self._transform.start
        return start(assignment, number)

    @asynccontextmanager
    async def _climb(self, assignment: Assignment, number: int) -> AsyncIterator[Try]:
        climb, asker = self._climbs[assignment.item.id], Asker(self._lane, self._context, assignment, number)
        suspects = await self._suspects.of(assignment.item)
        room = await asker.room() or _ROOM_IF_UNKNOWN
        climb.search = climb.search or Search([one for one in suspects[:_ASKED_ABOUT_ALONE] if fits_alone(one, room)])
        is_possible = {
            Step.ONE: climb.search.has_suspects,
            Step.SEVERAL: True,
            Step.AGENT: bool(self._lane.tools) and room >= _LEAST_ROOM_FOR_AN_AGENT,
        }
        # Only a wide view can show a suspect in part.
        favours_width = is_large(room) or climb.suspects[0] not in climb.search.suspects
        step = next_step([one for one in Step if is_possible[one]], climb.taken, self._record, favours_width)
        its_try: AbstractAsyncContextManager[Try]
        if step is Step.AGENT:
            its_try = self._agent.start(assignment, climb.taken[step])
        else:
            draft: Draft
            if step is Step.ONE:
                draft = OneDefinition(self._lane, self._cap, climb.search, room)
            else:
                if not climb.survey:
                    climb.survey = Survey(suspects, climb.search, await self._suspects.overview(suspects))
                setbacks = briefing.setbacks(assignment.judged)
                draft = SeveralDefinitions(self._lane, self._cap, climb.survey, room, setbacks)
            asker = Asker(self._lane, self._context, assignment, climb.taken[step])
            its_try = nullcontext(DraftTry(self._lane, self._context, assignment.item, draft, asker))
        climb.taken[step] += 1
        seconds_before, judged_before = assignment.allowance.seconds, len(assignment.judged)
        try:
            async with its_try as started:
                started.least_attempts = self._agents_attempts if step is Step.AGENT else 1
                yield started
        finally:
            has_passed = any(one.complaint is None for one in assignment.judged[judged_before:])
            self._note(
                assignment.item, Tried(step, round(assignment.allowance.seconds - seconds_before, 3), has_passed)
            )

    @property
    def _record(self) -> deque[Tried]:
        """Return the latest tries of the model in use, which may change to the fallback."""
        if (model := self._context.models.used or "") not in self._records:
            self._records[model] = deque(steps.latest(self._context.site.ledger, self._lane.name, model), REMEMBERED)
        return self._records[model]

    def _note(self, item: WorkItem, tried: Tried) -> None:
        self._record.append(tried)
        self._context.journal.record(StepTried(self._context.models.used or "", item.id, *tried))
