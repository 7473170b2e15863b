"""Values that are near to one that a test passes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from decimal import Decimal
from itertools import islice
from typing import Any

_OF_AN_ELEMENT = 5


class Stream(list):  # type: ignore[type-arg]  # The project's Python may be 3.8.
    """The items of an iterator, kept so that they can be shown and varied."""


def near(value: Any, literals: Sequence[Any]) -> Iterator[Any]:
    """Yield values of the same type, edges first. `literals` are those in the code, which mark its boundaries."""
    kind = type(value)
    if kind is bool:
        yield not value
    elif kind in (int, float, Decimal):
        bounds = [one + step for one in literals if type(one) in (int, kind) for step in (0, 1, -1)]
        yield from map(kind, (0, -value, value + 1, value - 1, 1, -1, *bounds, value * 2, value * 10, value / 2))
    elif kind is str:
        words = [one for one in literals if isinstance(one, str)]
        yield from ("", value[:1], value.swapcase(), f" {value} ", value[:-1], value[1:], value * 2, f"{value}é")
        yield from (text for word in words for text in (word, value + word, word + value))
    elif kind is bytes:
        yield from (b"", value[:1], value[:-1], value[1:], value * 2)
    elif kind in (list, tuple, Stream):
        items = list(value)
        yield from map(kind, ([], items[:1], items[:-1], items[1:], items[::-1], items + items[-1:]))
        for index in sorted({0, len(items) - 1}) if items else ():
            for other in islice(near(items[index], literals), _OF_AN_ELEMENT):
                yield kind([*items[:index], other, *items[index + 1 :]])
    elif kind in (set, frozenset):
        yield from (kind(), kind(islice(value, 1)))
    elif kind is dict:
        yield {}
        for key in islice(value, 3):
            yield {name: item for name, item in value.items() if name != key}
            yield from ({**value, key: other} for other in islice(near(value[key], literals), _OF_AN_ELEMENT))
    elif isinstance(value, (date, timedelta)):
        yield from (value + timedelta(days) for days in (1, -1, 31, -365))
