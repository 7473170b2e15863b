"""The parameters and the result of a function, and their annotations."""

from typing import NamedTuple

from harness.languages.trees import Node, text_of, walk

RETURN = "return"


class Slot(NamedTuple):
    """A parameter, or the result."""

    annotation: str
    end_of_name: int
    """Where an annotation would go."""
    start_of_default: int | None = None
    is_variadic: bool = False


def slots(function: Node) -> dict[str, Slot]:
    parameters = function.child_by_field_name("parameters")
    assert parameters
    found = {}
    for parameter in parameters.named_children:
        if name := next((node for node in walk(parameter) if node.type == "identifier"), None):
            annotation, default = text_of(parameter.child_by_field_name("type")), parameter.child_by_field_name("value")
            is_variadic = text_of(parameter).startswith("*")
            found[text_of(name)] = Slot(annotation, name.end_byte, default and default.start_byte, is_variadic)
    return {**found, RETURN: Slot(text_of(function.child_by_field_name("return_type")), parameters.end_byte)}


def first_line(function: Node) -> int:
    """Return the line on which Python takes a function to begin, which is that of its first decorator."""
    outer = function.parent if function.parent and function.parent.type == "decorated_definition" else function
    return outer.start_point.row + 1


def gives_a_value(function: Node) -> bool:
    own = walk(function, lambda node: node == function or node.type not in ("function_definition", "lambda"))
    return any(
        node.type == "yield" or (node.type == "return_statement" and text_of(node).split() not in _RETURNS_NOTHING)
        for node in own
    )


_RETURNS_NOTHING = (["return"], ["return", "None"])
