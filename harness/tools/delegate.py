from harness.tools.desk import Arguments, Desk, parameters

DESCRIPTION = "Hand one self-contained task to a helper that has your tools and sees only the task."
PARAMETERS = parameters({"task": "string"})


async def call(desk: Desk, arguments: Arguments) -> str:
    return await desk.delegate(arguments["task"])
