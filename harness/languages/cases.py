"""How a language's tests are written, and how they fail."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from re import Pattern
from typing import NamedTuple, Protocol

from harness.languages.trees import Edit, Node
from harness.languages.values import ValueLog


class Place(NamedTuple):
    path: str
    line: int


class Cases(Protocol):
    check: Pattern[str]
    """Matches a statement that only checks something."""
    runner_names: Collection[str]
    """The variables through which a test reaches its runner."""
    contexts: Collection[str]
    """The types of node that give meaning to a statement inside them, such as a loop over a table."""
    set_up_methods: Collection[str]
    describers: Collection[str] = ()
    """The methods that a runner calls to show a value. Each has a pattern in `Syntax.operator_uses`."""
    affixes: Pattern[str]
    """Matches what a test file's name adds to that of its subject."""
    absences: Sequence[str]
    """Patterns for a missing `name` in a failure. They may also have the groups `module` and `owner`."""

    @abstractmethod
    def is_test_function(self, name: str, node: Node) -> bool: ...

    @abstractmethod
    def title_at(self, node: Node) -> str | None:
        """Return the title of the test that a node declares by a call, if it does."""

    @abstractmethod
    def likeness(self, reported: str, name: str, scope: Sequence[str]) -> int:
        """Return how well a name from the runner fits a test in the source. It is 0 if it does not."""

    @abstractmethod
    def fixture_files(self, test_path: str) -> list[str]:
        """Return the paths at which the runner looks for code to load before a test file."""

    @abstractmethod
    def is_fixture(self, decorators: str) -> bool: ...

    def hooks_around(self, test: Node) -> list[Node]:
        """Return the nameless code that sets a test up, in a language that has such code."""
        return []

    @abstractmethod
    def watch(self, check: Node, variables: Sequence[str], output: str, log: ValueLog) -> list[Edit]:
        """Return edits that make a check log the values that its failure's `output` does not give."""

    @abstractmethod
    def places(self, output: str) -> list[Place]:
        """Return the places in this language's files that a failure names, innermost first, but none in a library."""

    @abstractmethod
    def arguments(self, output: str) -> list[str]:
        """Return the lines that say what a test was given, and what its variables held."""

    def example(self, output: str) -> str:
        """Return the code of a failed example in the docs, if the runner's output has it whole."""
        return ""

    @abstractmethod
    def complaint(self, output: str) -> list[str]:
        """Return what went wrong, without the stack or the runner's own lines."""
