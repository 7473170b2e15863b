"""How a test that shows a bug is marked as expected to fail, and how one that shows nothing gives itself away."""

from collections.abc import Callable, Sequence
from re import Pattern
from typing import NamedTuple

from harness.languages.trees import Edit, Node

KNOWN_BUG = "Known bug, not fixed yet."
"""The reason in a mark. It holds no word of a model's, and is short, so that no formatter wraps it."""


class Mark(NamedTuple):
    """One framework's way to say that a test is expected to fail."""

    written: Pattern[bytes]
    """Matches just what must be removed to take the mark away."""
    put_on: Callable[[Node, bytes], Edit | None]
    """Takes a test and the code of its file. It returns None if the test is plainly of another framework."""
    needs: str = ""
    """The module that the file must import."""
    is_strict: bool = True
    """The test fails the suite once it passes."""


class BugTests(NamedTuple):
    marks: Sequence[Mark]
    """They are tried in this order."""
    failed_import: Pattern[str]
    """Matches a failure to load a module, or a name from one."""
    unknown_names: Sequence[str]
    """Patterns for a `name` that a failure says is missing, besides those of `Cases.absences`."""
    always_fails: Pattern[str]
    """Matches the start of a statement that fails whatever the code does."""
    framework_names: Pattern[str]
    """Matches each name through which a test reaches its framework, and not the code that it tests."""
    reads_source: Pattern[str]
    """Matches code that gets at the text of other code."""

    def unmarked(self, code: bytes) -> bytes:
        for mark in self.marks:
            code = mark.written.sub(b"", code)
        return code
