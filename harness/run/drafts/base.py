from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from harness.errors import Unreadable
from harness.formats import schema as schemas
from harness.formats.schema import Schema
from harness.formats.text import decode
from harness.host import alarm
from harness.model.outline import outline

_VALIDATION_SECONDS = 1


class Source(NamedTuple):
    name: str
    data: bytes
    in_place: bool


class Question(NamedTuple):
    data: str
    schema: Schema | None = None
    instruction: str = ""
    last_reply: str = ""
    feedback: str = ""

    def full_instruction(self) -> str:
        return self.instruction or f"Reply with JSON of this shape: {outline(self.schema or {})}"


Ask = Callable[[Question], Awaitable[str]]


class BadReply(Exception):
    """Told to the model, as a gate's words would be."""


class Draft(ABC):
    """One item, over all of its attempts."""

    is_complete = False
    """The input needs nothing from a model."""

    def __init__(self, source: Source, schema: Schema) -> None:
        self.source = source
        self.schema = schema
        self.text = decode(source.data)
        self.last_reply = ""
        if not self.text.strip():
            raise Unreadable("it is empty.")

    @abstractmethod
    async def attempt(self, ask: Ask, feedback: str) -> bytes:
        """The finished file. `feedback` is why the last attempt was turned down."""


def json_reply(reply: str) -> Any:
    try:
        return schemas.parse_json(reply)
    except Unreadable as error:
        raise BadReply(f"Reply with JSON only: {error}") from None


def require_valid(value: Any, schema: Schema) -> None:
    with alarm.limit(_VALIDATION_SECONDS, "checking the reply against the schema"):
        if problems := schemas.problems(value, schema):
            raise BadReply("\n".join(problems[:20]))
