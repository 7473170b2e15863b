"""Indent new code to fit its file, and give it back the comments of the old."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from harness.languages.protocol import Syntax
from harness.languages.trees import Node, is_comment, is_loose_string, walk


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def width_of(line: str) -> int:
    return len(indent_of(line).expandtabs(4))


def reindent(code: str, syntax: Syntax, indent: str, unit: str | None = None) -> str:
    """Move code so that its first line starts at `indent`, and each level adds `unit`. Strings stay as they are."""
    lines = code.split("\n")
    frozen, docs = _rows_in_strings(syntax.parse(code.encode(errors="replace")), syntax)
    base = indent_of(lines[0])
    free = [row for row, line in enumerate(lines) if line.strip() and row not in frozen]
    deeper = [indent_of(lines[row]) for row in free if width_of(lines[row]) > width_of(base)]
    only_shifts = unit is None or not deeper or deeper[0] == base + unit
    levels = [(width_of(base), indent)]
    for row in free:
        line, width = lines[row], width_of(lines[row])
        if only_shifts and line.startswith(base):
            lines[row] = indent + line.removeprefix(base)
        elif row in docs or (line.lstrip().startswith("*") and width == levels[-1][0] + 1):
            lines[row] = levels[-1][1] + " " * (width - levels[-1][0]) + line.lstrip()
        else:
            while len(levels) > 1 and width < levels[-1][0]:
                levels.pop()
            if width > levels[-1][0]:
                levels.append((width, levels[-1][1] + (unit or syntax.indent)))
            lines[row] = levels[-1][1] + line.lstrip()
    return "\n".join(line if line.strip() or row in frozen else "" for row, line in enumerate(lines))


def _rows_in_strings(root: Node, syntax: Syntax) -> tuple[set[int], set[int]]:
    """The rows that start inside a string: those of data, and those of docstrings."""
    data: set[int] = set()
    docs: set[int] = set()
    for node in walk(root, lambda node: node.type not in syntax.strings):
        if node.type in syntax.strings:
            rows = docs if node.parent and is_loose_string(node.parent) else data
            rows.update(range(node.start_point.row + 1, node.end_point.row + 1))
    return data, docs


class _Line(NamedTuple):
    key: str
    """Its code, with its indentation but no other spacing."""
    text: str
    """With its comment, and the comments and blank lines above it."""
    has_remarks: bool


def keep_remarks(old: str, new: str, syntax: Syntax) -> str:
    """Give each unchanged line its old comments and spacing, so that the diff holds only the repair."""
    before, after = _code_lines(old, syntax), _code_lines(new, syntax)
    merged = [line.text for line in after]
    matcher = SequenceMatcher(None, [line.key for line in before], [line.key for line in after], autojunk=False)
    for old_row, new_row, size in matcher.get_matching_blocks():
        for step in range(size):
            if not after[new_row + step].has_remarks:
                merged[new_row + step] = before[old_row + step].text
    result = "\n".join(merged)
    is_same = syntax.normal_form(syntax.parse(result.encode())) == syntax.normal_form(syntax.parse(new.encode()))
    return result if is_same else new


def _code_lines(code: str, syntax: Syntax) -> list[_Line]:
    data = bytearray(code.encode())
    for node in walk(syntax.parse(bytes(data))):
        if is_comment(node):
            data[node.start_byte : node.end_byte] = re.sub(rb"[^\n]", b" ", data[node.start_byte : node.end_byte])
    lines, pending, has_remarks = [], [], False
    for text, bare in zip(code.split("\n"), data.decode().split("\n"), strict=True):
        pending.append(text)
        has_remarks |= text != bare
        if bare.strip():
            key = indent_of(bare) + "".join(bare.replace("'", '"').split()).rstrip(";")
            lines.append(_Line(key, "\n".join(pending), has_remarks))
            pending, has_remarks = [], False
    return [*lines, _Line("", "\n".join(pending), has_remarks)] if pending else lines
