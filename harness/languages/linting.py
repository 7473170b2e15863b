"""What the harness must know of a language's linters, type checkers and formatters."""

import re
from abc import abstractmethod
from collections.abc import Collection, Sequence
from re import Pattern
from typing import NamedTuple, Protocol

from harness.errors import Unreadable
from harness.languages.toolchain import Project
from harness.languages.trees import Edit, Node
from harness.languages.watching import Annotations

_TASK_FILES = re.compile(
    r"\.pre-commit-config\.yaml|\.github/workflows/.*|\.gitlab-ci\.yml|Makefile|[Jj]ustfile|tox\.(ini|toml)|noxfile\.py"
    r"|scripts/(lint|check|format)[^/]*"
)


class Output(NamedTuple):
    code: int
    stdout: str
    stderr: str

    @property
    def text(self) -> str:
        return self.stdout + self.stderr


class Shell(Protocol):
    """A throwaway copy of a tree in the sandbox."""

    async def __call__(self, command: str) -> Output:
        """Run a command with `sh`, at the root of the tree."""

    def read(self, path: str) -> bytes:
        """Return a file of the tree as it is now, or nothing if there is none."""


class Reported(NamedTuple):
    """A finding, as its linter gives it."""

    path: str
    line: int
    rule: str
    message: str
    fix: Sequence[Edit] = ()
    """The linter's own fix, if it calls that safe. Only `Linter.check_file` need give it."""
    is_fatal: bool = False
    """It keeps the linter from seeing other findings, as an error of syntax does."""


class Checker(Protocol):
    """A linter, a type checker or a formatter."""

    name: str
    """What `env.LINTERS` calls it."""
    program: str

    @abstractmethod
    def is_set_up(self, project: Project) -> bool:
        """Return whether the project holds its code to this checker. To have it installed is not enough."""

    async def provide(self, project: Project) -> bool:
        """Bring the program into the sandbox, if the toolchain has not. Return False if it is not installed."""
        if project.which(self.program, project.path):
            return True
        if found := project.which(self.program):
            project.use(found.resolve())
        return bool(found)


class Linter(Checker, Protocol):
    blind_spots: Pattern[str] | None
    """Matches code into which it does not look. A change that clears a finding may move such code, and not add any."""
    unresolved_imports: Collection[str] = ()
    """The rules by which it says that it cannot find a module or its types."""

    @abstractmethod
    async def check(self, shell: Shell) -> list[Reported]:
        """Return every finding, or raise `Unreadable` with the output if that does not show the tree to be checked."""

    async def check_file(self, shell: Shell, path: str) -> list[Reported]:
        """Return the findings of one file, each with its safe fix. A linter that has no fixer need not look."""
        return []


class Formatter(Checker, Protocol):
    suffixes: tuple[str, ...]
    least_file: bytes = b""
    """The least that it takes for a file with the first of its suffixes."""

    async def is_followed(self, project: Project) -> bool:
        """Return whether a project that names no formatter has this one at hand, and has all its code in its layout."""
        return False

    @abstractmethod
    async def format(self, shell: Shell, path: str) -> None:
        """Format one file in place, unless the project excludes it. Raise `Unreadable` with the output on failure."""


class Insertion(Protocol):
    """What some rules ask to be added to a definition. Only that is taken from a reply."""

    rules: Pattern[str]
    file_rules: Collection[str]
    """Those of the rules that are about the file as a whole."""
    request: str
    """What to ask a model, with a place for the `{subject}`."""
    is_about_types: bool

    @abstractmethod
    def edits(self, node: Node, code: bytes, reply: str) -> Sequence[Edit]:
        """Return the edits of `code`, for a definition or its root. Raise `Unreadable` if the reply has nothing."""


class Lints(NamedTuple):
    """A language's checkers, and the ways to hide a finding from them."""

    linters: Sequence[Linter]
    formatters: Sequence[Formatter]
    """If a project is set up for several, `init` takes the first."""
    suffixes: tuple[str, ...]
    stub_suffixes: tuple[str, ...]
    """Those of files that a linter reads in place of their namesakes."""
    settings: Collection[str]
    """Globs for the names of files that decide what the checkers look at."""
    silencer: Pattern[str]
    definition: Pattern[str]
    """Matches the head of a function or a class, with its name as the group."""
    insertions: Sequence[Insertion] = ()
    annotations: Annotations | None = None


def task_files(project: Project) -> str:
    """Return the text of the files in which a project says how to check it: its hooks, its tasks and its CI."""
    return "\n".join(project.read(name) for name in project.files if _TASK_FILES.fullmatch(name))


def require_success(output: Output) -> Output:
    if output.code != 0:
        raise Unreadable(output.text)
    return output
