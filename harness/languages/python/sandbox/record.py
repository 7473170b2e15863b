"""Make a call, and say what it did."""

from __future__ import annotations

import ast
import asyncio
import inspect
import json
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

_MOST_ITEMS = 30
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
        facts["values"] = _literals(value)
    except Exception as error:
        facts.update(error=type(error).__name__, message=str(error))
    return _encoded(facts)


def _literals(value: Any) -> list[str]:
    kinds = (kind for kind in _PLAIN_TYPES if isinstance(value, kind) and not isinstance(value, bool))
    plain = next((kind(value) for kind in kinds), value)  # A subclass may print as it likes.
    try:
        return [repr(plain)] if ast.literal_eval(repr(plain)) == value else []
    except (ValueError, SyntaxError):
        return []


def _encoded(facts: dict[str, Any]) -> str:
    return json.dumps(facts).encode().hex()
