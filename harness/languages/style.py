"""What the harness must know of a language in order to write tests in it, as a project writes its own."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from re import Pattern
from typing import ClassVar, NamedTuple

from msgspec import Struct

from harness.languages.imports import Import
from harness.languages.mutation import Mutations
from harness.languages.trees import Edit, Node

RECORDED = "harness-recorded:"
"""A recording test fails with this, and then its `Outcome` as JSON, in hexadecimal."""
MAY_FAIL = "?"
"""It follows a call that gives an error beside its value, and so needs a statement of its own."""


class Declaration(NamedTuple):
    """A test, or a class or `describe` that groups tests."""

    name: str
    node: Node
    group: str = ""
    body: Node | None = None


class Call(NamedTuple):
    expression: str
    setup: tuple[str, ...] = ()
    """The statements that it needs."""
    is_spoiled: bool = False
    """An argument was damaged on purpose, so the call is worth a test only if it is refused."""

    def __str__(self) -> str:
        return "\n".join([*self.setup, self.expression])


class Example(NamedTuple):
    """A call in a function's docs, with its result as a literal."""

    call: Call
    want: str
    earlier: tuple[str, ...] = ()
    """Every statement that the docs run before it. Any of them may have changed something that it relies on."""


class Outcome(Struct, frozen=True):
    """What a call did."""

    values: tuple[str, ...] = ()
    """Its results as literals. There are none if one of them has no literal."""
    reader: str = ""
    """What must be applied to the call to get at them, such as `list` or `await`."""
    error: str = ""
    """The type of what it raised."""
    message: str = ""

    @property
    def is_a_failure(self) -> bool:
        """A failure may be raised, or be returned as a value of its own kind."""
        return bool(self.error) or any(value.startswith("errors.New(") for value in self.values)


class Style(ABC):
    """The habits of one test file: its framework, its assertions, and how it groups and names its tests."""

    mutations: ClassVar[Mutations]
    call_type: ClassVar[str]
    """The type of a node that calls a function."""
    makers: ClassVar[Collection[str]]
    """The types of node that call a function or make an object, with its name as their first part."""
    collections: ClassVar[Collection[str]]
    """The types of node that can be a table of cases, or a row of one."""
    row_makers: ClassVar[tuple[str, ...]]
    """How a call opens whose arguments are a row."""
    pairs: ClassVar[Collection[str]]
    """The types of node that give a name or a key, which is their first part, the value that is their last."""
    truths: ClassVar[Sequence[str]]
    has_keywords: ClassVar[bool]
    """Whether an argument can be passed by its parameter's name."""
    operators: ClassVar[Mapping[str, str]]
    """How each method that stands for an operator is used, as a format for its object and then its arguments."""
    assertion: ClassVar[Pattern[str]]
    """Matches code that checks something."""
    expects_an_error: ClassVar[Pattern[str]]
    raising: ClassVar[Pattern[str]]
    """Matches code that raises an error on purpose, with the error's type as the first group if it has one."""
    failed_assertion: ClassVar[Pattern[str]]
    """Matches the output of a test that ran to its end, and got another result than it expected."""
    misuse: ClassVar[Pattern[str]]
    """Matches an error that shows a fault of the caller or of the machine, and not of the code."""
    missing_package: ClassVar[Pattern[str]]
    """Matches the error of code that needs a package which is not installed."""
    introspection: ClassVar[Pattern[str]]
    """Matches code that reads source code, or the environment."""
    frameworks: ClassVar[Mapping[str, str]]
    """The import of each name that the assertions may need, beside those of the standard library."""
    printers: ClassVar[Collection[str]]
    """The functions that a model wraps around a call to show its result."""

    def __init__(self, example: str) -> None:
        self.example = example

    @abstractmethod
    def tests_in(self, root: Node) -> Iterator[Declaration]: ...

    @abstractmethod
    def groups_in(self, root: Node) -> Iterator[Declaration]: ...

    @abstractmethod
    def is_public(self, name: str, definition: Node, root: Node) -> bool: ...

    def holder_of(self, definition: Node) -> str:
        """Return the object that a function is assigned to, and so is called through."""
        return ""

    @abstractmethod
    def examples(self, docs: str) -> Iterator[Example]: ...

    @abstractmethod
    def as_program(self, statements: str) -> str:
        """Return the statements of a function's body as a file that parses."""

    @abstractmethod
    def header(self, source: Node) -> str:
        """Return what a new test file for that source starts with, before any import."""

    def is_for_some_builds(self, path: str, source: Node) -> bool:
        """Return whether a source is compiled only for some platforms, versions or tags."""
        return False

    def can_import(self, path: str) -> bool:
        """Return whether an import can spell a source's name."""
        return True

    def optional(self, imports: Iterable[Import], source: Node) -> Iterator[Import]:
        """Yield the imports of a source without which it will load, but not work."""
        return iter(())

    @abstractmethod
    def reference(self, name: str, source: tuple[str, Node], test_path: str, module: str) -> tuple[str, str]:
        """Return how a test spells a name of a source, and the import that this needs, if any.

        `module` is how other tests import the source, or nothing if none does.
        """

    @abstractmethod
    def joined(self, present: Sequence[Import], new: Import) -> Edit | None:
        """Return an edit that puts an import among its like, or None if it may simply follow the others."""

    @abstractmethod
    def columns(self, node: Node) -> tuple[Sequence[str], Node] | None:
        """If a node takes a table of cases row by row, return the names that it gives the columns, and the table."""

    @abstractmethod
    def constructing(self, owner: str, arguments: str) -> str: ...

    @abstractmethod
    def making(self, variable: str, expression: str) -> str:
        """Return code that gives a new variable a value. The expression may end in `MAY_FAIL`."""

    def converted(self, value: str, declared_type: str) -> str:
        """Return a value as a parameter of some type takes it, or nothing if a compiler would refuse it."""
        return value

    @abstractmethod
    def test_name(self, subject: str, words: Sequence[str]) -> str: ...

    def longer_name(self, name: str, words: str) -> str:
        return f"{name} {words}"

    @abstractmethod
    def group_name(self, subject: str) -> str:
        """Return the name of a new group for the tests of a subject, or nothing if tests stand alone here."""

    @abstractmethod
    def group(self, name: str, tests: str) -> str:
        """Return a new group, around tests that are indented already."""

    @abstractmethod
    def test(self, name: str, body: Sequence[str], indent: str) -> str: ...

    @abstractmethod
    def adapted(self, test: Declaration, code: str, name: str) -> str:
        """Return a model's test under a name, and in this style as far as that can be had by rule."""

    @abstractmethod
    def recording(self, call: Call) -> list[str]:
        """Return the body of a test that makes the call, and fails with its outcome."""

    @abstractmethod
    def asserting(self, call: Call, outcome: Outcome) -> list[str]:
        """Return the body of a test that makes the call, and expects that outcome."""
