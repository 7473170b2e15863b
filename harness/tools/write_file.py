from harness.formats.text import newline_of, unix_lines
from harness.tools.context import PAGE_BYTES, Arguments, RowsShown, ToolContext, ToolError, parameters
from harness.tools.text_file import TextFile

DESCRIPTION = "Create a file, or replace the whole of one."
PARAMETERS = parameters({"path": "string", "content": "string"})

_SHORT_FILE = 40


def _would_lose_text(context: ToolContext, file: TextFile, content: str) -> bool:
    if reading := context.readings.get(file.name):
        return not reading.is_whole
    # A command may have shown the model the top of a file that read_file never opened.
    return file.path.stat().st_size > PAGE_BYTES or file.read().count("\n") > 2 * content.count("\n") + _SHORT_FILE


async def call(context: ToolContext, arguments: Arguments) -> str:
    path, name = await context.locate(arguments["path"])
    content, is_new = unix_lines(arguments["content"]), not path.exists()
    file = TextFile(path, name) if is_new else TextFile.existing(path, name)
    if not is_new and _would_lose_text(context, file, content):
        raise ToolError(f"You have not read all of {name}, and would lose the rest. Use edit_file to change a part.")
    if not content and name in context.strays:
        path.unlink(missing_ok=True)
        return f"Removed {name}."
    if is_new and context.fence and context.fence.path_fault(name):
        context.strays.add(name)
    before = "" if is_new else file.read()
    # A server's parser may have trimmed the last newline.
    if content and not content.endswith("\n") and before[-1:] in ("", "\n", "\r"):
        content += "\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    file.write(content.replace("\n", newline_of(before or arguments["content"])))
    context.readings[name] = RowsShown(rows=0)
    return await context.done("Wrote", name)
