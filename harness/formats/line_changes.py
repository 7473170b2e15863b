"""Compare two versions of a file line by line."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

_LAYOUT = re.compile(rb"""[\s'",;]+""")


class Hunk(NamedTuple):
    """Lines that differ. They count from 1, and an empty range says where the other's lines go."""

    old: range
    new: range


def hunks(before: bytes, after: bytes) -> list[Hunk]:
    return [hunk for hunk, is_same in _aligned(before.splitlines(), after.splitlines()) if not is_same]


def touched(before: bytes, after: bytes) -> set[int]:
    """Return the lines of `after` that are new."""
    return {line for hunk in hunks(before, after) for line in hunk.new}


def moved(line: int, changes: Collection[Hunk]) -> int:
    """Return where a line is after some changes. One that was replaced is at the start of what replaced it."""
    holder = next((hunk for hunk in changes if line in hunk.old), None)
    if holder and len(holder.old) != len(holder.new):
        return holder.new.start
    return line + sum(len(hunk.new) - len(hunk.old) for hunk in changes if hunk.old.stop <= line)


def formatted_only_at(lines: Collection[int], code: bytes, formatted: bytes) -> bytes:
    """Return `code` with the formatter's version of some lines. The caller must see that it still means the same."""
    if b"\r\n" in code and b"\r\n" not in formatted:
        formatted = formatted.replace(b"\n", b"\r\n")
    old, new = code.splitlines(keepends=True), formatted.splitlines(keepends=True)
    result = []
    for hunk in _pairs(old, new):
        is_wanted = all(line in lines for line in hunk.old) if hunk.old else hunk.old.start in lines
        source, span = (new, hunk.new) if is_wanted else (old, hunk.old)
        result += [source[line - 1] for line in span]
    return b"".join(result)


def _pairs(old: list[bytes], new: list[bytes]) -> Iterator[Hunk]:
    """Pair each line with its formatted self. Only lines that were split or joined stay in larger hunks."""
    old_words, new_words = ([_LAYOUT.sub(b"", line) for line in lines] for lines in (old, new))
    for hunk, _ in _aligned(old_words, new_words):
        if len(hunk.old) == len(hunk.new):
            yield from (Hunk(range(a, a + 1), range(b, b + 1)) for a, b in zip(*hunk, strict=True))
        else:
            yield hunk


def _aligned(old: list[bytes], new: list[bytes]) -> Iterator[tuple[Hunk, bool]]:
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        yield Hunk(range(old_start + 1, old_end + 1), range(new_start + 1, new_end + 1)), tag == "equal"
