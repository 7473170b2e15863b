"""Globs, by gitignore rules from the repo's root."""

from collections.abc import Callable, Sequence

from pathspec import GitIgnoreSpec

from harness.errors import Unreadable


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    for pattern in patterns:
        if pattern.startswith(("./", "../", "~/", "#")):
            raise Unreadable(f'the glob "{pattern}" can match nothing. Start it at the repo\'s root, as in "src/**".')
    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except Exception as error:  # pathspec lets the errors of several regex engines through.
        raise Unreadable(f"a glob is not valid: {error}. Correct it.") from None
