"""Have a function log what it does, through `sandbox/compare.py`."""

import ast
from collections.abc import Sequence
from contextlib import suppress

from harness.languages.trees import Edit, Node, text_of, walk

_LITERALS = ("integer", "float", "string", "none")
_MOST_LITERALS, _LONGEST_LITERAL = 8, 12


def watched(function: Node, code: bytes, name: str, near: Sequence[Node]) -> Edit:
    """Give a function an innermost decorator. Before Python 3.9, that could only be a call of a name."""
    literals: dict[str, None] = {}
    for node in (node for one in near for node in walk(one) if node.type in _LITERALS):
        with suppress(ValueError, SyntaxError):
            if len(text_of(node)) <= _LONGEST_LITERAL and text_of(node) not in ("0", "1"):
                literals[ascii(ast.literal_eval(text_of(node)))] = None
    listed = ", ".join(list(literals)[:_MOST_LITERALS])
    decorator = f"__import__('harness_runner.compare').compare.watch({name!a}, [{listed}])"
    indent = code[function.start_byte - function.start_point.column : function.start_byte].decode()
    return Edit(function.start_byte, function.start_byte, f"@eval({decorator!a})\n{indent}")
