from harness.tools.context import Arguments, Shown, ToolContext, parameters

DESCRIPTION = "Run a shell command at the repo's root. There is no network, and git is read-only."
PARAMETERS = parameters({"command": "string"})


async def call(context: ToolContext, arguments: Arguments) -> Shown:
    finished = await context.execute(arguments["command"])
    return Shown(finished.output, "the command's output", f"The command {finished.status}.")
