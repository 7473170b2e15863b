"""A repair: each item climbs from one definition to several, and then to an agent, as far as that pays."""

from collections import Counter, deque
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from math import inf

from msgspec.structs import replace

from harness.code.search import Search
from harness.declaration.lane import Budget, Repair
from harness.ledger import steps
from harness.ledger.events import StepTried
from harness.model.messages import ToolsRefused
from harness.policy.items import WorkItem
from harness.policy.ladder import REMEMBERED, Step, Tried, next_step
from harness.work.formats.base import Draft
from harness.work.formats.code_draft import ReplyCap, is_large
from harness.work.formats.repair import OneDefinition, SeveralDefinitions, Survey, fits_alone
from harness.work.suspects import Suspects
from harness.work.workers import briefing
from harness.work.workers.agent import AgentWorker
from harness.work.workers.asking import Asker
from harness.work.workers.protocol import Assignment, LeftOut, Try, Unchanged, Worker, WorkerContext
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
        self._agent, transform = AgentWorker(lane, context), TransformWorker(lane, context)
        self.attempts, self.width = transform.attempts, transform.width
        # An agent's work is too dear to drop at the first complaint. Its turns bound it.
        self._agents_attempts = int(min(Budget().attempts, context.config.limits.get("attempts", inf)))
        self._has_an_agent = bool(lane.tools)
        self._for_requests: Worker = self._agent if lane.tools else transform
        """It takes what the person has asked for, which names no failing test."""
        self._suspects = Suspects(context.site)
        self._cap = ReplyCap(thinks=bool(lane.thinking))
        self._climbs: dict[str, _Climb] = {}
        self._records: dict[str, deque[Tried]] = {}

    async def screen(self, items: Sequence[WorkItem], wanted: int) -> Mapping[str, LeftOut | Unchanged]:
        screened = dict(await self._for_requests.screen([item for item in items if not item.failures], wanted))
        for item in items:
            if not wanted:
                break
            if item.failures and await self._suspects.has_any(item):
                self._climbs[item.id] = _Climb()
            elif item.failures:
                screened[item.id] = LeftOut("its tests reach no definition in the files that `inputs` names.")
            wanted -= item.id not in screened
        return screened

    def start(self, assignment: Assignment, number: int) -> AbstractAsyncContextManager[Try]:
        start = self._climb if assignment.item.failures else self._for_requests.start
        return start(assignment, number)

    @asynccontextmanager
    async def _climb(self, assignment: Assignment, number: int) -> AsyncIterator[Try]:
        assignment, climb = await self._with_the_earlier_change(assignment), self._climbs[assignment.item.id]
        suspects = await self._suspects.of(assignment.item)
        room = await Asker(self._lane, self._context, assignment, number).room() or _ROOM_IF_UNKNOWN
        search = climb.search = climb.search or Search(
            [one for one in suspects[:_ASKED_ABOUT_ALONE] if fits_alone(one, room)]
        )
        is_possible = {
            Step.ONE: search.has_suspects and not (assignment.revising and is_large(room)),
            Step.SEVERAL: True,
            Step.AGENT: self._has_an_agent and room >= _LEAST_ROOM_FOR_AN_AGENT,
        }
        favours_width = is_large(room) or suspects[0] not in search.suspects  # That shows a long one in part.
        step = next_step([one for one in Step if is_possible[one]], climb.taken, self._record, favours_width)
        turn = climb.taken[step]
        climb.taken[step] += 1
        with self._recorded(assignment, step):
            if step is Step.AGENT:
                async with self._by_the_agent(assignment, turn) as its_try:
                    yield its_try
                return
            draft: Draft
            setbacks = briefing.setbacks(assignment.judged)
            if step is Step.ONE:
                draft = OneDefinition(self._lane, self._cap, search, suspects, room, setbacks)
            else:
                if not climb.survey:
                    climb.survey = Survey(suspects, search, await self._suspects.overview(suspects))
                draft = SeveralDefinitions(self._lane, self._cap, climb.survey, room, setbacks)
            asker = Asker(self._lane, self._context, assignment, turn)
            yield DraftTry(self._lane, self._context, assignment.item, draft, asker)

    @asynccontextmanager
    async def _by_the_agent(self, assignment: Assignment, turn: int) -> AsyncIterator[Try]:
        try:
            async with self._agent.start(assignment, turn) as its_try:
                its_try.least_attempts = self._agents_attempts
                yield its_try
        except ToolsRefused as error:
            self._has_an_agent = False
            self._context.journal.tell("note", "the rest of the run does without an agent", str(error))
            raise

    async def _with_the_earlier_change(self, assignment: Assignment) -> Assignment:
        """In a revision, show what was sent back as a diff. The whole file would leave no room for a view."""
        area, revising = self._context.site.area, assignment.revising
        if not (revising and revising.tree):
            return assignment
        diff = await area.private.diff(area.base.commit, revising.tree)
        return replace(assignment, revising=revising._replace(output=diff.patch))

    @contextmanager
    def _recorded(self, assignment: Assignment, step: Step) -> Iterator[None]:
        seconds_before, judged_before = assignment.allowance.seconds, len(assignment.judged)
        try:
            yield
        finally:
            has_passed = any(one.complaint is None for one in assignment.judged[judged_before:])
            tried = Tried(step, round(assignment.allowance.seconds - seconds_before, 3), has_passed)
            self._record.append(tried)
            self._context.journal.record(StepTried(self._context.models.used or "", assignment.item.id, *tried))

    @property
    def _record(self) -> deque[Tried]:
        """Return the latest tries of the model in use, which may change to the fallback."""
        if (model := self._context.models.used or "") not in self._records:
            self._records[model] = deque(steps.latest(self._context.site.ledger, self._lane.name, model), REMEMBERED)
        return self._records[model]
