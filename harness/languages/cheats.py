"""How code in a language can satisfy tests without being right."""

from collections.abc import Collection
from re import Pattern
from typing import NamedTuple


class Cheats(NamedTuple):
    """The patterns are for code outside comments, docs and tests."""

    detects_tests: Pattern[str]
    reads_the_stack: Pattern[str]
    equals_anything: Pattern[str]
    hides_errors: Pattern[str]
    """Matches code that drops any error, other than by one of the `handlers`."""

    # These hold types of node.
    cases: Collection[str]
    """The arms of a switch, each with its pattern first."""
    tables: Collection[str]
    """Literals that map keys to values."""
    handlers: Collection[str] = ()
    result_first: Collection[str] = ()
    """Expressions of the form `result if condition else other`."""

    catches_all: Pattern[str] | None = None
    """Matches the start of a handler for errors of every kind."""
    can_name_errors: bool = True
    """If a handler cannot say which errors it is for, it may fairly answer them all with a constant."""
