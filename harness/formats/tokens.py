"""A reply's tokens, each with what else the model thought of writing there."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from math import exp
from statistics import fmean

from msgspec import Struct, ValidationError, convert, field

_KEYED_TEXT = re.compile(r'"(\w+)"\s*:\s*"((?:[^"\\]|\\.)+)"')


class Choice(Struct, frozen=True):
    text: str = field(name="token")
    logprob: float


class Token(Struct, frozen=True):
    text: str = field(name="token")
    choices: tuple[Choice, ...] = field(name="top_logprobs", default=())
    logprob: float | None = None


class _Logprobs(Struct):
    content: list[Token]


def read_logprobs(logprobs: object) -> list[Token]:
    """They are only hints, so a reply is none the worse if they are absent or of another shape."""
    try:
        return convert(logprobs, _Logprobs).content
    except ValidationError:
        return []


def confidence_by_key(tokens: Sequence[Token]) -> dict[str, float]:
    """Return, for each text of a reply that is a JSON object, the geometric mean of its tokens' probabilities."""
    ends = list(accumulate(len(token.text) for token in tokens))
    confidence = {}
    for found in _KEYED_TEXT.finditer("".join(token.text for token in tokens)):
        its = tokens[bisect_right(ends, found.start(2)) : bisect_right(ends, found.end(2) - 1) + 1]
        if logprobs := [min(token.logprob, 0) for token in its if token.logprob is not None]:
            confidence[found[1]] = exp(fmean(logprobs))
    return confidence
