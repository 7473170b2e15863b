"""Make a call, and say what it did."""

from __future__ import annotations

import asyncio
import inspect
import json
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Set
from contextlib import suppress
from enum import Enum
from itertools import islice
from typing import Any

_MOST_ITEMS, _DEEPEST = 30, 3
_PLAIN_TYPES = (dict, list, tuple, set, str, int)


def outcome(call: Callable[[], Any]) -> str:
    """Return an `Outcome` as JSON, in hexadecimal, which no runner cuts or quotes."""
    facts: dict[str, Any] = {}
    try:
        value = call()
        if inspect.iscoroutine(value):
            facts["reader"], value = "asyncio.run", asyncio.run(value)
        elif isinstance(value, (Iterator, range)):
            facts["reader"], value = "list", list(islice(value, _MOST_ITEMS + 1))
            if len(value) > _MOST_ITEMS:
                return _encoded({})
    except Exception as error:
        return _encoded({**facts, "error": type(error).__name__, "message": str(error)})
    facts["values"] = _literals(value)
    if not (facts["values"] or "reader" in facts) and (reader := _reader_for(value)):
        facts.update(reader=reader.__name__, values=_literals(reader(value)))
    return _encoded(facts)


def _literals(value: Any) -> list[str]:
    """Return code for a value, if it has any that gives an equal value: a literal, or a call such as `Date(1, 2)`."""
    kinds = (kind for kind in _PLAIN_TYPES if isinstance(value, kind) and not isinstance(value, bool))
    plain = next((kind(value) for kind in kinds), value)  # A subclass may print as it likes.
    with suppress(Exception):
        code = f"{type(value).__name__}.{value.name}" if isinstance(value, Enum) else repr(plain)
        if (eval(code, dict(_names_for(value))) == value) is True:
            return [code]
    return []


def _names_for(value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    kind = type(value)
    yield kind.__module__, sys.modules[kind.__module__]
    yield kind.__name__, kind
    if isinstance(value, (dict, list, tuple, set)) and depth < _DEEPEST:
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _names_for(part, depth + 1)


def _reader_for(value: Any) -> Callable[[Any], Any] | None:
    """Return a built-in function that shows an object which has no code."""
    if isinstance(value, Mapping):
        return dict
    if any("__str__" in vars(kind) for kind in type(value).__mro__[:-1]) and " at 0x" not in str(value):
        return str
    return list if isinstance(value, Collection) and not isinstance(value, Set) else None


def _encoded(facts: dict[str, Any]) -> str:
    return json.dumps(facts).encode().hex()
