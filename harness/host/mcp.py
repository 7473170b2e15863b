"""MCP, through its own library: a client over HTTP or over a program's pipes, and a server on our own."""

import asyncio
import json
import logging
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, NamedTuple

from harness.errors import Refused
from harness.formats.duration import spell
from harness.formats.text import one_line


class Disconnected(Exception):
    pass


class Offer(NamedTuple):
    """A tool that a server lists."""

    name: str
    description: str
    schema: dict[str, Any]
    only_reads: bool


class Answer(NamedTuple):
    document: dict[str, Any]
    is_error: bool


def require_library() -> None:
    if not find_spec("mcp"):
        raise Refused('MCP needs the mcp extra. In the harness\'s source: pip install ".[mcp]"')
    logging.getLogger("mcp").addHandler(logging.NullHandler())  # Its errors are raised or answered too.


@asynccontextmanager
async def _bounded(timeout: float) -> AsyncIterator[None]:
    """Whatever goes wrong in the block is raised as `Disconnected`."""
    try:
        async with asyncio.timeout(timeout):
            yield
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        said = f"it timed out after {spell(timeout)}" if isinstance(cause, TimeoutError) else one_line(str(cause))
        raise Disconnected(said) from None


@asynccontextmanager
async def connected(url: str, token: str | None, timeout: float) -> AsyncIterator[Any]:
    """Lend the library's client, on the terms that `http` sets for every request."""
    require_library()
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    from harness.host import http

    options = http.client_options(url, token)
    async with _bounded(timeout), httpx2.AsyncClient(**options) as connection:
        transport = streamable_http_client(url, http_client=connection, terminate_on_close=False)
        async with Client(transport) as client:
            yield client


async def call_program(
    argv: Sequence[str], env: Mapping[str, str], tool: str, arguments: dict[str, Any], timeout: float
) -> Answer:
    """Start a server, and make one call. If it breaks off, its last words are the reason."""
    require_library()
    from mcp import Client
    from mcp.client.stdio import StdioServerParameters, stdio_client

    server = StdioServerParameters(command=argv[0], args=list(argv[1:]), env=dict(env))
    with tempfile.TemporaryFile("w+", errors="replace") as stderr:
        try:
            async with _bounded(timeout), Client(stdio_client(server, errlog=stderr)) as client:
                result = await client.call_tool(tool, arguments)
        except Disconnected as error:
            stderr.seek(0)
            last_words = stderr.read().strip().rpartition("\n")[2]
            raise Disconnected(one_line(last_words, 300) or str(error)) from None
    return Answer(result.structured_content or {}, result.is_error)


async def serve(
    instructions: str,
    offers: Callable[[], Sequence[Offer]],
    answer: Callable[[str, dict[str, Any]], Awaitable[Answer]],
) -> None:
    """Serve tools on standard input and output, until the client hangs up."""
    require_library()
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

    def described(offer: Offer) -> types.Tool:
        hints = types.ToolAnnotations(read_only_hint=offer.only_reads, open_world_hint=False)
        return types.Tool(name=offer.name, description=offer.description, input_schema=offer.schema, annotations=hints)

    async def list_tools(_context: object, _parameters: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(described, offers())))

    async def call_tool(_context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        document, is_error = await answer(call.name, call.arguments or {})
        text = types.TextContent(type="text", text=json.dumps(document, ensure_ascii=False))
        return types.CallToolResult(content=[text], structured_content=document, is_error=is_error)

    server = Server(
        "harness",
        version=version("lane-harness"),
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())
