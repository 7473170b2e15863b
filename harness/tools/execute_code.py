from harness.formats.test_results import without_colour
from harness.tools.context import Arguments, Shown, ToolContext, parameters

DESCRIPTION = "Run a shell command at the repo's root. There is no network, and git is read-only."
PARAMETERS = parameters({"command": "string"})


async def call(context: ToolContext, arguments: Arguments) -> Shown:
    finished = await context.execute(arguments["command"])
    return Shown(without_colour(finished.output), "the command's output", f"The command {finished.status}.")
