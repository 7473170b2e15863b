"""A patch as two columns, with the words that differ marked."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import PurePosixPath
from typing import NamedTuple

from harness.review import hunks
from harness.web import words
from harness.web.words import Line

_PROSE = {".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".org", ".tex", ".srt", ".vtt"}
# In lines of code that have little in common, marks on every other word are only noise.
_LEAST_ALIKE = 0.4


class Side(NamedTuple):
    number: int | str = ""
    pieces: Line = ()
    style: str = "gap"


class FileDiff(NamedTuple):
    name: str
    notes: Sequence[str]
    rows: Sequence[tuple[Side, Side]]
    is_prose: bool

    @property
    def is_one_sided(self) -> bool:
        """Return whether all that is shown is new, or all is gone, and so needs no second column."""
        return any(all(row[side].style in ("gap", "hunk") for row in self.rows) for side in (0, 1))


def is_prose(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in _PROSE


def side_by_side(patch: str, all_prose: bool = False) -> list[FileDiff]:
    return [
        FileDiff(
            file.name,
            ["binary" if note.startswith("Binary") else note for note in file.notes],
            list(_rows(file, prose)),
            prose,
        )
        for file in hunks.parse(patch)
        for prose in [all_prose or is_prose(file.name)]
    ]


def _rows(file: hunks.PatchedFile, prose: bool) -> Iterator[tuple[Side, Side]]:
    for hunk in filter(None, file.hunks):
        if max(hunk[0].old_start, hunk[0].new_start) > 1:
            yield Side("⋯", (), "hunk"), Side("⋯", (), "hunk")
        for block in hunk:
            if block.is_changed:
                old, new = words.compare(block.old, block.new, 0 if prose else _LEAST_ALIKE)
            else:
                old = new = words.unmarked(block.old)
            left = [Side(n, line, "old" if block.is_changed else "same") for n, line in enumerate(old, block.old_start)]
            right = [
                Side(n, line, "new" if block.is_changed else "same") for n, line in enumerate(new, block.new_start)
            ]
            yield from zip_longest(left, right, fillvalue=Side())
