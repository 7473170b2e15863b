"""Strict JSON, and the way around a JSON Schema. None of it needs a validator."""

import json
from typing import Any
from urllib.parse import unquote

from harness.errors import Unreadable

Schema = dict[str, Any]


def parse_json(text: str) -> Any:
    def no_constant(name: str) -> None:
        raise Unreadable(f"it is not valid JSON: {name} is not a JSON value.")

    def no_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(entries := dict(pairs)) != len(pairs):
            raise Unreadable("it is not valid JSON: an object has the same key twice.")
        return entries

    try:
        value = json.loads(text, parse_constant=no_constant, object_pairs_hook=no_repeats)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()  # Half a surrogate pair, or 1e999.
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"it is not valid JSON: {error}.", getattr(error, "lineno", 1)) from None
    return value


def resolve(schema: Schema, reference: str) -> Any:
    """Follow a `#/...` reference. No other kind is taken, so that a schema never causes a request."""
    root, *steps = reference.split("/")
    node: Any = schema if root == "#" else None
    for step in (unquote(step).replace("~1", "/").replace("~0", "~") for step in steps):
        children = {str(n): child for n, child in enumerate(node)} if isinstance(node, list) else node
        node = children.get(step) if isinstance(children, dict) else None
    if node is None:
        raise Unreadable(f'"$ref": "{reference}" does not point into this file. Use "#/$defs/NAME".')
    return node
