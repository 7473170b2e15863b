from harness.formats.text import encode, unix_lines
from harness.tools.desk import PAGE_BYTES, Arguments, Desk, ToolError, parameters

DESCRIPTION = "Create a file, or replace the whole of one."
PARAMETERS = parameters({"path": "string", "content": "string"})

_SHORT_FILE = 40


def _untrimmed(content: str, before: str) -> str:
    """A server's parser may have trimmed the whitespace round the content."""
    first_line = before.partition("\n")[0]
    if first_line.strip() and content.partition("\n")[0] == first_line.lstrip():
        content = first_line + content[len(first_line.lstrip()) :]
    return content + "\n" if content and not content.endswith("\n") and before[-1:] in ("", "\n") else content


async def call(desk: Desk, arguments: Arguments) -> str:
    path, name = await desk.locate(arguments["path"])
    saved, before = desk.load(path, name) if path.exists() else (b"", "")
    content = _untrimmed(arguments["content"], unix_lines(before))
    # A command may have shown the model the top of a file that read_file never opened.
    looks_cut = len(saved) > PAGE_BYTES or before.count("\n") > 2 * content.count("\n") + _SHORT_FILE
    if desk.unread.get(name, looks_cut):
        raise ToolError(f"You have not read all of {name}, and would lose the rest. Use edit_file to change a part.")
    if not content and name in desk.strays:
        path.unlink(missing_ok=True)
        return f"Removed {name}."
    if not path.exists() and desk.fence and desk.fence.path_fault(name):
        desk.strays.add(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(content, saved) if saved else content.encode())
    desk.unread[name] = set()
    return await desk.done("Wrote", name)
