"""A note's front matter, in YAML, TOML or JSON: read it, and fill fields in with every other byte kept."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Protocol

from msgspec import Struct

from harness.errors import Unreadable
from harness.formats.frontmatter import json_dialect, toml_dialect, yaml_dialect
from harness.formats.text import decode_exactly, encode_exactly, newline_of, unix_lines


class Dialect(Protocol):
    """Each function takes the text between the fences."""

    def parse(self, block: str) -> Any: ...

    def fill(self, block: str, values: Mapping[str, Any], newline: str) -> str: ...


_DIALECTS: dict[str, Dialect] = {
    "---": yaml_dialect,
    "---yaml": yaml_dialect,
    "+++": toml_dialect,
    "---toml": toml_dialect,
    ";;;": json_dialect,
    "---json": json_dialect,
}
_OPENING = re.compile(r"(---|\+\+\+|;;;)([a-z]*)[ \t]*(?:\r\r\n|\r\n|\r|\n|\Z)")
_JSON_OBJECT = re.compile(r'\s*\{\s*["}]')
_METADATA_KEY = "(?:title|tags|date|authors?|category|slug|layout|keywords)"
# Each works only at the top of a file, so a new block above it would bury it.
_OTHER_PROPERTIES = {
    "front matter that is not on the first line": r"[\s\ufeff]+(---|\+\+\+|;;;)[ \t]*\n+[\"\w-]+ ?[:=]",
    "properties written as `key:: value`": r"\s*(- )?[^\s:`]+::( |\n|$)",
    "Org properties": r"\s*(#\+\w+:|:PROPERTIES:)",
    "a Pandoc title block": r"% \S",
    "properties that have no opening --- line": (
        rf"(title|tags): |{_METADATA_KEY}: .*\n[\w-]+:\s|([\w-]+: .*\n)+---[ \t]*\n|\"\w+\": "
    ),
}


class ParsedNote(Struct, frozen=True):
    fields: dict[str, Any]
    body: str


class Block(Struct, frozen=True):
    """Where the front matter is, as offsets into the file's text."""

    dialect: Dialect | None
    """It is None for a language that is not read here, such as JavaScript."""
    start: int
    stop: int
    body_start: int


def locate(text: str) -> Block | None:
    if _JSON_OBJECT.match(text):
        stop = json_dialect.end_of_object(text)
        return Block(json_dialect, 0, stop, stop)
    if not (opening := _OPENING.match(text)):
        return None
    fence = opening[1]
    closers = r"---|\.\.\." if fence == "---" else re.escape(fence)
    closing = re.compile(rf"(?<=[\r\n])(?:{closers})[ \t]*(?:\r\r\n|\r\n|\r|\n|\Z)").search(text, opening.end())
    if not closing:
        raise Unreadable(f"its front matter has no closing {fence} line. Add one.")
    dialect = _DIALECTS.get(fence + opening[2])
    if dialect is yaml_dialect and _JSON_OBJECT.match(text, opening.end()):
        dialect = json_dialect
    return Block(dialect, opening.end(), closing.start(), closing.end())


def split(text: str) -> tuple[str, str]:
    """Split off the front matter, unparsed. A rule that nothing closes, or a stray brace, is part of the body."""
    with suppress(Unreadable):
        if block := locate(text):
            return text[: block.body_start], text[block.body_start :]
    return "", text


def read(data: bytes) -> ParsedNote:
    text = decode_exactly(data)
    if block := locate(text):
        return ParsedNote(_fields(text, block), unix_lines(text[block.body_start :]))
    body = unix_lines(text)
    for name, pattern in _OTHER_PROPERTIES.items():
        if re.match(pattern, body[:2000], re.IGNORECASE):
            raise Unreadable(f"it opens with {name}, which new front matter would bury.")
    return ParsedNote({}, body)


def _fields(text: str, block: Block) -> dict[str, Any]:
    if block.dialect is None:
        raise Unreadable("its front matter is not YAML, TOML or JSON.")
    try:
        fields = block.dialect.parse(unix_lines(text[block.start : block.stop]))
    except Unreadable as error:
        line = error.line + bool(block.start)
        raise Unreadable(f"its front matter cannot be read (line {line}): {error}", line) from None
    if not isinstance(fields, dict | None):
        raise Unreadable("its front matter is not a set of `key: value` fields.", 2)
    return fields or {}


def is_blank(value: Any) -> bool:
    """Return whether a field holds nothing that a person typed, as with `tags:` over one empty item."""
    if isinstance(value, list):
        return all(map(is_blank, value))
    return value is None or value == {} or (isinstance(value, str) and not value.strip())


def fill(data: bytes, values: Mapping[str, Any]) -> bytes:
    """Set fields, in the dialect that the note has. A note with no front matter gets YAML."""
    if not values:
        return data
    note, text = read(data), decode_exactly(data)
    newline = newline_of(text)
    if (block := locate(text)) and block.dialect:
        text = (
            text[: block.start]
            + block.dialect.fill(text[block.start : block.stop], values, newline)
            + text[block.stop :]
        )
    else:
        text = f"---{newline}{yaml_dialect.fill('', values, newline)}---{newline}{text}"
    filled = encode_exactly(text, data)
    if not _reads_as(filled, ParsedNote({**note.fields, **values}, note.body)):
        raise Unreadable("its front matter cannot be edited in place. Write it as one field a line.")
    return filled


def _reads_as(data: bytes, expected: ParsedNote) -> bool:
    try:
        return read(data) == expected
    except Unreadable:
        return False
