"""Name the tests that are planted to fail, and choose the assertions that get one."""

import re
from collections.abc import Mapping

PLANTED = "harness_planted"
"""The name of each such test holds this."""


def used_in(table: Mapping[str, str], text: str) -> dict[str, str]:
    """Return the assertions that `text` names, from a table whose keys each list several."""
    words = set(re.findall(r"\w+", text))
    return {name: value for names, value in table.items() for name in names.split() if name in words}
