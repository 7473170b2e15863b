"""The numbers and strings that code spells out."""

import re
from collections.abc import Iterator

from harness.languages.syntax import Syntax
from harness.languages.trees import Node, text_of, walk

_QUOTED = re.compile(r"""(?s)\w*#*("{3}|'{3}|["'`])(.*)\1#*""")
_NUMBER = re.compile(r"0[xob]\w+|\d[\d_]*(\.\d*[1-9])?")


def literal_nodes(root: Node, syntax: Syntax) -> Iterator[Node]:
    """Yield each number and string, but none in docs."""
    for node in walk(root, lambda node: node.type not in syntax.strings and not syntax.is_filler(node)):
        if node.type in syntax.strings or (not node.child_count and text_of(node)[:1].isdigit()):
            yield node


def literals_in(root: Node, syntax: Syntax) -> list[str]:
    """Return each string without its quotation marks, and each number without its sign and its type."""
    return [_bare(text_of(node)) for node in literal_nodes(root, syntax)]


def _bare(literal: str) -> str:
    if quoted := _QUOTED.fullmatch(literal):
        return quoted[2]
    return number[0].rstrip("_") if (number := _NUMBER.match(literal)) else literal
