"""Git's unified diffs."""

import re
from collections.abc import Iterator

_FILE_START = re.compile(rb"^(?=diff --git )", re.MULTILINE)


def by_file(patch: bytes) -> list[bytes]:
    return [part for part in _FILE_START.split(patch) if part]


def edited_lines(patch: bytes) -> Iterator[bytes]:
    """The added and removed lines, with their sign."""
    for part in by_file(patch):
        _, _, hunks = part.partition(b"\n@@ ")
        yield from (line for line in hunks.split(b"\n")[1:] if line.startswith((b"+", b"-")))


def essence(patch: bytes) -> bytes:
    """What a patch does, whatever the lines around it and wherever in each file it falls."""
    kept: list[bytes] = []
    for part in by_file(patch):
        header, is_text, _ = part.partition(b"\n@@ ")
        kept += [line for line in header.split(b"\n") if not (is_text and line.startswith(b"index "))]
        kept += edited_lines(part)
    return b"\n".join(kept)
