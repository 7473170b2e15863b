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


def new_lines(patch: bytes) -> dict[str, list[int]]:
    """Return the numbers of the lines that a patch adds, under the `old..new` of each file's blobs."""
    found: dict[str, list[int]] = {}
    for part in by_file(patch):
        header, *hunks = re.split(rb"(?m)^@@ -[\d,]+ \+", part)
        if blobs := re.search(rb"(?m)^index (\S+)", header):
            found[blobs[1].decode()] = [number for hunk in hunks for number in _added_in(hunk)]
    return found


def _added_in(hunk: bytes) -> Iterator[int]:
    heading, *lines = hunk.split(b"\n")
    first = int(re.split(rb"[, ]", heading)[0])
    kept = (line for line in lines if line.startswith((b"+", b" ")))
    return (number for number, line in enumerate(kept, first) if line.startswith(b"+"))
