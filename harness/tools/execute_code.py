from harness.tools.desk import Arguments, Desk, Shown, parameters

DESCRIPTION = "Run a shell command at the repo's root. There is no network, and git is read-only."
PARAMETERS = parameters({"command": "string"})


async def call(desk: Desk, arguments: Arguments) -> Shown:
    finished = await desk.execute(arguments["command"])
    return Shown(finished.words, "the command's output", f"The command {finished.status}.")
