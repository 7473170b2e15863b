"""Whether a value fits one of the harness's own JSON Schemas.

Loading jsonschema is a fifth of a short run, so that is left for what does not fit: it has the last word, and says why.
A test holds the two to the same answers. A keyword that is not here is a bug, so users' schemas never come this way.
"""

import re
from typing import Any

_TYPES: dict[str, tuple[type, ...]] = {
    "array": (list,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "object": (dict,),
    "string": (str,),
}
_SAY_NOTHING = {"$schema", "$defs", "title", "description", "default", "then"}


def fits(value: Any, schema: Any, root: Any = None) -> bool:
    if isinstance(schema, bool):
        return schema
    return all(_obeys(value, keyword, schema, root or schema) for keyword in schema.keys() - _SAY_NOTHING)


def _obeys(value: Any, keyword: str, schema: Any, root: Any) -> bool:
    rule, kind = schema[keyword], type(value)
    match keyword:
        case "$ref":
            return fits(value, root["$defs"][rule.removeprefix("#/$defs/")], root)
        case "allOf":
            return all(fits(value, part, root) for part in rule)
        case "not":
            return not fits(value, rule, root)
        case "if":
            return not fits(value, rule, root) or fits(value, schema["then"], root)
        case "type":
            return any(kind in _TYPES[name] for name in ([rule] if isinstance(rule, str) else rule))
        case "const":
            return kind is type(rule) and value == rule
        case "enum":
            return kind is str and value in rule
        case "minimum":
            return kind not in _TYPES["number"] or value >= rule
        case "maximum":
            return kind not in _TYPES["number"] or value <= rule
        case "minLength":
            return kind is not str or len(value) >= rule
        case "pattern":
            return kind is not str or re.search(rule, value) is not None
        case "minItems":
            return kind is not list or len(value) >= rule
        case "uniqueItems":
            return kind is not list or len(set(map(repr, value))) == len(value)
        case "items":
            return kind is not list or all(fits(item, rule, root) for item in value)
        case "minProperties":
            return kind is not dict or len(value) >= rule
        case "maxProperties":
            return kind is not dict or len(value) <= rule
        case "required":
            return kind is not dict or all(key in value for key in rule)
        case "propertyNames":
            return kind is not dict or all(fits(key, rule, root) for key in value)
        case "properties":
            return kind is not dict or all(fits(value[key], rule[key], root) for key in value if key in rule)
        case "additionalProperties":
            known = schema.get("properties", ())
            return kind is not dict or all(fits(value[key], rule, root) for key in value if key not in known)
    raise AssertionError(keyword)
