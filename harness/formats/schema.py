"""Users' JSON Schemas: load one, and say how a value breaks it."""

import json
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.validators import validator_for
from referencing import Registry

from harness.errors import Unreadable
from harness.formats import strict_yaml
from harness.formats.text import decode, one_line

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


def load(data: bytes, name: str) -> Schema:
    text = decode(data)
    schema = strict_yaml.parse(text).value if name.endswith((".yaml", ".yml")) else parse_json(text)
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise Unreadable("it is not a JSON Schema object.")
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
        for reference in _references(schema):
            resolve(schema, reference)
    except SchemaError as error:
        raise Unreadable(f"it is not a valid JSON Schema: {one_line(error.message)}.") from None
    except RecursionError:
        raise Unreadable("it is nested too deeply.") from None
    return schema


def _references(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(node.get("$ref"), str):
        yield node["$ref"]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _references(child)


def resolve(schema: Schema, reference: str) -> Any:
    """Follow a `#/...` reference. No other kind is taken, so that a schema never causes a request."""
    root, *steps = reference.split("/")
    node: Any = schema if root == "#" else None
    for step in steps:
        node = node.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
    if node is None:
        raise Unreadable(f'"$ref": "{reference}" does not point into this file. Use "#/$defs/NAME".')
    return node


def errors(value: Any, schema: Schema) -> list[ValidationError]:
    kind = validator_for(schema, Draft202012Validator)
    return list(kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER).iter_errors(value))


def problems(value: Any, schema: Schema) -> list[str]:
    def place(error: ValidationError) -> str:
        return ".".join(map(str, error.absolute_path)) + ": " if error.absolute_path else ""

    return [place(error) + one_line(error.message, 300) for error in errors(value, schema)]
