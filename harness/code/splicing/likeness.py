"""Measure how much of some old code is left in a new version of it."""

import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import pairwise

from harness.code.definitions import Definition
from harness.code.parts import Statement
from harness.code.source import SourceFile

Shape = Counter[tuple[str, str]]
"""Each pair of neighbouring tokens, counted. Two of these compare in linear time."""


def shape_of(file: SourceFile, code: Definition | Statement) -> Shape:
    return Counter(pairwise(file.syntax.normal_form(code.node)))


def distance(one: Shape, other: Shape) -> int:
    return (one - other).total() + (other - one).total()


def likeness(one: Shape, other: Shape) -> float:
    return 1 - distance(one, other) / max(one.total() + other.total(), 1)


def line_key(line: str) -> str:
    """Return a line without what a model changes as it copies: spacing, quotation marks and a closing mark."""
    return "".join(line.replace("'", '"').split()).rstrip(";,")


def ratio(old: str, new: str) -> float:
    """Return how alike two lines are, from 0 to 1."""
    return SequenceMatcher(None, line_key(old), line_key(new)).ratio()


def says_something(line: str) -> bool:
    return bool(re.search(r"\w", line))


def body_lines(file: SourceFile, code: Definition | Statement) -> set[str]:
    """Return the keys of the lines of code below a head and its docs."""
    if isinstance(code, Definition) and code.body:
        text = file.text((code.docstring.end_byte if code.docstring else code.head_end), code.end)
    else:
        text = file.text(code.node.start_byte, code.end).split("\n", 1)[-1]
    lines = (line.partition(f" {file.syntax.comment} ")[0] for line in text.split("\n"))
    return {line_key(one) for one in lines if says_something(one) and not one.lstrip().startswith(file.syntax.comment)}
