"""All that can be said under a grant: the tools, and their replies. A tool's docstring is its description."""

from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from harness.declaration.config import Right
from harness.review.asking import LONGEST_TASK

_Lane = Annotated[str, Meta(max_length=64, description="The name of a lane of the grant.")]
_Id = Annotated[str, Meta(max_length=64)]
_NewId = Annotated[
    str,
    Meta(
        pattern="^a[0-9a-f]{11}$",
        max_length=12,
        description="An id of your own, so that an ask which is sent twice is queued once.",
    ),
]


class Call(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    NAME: ClassVar[str]
    NEEDS: ClassVar[Right]


class Ask(Call, frozen=True):
    """Queue a task for a lane's next run. The result is a proposal, which only the person can accept."""

    NAME, NEEDS = "ask", Right.ASK
    lane: _Lane
    text: Annotated[str, Meta(max_length=LONGEST_TASK, description="What should be done.")]
    id: _NewId | None = None
    repo: Annotated[str, Meta(max_length=4096, description="Its folder's name, if the lane has several.")] | None = None
    tokens: Annotated[int, Meta(gt=0, description="Spend no more than this on it.")] | None = None
    time: Annotated[float, Meta(ge=30, description="Spend no more seconds than this on it.")] | None = None


class Withdraw(Call, frozen=True):
    """Take back a task that this grant asked for. A proposal that already answers it stays."""

    NAME, NEEDS = "withdraw", Right.ASK
    id: _Id


class Status(Call, frozen=True):
    """List the grant's lanes, their pending proposals, and what has become of its latest asks."""

    NAME, NEEDS = "status", Right.READ


class Show(Call, frozen=True):
    """Show an ask or a proposal. Its diff, report or reason is there only if the grant has a budget of bytes."""

    NAME, NEEDS = "show", Right.READ
    id: _Id


class Stop(Call, frozen=True):
    """End a lane's run now. What has already passed is kept for its next run."""

    NAME, NEEDS = "stop", Right.STOP
    lane: _Lane


TOOLS: dict[str, type[Call]] = {tool.NAME: tool for tool in (Ask, Withdraw, Status, Show, Stop)}


class Item(Struct, frozen=True):
    """An ask or a proposal, in no words but the harness's own."""

    id: str
    lane: str
    origin: str | None
    state: str
    at: str
    proposal: str | None = None


class Shown(Item, frozen=True):
    content: str | None = None
    """It is None without a budget of bytes."""
    is_cut: bool = False


class LaneState(Struct, frozen=True):
    name: str
    last_run: str | None
    next_run: str | None


class Overview(Struct, frozen=True):
    grant: str
    may: list[str]
    asks_left: int
    bytes_left: int
    lanes: list[LaneState]
    asks: list[Item]
    pending: list[Item]


class Stopped(Struct, frozen=True):
    runs: list[str]


class Failure(Struct, frozen=True):
    error: str
    is_usage: bool = False
    """The call names something that is not there, or is malformed. Otherwise it was refused."""
