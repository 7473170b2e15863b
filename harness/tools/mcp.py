"""Read-only tools of an MCP server. The harness makes each call: the sandbox stays offline."""

import asyncio
import json
import logging
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from harness.declaration.config import McpServer
from harness.errors import HarnessError, Refused, Skipped
from harness.formats.duration import spell
from harness.formats.text import clip, one_line
from harness.host import http
from harness.tools.desk import Arguments, Desk, Shown, ToolError
from harness.tools.toolbox import Tool

_MAX_PAGES = 20


class Remote:
    def __init__(self, name: str, server: McpServer, token: str | None, timeout: float) -> None:
        self._name, self._url, self._timeout = name, server.url, timeout
        self._options = http.client_options(server.url, token)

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
            raise Skipped(f"{error} Start it, or correct its url or secret.") from None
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

    async def _call(self, tool: str, desk: Desk, arguments: Arguments) -> Shown:
        async with self._client() as client:
            result = await client.call_tool(tool, arguments)
        text = "\n".join(getattr(part, "text", f"[{part.type}]") for part in result.content)
        text = clip(text or json.dumps(result.structured_content), desk.output_limit)
        if result.is_error:
            raise ToolError(f"The server says: {text}")
        return Shown(text, f"{self._name}.{tool}")

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Any]:
        """A connection for each use, so that a deadline ends it whole."""
        try:
            import httpx2
            from mcp import Client
            from mcp.client.streamable_http import streamable_http_client
        except ImportError:
            raise Refused('MCP tools need the mcp extra. In the harness\'s source: pip install ".[mcp]"') from None
        logging.getLogger("mcp").addHandler(logging.NullHandler())  # Its errors are raised too.
        try:
            async with asyncio.timeout(self._timeout), httpx2.AsyncClient(**self._options) as connection:
                transport = streamable_http_client(self._url, http_client=connection, terminate_on_close=False)
                async with Client(transport) as client:
                    yield client
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            said = (
                f"it timed out after {spell(self._timeout)}"
                if isinstance(cause, TimeoutError)
                else one_line(str(cause))
            )
            raise ToolError(f'The MCP server "{self._name}" at {self._url} failed: {said}.') from None
