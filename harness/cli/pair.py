import click

from harness.cli.common import json_option, verb, workspace
from harness.cli.output import emit, say
from harness.grants.pairing import authorized_line


@verb("harness pair laptop laptop.pub")
@click.argument("name")
@click.argument("key")
@json_option
def command(name: str, key: str, as_json: bool) -> None:
    """Print the authorized_keys line that ties an SSH key to a grant.

    KEY is the other machine's public key, or its file. No file is changed.
    """
    line = authorized_line(workspace(), name, key)
    if as_json:
        emit({"grant": name, "line": line})
    else:
        say(line)
