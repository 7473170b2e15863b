"""Functions of one source that wait for the model go in one request, which shows their code and its rules once."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import NamedTuple

from harness.code.writing.answers import Answer
from harness.code.writing.prompts import Gaps

MOST_SHARING = 4
_MOMENT = 0.05
"""Functions that were held up together come free one after another."""

Send = Callable[[Sequence[Gaps]], Coroutine[None, None, str]]


class _Request(NamedTuple):
    members: list[Gaps]
    reply: asyncio.Task[str]


class Sharing:
    def __init__(self, places: int) -> None:
        """No function is kept waiting for company: a request goes as soon as the model has one of its `places` free."""
        self._places = asyncio.Semaphore(places)
        self._open: list[_Request] = []

    async def alone(self, gaps: Gaps, send: Send) -> Answer:
        async with self._places:
            return Answer(await send([gaps]), gaps.target)

    async def together(self, gaps: Gaps, send: Send, fit: Callable[[Sequence[Gaps]], bool]) -> Answer:
        """Join a request that has not gone yet, or start one. It is cancelled with any member: a run cancels all."""
        if request := next((one for one in self._open if _may_join(gaps, one.members, fit)), None):
            request.members.append(gaps)
        else:
            request = _Request(members := [gaps], asyncio.create_task(self._in_its_turn(members, send)))
            self._open.append(request)
        text = await request.reply
        return Answer(text, gaps.target, [one.target for one in request.members if one is not gaps])

    async def _in_its_turn(self, members: list[Gaps], send: Send) -> str:
        await asyncio.sleep(_MOMENT)
        async with self._places:
            self._open = [one for one in self._open if one.members is not members]
            return await send(members)


def _may_join(gaps: Gaps, members: Sequence[Gaps], fit: Callable[[Sequence[Gaps]], bool]) -> bool:
    first = members[0]
    are_kin = first.target.file.path == gaps.target.file.path and first.home.path == gaps.home.path
    return are_kin and len(members) < MOST_SHARING and fit([*members, gaps])
