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


def added_text(patch: bytes) -> bytes:
    return b"\n".join(line[1:] for line in edited_lines(patch) if line.startswith(b"+"))


def essence(patch: bytes) -> bytes:
    """A patch without its line numbers and the ids of its text files, which any other edit to the file moves."""
    return re.sub(rb"(?m)^(@@ .*|index .*(?=\n--- ))", b"", patch)
