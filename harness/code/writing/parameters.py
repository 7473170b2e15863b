"""What a function takes and is passed, in the same terms for every language."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from harness.code.definitions import Definition
from harness.languages.trees import Node, is_comment, text_of

Arguments = Mapping[str, str]
"""Values by the name of their parameter."""

_LITERALS = {
    "text": r"""[rf]?["'`]""",
    "number": r"-?\d[\d_.]*$",
    "truth": r"(True|False|true|false)$",
    "nothing": r"(None|null|undefined)$",
    "list": r"\[",
    "mapping": r"\{",
}


class Parameter(NamedTuple):
    name: str
    type: str = ""
    default: str = ""
    is_optional: bool = False
    takes_the_rest: bool = False
    needs_its_name: bool = False

    def is_like(self, other: "Parameter") -> bool:
        return (self.name, self.type) == (other.name, other.type)


def kind_of(value: str) -> str | None:
    """Return what sort of literal some code is, if it is one."""
    return next((kind for kind, pattern in _LITERALS.items() if re.match(pattern, value)), None)


def parameters_of(function: Definition) -> list[Parameter]:
    """Return those that a caller passes, so not a method's own object."""
    return [one for one in _declared(function.function) if one.name not in function.syntax.self_names]


def required(function: Definition) -> set[str]:
    return {one.name for one in parameters_of(function) if not one.is_optional}


def listed(function: Definition, arguments: Arguments, has_keywords: bool) -> str | None:
    """Return some arguments as they stand between a call's brackets, if they can."""
    parameters, parts = parameters_of(function), []
    while parameters and parameters[-1].name not in arguments:
        parameters.pop()
    for one in parameters:
        is_an_option = one.is_optional and (one is not parameters[0] or kind_of(one.default) in ("truth", "number"))
        is_by_name = has_keywords and not one.takes_the_rest and (is_an_option or one.needs_its_name)
        filler = one.default if kind_of(one.default) and not has_keywords else ""
        if value := arguments.get(one.name, filler):
            parts.append(f"{one.name}={value}" if is_by_name else value)
        elif not has_keywords:
            return None
    names = {one.name for one in parameters}
    return ", ".join([*parts, *(f"{name}={value}" for name, value in arguments.items() if name not in names)])


def _declared(function: Node | None) -> Iterator[Parameter]:
    if lone := function and function.child_by_field_name("parameter"):
        yield Parameter(text_of(lone))
    all_of_them, is_past_a_star = function and function.child_by_field_name("parameters"), False
    for node in all_of_them.named_children if all_of_them else ():
        text = text_of(node)
        if is_comment(node) or text.startswith("**"):
            continue
        declared_type = text_of(node.child_by_field_name("type")).lstrip(": ")
        default = text_of(node.child_by_field_name("value") or node.child_by_field_name("right"))
        takes_the_rest = bool(re.match(r"\*|(\w+ )?\.\.\.", text))
        is_optional = bool(default or takes_the_rest or re.match(r"\w+\?", text))
        for name in _names_in(node):
            yield Parameter(name, declared_type, default, is_optional, takes_the_rest, is_past_a_star)
        is_past_a_star |= text.startswith("*")


def _names_in(parameter: Node) -> list[str]:
    if declared := parameter.children_by_field_name("name"):
        return list(map(text_of, declared))
    return re.findall(r"\w+", text_of(parameter.child_by_field_name("pattern") or parameter))[:1]
