"""What goes to a model and what comes back, whatever the server."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from harness.errors import HarnessError, ServerDown
from harness.formats.schema import Schema
from harness.formats.tokens import Token


class ToolSpec(NamedTuple):
    name: str
    description: str
    parameters: Schema


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: dict[str, Any] | None
    """None when the model sent something other than an object."""
    extra: Mapping[str, Any] = {}
    """Fields that mean something only to the server, which wants them back with the call."""


class Message(NamedTuple):
    role: str
    text: str
    calls: Sequence[ToolCall] = ()
    answers: str = ""
    """The id of the call that a tool message answers."""
    reasoning: str = ""
    extra: Mapping[str, Any] = {}


class Request(Struct, frozen=True):
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    schema: Schema | None = None
    sampling: Mapping[str, float] = {}
    thinking: bool | None = None
    stop: Sequence[str] = ()
    """Texts at which the reply ends. The one that ended it is not part of it."""
    max_tokens: int | None = None
    """A limit on this reply. The lane's `sampling.max_tokens` and its budget may lower it."""
    wants_tokens: bool = False
    samples: int = 1
    """How many replies to draw from one reading of the prompt, where the server can."""


class Reply(Struct, frozen=True):
    text: str
    calls: Sequence[ToolCall] = ()
    reasoning: str = ""
    extra: Mapping[str, Any] = {}
    tokens: Sequence[Token] = ()
    """If they were wanted, and the server tells them."""
    others: Sequence[str] = ()
    """The other samples that came whole."""

    def as_message(self) -> Message:
        """The turn as it goes into a history, with all that the server wants back."""
        return Message("assistant", self.text, self.calls, reasoning=self.reasoning, extra=self.extra)


class Unreachable(ServerDown):
    pass


class ServerFault(HarnessError):
    """The server failed this request. That says nothing about the item."""


class ToolsRefused(ServerFault):
    """The server is not set up for tool calls."""


class Misconfigured(HarnessError):
    """No request to this model can work."""


class Overflow(HarnessError):
    """The prompt does not fit the window."""


class Unusable(HarnessError):
    """Nothing in the reply may be used, but asking again may help. `advice` is what to tell the model."""

    def __init__(self, message: str, advice: str) -> None:
        super().__init__(message)
        self.advice = advice


class CutOff(Unusable):
    text = ""
    """What had been written. It is empty if any of that may be thinking."""
    is_crowded = False
    """The prompt took most of the window, so a shorter prompt would help."""


def as_data(text: str, source: str) -> str:
    """Frame text so that the model can tell it from instructions, with a tag that the text cannot close."""
    tag = "data"
    while f"</{tag}>" in text:
        tag = f"data-{len(text)}" if tag == "data" else tag + "x"
    label = " ".join(source.replace('"', "'").replace(">", ")").split())
    return f'<{tag} from="{label}">\n{text.removesuffix(chr(10))}\n</{tag}>'
