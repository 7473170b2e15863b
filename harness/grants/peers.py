"""Make a call to a paired machine, over OpenSSH."""

import os
from typing import TypeVar

import msgspec

from harness.declaration import commands
from harness.declaration.config import Peer
from harness.errors import Refused, Skipped, UsageError
from harness.formats.text import did_you_mean, one_line
from harness.grants import messages
from harness.host import mcp
from harness.workspace import Workspace

_TIMEOUT = 60
_OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ControlPath=none",  # A shared connection was opened with another key.
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "RemoteCommand=none",
    "RequestTTY=no",
)
# A paired key runs its own command in place of this. With no command, any other key would feed our words to a shell.
_IF_NOT_PAIRED = "echo 'this key is not paired: see harness pair' >&2; exit 1"

R = TypeVar("R", bound=msgspec.Struct)


class Unreachable(Skipped):
    """No answer came, so the call may or may not have been carried out."""


def named(workspace: Workspace, name: str) -> Peer:
    peers = workspace.config.peers
    if name not in peers:
        raise UsageError(f'harness.yaml has no peer "{name}".{did_you_mean(name, peers) or " Add it under `peers`."}')
    return peers[name]


async def call(workspace: Workspace, name: str, request: messages.Call, kind: type[R]) -> R:
    ssh = _ssh(workspace, named(workspace, name))
    try:
        answer = await mcp.call_program(ssh, os.environ, request.NAME, msgspec.to_builtins(request), _TIMEOUT)
        if not answer.is_error:
            return msgspec.convert(answer.document, kind)
        failure = msgspec.convert(answer.document, messages.Failure)
    except mcp.Disconnected as error:
        raise Unreachable(f"{name} did not answer: {str(error).rstrip('.')}.") from None
    except msgspec.ValidationError as error:
        raise Unreachable(f"{name} did not answer as a harness does: {one_line(str(error))}.") from None
    raise (UsageError if failure.is_usage else Refused)(f"{name} says: {one_line(failure.error, 500)}")


def _ssh(workspace: Workspace, peer: Peer) -> list[str]:
    def file(name: str) -> str:
        """Spell a path as an option of ssh's, which splits at spaces and expands %."""
        path = str(commands.locate(name, workspace.root, workspace.home))
        return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'

    options = list(_OPTIONS)
    if peer.port:
        options.append(f"Port={peer.port}")
    if peer.key:
        # An agent's keys would be offered first, and one of them may open a shell.
        options += ["IdentitiesOnly=yes", "IdentityAgent=none", f"IdentityFile={file(peer.key)}"]
    if peer.known_hosts:
        options.append(f"UserKnownHostsFile={file(peer.known_hosts)}")
    return ["ssh", *(f"-o{option}" for option in options), "--", peer.host, _IF_NOT_PAIRED]
