"""What a run of the tests can be made to show besides its results: warnings, the types of values, and calls."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from re import Pattern
from typing import NamedTuple, Protocol

from harness.languages.runner import Aid
from harness.languages.trees import Edit, Node

Hook = Callable[[Mapping[str, str], str], Aid]
"""Takes the lane's env and the folder in which the sandbox will have the aid's files.

The aid appends what it sees to `$HARNESS_WATCH_LOG`, as JSON in percent-encoding, a line at a time.
"""


CallWatch = Callable[[Node, bytes, str, Sequence[Node]], Edit]
"""Takes a function, the code of its file, its name, and the code whose literals are worth trying as arguments.

With the edit, the function appends an `Observation` of each call to `$HARNESS_WATCH_LOG`, as a line of JSON.
"""


class Warned(NamedTuple):
    """A warning, as a hook logs it."""

    path: str
    line: int
    category: str
    message: str
    is_expected: bool
    """A test was listening for warnings."""


class Equivalent(NamedTuple):
    """Code that does exactly what something deprecated did."""

    code: str
    imports: str


class Deprecations(NamedTuple):
    hook: Hook
    announcer: Pattern[str]
    """Matches the start of a call that raises a warning on purpose."""
    silencer: Pattern[str]
    """Matches code that could decide which warnings are seen."""
    warns_once: bool
    """A process reports only the first use of each thing, so to mend one can bring the next to light."""
    equivalents: Mapping[str, Equivalent] = {}
    """By the words of a message whose own advice would change what the code does."""


class Shape(NamedTuple):
    """The type of a value."""

    names: tuple[str, ...]
    """Its own type comes first, and then each that it also is."""
    parts: tuple[tuple["Shape", ...], ...] = ()
    """For each of its type's parameters, the shapes that were seen there."""


class Seen(NamedTuple):
    """A value that went into or came out of a function, as a hook logs it."""

    path: str
    line: int
    """The function's first line."""
    slot: str
    """A parameter's name, or `return`."""
    shape: Shape


class Annotation(NamedTuple):
    """One that a change adds, with what the tests show of it."""

    place: str
    fault: str = ""
    is_shown: bool = False


class Annotations(Protocol):
    """Holds the annotations of functions to the values that the tests really pass, where no compiler does."""

    @abstractmethod
    def hook(self, env: Mapping[str, str], folder: str) -> Aid: ...

    @abstractmethod
    def added(self, before: bytes, after: bytes, seen: Sequence[Seen]) -> list[Annotation]:
        """Judge each annotation that is new in a file. `seen` is for that file, as it was before."""

    @abstractmethod
    def summary(self, line: int, seen: Sequence[Seen]) -> str:
        """Say in the language's own terms what was seen of the function that begins on a line."""
