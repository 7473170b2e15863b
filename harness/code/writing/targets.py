"""The functions that are worth a test, and the way in to each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from harness.code import views
from harness.code.definitions import Definition
from harness.code.source import SourceFile
from harness.code.writing.mutants import Faults
from harness.languages.protocol import Kind
from harness.languages.style import Style
from harness.languages.trees import text_of

_GENERATED = re.compile(r"(?i)do not edit|@generated|auto-?generated|generated (by|from)")
_NOT_TO_BE_HELD = re.compile(
    r"(?i)\bdeprecated\b|pragma: *no *cover|(istanbul|[cv]8) ignore|@(abstractmethod|overload)"
)
_NEVER_CALLED = ("main", "init", "__del__", "__repr__")


@dataclass(frozen=True, eq=False)
class Target:
    file: SourceFile
    function: Definition
    style: Style

    @property
    def id(self) -> str:
        return f"{self.file.path}::{self.function.full_name}"

    @cached_property
    def faults(self) -> Faults:
        return Faults(self.file, self.function, self.style.mutations)

    @cached_property
    def meaning(self) -> list[str]:
        return self.file.syntax.normal_form(self.function.outer)

    @cached_property
    def entry(self) -> Definition | None:
        """Return what a test should call: the function if it is public, and else its shortest public caller."""
        if self._is_public(self.function):
            return self.function
        callers = [one for one in _functions(self.file) if self.function.name in one.names.all]
        return min(filter(self._is_public, callers), key=lambda one: len(one.lines), default=None)

    @property
    def is_public(self) -> bool:
        """A method that stands apart from its type is public only if that is too."""
        function = self.function
        owners = () if function.parent else function.scope
        return self.entry is function and all(
            self.style.is_public(one, function.outer, self.file.root) for one in owners
        )

    @property
    def subject(self) -> str:
        """Return what its tests are named for. A constructor's are named for its class."""
        entry = self.entry or self.function
        return ".".join(entry.scope) if entry.name in self.file.syntax.constructors[:1] else entry.full_name

    @property
    def called_as(self) -> str:
        """Return the name that a test of it is sure to use."""
        entry, syntax = self.entry or self.function, self.file.syntax
        is_unseen = entry.name in syntax.constructors or syntax.called_unseen.fullmatch(entry.name)
        return entry.scope[-1] if entry.scope and is_unseen else entry.name

    def _is_public(self, one: Definition) -> bool:
        if one.parent and not self._is_public(one.parent):
            return False
        return self.style.is_public(one.name, one.outer, self.file.root)


def targets_in(file: SourceFile) -> Iterator[Target]:
    """Yield the functions of a source whose results a test can hold: not the generated, deprecated or impure."""
    if not file.language.style or _GENERATED.search(file.text(0, 500)) or file.root.has_error:
        return
    style, seen = file.language.style(""), set()
    for function in _functions(file):
        is_impure = style.mutations.impure.search(views.without_docs(file, function))
        heading = "".join([*map(text_of, function.comments), views.head(file, function), text_of(function.docstring)])
        if not (is_impure or _NOT_TO_BE_HELD.search(heading) or function.full_name in seen):
            seen.add(function.full_name)
            if (target := Target(file, function, style)).faults.lines and target.entry:
                yield target


def _functions(file: SourceFile) -> Iterator[Definition]:
    functions = (one for one in file.definitions if one.kind is Kind.FUNCTION and not one.is_local)
    return (one for one in functions if one.name not in _NEVER_CALLED)
