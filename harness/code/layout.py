"""Indent new code to fit its file."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from harness.languages.syntax import Syntax
from harness.languages.trees import Node, is_comment, is_loose_string, walk


class Bracket(NamedTuple):
    """The round or square bracket inside which a row begins."""

    row: int
    is_hanging: bool
    """If not, the row is lined up with what follows the bracket."""


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def width_of(line: str) -> int:
    return len(indent_of(line).expandtabs(4))


def reindent(code: str, syntax: Syntax, indent: str, unit: str | None = None) -> str:
    """Move code so that its first line starts at `indent`, and each level adds `unit`. Strings stay as they are."""
    old, new = code.split("\n"), code.split("\n")
    root = syntax.parse(code.encode(errors="replace"))
    frozen, docs = _rows_in_strings(root, syntax)
    brackets, base = continued_rows(root, syntax), indent_of(old[0])
    only_shifts = unit is None or _unit_in(old, root, syntax) in ("", unit)
    levels = [(width_of(base), indent)]
    for row, line in enumerate(old):
        if row in frozen:
            continue
        width, bracket = width_of(line), brackets.get(row)
        if not line.strip():
            new[row] = ""
        elif only_shifts and line.startswith(base):
            new[row] = indent + line.removeprefix(base)
        elif bracket and not bracket.is_hanging and width > width_of(old[bracket.row]):
            new[row] = indent_of(new[bracket.row]) + " " * (width - width_of(old[bracket.row])) + line.lstrip()
        elif row in docs or (line.lstrip().startswith("*") and width == levels[-1][0] + 1):
            new[row] = levels[-1][1] + " " * (width - levels[-1][0]) + line.lstrip()
        else:
            while len(levels) > 1 and width < levels[-1][0]:
                levels.pop()
            if width > levels[-1][0]:
                levels.append((width, levels[-1][1] + (unit or syntax.indent)))
            new[row] = levels[-1][1] + line.lstrip()
    return "\n".join(new)


def unit_of(code: str, syntax: Syntax) -> str:
    """Return what one level adds to the indentation of some code, or nothing if it has only one level."""
    return _unit_in(code.split("\n"), syntax.parse(code.encode(errors="replace")), syntax)


def tokens_in(root: Node, syntax: Syntax) -> Iterator[Node]:
    """Yield the leaves of a tree, with each string and each comment as one."""

    def is_whole(node: Node) -> bool:
        return node.type in syntax.strings or is_comment(node) or not node.child_count

    return (
        node for node in walk(root, lambda node: not is_whole(node)) if is_whole(node) and (node.text or b"").strip()
    )


def continued_rows(root: Node, syntax: Syntax) -> dict[int, Bracket]:
    """Return the rows whose indentation shows no level, since they only go on with a list or a call."""
    rows: dict[int, Bracket] = {}
    opened: list[tuple[Node, Node]] = []
    tokens = [token for token in tokens_in(root, syntax) if not is_comment(token)]
    for token, following in pairwise(tokens):
        if token.type in ("(", "[", "{"):
            opened.append((token, following))
        elif token.type in (")", "]", "}") and opened:
            opened.pop()
        if opened and following.start_point.row > token.end_point.row:
            bracket, first = opened[-1]
            is_lined_up = first.start_point.column == following.start_point.column
            is_hanging = first.start_point.row > bracket.start_point.row or not is_lined_up
            if bracket.type != "{" or not is_hanging:
                with_its_comments = range(token.end_point.row + 1, following.start_point.row + 1)
                rows |= dict.fromkeys(with_its_comments, Bracket(bracket.start_point.row, is_hanging))
    return rows


def _unit_in(lines: list[str], root: Node, syntax: Syntax) -> str:
    in_strings, brackets = set.union(*_rows_in_strings(root, syntax)), continued_rows(root, syntax)
    deeper = [
        row
        for row, line in enumerate(lines)
        if line.strip() and width_of(line) > width_of(lines[0]) and row not in in_strings
        if not re.match(r"\s*\*(/| |$)", line)  # The stars of a block comment are set in by one.
    ]
    levels = [row for row in deeper if row not in brackets] or [row for row in deeper if brackets[row].is_hanging]
    return indent_of(lines[levels[0]]).removeprefix(indent_of(lines[0])) if levels else ""


def _rows_in_strings(root: Node, syntax: Syntax) -> tuple[set[int], set[int]]:
    """The rows that start inside a string: those of data, and those of docstrings."""
    data: set[int] = set()
    docs: set[int] = set()
    for node in walk(root, lambda node: node.type not in syntax.strings):
        if node.type in syntax.strings:
            rows = docs if node.parent and is_loose_string(node.parent) else data
            rows.update(range(node.start_point.row + 1, node.end_point.row + 1))
    return data, docs
