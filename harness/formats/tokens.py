"""A reply's tokens, each with what else the model thought of writing there."""

from msgspec import Struct, ValidationError, convert, field


class Choice(Struct, frozen=True):
    text: str = field(name="token")
    logprob: float


class Token(Struct, frozen=True):
    text: str = field(name="token")
    choices: tuple[Choice, ...] = field(name="top_logprobs", default=())


class _Logprobs(Struct):
    content: list[Token]


def read_logprobs(logprobs: object) -> list[Token]:
    """They are only hints, so a reply is none the worse if they are absent or of another shape."""
    try:
        return convert(logprobs, _Logprobs).content
    except ValidationError:
        return []
