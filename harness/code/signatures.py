"""The signatures in a file: what it declares, without the bodies."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from harness.languages.syntax import Declared, Kind, Syntax
from harness.languages.trees import Node, is_comment, text_of

_LONGEST = 400
_DEPRECATION = re.compile(r"\b(deprecated|renamed)\b:*(?:(?!\n\s*\n|\*/|\"\"\").){0,160}", re.IGNORECASE | re.DOTALL)
_OPENING_LINES = 1500
"""So many characters at the start of a function hold its docs, and any warning that it gives."""


class Signature(NamedTuple):
    owner: str
    """The class or interface that it is a member of, if any."""
    name: str
    text: str
    path: str
    parameters: tuple[str, ...] = ()
    deprecation: str = ""
    """What it says of itself, if it is deprecated. That often names what to use."""

    @property
    def full_name(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name


def signatures_in(path: str, code: bytes, syntax: Syntax, bare: Collection[str]) -> Iterator[Signature]:
    """Yield the signatures in order. `bare` are the types of node that declare a name with no body or value."""
    pending = [(syntax.parse(code), "")]
    while pending:
        node, owner = pending.pop()
        declared = syntax.declared_at(node) or _declared_bare(node, bare)
        if not (declared and declared.name and declared.name.type.endswith("identifier")):
            pending += ((child, owner) for child in reversed(node.named_children))
            continue
        name, body = text_of(declared.name), (declared.function or node).child_by_field_name("body")
        has_members = declared.kind is Kind.CLASS and body is not None
        head = code[node.start_byte : body.start_byte if body else node.end_byte]
        note = "" if has_members else _deprecation(node, syntax)
        yield Signature(
            owner, name, _on_one_line(head.decode(errors="replace"), syntax), path, _parameters(declared), note
        )
        if has_members and body:
            pending.append((body, name))


def _declared_bare(node: Node, bare: Collection[str]) -> Declared | None:
    name = (node.child_by_field_name("name") or node.child_by_field_name("left")) if node.type in bare else None
    return Declared(name, Kind.VALUE, node) if name else None


def _parameters(declared: Declared) -> tuple[str, ...]:
    listed = declared.function.child_by_field_name("parameters") if declared.function else None
    named = (re.match(r"[*.]*[\w$]*", text_of(one)) for one in (listed.named_children if listed else ()))
    return tuple(name[0] for name in named if name and name[0])


def _on_one_line(text: str, syntax: Syntax) -> str:
    text = re.sub(rf"(?s)/\*.*?\*/|(^|\s){re.escape(syntax.comment)}\s[^\n]*", " ", text[: 20 * _LONGEST])
    line = " ".join(text.split()).replace("( ", "(").replace(", )", ")").rstrip(":;")
    return line if len(line) <= _LONGEST else f"{line[:_LONGEST]}…"


def _deprecation(node: Node, syntax: Syntax) -> str:
    outer = node.parent if node.parent and node.parent.type in syntax.wrappers else node
    above = outer.prev_named_sibling
    text = (text_of(above) if above and is_comment(above) else "") + text_of(outer)[:_OPENING_LINES]
    return " ".join(found[0].split()) if (found := _DEPRECATION.search(text)) else ""
