"""Which tools exist, and the grades at which a lane may have each."""

GRADES = ("R0", "R1", "R2", "R3")
UNATTENDED_CAP = "R1"
"""Above this a lane needs the person's approval."""
APPROVED = "R2"
NEVER = "R3"

ALWAYS_DENY = frozenset({"memory", "cronjob", "send_message"})

BUILT_IN = (
    "read_file",
    "list_files",
    "search",
    "write_file",
    "edit_file",
    "execute_code",
    "delegate",
    "propose_memory",
    "open_page",
    "draft_form",
)
NEED_SITES = frozenset({"open_page", "draft_form"})
WRITING = frozenset({"write_file", "edit_file"})
ONLY_UP_TO_CAP = frozenset({"execute_code", "delegate"})
NOT_FOR_CHILDREN = frozenset({"delegate", "propose_memory"})


def above_cap(grade: object) -> bool:
    return grade in GRADES[GRADES.index(UNATTENDED_CAP) + 1 :]


def mcp_parts(tool: str) -> tuple[str, str] | None:
    """`mcp:SERVER.TOOL` as its server and tool."""
    server, _, name = tool.removeprefix("mcp:").partition(".")
    return (server, name) if tool.startswith("mcp:") else None


def is_walled(tool: str) -> bool:
    return tool.replace(":", ".").rpartition(".")[2].strip().casefold() in ALWAYS_DENY
