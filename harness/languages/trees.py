"""Parse and walk syntax trees of any grammar. tree_sitter is slow to load, so the first parse loads it."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib import import_module
from threading import get_ident
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node as Node
    from tree_sitter import Parser
else:
    Node = Parser = object

C_COMMENT_MARKS = re.compile(r"^\s*(/\*+|\*+/?|//) ?|\s*\*/$")


class Grammar(NamedTuple):
    """Names the function that gives a tree-sitter grammar."""

    module: str
    function: str = "language"


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def parser(grammar: Grammar) -> Parser:
    """Return this thread's parser, since one serves a single parse at a time."""
    return _parser(grammar, get_ident())


@cache
def _parser(grammar: Grammar, thread: int) -> Parser:
    import tree_sitter

    return tree_sitter.Parser(tree_sitter.Language(getattr(import_module(grammar.module), grammar.function)()))


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def walk(node: Node, enters: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """Yield a node and all below it, in order. It does not recurse, since generated code nests without limit."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if enters(node):
            pending.extend(reversed(node.children))


def is_comment(node: Node) -> bool:
    return node.type.endswith("comment")


def code_children(node: Node) -> list[Node]:
    """Return a node's named children, without the comments."""
    return [child for child in node.named_children if not is_comment(child)]


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def root_of(node: Node) -> Node:
    while node.parent:
        node = node.parent
    return node


def last_row(node: Node) -> int:
    """Return the row on which a node ends. Some comments take in their line's end."""
    return node.end_point.row - (node.end_point.column == 0)


def is_loose_string(node: Node) -> bool:
    """Return whether a statement is only a string, as a docstring or a directive is."""
    return node.type == "expression_statement" and [child.type for child in node.named_children] == ["string"]


def is_trailing_comma(node: Node) -> bool:
    """Return whether a node is a comma between the last item of a list and its closing bracket."""
    if node.type != ",":
        return False
    before, after = node.prev_sibling, node.next_sibling
    while before and is_comment(before):
        before = before.prev_sibling
    while after and is_comment(after):
        after = after.next_sibling
    return bool(before and before.is_named and after and after.type in (")", "]", "}", ">"))


def line_end(code: bytes, offset: int) -> int:
    newline = code.find(b"\n", offset)
    if newline < 0:
        return len(code)
    return newline - 1 if code[newline - 1 : newline] == b"\r" else newline


def after_line_of(node: Node, code: bytes, text: str) -> Edit:
    end = line_end(code, node.end_byte)
    return Edit(end, end, text)


def add_to_head(root: Node, code: bytes, imports: list[Node], text: str, gap: str, pinned: re.Pattern[str]) -> Edit:
    """Put an import after those that open the file, or else after its opening docs and comments.

    `pinned` matches what must stay above every import, and `gap` parts an import from a definition.
    """
    statements = root.named_children
    head = []
    for node in statements:
        if not (is_loose_string(node) or is_comment(node) or node in imports or pinned.match(text_of(node))):
            break
        head.append(node)
    # A comment that touches the first definition is about that definition.
    below = statements[len(head)] if len(head) < len(statements) else None
    while head and below and is_comment(head[-1]) and head[-1].end_point.row + 1 >= below.start_point.row:
        if pinned.match(text_of(head[-1])):
            break
        below = head.pop()
    if imported := [node for node in head if node in imports]:
        return after_line_of(imported[-1], code, f"\n{text}")
    return after_line_of(head[-1], code, f"\n\n{text}") if head else Edit(0, 0, text + gap)


def add_to_list(items: Sequence[Node], text: str) -> Edit:
    """Add to a list that is parted by commas, in alphabetical order, and on a line of its own if the others are."""
    first, whole = items[0], items[0].parent or items[0]
    opening = (whole.text or b"")[: first.start_byte - whole.start_byte].decode()
    new_line = re.search(r"\n[ \t]*\Z", opening)
    comma = "," + (new_line[0] if new_line else " ")
    if later := next((one for one in items if text_of(one) > text), None):
        return Edit(later.start_byte, later.start_byte, text + comma)
    return Edit(items[-1].end_byte, items[-1].end_byte, comma + text)


def remove_from_list(statement: Node, name: str) -> list[Edit]:
    """Remove the item that ends in a name, with its comma, from a list in a statement."""
    item = next((node for node in reversed(list(walk(statement))) if text_of(node) == name), None)
    while item and item != statement:
        before, after = item.prev_sibling, item.next_sibling
        if after and after.type == "," and after.next_sibling and after.next_sibling.is_named:
            return [Edit(item.start_byte, after.next_sibling.start_byte, "")]
        if before and before.type == ",":
            return [Edit(before.start_byte, item.end_byte, "")]
        item = item.parent
    return []
