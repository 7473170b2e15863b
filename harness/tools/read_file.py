from harness.formats.text import unix_lines
from harness.tools.desk import PAGE_BYTES, Arguments, Desk, Shown, ToolError, parameters

DESCRIPTION = "Read a text file. offset is the first line (from 1) and limit the number of lines."
PARAMETERS = parameters({"path": "string"}, offset="integer", limit="integer")

_LONGEST_LINE = 2000


def _rows(text: str) -> list[str]:
    """A very long line counts as several, so that it can be paged too."""
    lines = [line + "\n" for line in unix_lines(text).removesuffix("\n").split("\n")]
    return [line[at : at + _LONGEST_LINE] for line in lines for at in range(0, len(line), _LONGEST_LINE)]


async def call(desk: Desk, arguments: Arguments) -> Shown:
    path, name = await desk.locate(arguments["path"])
    rows = _rows(desk.load(path, name)[1])
    first = max(int(arguments.get("offset", 1)), 1) - 1
    if first >= len(rows):
        raise ToolError(f"{name} has only {len(rows)} lines. Give a smaller offset.")
    limit = int(arguments.get("limit", 0))
    last, size = first, 0
    while (
        last < len(rows) and not 0 < limit <= last - first and (size := size + len(rows[last].encode())) <= PAGE_BYTES
    ):
        last += 1
    desk.unread.setdefault(name, set(range(len(rows)))).difference_update(range(first, last))
    note = f"[Cut: there is more. Read on with offset={last + 1}.]" if last < len(rows) else ""
    return Shown("".join(rows[first:last]), f"{name}, lines {first + 1}-{last} of {len(rows)}", note)
