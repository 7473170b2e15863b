"""The tools that a lane declared, and nothing else. The allowlist is enforced again at each call."""

import errno
from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple, Protocol

from harness.errors import Unreadable
from harness.formats import user_schemas
from harness.formats.schema import Schema
from harness.formats.text import one_line
from harness.host import alarm
from harness.host.git import GitError
from harness.host.process import CannotStart
from harness.policy import tools as rules
from harness.tools import (
    delegate,
    draft_form,
    edit_file,
    execute_code,
    list_files,
    open_page,
    propose_memory,
    read_file,
    search,
    write_file,
)
from harness.tools.context import Arguments, Denied, Shown, ToolContext, ToolError


class Tool(NamedTuple):
    declared: str
    name: str
    """The model calls it by this name."""
    description: str
    parameters: Schema
    call: Callable[[ToolContext, Arguments], Awaitable[Shown | str]]


class _BuiltIn(Protocol):
    DESCRIPTION: str
    PARAMETERS: Schema

    async def call(self, context: ToolContext, arguments: Arguments) -> Shown | str: ...


_BUILT_IN: dict[str, _BuiltIn] = {
    "read_file": read_file,
    "list_files": list_files,
    "search": search,
    "write_file": write_file,
    "edit_file": edit_file,
    "execute_code": execute_code,
    "delegate": delegate,
    "propose_memory": propose_memory,
    "open_page": open_page,
    "draft_form": draft_form,
}


def built_in(declared: Iterable[str]) -> list[Tool]:
    """Return the declared tools in one fixed order, which the server's prefix cache needs."""
    chosen = {name: _BUILT_IN[name] for name in rules.BUILT_IN if name in declared}
    return [Tool(name, name, tool.DESCRIPTION, tool.PARAMETERS, tool.call) for name, tool in chosen.items()]


async def use(tools: Iterable[Tool], context: ToolContext, name: str, arguments: Arguments | None) -> Shown | str:
    by_name = {tool.name: tool for tool in tools}
    if name not in by_name or rules.is_walled(by_name[name].declared):
        raise Denied(f'"{one_line(name, 60)}" is not available. Your tools are {", ".join(by_name)}.')
    tool = by_name[name]
    if arguments is None:
        raise ToolError(
            f"The arguments must be one JSON object, with the keys: {', '.join(tool.parameters.get('properties', ()))}."
        )
    required = tool.parameters.get("required", ())
    arguments = {key: value for key, value in arguments.items() if value is not None or key in required}
    _check(arguments, tool.parameters)
    try:
        return await tool.call(context, arguments)
    except (CannotStart, GitError, Unreadable) as error:
        raise ToolError(str(error)) from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
            raise
        raise ToolError(f"That cannot be done: {error.strerror}.") from None


def _check(arguments: Arguments, parameters: Schema) -> None:
    try:
        with alarm.limit(2, "checking the arguments"):
            problems = user_schemas.problems(arguments, parameters)
    except Exception as error:  # An MCP server's schema may be anything.
        raise ToolError(f"The arguments cannot be checked: {one_line(str(error))}") from None
    if problems:
        raise ToolError(f"Wrong arguments: {'; '.join(problems[:5])}.")
