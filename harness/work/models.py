"""A run's way to its model: connect late, fall back only where the lane says so, take turns, and count tokens."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration.config import Model
from harness.declaration.lane import Lane
from harness.errors import HarnessError, Loss, OutOfBudget
from harness.host.deadline import Deadline
from harness.host.line import WaitingLine
from harness.ledger.events import ModelChosen
from harness.ledger.journal import Journal
from harness.ledger.progress import Wait
from harness.model.messages import CutOff, Misconfigured, Reply, Request, Unreachable

if TYPE_CHECKING:
    from harness.model.client import Client

_SILENT_WAIT = 1


class Purse(Struct):
    """The tokens of one item, or of all the items that land together."""

    tokens: int
    spent: int = 0


class Allowance(Struct):
    """What one item may use of the model, and has used."""

    purse: Purse
    seconds: float = 0
    """The time that the model has worked for it."""
    waited: float = 0
    """The time that it has stood in line for the model."""
    _in_line: int = 0
    _in_line_since: float = 0

    def clock(self) -> float:
        """This clock stands still while it is in line."""
        return (self._in_line_since if self._in_line else monotonic()) - self.waited

    @contextmanager
    def in_line(self) -> Iterator[None]:
        if not self._in_line:
            self._in_line_since = monotonic()
        self._in_line += 1
        try:
            yield
        finally:
            self._in_line -= 1
            if not self._in_line:
                self.waited += monotonic() - self._in_line_since

    @property
    def is_spent(self) -> bool:
        return self.purse.spent >= self.purse.tokens

    def left(self) -> int:
        if self.is_spent:
            raise OutOfBudget(f"its budget of {self.purse.tokens} tokens is spent. Raise budget.tokens.", Loss.TOKENS)
        return self.purse.tokens - self.purse.spent


class Author(NamedTuple):
    """The model that did some work."""

    model: str | None
    is_fallback: bool


class _Queue:
    """One run's requests for the places of a model, which it shares with the workspace's other runs."""

    def __init__(self, model: Model, priority: int, journal: Journal) -> None:
        self._line = WaitingLine(journal.ledger.state.lock("models", model.name), model.concurrency, priority)
        # One more than the places, so that an urgent run's next request is already in line when one comes free.
        self._tickets = asyncio.Semaphore(model.concurrency + 1)
        self._meter = journal.meter
        self._in_line = self._served = 0

    @asynccontextmanager
    async def place(self, allowance: Allowance) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            with allowance.in_line():
                await stack.enter_async_context(self._tickets)
                ticket = await stack.enter_async_context(self._line.ticket())
                stack.callback(self._count, in_line=-1)
                self._count(in_line=1)
                await self._line.admit(ticket)
            stack.callback(self._count, served=-1)
            self._count(served=1)
            yield

    def _count(self, in_line: int = 0, served: int = 0) -> None:
        self._in_line, self._served = self._in_line + in_line, self._served + served
        self._meter.set_waiting(Wait.MODEL if self._in_line and not self._served else None)


class Models:
    def __init__(
        self,
        choices: Sequence[Model],
        lane: Lane,
        journal: Journal,
        progress: Callable[[str], None],
        stack: AsyncExitStack,
    ) -> None:
        self.deadline = Deadline()
        self.by_fallback = False
        self._choices, self._lane, self._journal, self._stack = list(choices), lane, journal, stack
        self._progress = progress
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        self._queues = {model.name: _Queue(model, lane.priority, journal) for model in choices}
        self._fault: HarnessError | None = None
        self._has_answered = False

    @property
    def tokens(self) -> int:
        return self._journal.meter.now.tokens

    @property
    def used(self) -> str | None:
        return self._client.model.model if self._client else None

    @property
    def author(self) -> Author:
        return Author(self.used, self.by_fallback)

    async def window(self) -> int | None:
        return await (await self._connected()).window()

    async def ask(self, request: Request, label: str, *, allowance: Allowance, sampling: Mapping[str, float]) -> Reply:
        thinking = request.thinking if self._lane.thinking is None else self._lane.thinking
        request = replace(request, sampling=sampling, thinking=thinking)
        while True:
            client = await self._connected()
            try:
                return await self._complete(client, request, label, allowance)
            except Unreachable as error:
                if self._client is client:
                    self._give_up_on(error)
            except Misconfigured as error:
                self._fault = error
                raise
            except CutOff as error:
                if error.text:
                    self._journal.tell("reply", f"{_speaker(label)} replies, and is cut off", error.text)
                allowance.left()  # It may have been the budget that cut it.
                raise

    async def _complete(self, client: "Client", request: Request, label: str, allowance: Allowance) -> Reply:
        def spend(tokens: int) -> None:
            allowance.purse.spent += tokens
            self._journal.meter.add(tokens=tokens)

        async with self._queues[client.model.name].place(allowance):
            if self._fault or self._client is not client:
                raise self._fault or Unreachable("")
            began = monotonic()
            try:
                reply = await client.complete(request, allowance.left(), self.deadline.at, spend)
            finally:
                allowance.seconds += monotonic() - began
        self._has_answered = True
        speaker = _speaker(label)
        if reply.reasoning:
            self._journal.tell("thinking", f"{speaker} reasons", reply.reasoning)
        self._journal.tell(
            "reply", f"{speaker} replies ({monotonic() - began:.1f}s, {self.tokens} tokens so far)", reply.text
        )
        for other in reply.others:
            self._journal.tell("reply", f"{speaker} also replies", other)
        return reply

    def _give_up_on(self, error: Unreachable) -> None:
        """Switch to the fallback only if the model never answered, since one proposal is one model's work."""
        if self._has_answered:
            self._fault = Misconfigured(f"the server went away in mid-run: {error}")
        elif len(self._choices) == 1:
            self._fault = error
        else:
            self._journal.tell("note", f"falling back to {self._choices[1].name}", str(error))
            self._choices.pop(0)
            self._client, self.by_fallback = None, True

    async def _connected(self) -> "Client":
        # Imported late: a night with nothing to do needs no HTTP client.
        from harness.host import http
        from harness.model.client import Client
        from harness.model.discovery import discover

        async with self._connecting:
            while self._client is None and self._fault is None:
                model = self._choices[0]
                key = self._journal.use_secret(model.secret, f"model {model.name}") if model.secret else None
                session = await self._stack.enter_async_context(http.session(model.url, key))
                # With a fallback, half of the time is kept for it.
                deadline = monotonic() + self.deadline.left / len(self._choices)
                waiting = f"waiting for the model's server at {model.url}"
                notice = asyncio.get_running_loop().call_later(_SILENT_WAIT, self._progress, waiting)
                try:
                    self._client = Client(session, model, await discover(session, model, deadline))
                except Unreachable as error:
                    self._give_up_on(error)
                else:
                    self._journal.record(ModelChosen(model.name, model.model, model.url, self.by_fallback))
                finally:
                    notice.cancel()
        if self._fault or self._client is None:
            raise self._fault or Unreachable("")
        return self._client


def _speaker(label: str) -> str:
    return f"{label}: the model" if label else "the model"
