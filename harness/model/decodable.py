"""Reduce a JSON Schema to what vLLM, llama-server and Ollama can all decode. The full one is checked locally."""

import re
from collections.abc import Iterator
from typing import Any

from harness.formats.schema import Schema, resolve

_KEPT = ("type", "enum", "description", "required", "minimum", "maximum", "minItems", "minLength")
_FORMATS = ("date", "time", "date-time", "uuid")
_PLAIN_PATTERN = re.compile(r"\^(?!.*(\(\?|\\[bBpP1-9])).*\$")
_LARGEST_BOUND = 1000  # A grammar spells out each repetition.
_MOST_REFERENCES = 200


def decodable(schema: Schema) -> Schema:
    return _reduce(schema, schema, (), iter(range(_MOST_REFERENCES)))


def _flatten(
    node: Any, root: Schema, trail: tuple[str, ...], allowance: Iterator[int]
) -> tuple[Schema, tuple[str, ...]]:
    """Fold `$ref` and `allOf` into the node. A reference that leads back to itself allows anything."""
    if not isinstance(node, dict):
        return {}, trail
    parts = list(node.get("allOf", ()))
    reference = node.get("$ref")
    if isinstance(reference, str) and reference not in trail and next(allowance, None) is not None:
        parts.append(resolve(root, reference))
        trail = (*trail, reference)
    flat = dict(node)
    for part in parts:
        other, trail = _flatten(part, root, trail, allowance)
        properties = {**flat.get("properties", {})}
        for name, shape in other.get("properties", {}).items():
            properties[name] = {"allOf": [properties[name], shape]} if name in properties else shape
        required = list(dict.fromkeys([*flat.get("required", ()), *other.get("required", ())]))
        flat = {**other, **flat, **({"properties": properties} if properties else {})}
        flat |= {"required": required} if required else {}
    return flat, trail


def _reduce(node: Any, root: Schema, trail: tuple[str, ...], allowance: Iterator[int]) -> Schema:
    node, trail = _flatten(node, root, trail, allowance)

    def inner(child: Any) -> Schema:
        return _reduce(child, root, trail, allowance)

    if branches := node.get("anyOf") or node.get("oneOf"):
        # What the branches share goes into each, and a deprecated one is valid but never asked for.
        shared = {key: value for key, value in node.items() if key not in ("anyOf", "oneOf", "allOf", "$ref")}
        wanted = [branch for branch in branches if isinstance(branch, dict) and not branch.get("deprecated")]
        shapes = [inner({**shared, "allOf": [branch]}) for branch in wanted] or [inner(shared)]
        return shapes[0] if len(shapes) == 1 else {"anyOf": shapes}
    reduced = {key: node[key] for key in _KEPT if key in node}
    reduced |= {
        key: node[key] for key in ("maxItems", "maxLength") if node.get(key, _LARGEST_BOUND + 1) <= _LARGEST_BOUND
    }
    if "const" in node:
        reduced["enum"] = [node["const"]]
    if "minLength" not in reduced and "maxLength" not in reduced:
        if _PLAIN_PATTERN.fullmatch(node.get("pattern", "")):
            reduced["pattern"] = node["pattern"]
        elif node.get("format") in _FORMATS:
            reduced["format"] = node["format"]
    if isinstance(node.get("items"), dict):
        reduced["items"] = inner(node["items"])
    if "properties" in node or "required" in node:
        named = {**node.get("properties", {})}
        named |= {name: {} for name in node.get("required", ()) if name not in named}
        reduced["properties"] = {name: inner(child) for name, child in named.items() if child is not False}
        return {"type": "object", **reduced, "additionalProperties": False}
    return reduced


def is_closed(schema: Any) -> bool:
    """Whether every property is required, which hosted APIs demand of a strict schema."""
    if not isinstance(schema, dict):
        return True
    properties = schema.get("properties", {})
    children = (*properties.values(), schema.get("items"), *schema.get("anyOf", ()))
    return set(properties) <= set(schema.get("required", ())) and all(map(is_closed, children))
