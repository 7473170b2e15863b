"""TOML front matter. tomlkit keeps comments and layout, and is loaded only for a note that needs it."""

import json
import tomllib
from collections.abc import Mapping
from typing import Any

from harness.errors import Unreadable
from harness.formats.text import unix_lines


def parse(block: str) -> Any:
    try:
        # Dates become text, as they are in YAML and JSON, so that one schema serves all three.
        return json.loads(json.dumps(tomllib.loads(block), default=lambda moment: moment.isoformat()))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Unreadable(f"this is not valid TOML: {error}.") from None


def fill(block: str, values: Mapping[str, Any], newline: str) -> str:
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    try:
        document = tomlkit.parse(unix_lines(block))
        document.update(values)
    except TOMLKitError as error:
        raise Unreadable(f"its front matter cannot be written as TOML: {error}.") from None
    return document.as_string().replace("\n", newline)
