"""The MCP library's own client, for tests that do not await."""

import json
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.stdio import StdioServerParameters

from tests.support.world import BIN


class Session:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def _call(self, tool, arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert json.loads(result.content[0].text) == result.structured_content
        return result

    def call(self, tool, /, **arguments):
        result = self._call(tool, arguments)
        assert not result.is_error, result.structured_content
        return result.structured_content

    def refusal(self, tool, /, **arguments):
        result = self._call(tool, arguments)
        assert result.is_error, result.structured_content
        return result.structured_content["error"]


@contextmanager
def session_with(argv, env, mode="auto"):
    server = StdioServerParameters(command=str(argv[0]), args=list(map(str, argv[1:])), env=env)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, mode=mode)) as client:
        yield Session(portal, client)


def session(world, grant="editor", mode="auto"):
    return session_with([BIN / "harness", "-C", world.root, "mcp", "--as", grant], world.env, mode)
