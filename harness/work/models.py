"""A run's way to its model: connect late, fall back only where the lane says so, take turns, and count tokens."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from time import monotonic
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration.config import Model
from harness.errors import HarnessError, Loss, OutOfBudget
from harness.host import locks
from harness.ledger.events import ModelChosen
from harness.ledger.journal import Journal
from harness.model.messages import CutOff, Misconfigured, Reply, Request, Unreachable

if TYPE_CHECKING:
    from harness.model.client import Client

_SILENT_WAIT = 1


class Allowance(Struct):
    """The tokens of one item, or of all the items that land together."""

    tokens: int
    spent: int = 0
    seconds: float = 0
    """The time that the model has worked for it. A wait for its turn is not counted."""

    @property
    def is_spent(self) -> bool:
        return self.spent >= self.tokens

    def left(self) -> int:
        if self.is_spent:
            raise OutOfBudget(f"its budget of {self.tokens} tokens is spent. Raise budget.tokens.", Loss.TOKENS)
        return self.tokens - self.spent


class Models:
    def __init__(
        self,
        choices: Sequence[Model],
        thinking: bool | None,
        journal: Journal,
        progress: Callable[[str], None],
        stack: AsyncExitStack,
    ) -> None:
        self.deadline = float("inf")
        self.by_fallback = False
        self.tokens = 0
        self._choices, self._thinking, self._journal, self._stack = list(choices), thinking, journal, stack
        self._progress = progress
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        self._places = asyncio.Semaphore(choices[0].concurrency if choices else 1)
        self._fault: HarnessError | None = None
        self._has_answered = False

    @property
    def used(self) -> str | None:
        return self._client.model.model if self._client else None

    async def window(self) -> int | None:
        return await (await self._connected()).window()

    async def ask(self, request: Request, label: str, *, allowance: Allowance, sampling: Mapping[str, float]) -> Reply:
        thinking = request.thinking if self._thinking is None else self._thinking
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
            allowance.spent += tokens
            self.tokens += tokens

        model = client.model
        # The semaphore keeps a run from filling the line that it shares with other processes.
        async with self._places, locks.turn(self._journal.ledger.state.lock("models", model.name), model.concurrency):
            if self._fault or self._client is not client:
                raise self._fault or Unreachable("")
            began = monotonic()
            try:
                reply = await client.complete(request, allowance.left(), self.deadline, spend)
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
            self._places = asyncio.Semaphore(self._choices[0].concurrency)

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
                deadline = self.deadline if len(self._choices) == 1 else (monotonic() + self.deadline) / 2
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
