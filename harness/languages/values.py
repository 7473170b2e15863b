"""What all languages share to make a failing check tell its values, when its message does not."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.languages.trees import Node, text_of

# Grammars agree on these words in the types of their nodes.
_COMPUTED = re.compile(r"call|attribute|subscript|await|binary|(member|selector|field|index)_expression")
_GROUPS = ("parenthesized_expression", "not_operator", "unary_expression", "boolean_operator")
_COMPARISONS = ("==", "!=", "===", "!==", "<", "<=", ">", ">=")
_LONGEST_VALUE = 600


class _Watched(NamedTuple):
    test: str
    expression: str
    is_logged_on_failure: bool


class ValueLog:
    """Each line of the log is `=`, a number that it has given out, a space and a value."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.test = ""
        """The test that is being edited."""
        self._watched: list[_Watched] = []

    def number(self, expression: str, *, on_failure: bool) -> int:
        """A value that is logged only when its check fails counts the first time, and any other the last time."""
        self._watched.append(_Watched(self.test, " ".join(expression.split()), on_failure))
        return len(self._watched) - 1

    def read(self, lines: Sequence[str]) -> dict[str, list[str]]:
        """Return lines such as `total(cart) = 3`, by test."""
        values: dict[int, str] = {}
        for found in filter(None, (re.fullmatch(r"=([0-9]{1,6}) (.+)", line) for line in lines)):
            if (number := int(found[1])) < len(self._watched):
                is_settled = number in values and self._watched[number].is_logged_on_failure
                values[number] = values[number] if is_settled else found[2]
        told: dict[str, list[str]] = {}
        for number, value in sorted(values.items()):
            test, expression, _ = self._watched[number]
            told.setdefault(test, []).append(
                f"{expression} = {value[:_LONGEST_VALUE]}{'...' * (len(value) > _LONGEST_VALUE)}"
            )
        return told


def operands(condition: Node) -> list[Node]:
    """Return what a condition compares or passes to a predicate, but for literals and plain variables."""
    return [node for node in _operands(condition) if _COMPUTED.match(node.type)]


def _operands(condition: Node) -> Iterator[Node]:
    operator = text_of(condition.child_by_field_name("operator"))
    if condition.type in _GROUPS or operator in ("&&", "||"):
        for part in condition.named_children:
            yield from _operands(part)
    elif condition.type == "comparison_operator" or operator in _COMPARISONS:
        yield from condition.named_children
    elif (function := condition.child_by_field_name("function")) and function.named_children:
        yield from (node for node in function.named_children[:1] if is_a_call(node))
        yield from arguments_of(condition)
    else:
        yield from arguments_of(condition)


def arguments_of(call: Node) -> list[Node]:
    arguments = call.child_by_field_name("arguments")
    return arguments.named_children if arguments and "argument" in arguments.type else []


def is_a_call(node: Node) -> bool:
    return node.type.startswith("call")
