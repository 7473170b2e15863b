"""Read the parts of a failed test's output that all toolchains write alike."""

import re
from collections.abc import Iterable

from harness.languages.cases import Place

_RULER = re.compile(r"\s*(=== |--- (?!\w+:$)|FAIL\b|[~^]+$)")
"""A label such as `--- Got:` is the test's own, and says which value is which."""


def place_pattern(suffix: str) -> str:
    """Return a pattern for `path:line` and `path(line`, with a group for each part."""
    return rf"(?<![\w./@+~-])([\w./@+~-]+\.{suffix})[:(](\d+)"


def places_in(output: str, pattern: str, libraries: str) -> list[Place]:
    """Return the places outside `libraries`, as printed. The last two groups that match hold a path and a line."""
    pairs = ([part for part in found.groups() if part] for found in re.finditer(pattern, output))
    return [Place(path, int(line)) for *_, path, line in pairs if not re.search(libraries, path)]


def telling_lines(lines: Iterable[str], noise: str) -> list[str]:
    """Return each line once, but for blanks, rulers and those that start with `noise`."""
    kept = (line.strip() for line in lines if not _RULER.match(line) and not re.match(rf"\s*({noise})", line))
    return list(dict.fromkeys(filter(None, kept)))
