"""Read-only tools of an MCP server. The harness makes each call: the sandbox stays offline."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from harness.declaration.config import McpServer
from harness.errors import HarnessError, ServerDown
from harness.formats.text import clip, one_line
from harness.host import mcp
from harness.tools.context import Arguments, Shown, ToolContext, ToolError
from harness.tools.toolbox import Tool

_MAX_PAGES = 20


class Remote:
    def __init__(self, name: str, server: McpServer, token: str | None, timeout: float) -> None:
        self._name, self._url, self._token, self._timeout = name, server.url, token, timeout

    async def tools(self, wanted: Sequence[str]) -> list[Tool]:
        offered: dict[str, Any] = {}
        cursor = None
        try:
            async with self._client() as client:
                for _ in range(_MAX_PAGES):
                    page = await client.list_tools(cursor=cursor)
                    offered |= {tool.name: tool for tool in page.tools}
                    if not (cursor := page.next_cursor):
                        break
        except ToolError as error:
            raise ServerDown(f"{error} Start it, or correct its url or secret.") from None
        if missing := [name for name in wanted if name not in offered]:
            raise HarnessError(f'the MCP server "{self._name}" has no tool "{missing[0]}". Correct the lane\'s tools.')
        return [
            Tool(
                declared=f"mcp:{self._name}.{name}",
                name=re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp_{self._name}_{name}")[-64:],
                description=one_line(offered[name].description or name, 1000),
                parameters=offered[name].input_schema,
                call=partial(self._call, name),
            )
            for name in wanted
        ]

    async def _call(self, tool: str, context: ToolContext, arguments: Arguments) -> Shown:
        async with self._client() as client:
            result = await client.call_tool(tool, arguments)
        text = "\n".join(getattr(part, "text", f"[{part.type}]") for part in result.content)
        text = clip(text or json.dumps(result.structured_content), context.output_limit)
        if result.is_error:
            raise ToolError(f"The server says: {text}")
        return Shown(text, f"{self._name}.{tool}")

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Any]:
        """A connection for each use, so that a deadline ends it whole."""
        try:
            async with mcp.connected(self._url, self._token, self._timeout) as client:
                yield client
        except mcp.Disconnected as error:
            raise ToolError(f'The MCP server "{self._name}" at {self._url} failed: {error}.') from None
