"""The one loop. It owns the order, the tries and the attempts, and hands each result to the judge."""

import asyncio
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from functools import partial
from math import inf
from time import monotonic

from msgspec import Struct, field

from harness.errors import HarnessError, Loss, Outcome, OutOfBudget
from harness.gates.candidate import Candidate
from harness.gates.verdict import CutShort, GateError, Passed, TurnedDown
from harness.host.alarm import TooSlow
from harness.host.deadline import Deadline
from harness.ledger.progress import Meter
from harness.ledger.store import LedgerError
from harness.model.messages import Overflow, ServerFault, Unusable
from harness.policy.items import WorkItem
from harness.run.turn import Turn
from harness.work.checkpoints import Resumed
from harness.work.models import Author
from harness.work.site import Site
from harness.work.workers.protocol import (
    Assignment,
    Failed,
    ItemResult,
    Judged,
    Produced,
    Stuck,
    Try,
    Unchanged,
    Worker,
    untouched_base,
)

_LANDING_SECONDS = 5


class Done(Struct, frozen=True):
    """Work that the judge has passed."""

    passed: Passed
    summary: str
    author: Author | None = None
    """It is set if an earlier run did the work."""


TryResult = Done | Unchanged | TurnedDown | Failed


class Task(Struct, eq=False):
    """An item, on its way through the loop."""

    assignment: Assignment
    resumed: Resumed | None = None
    """An earlier run finished it. That work takes the place of its first try, if it still passes."""
    tries: int = 0
    result: TryResult | None = None
    """This is the result of its latest try."""
    losses: Counter[str] = field(default_factory=Counter)
    made: str = ""
    """This is the id of the last output that passed."""
    seconds: float = 0
    """This is how long its tries have taken, with their waits for the model."""
    is_in_a_try: bool = False
    is_finished: bool = False

    @property
    def was_begun(self) -> bool:
        return self.tries > 0 or self.is_in_a_try

    @property
    def own_seconds(self) -> float:
        """This is the time that it has used, and that other items could not."""
        allowance = self.assignment.allowance
        return max(self.seconds - allowance.waited, allowance.seconds)

    @property
    def time_left(self) -> float:
        """This is what remains of the item's own limit. A revision is the person's wish, and has none."""
        limits = self.assignment.item.limits
        return limits.time - self.own_seconds if limits and not self.assignment.revising else inf

    def cut_off(self, loss: Loss) -> None:
        """Count a try that the end of the run has left without a result."""
        if self.is_in_a_try:
            self.tries, self.is_in_a_try = self.tries + 1, False
            self.losses[loss] += 1


class Loop(Struct, frozen=True):
    site: Site
    worker: Worker
    take: Callable[[Task, Done], Awaitable[TryResult]]
    """It lands what has passed, or says why that is of no use after all."""
    finish: Callable[[Task], None]
    report: Callable[[str, TurnedDown], None]
    turn: Turn
    meter: Meter
    place: Callable[[], AbstractAsyncContextManager[None]] = nullcontext
    """It holds a place in the queue for the length of a try."""
    room: Callable[[Collection[WorkItem]], Callable[[WorkItem], bool]] = lambda _: lambda _: True
    """Given the items that are under way, it tells which others may begin. The rest wait, and may never have a turn."""
    mended_by: Mapping[str, str] = {}
    """For an item that another's proposal mends too, the id of that proposal. It grows as proposals land."""

    async def run(self, tasks: Sequence[Task]) -> None:
        """Try each task until it is finished. One that fails goes to the back, so that it cannot eat the night."""
        waiting, under_way, group = deque(tasks), list[WorkItem](), asyncio.TaskGroup()
        halts: list[HarnessError] = []

        def begin_more() -> None:
            while waiting and not halts and len(under_way) < self.worker.width:
                has_room = self.room(under_way)
                if not (task := next((task for task in waiting if has_room(task.assignment.item)), None)):
                    return
                waiting.remove(task)
                under_way.append(task.assignment.item)
                group.create_task(have_a_turn(task))

        async def have_a_turn(task: Task) -> None:
            try:
                await self._try(task)
            except LedgerError:
                raise
            except HarnessError as error:
                if isinstance(error, GateError):
                    task.cut_off(loss := Loss.GATE_TIME if isinstance(error, CutShort) else Loss.GATE_ERROR)
                    task.result = Failed(str(error), loss, is_its_own_fault=False)
                halts.append(error)  # The tries that are under way are still judged.
                return
            if isinstance(task.result, Failed) and task.result.ends_the_run:
                waiting.clear()
            if task.is_finished:
                task.assignment.judged.clear()
                self.finish(task)
            else:
                waiting.append(task)
            under_way.remove(task.assignment.item)
            begin_more()

        try:
            async with group:
                begin_more()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        if halts:
            raise max(halts, key=lambda error: list(Outcome).index(error.outcome))

    async def _try(self, task: Task) -> None:
        lane, assignment = self.site.lane, task.assignment
        if self._waits(task):
            return
        async with self.turn.for_a_try(), self.place():
            task.is_in_a_try, began = True, monotonic()
            try:
                if isinstance(result := await self._resumed(task) or await self._in_its_own_time(task), Done):
                    task.made = result.passed.candidate.works[0].item.result
                    result = await self.take(task, result)
            except HarnessError as error:
                result = self._as_failure(error)
            finally:
                task.seconds += monotonic() - began
        self.meter.add(tries=1)
        follows_a_server_fault = isinstance(task.result, Failed) and task.result.loss is Loss.SERVER
        task.tries, task.result, task.is_in_a_try = task.tries + 1, result, False
        match result:
            case TurnedDown():
                if not result.is_put_off:
                    task.losses[result.loss or result.by] += 1
                may_go_on = True
            case Failed():
                task.losses[result.loss] += 1
                may_go_on = result.is_its_own_fault or (result.loss is Loss.SERVER and not follows_a_server_fault)
            case Unchanged() if assignment.item.is_task and lane.makes_changes:
                task.losses[Loss.UNCHANGED] += 1
                may_go_on = True
            case _:
                may_go_on = False
        is_spent = assignment.allowance.is_spent or task.time_left <= 0
        task.is_finished = not may_go_on or task.tries == lane.budget.tries or is_spent
        if not isinstance(result, Done) and self._waits(task):
            return
        will_come_again = isinstance(result, Failed) and not result.is_its_own_fault
        if task.is_finished and assignment.fallbacks and not (task.made or will_come_again):
            async with self.turn.for_a_try(), self.place():
                await self._settle_for_less(task)

    def _waits(self, task: Task) -> bool:
        """Finish the task if another item's proposal mends it too, and return whether one does."""
        if proposal := self.mended_by.get(task.assignment.item.id):
            task.result, task.is_finished = Unchanged(f"it waits for {proposal}, which mends it too."), True
        return bool(proposal)

    async def _settle_for_less(self, task: Task) -> None:
        judge = partial(self.site.judge, fence=task.assignment.fence, tidies=True)
        for fallback in reversed(task.assignment.fallbacks):
            with suppress(CutShort):
                async for candidate in fallback:
                    if isinstance(passed := await judge(candidate), Passed):
                        task.made = candidate.works[0].item.result
                        task.result = await self.take(task, Done(passed, ""))
                        return

    def _as_failure(self, error: HarnessError) -> Failed:
        """Turn an error that costs only this try into a failure. Raise any other, which ends the run."""
        lane = self.site.lane
        match error:
            case Overflow():
                return Failed(str(error), Loss.WINDOW)
            case Unusable():
                return Failed(str(error), Loss.REPLY)
            case TooSlow():
                return Failed(str(error), Loss.FORMAT)
            case Stuck():
                return Failed(str(error), Loss.LOOP)
            case ServerFault():
                return Failed(str(error), Loss.SERVER, is_its_own_fault=False)
            case OutOfBudget():
                return Failed(str(error), error.loss, not lane.lands_together, ends_the_run=lane.lands_together)
            case CutShort() if lane.budget.tries > 1 or lane.each:
                return Failed(str(error), Loss.GATE_TIME)
        raise error

    async def _resumed(self, task: Task) -> Done | None:
        work, task.resumed = task.resumed, None
        if not work:
            return None
        with suppress(CutShort):
            if isinstance(judgement := await self.site.judge(work.candidate, task.assignment.fence), Passed):
                self.site.tell("note", f"{task.assignment.item.id}: an earlier run had finished it", "")
                return Done(judgement, work.summary, work.author)
        return None

    async def _in_its_own_time(self, task: Task) -> TryResult:
        if task.time_left == inf:
            return await self._attempts(task)
        allowance, origin = task.assignment.allowance, task.assignment.item.origin
        try:
            async with Deadline(task.time_left, allowance.clock).enforced():
                return await self._attempts(task)
        except OutOfBudget as error:
            if error.loss is not Loss.TOKENS:
                raise
            return Failed(f"the tokens that {origin} may spend on it are spent.", Loss.TOKENS)
        except TimeoutError:
            reason = f"the time that {origin} may spend on it ran out"
            if allowance.seconds:
                return Failed(f"{reason}.", Loss.TIME, outcome=Outcome.TIMED_OUT)
            return Failed(f"{reason} before the model was reached.", Loss.TIME, False, outcome=Outcome.TIMED_OUT)

    async def _attempts(self, task: Task) -> TryResult:
        assignment, complaint = task.assignment, None
        lane = self.site.lane
        if lane.only_when_gates_fail and not assignment.revising:
            if isinstance(on_the_base := await self.site.judge(untouched_base(self.site, assignment.item)), Passed):
                return Unchanged("the gates already pass on the base.")
            complaint = on_the_base
        async with self.worker.start(assignment, task.tries) as its_try:
            return await self._steps(its_try, assignment, complaint)

    async def _steps(self, its_try: Try, assignment: Assignment, complaint: TurnedDown | None) -> TryResult:
        """Most tries have one step. Of several, the last to pass holds the work of all that passed."""
        best: Done | None = None
        while True:
            # The run's own deadline would take what has passed with it.
            cut_off = self.site.judge.deadline.enforced(early_by=_LANDING_SECONDS) if best else nullcontext()
            try:
                async with cut_off:
                    result = await self._step(its_try, assignment, complaint)
            except (Overflow, Unusable, CutShort):  # These cost only the step.
                if its_try.goes_on(None):
                    continue
                if best:
                    return best
                raise
            except (TimeoutError, HarnessError) as error:
                if best and not isinstance(error, GateError | LedgerError):
                    return best
                raise
            best, complaint = result if isinstance(result, Done) else best, None
            if not its_try.goes_on(result.passed.candidate if isinstance(result, Done) else None):
                return best or result

    async def _step(self, its_try: Try, assignment: Assignment, complaint: TurnedDown | None) -> TryResult:
        for remaining in reversed(range(max(self.worker.attempts, its_try.least_attempts))):
            result = await self._attempt(its_try, complaint, is_last=not remaining)
            if isinstance(result, TurnedDown):
                if result.is_put_off:
                    return result
                self.report(assignment.item.id, complaint := result)
            elif not isinstance(result, Produced):
                return result
            elif isinstance(judgement := await self._judge(result.candidate, assignment), Passed):
                return Done(judgement, result.summary)
            elif result.ran_out:
                return Failed(f"{result.ran_out} What it had done was turned down by {judgement}", result.ran_out.loss)
            else:
                complaint = judgement
            if passed := await self._first_passing_guess(its_try, assignment):
                return Done(passed, "")
        assert complaint is not None
        return complaint

    async def _first_passing_guess(self, its_try: Try, assignment: Assignment) -> Passed | None:
        if assignment.revising:  # A guess knows nothing of what the person asked for.
            return None
        async for guess in its_try.guesses():
            with suppress(CutShort):
                if isinstance(judgement := await self._judge(guess, assignment), Passed):
                    return judgement
        return None

    async def _judge(self, candidate: Candidate, assignment: Assignment) -> Passed | TurnedDown:
        judgement = await self.site.judge(candidate, assignment.fence, tidies=True)
        complaint = judgement if isinstance(judgement, TurnedDown) else None
        if not (complaint and candidate.is_guess):
            assignment.judged.append(Judged(candidate.diff.patch, complaint))
        return judgement

    async def _attempt(self, its_try: Try, complaint: TurnedDown | None, is_last: bool) -> ItemResult:
        try:
            return await its_try.attempt(complaint)
        except Unusable as error:
            if is_last or self.worker.asks_again:
                raise
            self.site.tell("error", str(error), "")
            return TurnedDown(Loss.REPLY, error.advice, loss=Loss.REPLY)
