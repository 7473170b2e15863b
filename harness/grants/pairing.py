"""The line of `authorized_keys` by which one key reaches one grant, and nothing else."""

import os
import re
import shlex
from base64 import b64decode
from pathlib import Path
from time import localtime, strftime, time

from harness.errors import UsageError
from harness.formats.text import lossy
from harness.host import files, mcp
from harness.policy import grants
from harness.schedule import pins
from harness.workspace import Workspace

_LONGEST_KEY_FILE = 100_000
_PUBLIC_KEY = re.compile(
    r"(?P<kind>(?:sk-)?(?:ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+)(?:@openssh\.com)?)[ \t]+"
    r"(?P<blob>(?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)(?:[ \t][^\r\n]*)?"
)
_PLACES_OF_STATE = ("HARNESS_STATE_DIR", "XDG_STATE_HOME")


def authorized_line(workspace: Workspace, name: str, key: str) -> str:
    """`key` is a public key, or its file."""
    grant, public_key = grants.in_force(workspace.config, name, time()), _public_key(key)
    mcp.require_library()
    places = {one: str(Path(os.environ[one]).expanduser().resolve()) for one in _PLACES_OF_STATE if os.environ.get(one)}
    variables = {**pins.machine(workspace), **pins.printable(places)}
    words = ["env", *(f"{one}={value}" for one, value in variables.items())]
    command = shlex.join([*words, *pins.command(workspace, "mcp", "--as", name)]).replace('"', '\\"')
    options = ["restrict", f'command="{command}"']
    if (end := grants.ends_at(workspace.config, grant)) is not None:
        options.append(f'expiry-time="{strftime("%Y%m%d%H%M%S", localtime(end))}"')
    return f"{','.join(options)} {public_key} harness:{name}"


def _public_key(given: str) -> str:
    """Return its kind and its blob. Nothing else is kept, as options or a second line would widen the access."""
    is_file = os.path.isfile(given)
    text = lossy(files.read(Path(given), _LONGEST_KEY_FILE).data) if is_file else given
    if "PRIVATE KEY" in text:
        raise UsageError("that is a private key, which stays on its own machine. Give the file that ends in .pub.")
    if not (found := _PUBLIC_KEY.fullmatch(text.strip())):
        if not is_file and not re.search(r"\s", given):
            raise UsageError(f"there is no file {given}. Give one public key, or its file.")
        raise UsageError("give one public key, such as `ssh-ed25519 AAAA...`, or a file that holds only that.")
    if _fields(b64decode(found["blob"]))[:1] != [found["kind"].encode()]:
        raise UsageError("that key is damaged or cut short. Copy it again.")
    return f"{found['kind']} {found['blob']}"


def _fields(blob: bytes) -> list[bytes]:
    """Return a key's fields, each of which follows its length, or none if the key is not whole."""
    fields = []
    while blob:
        end = 4 + int.from_bytes(blob[:4], "big")
        if end > len(blob):
            return []
        fields.append(blob[4:end])
        blob = blob[end:]
    return fields if len(fields) > 1 else []
