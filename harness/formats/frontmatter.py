"""Markdown front matter: read it, and set fields in it with every other byte kept."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from harness.errors import Unreadable
from harness.formats import strict_yaml
from harness.formats.text import decode_exactly, encode_exactly, newline_of, unix_lines

# Lines as YAML counts them.
_LINE = re.compile("[^\r\n\x85\u2028\u2029]*(?:\r\n|.|$)", re.DOTALL)
_MISPLACED = re.compile(r"\+\+\+[ \t]*[\r\n]|\s+---[ \t]*[\r\n]+[\w-]+:\s")
_EMPTY_ENTRY = re.compile(r"[^:]+:([ \t]+#[^\r\n]*)?\s*")
_PLAIN = re.compile(r"[^\W\d_][\w /.'()-]*")


@dataclass(frozen=True)
class Note:
    fields: dict[str, Any]
    body: str
    lines: list[str]
    closing: int
    """The index in `lines` of the closing `---`; 0 when there is no front matter."""
    spans: Mapping[str, tuple[int, int]]


def read(data: bytes) -> Note:
    text = decode_exactly(data)
    lines = list(filter(None, _LINE.findall(text)))
    if _MISPLACED.match(text):
        raise Unreadable("its front matter is TOML, or is not on the first line. Start the file with --- and YAML.")
    if not lines or lines[0].rstrip() != "---":
        return Note({}, unix_lines(text), lines, 0, {})
    closing = next((n for n in range(1, len(lines)) if lines[n].rstrip() in ("---", "...")), 0)
    if not closing:
        raise Unreadable("its front matter has no closing --- line. Add one.")
    try:
        parsed = strict_yaml.parse(unix_lines("".join(lines[1:closing])))
    except Unreadable as error:
        raise Unreadable(f"its front matter cannot be read (line {error.line + 1}): {error}", error.line + 1) from None
    if not isinstance(parsed.value, dict | None):
        raise Unreadable("its front matter is not a set of `key: value` fields.", 2)
    return Note(parsed.value or {}, unix_lines("".join(lines[closing + 1 :])), lines, closing, parsed.spans)


def fill(data: bytes, values: Mapping[str, Any]) -> bytes:
    if not values:
        return data
    note = read(data)
    newline = newline_of("".join(note.lines[:1]))
    lines = list(note.lines) if note.closing else ["---" + newline, "---" + newline, *note.lines]
    first_entry = note.lines[min(note.spans.values())[0]] if note.spans else ""
    indent = first_entry[: len(first_entry) - len(first_entry.lstrip(" "))]
    added = ""
    for key, value in values.items():
        first, last = note.spans.get(key, (0, 0))
        empty = _EMPTY_ENTRY.fullmatch(lines[first]) if first and note.fields[key] is None else None
        entry = f"{indent}{_render(key)}: {_render(value)}{(empty and empty[1]) or ''}{newline}"
        if empty and value and isinstance(value, list):
            lines[first] += "".join(f"{indent}  - {_render(member)}{newline}" for member in value)
        elif first:
            lines[first : last + 1] = [entry] + [""] * (last - first)
        else:
            added += entry
    lines.insert(note.closing or 1, added)
    filled = encode_exactly("".join(lines), data)
    if not _reads_as(filled, {**note.fields, **values}, note.body):
        raise Unreadable("its front matter cannot be edited in place. Write it as one `key: value` a line.")
    return filled


def _reads_as(data: bytes, fields: dict[str, Any], body: str) -> bool:
    try:
        note = read(data)
    except Unreadable:
        return False
    return (note.fields, note.body) == (fields, body)


def _render(value: Any) -> str:
    """One line that YAML 1.1 and 1.2 readers both take as `value`."""
    if isinstance(value, list):
        return "[" + ", ".join(map(_render, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_render(key)}: {_render(inner)}" for key, inner in value.items()) + "}"
    if not isinstance(value, str):
        return json.dumps(value)
    if _PLAIN.fullmatch(value) and yaml.safe_load(value) == value:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=2**30).rstrip("\n")
