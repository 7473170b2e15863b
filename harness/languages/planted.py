"""Choose the assertions for which a failing test is planted."""

import re
from collections.abc import Mapping


def used_in(table: Mapping[str, str], text: str) -> dict[str, str]:
    """Return the assertions that `text` names, from a table whose keys each list several."""
    words = set(re.findall(r"\w+", text))
    return {name: value for names, value in table.items() for name in names.split() if name in words}
