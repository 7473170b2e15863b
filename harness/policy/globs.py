"""Globs, by gitignore rules from the repo's root."""

import re
from collections.abc import Callable, Sequence

from pathspec import GitIgnoreSpec

from harness.errors import Unreadable


def literal(path: str) -> str:
    """A glob that matches only this path."""
    return "/" + re.sub(r"([*?\[\\ {])", r"\\\1", path)


def has_wildcard(pattern: str) -> bool:
    return bool(re.search(r"(?<!\\)[*?\[]", pattern))


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    for pattern in patterns:
        if pattern.startswith(("./", "../", "~/", "#")):
            raise Unreadable(f'the glob "{pattern}" can match nothing. Start it at the repo\'s root, as in "src/**".')
        if re.search(r"(?<!\\)\{[^{}]*,[^{}]*\}", pattern):
            raise Unreadable(f'gitignore rules have no braces, so "{pattern}" is taken literally. List each glob.')
    if patterns and all(pattern.startswith("!") for pattern in patterns):
        raise Unreadable('globs that only exclude match nothing. Put one such as "**" first.')
    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except Exception as error:  # pathspec lets the errors of several regex engines through.
        raise Unreadable(f"a glob is not valid: {error}. Correct it.") from None
