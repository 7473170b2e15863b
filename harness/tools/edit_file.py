import re
from difflib import get_close_matches

from harness.formats.text import encode_exactly, newline_of, unix_lines
from harness.tools.desk import Arguments, Desk, ToolError, parameters

DESCRIPTION = "Replace the one place in a file where the text old occurs with new."
PARAMETERS = parameters({"path": "string", "old": "string", "new": "string"})

_LINES_COMPARED = 5000


def _nearest(text: str, old: str) -> str:
    lines, wanted = unix_lines(text).split("\n")[:_LINES_COMPARED], old.strip().split("\n")
    starts = [line.strip()[:200] for line in lines]
    if not (close := get_close_matches(wanted[0].strip()[:200], starts, n=1, cutoff=0.5)):
        return "Read the file, and copy the text exactly."
    at = starts.index(close[0])
    return f"The nearest text, at line {at + 1}, is:\n" + "\n".join(lines[at : at + len(wanted)])[:2000]


async def call(desk: Desk, arguments: Arguments) -> str:
    path, name = await desk.locate(arguments["path"])
    saved, text = desk.load(path, name)
    old, new = unix_lines(arguments["old"]), unix_lines(arguments["new"])
    if not old.strip():
        raise ToolError("old is empty. Give the text to replace, with enough around it to occur once.")
    # Looking ahead finds matches that overlap, too.
    pattern = r"(?:\r\n|\r|\n)".join(map(re.escape, old.split("\n")))
    spans = [found.span(1) for found in re.finditer(rf"(?!(?<=\r)\n)(?=({pattern}))", text)]
    if not spans:
        raise ToolError(f"old does not occur in {name}. {_nearest(text, old)}")
    if len(spans) > 1:
        raise ToolError(f"old occurs {len(spans)} times in {name}. Add the lines around it, so that it occurs once.")
    [(start, end)] = spans
    if new and new == new.strip() != old.strip():  # A server's parser may have trimmed it.
        new = old[: len(old) - len(old.lstrip())] + new + old[len(old.rstrip()) :]
    path.write_bytes(encode_exactly(text[:start] + new.replace("\n", newline_of(text)) + text[end:], saved))
    return await desk.done("Edited", name)
