"""The way in which each part is easiest to read."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, groupby
from typing import Any, NamedTuple, TypeGuard

from markupsafe import Markup
from msgspec import Struct

from harness.errors import Unreadable
from harness.formats import frontmatter, subtitles
from harness.formats.text import unix_lines
from harness.policy.items import PREPARED
from harness.review.contents import Part
from harness.web import diffs, markdown
from harness.web.diffs import FileDiff

_CHARACTERS_AT_ONCE = 400_000
_OPENING = 600


class Field(NamedTuple):
    name: str
    old: str | None
    new: str | None


class PassageRow(NamedTuple):
    """A cue or a paragraph, and what was made of it."""

    source: str
    output: str
    source_line: int = 1
    line: int = 1
    """Where each of the two begins in its file."""
    time: str = ""


class Record(NamedTuple):
    """An object of a JSON report."""

    heading: str
    fields: Sequence[Field]


class Rendering(Struct, frozen=True):
    fields: Sequence[Field] = ()
    opening: str = ""
    """A note whose fields alone have changed opens with this text, by which the person judges them."""
    report: Markup | None = None
    records: Sequence[Record] = ()
    json: str = ""
    """The text behind the records."""
    pairs: Sequence[PassageRow] = ()
    diffs: Sequence[FileDiff] = ()
    exact: Sequence[FileDiff] = ()
    """The lines behind a table of fields, which shows no comments or layout."""
    given: str = ""


def first_of(parts: Sequence[Part]) -> dict[str, Rendering]:
    """Return as many parts as make a quick page. The browser asks for the others as they come into view."""
    sizes = (len(part.patch) + len(part.source) + len(part.output) for part in parts)
    before_each = zip(parts, accumulate(sizes, initial=0), strict=False)
    return {part.name: of(part) for part, before in before_each if before < _CHARACTERS_AT_ONCE}


def of(part: Part) -> Rendering:
    if not part.patch:
        return _report(part)
    files = diffs.side_by_side(part.patch)
    if part.source_name not in ("", PREPARED, part.name):
        return Rendering(pairs=_pairs(part), diffs=[file for file in files if not file.is_one_sided])
    if part.source_name == part.name and diffs.is_prose(part.name):
        with suppress(Unreadable):
            old, new = (frontmatter.read(text.encode()) for text in (part.source, part.output))
            if old.fields != new.fields and old.body == new.body:
                opening = old.body.strip()[:_OPENING] + "…" * (len(old.body.strip()) > _OPENING)
                return Rendering(fields=_fields(old.fields, new.fields), opening=opening, exact=files)
            if old.fields != new.fields:
                return Rendering(fields=_fields(old.fields, new.fields), diffs=files)
    return Rendering(diffs=files)


def _report(part: Part) -> Rendering:
    if form := part.form:
        rows = [Field(heading, text, text) for heading, text in form.rows()]
        return Rendering(records=[Record("", rows)], json=part.output, given=part.source)
    if entry := part.entry:
        in_full = "" if entry.heading == entry.title else entry.heading
        return Rendering(fields=_fields(entry.details, entry.details), opening=in_full, given=part.source)
    if _cues(part.output) and _cues(part.source):
        return Rendering(pairs=_pairs(part))
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(part.output), dict | list):
            indented = json.dumps(value, indent=2, ensure_ascii=False)
            return Rendering(records=list(_records(value)), json=indented, given=part.source)
    with suppress(Unreadable):
        if fields := (note := frontmatter.read(part.output.encode())).fields:
            return Rendering(fields=_fields(fields, fields), report=markdown.rendered(note.body), given=part.source)
    return Rendering(report=markdown.rendered(part.output), given=part.source)


def _records(value: dict[str, Any] | list[Any], heading: str = "") -> Iterator[Record]:
    """Yield an object's plain fields, and then each object in its lists."""
    if _lists_objects(value):
        for number, entry in enumerate(value, 1):
            yield from _records(entry, f"{heading} {number} of {len(value)}".strip())
        return
    fields = value if isinstance(value, dict) else {"entries": value}
    if plain := {name: inner for name, inner in fields.items() if not _lists_objects(inner)}:
        yield Record(heading, _fields(plain, plain))
    for name in (name for name in fields if name not in plain):
        yield from _records(fields[name], f"{heading}, {name}:" if heading else f"{name}:")


def _lists_objects(value: Any) -> TypeGuard[list[dict[str, Any]]]:
    return isinstance(value, list) and bool(value) and all(isinstance(entry, dict) for entry in value)


def _fields(old: dict[str, Any], new: dict[str, Any]) -> list[Field]:
    return [
        Field(str(name), *(_spelled(side[name]) if name in side else None for side in (old, new))) for name in old | new
    ]


def _spelled(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_spelled, value))
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_spelled(inner)}" for name, inner in value.items())
    return "" if value is None else str(value)


def _cues(text: str) -> list[subtitles.Cue]:
    with suppress(Unreadable):
        return subtitles.read(text.encode()) if subtitles.are_subtitles(text.encode()) else []
    return []


def _pairs(part: Part) -> list[PassageRow]:
    """Pair the two texts by cue or by paragraph where those match, and otherwise whole."""
    old, new = _cues(part.source), _cues(part.output)
    if old and [(cue.start_ms, cue.end_ms) for cue in old] == [(cue.start_ms, cue.end_ms) for cue in new]:
        return [
            PassageRow(one.text, other.text, one.text_lines.start + 1, other.text_lines.start + 1, _clock(one.start_ms))
            for one, other in zip(old, new, strict=True)
        ]
    sources, outputs = _paragraphs(part.source), _paragraphs(part.output)
    if len(sources) != len(outputs):
        return [PassageRow(part.source, part.output)]
    return list(map(PassageRow, sources.values(), outputs.values(), sources, outputs))


def _paragraphs(text: str) -> dict[int, str]:
    """Return each paragraph by the number of its first line."""
    numbered = enumerate(unix_lines(text).split("\n"), 1)
    runs = (list(lines) for has_text, lines in groupby(numbered, key=lambda line: bool(line[1])) if has_text)
    return {lines[0][0]: "\n".join(line for _, line in lines) for lines in runs}


def _clock(milliseconds: int) -> str:
    minutes, seconds = divmod(milliseconds // 1000, 60)
    return f"{minutes}:{seconds:02}"
