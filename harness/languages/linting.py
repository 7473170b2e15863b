"""What the harness must know of a language's linters."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable, Collection, Sequence
from re import Pattern
from typing import NamedTuple, Protocol


class Output(NamedTuple):
    code: int
    stdout: str
    stderr: str

    @property
    def text(self) -> str:
        return self.stdout + self.stderr


Shell = Callable[[str], Awaitable[Output]]
"""Runs a command with `sh` in the sandbox, at the root of the tree."""


class Reported(NamedTuple):
    """A finding, as its linter gives it."""

    path: str
    line: int
    rule: str
    message: str


class Linter(Protocol):
    name: str
    """What `env.LINTERS` calls it."""
    program: str
    blind_spots: Pattern[str] | None
    """Matches code into which it does not look. A change may move such code, and may not add to it."""

    @abstractmethod
    async def check(self, shell: Shell) -> list[Reported]:
        """Return every finding, or raise `Unreadable` with the output if that does not show the tree to be checked."""


class Lints(NamedTuple):
    """A language's linters, and the ways to hide a finding from them."""

    linters: Sequence[Linter]
    suffixes: tuple[str, ...]
    stub_suffixes: tuple[str, ...]
    """Those of files that a linter reads in place of their namesakes."""
    settings: Collection[str]
    """The names of files that decide what the linters look at."""
    silencer: Pattern[str]
    definition: Pattern[str]
    """Matches the head of a function or a class, with its name as the group."""
