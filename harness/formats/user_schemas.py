"""Users' JSON Schemas: load one, and say how a value breaks it."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError
from jsonschema.validators import extend, validator_for
from referencing import Registry

from harness.errors import Unreadable
from harness.formats import strict_yaml
from harness.formats.schema import Schema, parse_json, resolve
from harness.formats.text import decode, one_line


def load(data: bytes, name: str) -> Schema:
    text = decode(data)
    schema = strict_yaml.parse(text).value if name.endswith((".yaml", ".yml")) else parse_json(text)
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        raise Unreadable("it is not a JSON Schema object.")
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
        for reference in _references(schema):
            resolve(schema, reference)
        errors({}, schema)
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


def _multiple_of(validator: Any, step: float, value: Any, _: Schema) -> Iterator[ValidationError]:
    """In decimal, as the numbers were written: 19.99 is a multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")


@cache
def _exact(dialect: Any) -> Any:
    return extend(dialect, {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]


def errors(value: Any, schema: Schema) -> list[ValidationError]:
    kind = _exact(validator_for(schema, Draft202012Validator))
    try:
        return list(kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER).iter_errors(value))
    except RecursionError:
        raise Unreadable("the schema refers to itself without end, or the value is nested too deeply.") from None


def _plainest(error: ValidationError) -> ValidationError:
    """Of a value that fits no branch, say why it does not fit the first."""
    return _plainest(error.context[0]) if error.context else error


def describe(error: ValidationError) -> str:
    error = _plainest(error)
    place = ".".join(map(str, error.absolute_path)) + ": " if error.absolute_path else ""
    return place + one_line(error.message, 300)


def problems(value: Any, schema: Schema) -> list[str]:
    return list(map(describe, errors(value, schema)))
