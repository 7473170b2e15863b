"""What a model is shown of a definition: its code, its docs, and the things around it that it uses."""

import inspect
import re
from collections.abc import Iterator

from harness.code.definitions import Definition
from harness.code.layout import reindent
from harness.code.source import SourceFile
from harness.languages.syntax import Kind
from harness.languages.trees import Node, is_comment, is_loose_string, text_of

_LONGEST_CONTEXT = 240
"""Characters of a neighbour that are worth showing whole."""


def whole(file: SourceFile, one: Definition) -> str:
    return _dedented(file, one, file.text(one.comments[0].start_byte if one.comments else one.start, one.end))


def code_of(file: SourceFile, node: Node) -> str:
    """Return a node's code, moved to the margin."""
    return reindent(file.indent_at(node.start_byte) + file.text(node.start_byte, node.end_byte), file.syntax, "")


def without_docs(file: SourceFile, one: Definition) -> str:
    """A model copies a docstring that it is shown in place, and writing is the slow part."""
    if not one.docstring or not one.body or one.body.named_child_count == 1:
        return _dedented(file, one, file.text(one.start, one.end))
    before, after = file.text(one.start, one.docstring.start_byte), file.text(one.docstring.end_byte, one.end)
    return _dedented(file, one, before + after.lstrip().removeprefix(";").lstrip())


def head(file: SourceFile, one: Definition) -> str:
    """Return all that comes before the body."""
    body = one.body
    while body and body.prev_sibling and is_comment(body.prev_sibling):
        body = body.prev_sibling
    return _dedented(file, one, file.text(one.start, body.start_byte if body else one.end).rstrip())


def head_of_container(file: SourceFile, container: Node) -> str:
    """Return what opens a block of methods, such as `impl<T> Display for Cart<T>`, on one line."""
    return " ".join(file.text(container.start_byte, container.children[-1].start_byte).split())


def docs(file: SourceFile, one: Definition) -> str:
    """Return a definition's own docs, or else those of a module that holds little else."""
    if one.docstring:
        return _unquoted(text_of(one.docstring))
    if one.comments:
        lines = [line for comment in one.comments for line in text_of(comment).splitlines()]
        return "\n".join(file.syntax.comment_marks.sub("", line) for line in lines).strip()
    if one.parent:
        return ""
    is_alone = sum(other.kind is not Kind.VALUE and not other.parent for other in file.definitions) <= 2
    strings = [node for node in file.root.named_children if is_loose_string(node)]
    return "\n".join(_unquoted(text_of(node)) for node in strings) if is_alone and file.syntax.has_docstrings else ""


def context(file: SourceFile, one: Definition, limit: int) -> str:
    return "\n\n".join(nearby(file, one, limit).values())


def nearby(file: SourceFile, one: Definition, limit: int) -> dict[Definition, str]:
    """The constants and types that it uses, what those are made from, and how its object is made. None that is long."""
    parts, near = {}, list(neighbours(file, one))
    made_from = (
        inner for other in near if other.kind not in (Kind.CLASS, Kind.FUNCTION) for inner in neighbours(file, other)
    )
    for other in dict.fromkeys([*near, *made_from]):
        text = without_docs(file, other)
        if other.kind is Kind.CLASS and len(text) > _LONGEST_CONTEXT:  # Its fields may fit without their docs.
            text = re.sub(rf"(?m)^\s*{re.escape(file.syntax.comment)}.*\n", "", text)
        if len(text) <= min(limit, _LONGEST_CONTEXT):
            parts[other] = text
            limit -= len(text)
    return parts


def neighbours(file: SourceFile, one: Definition) -> Iterator[Definition]:
    """Yield the constants and types of its file that a definition uses, and the constructor of its class."""
    makers = file.syntax.constructors[:1]
    for other in file.definitions:
        is_named = other.name in one.names.free or (other.name,) == one.scope
        is_used = not other.scope and is_named and other.kind is not Kind.FUNCTION
        is_maker = bool(one.scope) and other.scope == one.scope and other.name in makers
        if (is_used or is_maker) and not other.holds(one):
            yield other


def _dedented(file: SourceFile, one: Definition, text: str) -> str:
    return reindent(file.indent_at(one.start) + text, file.syntax, "")


def _unquoted(literal: str) -> str:
    return inspect.cleandoc(
        re.sub(r"""^\w*("{3}|'{3}|"|')(.*)\1$""", r"\2", literal, flags=re.DOTALL).replace("\r", "")
    )
