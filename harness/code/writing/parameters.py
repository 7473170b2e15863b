"""What a function takes, in the same terms for every language."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.code.definitions import Definition
from harness.languages.trees import Node, is_comment, text_of


class Parameter(NamedTuple):
    name: str
    type: str = ""
    default: str = ""
    is_optional: bool = False
    takes_the_rest: bool = False
    needs_its_name: bool = False


def parameters_of(function: Definition) -> list[Parameter]:
    """Return those that a caller passes, so not a method's own object."""
    return [one for one in _declared(function.function) if one.name not in function.syntax.self_names]


def _declared(function: Node | None) -> Iterator[Parameter]:
    if lone := function and function.child_by_field_name("parameter"):
        yield Parameter(text_of(lone))
    listed, is_past_a_star = function and function.child_by_field_name("parameters"), False
    for node in listed.named_children if listed else ():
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
