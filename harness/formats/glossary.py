"""A glossary: one term and its translation on each line, as CSV, a Markdown table or list, YAML, JSON or `a = b`."""

import csv
import re
from collections.abc import Sequence
from itertools import dropwhile
from typing import NamedTuple

from harness.errors import Unreadable
from harness.formats import locales
from harness.formats.schema import parse_json
from harness.formats.text import decode, one_line

_SEPARATOR = re.compile(r"\t+|[-=]+>|→|=|:\s|：|\s[-–—]\s")
_TABLE_RULE = re.compile(r"[\s|:-]*-[\s|:-]*")
_NO_ROW = re.compile(r"#|```|sep=.$")
_ALTERNATIVES = re.compile(r"\s+/\s+|(?<![ -~])/")
_SOURCE_HEADING = re.compile(r"(source|original|term|word|from)( term| text)?|原文")
_TARGET_HEADING = re.compile(r"(target|translation|translated)( term| text)?|译文|譯文")
_ENGLISH_HEADING = re.compile(r"english( term| text)?|en([-_]\w+)?|英文")
_EXAMPLE = "Write one a line, as in: oven = 烤箱"


class Term(NamedTuple):
    source: str
    translations: list[str]
    """Any one of them will do."""


def terms(rows: Sequence[tuple[str, str]]) -> list[Term]:
    """Return one entry for each term, with all the translations that any row gives it."""
    found: dict[str, Term] = {}
    for sources, translations in rows:
        for source in filter(None, map(str.strip, _ALTERNATIVES.split(sources))):
            term = found.setdefault(source.casefold(), Term(source, []))
            term.translations.extend(filter(None, _ALTERNATIVES.split(translations)))
    return list(found.values())


def read(data: bytes, language: str | None) -> list[tuple[str, str]]:
    """Read the terms and their translations into a language, or raise `Unreadable` if any would be passed over."""
    text = decode(data)
    lines = text.split("\n")
    in_table = any("|" in line and _TABLE_RULE.fullmatch(line) for line in lines)
    rows = _json_rows(text) if re.match(r'\s*(\{|\[\s*[\[{"\]])', text) else _rows(lines, in_table)
    # A sheet may have a title above its headings.
    untitled = list(dropwhile(lambda row: sum(map(bool, row)) == 1, rows))
    columns = _labelled_columns(untitled[0], language) if untitled else None
    rows = untitled[1:] if columns or in_table else rows
    if not rows:
        raise Unreadable(f"it holds no terms. {_EXAMPLE}")
    source, target = columns or (0, 1)
    for row in rows:
        if len(row) <= max(source, target) or not (row[source] and row[target]):
            raise Unreadable(f'"{one_line(" ".join(row), 60)}" is not a term with its translation. {_EXAMPLE}')
    return [(row[source], row[target]) for row in rows]


def _labelled_columns(first_row: Sequence[str], language: str | None) -> tuple[int, int] | None:
    """Return the columns of the terms and of their translations, if the first row is one of headings."""
    names = locales.names_of(language) if language else set()
    cells = dict(enumerate(cell.casefold().replace("_", "-") for cell in first_row))
    targets = [at for at, cell in cells.items() if cell in names or _TARGET_HEADING.fullmatch(cell)]
    sources = [
        at
        for at, cell in cells.items()
        if at not in targets and (_SOURCE_HEADING.fullmatch(cell) or _ENGLISH_HEADING.fullmatch(cell))
    ]
    # A row of terms may have a note, such as "translation", in a later column.
    if not (sources and targets) and not {0, 1} & {*sources, *targets}:
        return None
    source = sources[0] if sources else int(targets[0] == 0)
    return source, targets[0] if targets else int(source == 0)


def _json_rows(text: str) -> list[list[str]]:
    """Read an object of translations by term, a list of pairs, or a list of objects whose keys are the headings."""

    def cell(value: object) -> str:
        return " / ".join(map(cell, value)) if isinstance(value, list) else value if isinstance(value, str) else ""

    value = parse_json(text)
    if isinstance(value, dict):
        return [[term, cell(translation)] for term, translation in value.items()]
    if value and all(isinstance(entry, dict) for entry in value):
        return [list(value[0]), *([cell(entry.get(key)) for key in value[0]] for entry in value)]
    return [list(map(cell, entry if isinstance(entry, list) else [entry])) for entry in value]


def _rows(lines: Sequence[str], in_table: bool) -> list[list[str]]:
    rows: list[list[str]] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        heads_a_later_table = rows and "|" in following and _TABLE_RULE.fullmatch(following)
        if _NO_ROW.match(line) or _TABLE_RULE.fullmatch(line) or heads_a_later_table or (in_table and "|" not in line):
            continue
        cells = [cell.strip().strip("\"'`*") for cell in _cells(line.strip().removeprefix("- ").removeprefix("* "))]
        is_a_remark = len(cells) == 1 and cells[0].endswith((".", ":", "。"))
        if any(cells) and not is_a_remark:
            rows.append(cells)
    return rows


def _cells(line: str) -> list[str]:
    if "|" in line:
        return line.removeprefix("|").split("|")
    delimiter = re.search("[,;]", line)
    separator = _SEPARATOR.search(line)
    if delimiter and not (separator and separator.start() < delimiter.start()):
        return next(csv.reader([line[:10_000]], delimiter=delimiter[0], skipinitialspace=True))
    return _SEPARATOR.split(line)
