"""Write a value so that it reads the same in any process."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from inspect import isclass, isroutine
from io import IOBase
from itertools import islice
from typing import Any

from .variations import Stream

MOST_ITEMS = 40
_DEEPEST = 4
_ADDRESS = re.compile(r" at 0x[0-9a-f]+| id='\d+'")


def described(value: Any, reads: bool = False, depth: int = 0) -> str:
    """With `reads`, an iterator is described by its first items, which uses them up."""

    def each(items: Any) -> list[str]:
        return [described(one, reads, depth + 1) for one in items]

    kind: Any = type(value)
    if depth > _DEEPEST:
        return "..."
    if kind is float:
        return repr(float(f"{value:.12g}") + 0)  # The order of a sum changes its last digits.
    if kind is Stream or (reads and isinstance(value, Iterator) and not isinstance(value, IOBase)):
        items = each(islice(value, MOST_ITEMS))
        return f"iter([{', '.join(items + ['...'] * (len(items) == MOST_ITEMS))}])"
    if kind is list:
        return f"[{', '.join(each(value))}]"
    if kind is tuple:
        return f"({', '.join(each(value))}{',' * (len(value) == 1)})"
    if kind is dict:
        return f"{{{', '.join(': '.join(each(pair)) for pair in value.items())}}}"
    if kind is set and value:
        return f"{{{', '.join(sorted(each(value)))}}}"
    if kind in (str, bytes):
        return repr(value)
    if isclass(value) or isroutine(value):
        return str(getattr(value, "__name__", "function"))
    if kind.__repr__ is not object.__repr__:
        with suppress(Exception):  # It may be half made.
            return _ADDRESS.sub("", repr(value))
    slots = {name: getattr(value, name) for name in getattr(kind, "__slots__", ()) if hasattr(value, name)}
    fields = {**slots, **getattr(value, "__dict__", {})}
    return f"{kind.__name__}({', '.join(f'{name}={each([field])[0]}' for name, field in fields.items())})"
