"""Small faults that can be planted in code, to see whether a test notices."""

from abc import abstractmethod
from collections.abc import Collection, Mapping
from re import Pattern
from typing import Protocol

from msgspec import Struct

from harness.languages.trees import Edit, Node


class Mutant(Struct, frozen=True, gc=False):
    """A fault in one line. It is found by its function and its text, so it can be planted after the file has moved."""

    path: str
    function: str
    line: int
    before: str
    after: str
    """Both are without their indentation."""
    repeats: int = 0
    """How many lines like `before` come earlier in the function."""

    @property
    def place(self) -> tuple[str, str, str, int]:
        return self.path, self.function, self.before, self.repeats

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: `{self.after}` for `{self.before}`"


class Mutations(Protocol):
    """Where faults fit in a language."""

    operations: Collection[str]
    """The types of node that hold an operator."""
    swaps: Mapping[str, str]
    """What to put in place of the operators and truths that it does not share with the other languages."""
    numbers: Collection[str]
    conditionals: Collection[str]
    """The types of node whose `condition` decides whether their `consequence` runs."""
    unobserved: Pattern[str]
    """Matches a statement that only logs or warns, or that is meant for another platform."""
    impure: Pattern[str]
    """Matches code whose result depends on the clock, on chance or on the machine."""
    named_variable: Pattern[str]
    """Matches a look at one variable of the environment, which may be unset. The group is its name."""

    def set_at_load(self, definition: Node) -> Collection[str] | None:
        """Return the variables that a function sets, if it does nothing else and runs only as its file loads."""
        return None

    @abstractmethod
    def negated(self, condition: str) -> str: ...

    @abstractmethod
    def undone(self, statement: Node) -> Edit | None:
        """Return an edit of a statement's first line that takes away its effect or its result, and still compiles."""
