"""A patch of git's, as files and their blocks of lines."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d+)(,0)?\S* \+(\d+)(,0)?\S* @@")
_NOTEWORTHY = ("new file", "deleted file", "old mode", "new mode", "Binary")
_PLAIN = " mode 100644"


class DiffBlock(NamedTuple):
    """Lines that stay, or lines that others replace. The first line of a file is 1."""

    is_changed: bool
    old_start: int
    old: Sequence[str]
    new_start: int
    new: Sequence[str]


class PatchedFile(NamedTuple):
    name: str
    notes: Sequence[str]
    hunks: Sequence[Sequence[DiffBlock]]


def parse(patch: str) -> list[PatchedFile]:
    parts = patch.replace("\r\n", "\n").removeprefix("diff --git ").split("\ndiff --git ")
    return [_file(part) for part in parts if part]


def _file(part: str) -> PatchedFile:
    header, *hunks = re.split(r"\n(?=@@ )", part.removesuffix("\n"))
    names, *facts = header.split("\n")
    notes = [fact.removesuffix(_PLAIN) if "file" in fact else fact for fact in facts if fact.startswith(_NOTEWORTHY)]
    if hunks and hunks[-1].rpartition("\n")[2].startswith("\\"):
        notes.append("no final newline")
    # The first line names the file twice, as a/NAME and b/NAME.
    return PatchedFile(names[len(names) // 2 + 1 :].strip('"')[2:], notes, [list(_blocks(hunk)) for hunk in hunks])


def _blocks(hunk: str) -> Iterator[DiffBlock]:
    title, *lines = hunk.split("\n")
    if not (found := _HUNK.match(title)):
        return
    # A side with no lines gives the number of the line before.
    old_start, new_start = int(found[1]) + bool(found[2]), int(found[3]) + bool(found[4])
    for is_changed, group in groupby((line for line in lines if line[:1] != "\\"), key=lambda line: line[:1] != " "):
        signed = list(group)
        old, new = ([line[1:] for line in signed if line[:1] != sign] for sign in "+-")
        yield DiffBlock(is_changed, old_start, old, new_start, new)
        old_start, new_start = old_start + len(old), new_start + len(new)
