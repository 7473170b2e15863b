from collections.abc import Iterator
from itertools import islice

from harness.tools.context import PAGE_BYTES, Arguments, RowsShown, Shown, ToolContext, ToolError, parameters
from harness.tools.text_file import MAX_BYTES, TextFile

DESCRIPTION = "Read a text file. offset is the first line (from 1) and limit the number of lines."
PARAMETERS = parameters({"path": "string"}, offset="integer", limit="integer")

_MOST_COUNTED = 100_000
"""At most this many rows after the page are counted."""


def _count(rows: Iterator[str], most: int) -> int:
    return sum(1 for _ in islice(rows, min(most, MAX_BYTES)))


def _page(rows: Iterator[str], limit: int) -> tuple[list[str], int]:
    """Return the rows that fit, and how many follow them."""
    page: list[str] = []
    size = 0
    for row in rows:
        size += len(row.encode())
        if size > PAGE_BYTES or 0 < limit <= len(page):
            return page, 1 + _count(rows, _MOST_COUNTED)
        page.append(row)
    return page, 0


async def call(context: ToolContext, arguments: Arguments) -> Shown | str:
    file = TextFile.existing(*await context.locate(arguments["path"]))
    with file.rows() as rows:
        before = _count(rows, max(int(arguments.get("offset", 1)) - 1, 0))
        page, after = _page(rows, int(arguments.get("limit", 0)))
    if before and not page:
        raise ToolError(f"{file.name} has only {before} lines. Give a smaller offset.")
    last = before + len(page)
    reading = context.readings.setdefault(file.name, RowsShown(last + after))
    reading.seen.update(range(before, last))
    if not page:
        return f"{file.name} is empty."
    total = f"{'at least ' if after > _MOST_COUNTED else ''}{last + after}"
    note = f"[Cut: there is more. Read on with offset={last + 1}.]" if after else ""
    return Shown("".join(page), f"{file.name}, lines {before + 1}-{last} of {total}", note)
