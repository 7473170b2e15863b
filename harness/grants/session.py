"""One session under a grant. The grant is read anew for each call, so a change to it holds at once."""

from pathlib import Path
from time import time
from typing import Any

import msgspec

from harness.declaration.config import Grant, Right
from harness.errors import HarnessError, Refused, UsageError
from harness.formats.text import one_line
from harness.grants import messages
from harness.grants.desk import Desk
from harness.host import locks
from harness.host.mcp import Answer, Offer
from harness.policy import grants
from harness.run.recovery import open_ledger
from harness.workspace import Workspace

INSTRUCTIONS = (
    "A local model works through queued tasks at each lane's next run, usually overnight. "
    "Its results wait as proposals, and only the person decides on them."
)
# The harness's other errors are written for the person, and may quote a file or name a path.
_UNEXPLAINED = "the harness cannot do that now. `harness check` or `harness status` tells the person why."


class Session:
    def __init__(self, root: Path, name: str) -> None:
        self._root, self._name = root, name
        grants.named(self._workspace().config, name)

    def _workspace(self) -> Workspace:
        workspace = Workspace(self._root)
        try:
            _ = workspace.config
        except HarnessError:
            raise Refused(_UNEXPLAINED) from None
        return workspace

    def offers(self) -> list[Offer]:
        try:
            grant = grants.in_force(self._workspace().config, self._name, time())
        except Refused:
            return []
        return [_offer(tool, grant) for tool in messages.TOOLS.values() if tool.NEEDS in grant.may]

    async def answer(self, tool: str, arguments: dict[str, Any]) -> Answer:
        try:
            reply = await self._reply(tool, arguments)
        except (Refused, UsageError) as error:
            reply = messages.Failure(str(error), isinstance(error, UsageError))
        return Answer(msgspec.to_builtins(reply), isinstance(reply, messages.Failure))

    async def _reply(self, tool: str, arguments: dict[str, Any]) -> msgspec.Struct:
        workspace, call = self._workspace(), _call(tool, arguments)
        grant = grants.in_force(workspace.config, self._name, time())
        grants.require_right(grant, call.NEEDS)
        if isinstance(call, messages.Ask | messages.Stop):
            grants.require_lane(grant, call.lane)
        try:
            # One call at a time, over all of the grant's sessions, so that no two spend the same budget.
            async with locks.held(workspace.state.lock("grants", grant.name)), open_ledger(workspace.state) as ledger:
                return await Desk(workspace, ledger, grant).handle(call)
        except (HarnessError, OSError):
            return messages.Failure(_UNEXPLAINED)


def _call(tool: str, arguments: dict[str, Any]) -> messages.Call:
    if tool not in messages.TOOLS:
        raise UsageError(f"there is no such tool. There are only {', '.join(messages.TOOLS)}.")
    try:
        return msgspec.convert(arguments, messages.TOOLS[tool])
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"{tool}: {one_line(str(error))}.") from None


def _offer(tool: type[messages.Call], grant: Grant) -> Offer:
    _, schemas = msgspec.json.schema_components([tool])
    schema = schemas[tool.__name__]
    if "lane" in schema["properties"]:
        schema["properties"]["lane"]["enum"] = grant.lanes
    return Offer(tool.NAME, schema.pop("description"), schema, only_reads=tool.NEEDS is Right.READ)
