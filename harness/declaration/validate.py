"""Hold a declaration to its JSON Schema, in words that say how to mend it."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator

from harness.formats.schema import Schema
from harness.formats.strict_yaml import Parsed, Where
from harness.formats.text import did_you_mean, one_line

_TYPE_NAMES = {
    "array": "a list",
    "boolean": "true or false, without quotes",
    "integer": "a whole number",
    "null": "left out",
    "number": "a number",
    "object": "a set of keys",
    "string": "text",
}


class Misfit(NamedTuple):
    line: int
    key: str
    """The top-level key that it concerns."""
    message: str


@cache
def schema(name: str) -> Schema:
    loaded: Schema = json.loads((Path(__file__).parent / "schemas" / f"{name}.json").read_bytes())
    return loaded


def problems(parsed: Parsed, schema_name: str) -> list[Misfit]:
    found = [*_misfits(parsed.value, schema_name), *_control_characters(parsed.value, ())]
    first_of_each = dict(reversed(found))
    return sorted(
        Misfit(parsed.line(*where), str(where[0]) if where else "", message) for where, message in first_of_each.items()
    )


@cache
def _validator(schema_name: str) -> Draft202012Validator:
    return Draft202012Validator(schema(schema_name))


def _misfits(value: Any, schema_name: str) -> Iterator[tuple[Where, str]]:
    for error in _validator(schema_name).iter_errors(value):
        yield from _explain(error, schema_name)


def _explain(error: Any, schema_name: str) -> Iterator[tuple[Where, str]]:
    where: Where = tuple(error.absolute_path)
    name = ".".join(map(str, where))
    if error.validator == "required":
        for key in error.validator_value:
            if key not in error.instance:
                yield (*where, key), f'"{key}" is missing{f" from {name}" if name else ""}. Add it.'
    elif error.validator == "additionalProperties":
        known = error.schema["properties"]
        for key in [key for key in error.instance if key not in known][:20]:
            yield (*where, key), f'"{one_line(key, 60)}" is not a known key.{did_you_mean(key, known) or " Remove it."}'
    elif "propertyNames" not in error.absolute_schema_path:
        is_empty = error.instance in (None, "", [], {})
        shown = "empty" if is_empty else one_line(json.dumps(error.instance, ensure_ascii=False), 60)
        yield where, f"{name} must be {_expectation(error)}, but it is {shown}."
    elif where:
        yield (*where, error.instance), f'"{one_line(error.instance, 60)}" in {name} must be {error.schema["title"]}.'
    else:
        yield (error.instance,), f'"{error.instance}" does not apply to this kind of {schema_name}. Remove it.'


def _expectation(error: Any) -> str:
    rule, value = error.validator, error.validator_value
    if error.absolute_path and "title" in error.schema:
        return str(error.schema["title"])
    if rule == "type":
        return " or ".join(_TYPE_NAMES[name] for name in ([value] if isinstance(value, str) else value))
    if rule == "enum":
        return "one of " + ", ".join(value)
    if rule in ("minimum", "maximum"):
        return f"at {'least' if rule == 'minimum' else 'most'} {value}"
    if rule == "maxItems":
        return f"a list of at most {value}"
    return "free of repeats" if rule == "uniqueItems" else "filled in"


def _control_characters(value: Any, where: Where) -> Iterator[tuple[Where, str]]:
    """Find each NUL character, since none can go into a path or an argument."""
    if isinstance(value, str) and "\0" in value:
        yield where, f"{'.'.join(map(str, where))} holds a NUL character. Remove it."
    elif isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _control_characters(inner, (*where, step))
