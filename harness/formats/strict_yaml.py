"""YAML with no surprises: 1.2 scalars, one document, no repeated keys, bounded size, and a line for every value."""

import re
from collections.abc import Iterator
from typing import Any

import yaml
from msgspec import Struct

from harness.errors import Unreadable
from harness.formats import lookalikes

MAX_DEPTH = 40
MAX_VALUES = 50_000
MAX_CHARACTERS = 4_000_000

Where = tuple[str | int, ...]

_CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"[-+]?([0-9]{0,30}\.[0-9]{1,30}|[0-9]{1,30}(\.[0-9]{0,30})?[eE][-+]?[0-9]{1,2})")
_STRING_TAG = "tag:yaml.org,2002:str"


class Parsed(Struct):
    value: Any = None
    lines: dict[Where, int] = {}
    spellings: dict[Where, str] = {}
    """How each number and boolean was written."""
    spans: dict[str, tuple[int, int]] = {}
    """The first and last line of each top-level entry."""
    lookalike: Unreadable | None = None
    """The first character that makes valid YAML mean something other than it seems to."""

    def line(self, *where: str | int) -> int:
        return next((self.lines[where[:n]] for n in range(len(where), 0, -1) if where[:n] in self.lines), 1)


def parse(text: str) -> Parsed:
    reader = _Reader(yaml.parse(text, Loader=yaml.CSafeLoader))
    try:
        parsed = reader.document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = min(mark.line + 1 if mark else 1, text.rstrip("\n").count("\n") + 1)
        # The parser reads on past such a character, and stumbles on a later line.
        if (lookalike := lookalikes.first_in(text, reader.scalars)) and lookalike.line <= line:
            raise lookalike from None
        raise Unreadable(f"this is not valid YAML: {error.problem}. {_hint(text, line)}", line) from None
    except (yaml.YAMLError, UnicodeError):
        raise lookalikes.first_control(text) from None
    if not text.isascii():
        parsed.lookalike = lookalikes.first_in(text, reader.scalars)
    return parsed


def _hint(text: str, line: int) -> str:
    source = text.split("\n")[line - 1]
    if "\t" in source:
        return "Indent with spaces, not tabs."
    if re.search(r"(^|[\s\[,])[*@`%]", source):
        return 'Put quotes round a value that starts with *, @, ` or %, as in "*/5 * * * *" or ["**/*.md"].'
    return "Check the indentation, and put quotes round a value that holds a colon or a bracket."


def _scalar(text: str) -> Any:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


class _Reader:
    """Builds values from parser events, so that limits apply before anything large exists."""

    def __init__(self, events: Iterator[Any]) -> None:
        self.events = events
        self.parsed = Parsed()
        self.anchors: dict[str, tuple[Any, int, int, int]] = {}
        self.values = self.characters = self.deepest = 0
        self.last_line = 1
        self.scalars: list[tuple[yaml.ScalarEvent, bool]] = []

    def document(self) -> Parsed:
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                first = next(self.events)
                if isinstance(first, yaml.ScalarEvent) and not first.value:
                    continue
                if self.values:
                    line = event.start_mark.line + 1 if event.start_mark else 1
                    raise Unreadable("a second YAML document starts here. Keep one in each file.", line)
                self.parsed.value = self.value(first, ())
        return self.parsed

    def spend(self, values: int, characters: int, depth: int, line: int) -> None:
        self.values += values
        self.characters += characters
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise Unreadable(f"it is nested more than {MAX_DEPTH} deep. Flatten it.", line)
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            raise Unreadable("it holds too many values once its aliases are expanded. Make it smaller.", line)

    def value(self, event: Any, where: Where) -> Any:
        line = event.start_mark.line + 1
        self.parsed.lines.setdefault(where, line)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise Unreadable(f"*{event.anchor} is not a known alias. Put quotes round a leading *.", line)
            value, values, characters, height = self.anchors[event.anchor]
            self.spend(values, characters, len(where) + height, line)
            self.last_line = line
            return value
        if event.tag not in (None, _STRING_TAG):
            raise Unreadable(f"the tag {event.tag} is not supported. Put quotes round a leading !.", line)
        values, characters, deepest = self.values, self.characters, self.deepest
        self.deepest = 0
        self.spend(1, 0, len(where), line)
        value = self.scalar(event, where) if isinstance(event, yaml.ScalarEvent) else self.collection(event, where)
        if event.anchor:
            cost = self.values - values, self.characters - characters, self.deepest - len(where)
            self.anchors[event.anchor] = (value, *cost)
        self.deepest = max(self.deepest, deepest)
        return value

    def scalar(self, event: Any, where: Where) -> Any:
        self.spend(0, len(event.value), 0, event.start_mark.line + 1)
        self.reach(event)
        self.scalars.append((event, False))
        if event.style or event.tag:
            return event.value
        value = _scalar(event.value)
        if isinstance(value, int | float):
            self.parsed.spellings[where] = event.value
        return value

    def reach(self, event: Any) -> None:
        # A block scalar ends at the start of the line after it.
        self.last_line = event.end_mark.line + (event.end_mark.column > 0)

    def children(self, start: Any) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event
        if start.flow_style:
            self.reach(event)

    def collection(self, start: Any, where: Where) -> Any:
        if isinstance(start, yaml.SequenceStartEvent):
            return [self.value(event, (*where, n)) for n, event in enumerate(self.children(start))]
        entries: dict[str, Any] = {}
        for event in self.children(start):
            line = event.start_mark.line + 1
            if not isinstance(event, yaml.ScalarEvent):
                raise Unreadable("a key must be a word. Put quotes round a value that starts with a brace.", line)
            key = event.value
            self.scalars.append((event, True))
            if key in entries:
                first = self.parsed.line(*where, key)
                raise Unreadable(f'"{key}" is given twice, on lines {first} and {line}. Keep one.', line)
            self.spend(0, len(key), 0, line)
            self.parsed.lines[(*where, key)] = line
            entries[key] = self.value(next(self.events), (*where, key))
            if not where:
                self.parsed.spans[key] = (line, max(line, self.last_line))
        return {**entries.pop("<<"), **entries} if isinstance(entries.get("<<"), dict) else entries
