"""Apply the diffs in a reply. A model may write one unasked, and it is the only way to delete a definition."""

import re
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from itertools import groupby
from textwrap import dedent
from typing import NamedTuple

from harness.code.flaws import Flaw, Unspliceable
from harness.code.layout import width_of
from harness.code.parts import Missing
from harness.code.prose import looks_back
from harness.code.reply import is_same_path
from harness.code.source import SourceFile
from harness.code.splicing.elisions import is_elision
from harness.code.splicing.likeness import line_key, says_something
from harness.code.splicing.shown import ShownParts
from harness.code.splicing.windows import shifted
from harness.formats.text import unix_lines
from harness.languages.trees import Edit, line_end

_FENCED = re.compile(r"(?ms)^[ \t]*(?P<fence>`{3,})(?P<kind>[^`\n]*)\n(?P<body>.*?)(?P<end>^[ \t]*(?P=fence)\s*?$|\Z)")
_UNFENCED = re.compile(r"(?m)^(--- .*\n\+\+\+ .*\n)?@@.*\n([-+ @\\].*\n|\n)*")
_SEARCH_AND_REPLACE = re.compile(r"(?ms)^<{5,} SEARCH\s*?\n(.*?)^={5,}\s*?\n(.*?)^>{5,} REPLACE.*?$")
_HEADER = re.compile(r"(?m)^(?:diff --git .*\n(?:index .*\n)?)?--- \S.*\n\+\+\+ (?:b/)?(\S+).*\n")
_GAP = re.compile(r"(?m)^(?:@@.*|\s*(?:(?:#|//) ?)?\.\.\..*)\n")


class Line(NamedTuple):
    sign: str
    text: str


class Hunk(NamedTuple):
    path: str
    lines: list[Line]

    def side(self, signs: str) -> list[str]:
        """Return the keys of its lines that have one of some signs, and are not blank."""
        return [line_key(text) for sign, text in self.lines if sign in signs and text.strip()]


def split_off(reply: str, files: Sequence[SourceFile], is_cut_off: bool) -> tuple[str, list[Hunk]]:
    """Return a reply without its diffs, and their hunks. Read as code, a diff would be the start of a function."""
    hunks: list[Hunk] = []

    def take(whole: str, diff: str, is_usable: bool) -> str:
        if any(diff.strip().encode(errors="replace") in file.code for file in files) and "@@" in diff:
            return whole  # It is data that the code holds.
        hunks.extend(_hunks_in(diff) if is_usable else ())
        return ""

    def take_fenced(found: re.Match[str]) -> str:
        body = dedent(found["body"]) if found[0][0] in " \t" else found["body"]
        if not _is_a_diff(body, found["kind"].strip()):
            return found[0]
        is_whole = bool(found["end"]) or not is_cut_off
        return take(found[0], body, is_whole and not looks_back(found.string[: found.start()][-300:]))

    text = _SEARCH_AND_REPLACE.sub(_as_a_diff, f"{unix_lines(reply)}\n")
    text = _FENCED.sub(take_fenced, text)
    text = _UNFENCED.sub(lambda found: take(found[0], found[0], not is_cut_off), text)
    return text, hunks


def _as_a_diff(found: re.Match[str]) -> str:
    old, new = found[1].splitlines(), found[2].splitlines()
    return "\n".join(list(unified_diff(old, new, n=len(old), lineterm=""))[2:])


def _is_a_diff(body: str, kind: str) -> bool:
    lines = _HEADER.sub("", body).split("\n")
    signs = {line[0] for line in lines if line and not re.match(r"(\+\+|--)\w", line)}
    return not signs.isdisjoint("+-") and (kind in ("diff", "patch") or signs <= set("+- \t"))


def _hunks_in(diff: str) -> Iterator[Hunk]:
    first, *rest = _HEADER.split(diff)
    for path, text in [("", first), *zip(rest[::2], rest[1::2], strict=True)]:
        for some in _GAP.split(text):
            lines = [_line(line) for line in some.split("\n") if not line.startswith("\\")]
            if (hunk := Hunk(path, lines)).side("+-"):
                yield hunk


def _line(line: str) -> Line:
    return Line(line[0], line[1:]) if line.startswith(("+", "-", " ")) else Line(" ", line)


def edits_for(hunks: Sequence[Hunk], shown: ShownParts, rest: str) -> Iterator[tuple[SourceFile, Edit]]:
    """Yield the edits that hunks make to shown code.

    One that sums up the `rest` of the reply makes none. Nor does one that only quotes the request.
    """
    elsewhere = set(map(line_key, rest.split("\n")))
    for hunk in hunks:
        files = [file for file in shown.files if not hunk.path or is_same_path(file.path, hunk.path)]
        if not files or (hunk.side("+") and elsewhere.issuperset(hunk.side("+"))):
            continue
        places = [(file, rows) for file in files for rows in _places(hunk, file, shown)]
        if not places and _is_quoted(hunk, files, has_other_code="```" in rest):
            continue
        if len(places) != 1:
            raise Unspliceable(Flaw.BAD_DIFF)
        [(file, rows)] = places
        if any(sign == "+" and is_elision(text, file.syntax) for sign, text in hunk.lines):
            raise Unspliceable(Flaw.ELIDED, file.path)
        yield from ((file, edit) for edit in _edits(hunk, file, rows))


def _is_quoted(hunk: Hunk, files: Sequence[SourceFile], has_other_code: bool) -> bool:
    """Return whether a hunk is how the code came to be as it is, or is no code at all, as a test's output is not."""
    is_made = bool(hunk.side("+")) and any(_rows_with(hunk.side("+ "), file) for file in files)
    known = {line_key(line) for file in files for line in file.text().split("\n") if says_something(line)}
    return is_made or (has_other_code and known.isdisjoint(hunk.side("- ")))


def _places(hunk: Hunk, file: SourceFile, shown: ShownParts) -> Iterator[list[int]]:
    """Yield each list of rows that has a hunk's old lines, if the model was shown what it changes there."""
    lines = file.text().split("\n")
    signs = [sign for sign, text in hunk.lines if sign != "+" and text.strip()]
    seen = {line - 1 for one in shown.targets(file) if not isinstance(one, Missing) for line in one.lines}
    for place in _rows_with(hunk.side("- "), file):
        removed = (row for row, sign in zip(place, signs, strict=True) if sign == "-")
        unseen = (lines[row].lstrip() for row in removed if row not in seen)
        if not seen.isdisjoint(place) and all(line.startswith(file.syntax.comment) for line in unseen):
            yield place


def _rows_with(wanted: list[str], file: SourceFile) -> list[list[int]]:
    """Return each run of a file's rows that has some keys. Blank lines do not count."""
    by_row = {row: line_key(line) for row, line in enumerate(file.text().split("\n")) if line.strip()}
    rows, keys, size = list(by_row), list(by_row.values()), len(wanted)
    return [rows[start : start + size] for start in range(len(rows)) if wanted and keys[start : start + size] == wanted]


def _edits(hunk: Hunk, file: SourceFile, rows: Sequence[int]) -> Iterator[Edit]:
    """Yield an edit of whole lines for each run of changes. `rows` are where the hunk's old lines are."""
    lines, starts = file.text().split("\n"), [*file.line_starts, len(file.code)]
    old = [text for sign, text in hunk.lines if sign != "+" and text.strip()]
    done, follows_a_blank = 0, False
    for is_kept, group in groupby(hunk.lines, lambda line: line.sign == " "):
        run = list(group)
        count = sum(bool(text.strip()) for sign, text in run if sign != "+")
        if not is_kept:
            nearest = done if count or not done else done - 1
            shift = width_of(lines[rows[nearest]]) - width_of(old[nearest])
            added = shifted([text for sign, text in run if sign == "+"], shift, file.indent_unit)
            text = "".join(f"{line}\n" for line in added)
            if count and text.strip():
                start, last = starts[rows[done]], starts[rows[done + count - 1]]
                yield Edit(start, line_end(file.code, last), text.strip("\n"))
            elif count:
                first, end = _with_a_gap(lines, rows[done], rows[done + count - 1] + 1)
                yield Edit(starts[first], starts[end], "")
            elif text:
                goes_before = done < len(rows) and (follows_a_blank or not done)
                offset = starts[rows[done] if goes_before else rows[done - 1] + 1]
                yield Edit(offset, offset, text if offset in file.line_starts else f"\n{text}")
        done, follows_a_blank = done + count, not run[-1].text.strip()


def _with_a_gap(lines: Sequence[str], first: int, end: int) -> tuple[int, int]:
    """Widen some rows by the blank ones above or below, whichever are fewer, so that one gap is left."""
    above = next((count for count, line in enumerate(reversed(lines[:first])) if line.strip()), first)
    below = next((count for count, line in enumerate(lines[end:]) if line.strip()), None)
    return (first - above, end) if below is None or above <= below else (first, end + below)
