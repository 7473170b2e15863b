"""The tests of a test file, and the lines of one that explain its failure."""

import posixpath
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from harness.code.failures import Failure
from harness.code.names import Names, names_in
from harness.code.source import SourceFile
from harness.languages.language import Language
from harness.languages.syntax import Kind
from harness.languages.trees import Node, text_of, walk

CUT = "…"
"""It stands where text is left out. Three dots would be code in Python."""
_SHORT = 300
"""Characters of a test that are worth showing whole."""


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    scope: tuple[str, ...]
    node: Node
    file: SourceFile

    @property
    def language(self) -> Language:
        return self.file.language

    @cached_property
    def names(self) -> Names:
        return self.names_of(self.node)

    def names_of(self, node: Node) -> Names:
        return names_in(node, self.language.syntax)

    def is_block(self, node: Node) -> bool:
        return node.type in self.language.syntax.blocks

    def is_statement(self, node: Node) -> bool:
        return node.is_named and not self.is_block(node) and node.parent is not None and self.is_block(node.parent)


def cases_in(file: SourceFile) -> Iterator[Case]:
    language = file.language
    for one in file.all_definitions:
        if one.kind is Kind.FUNCTION and not one.is_local and language.cases.is_test_function(one.name, one.node):
            yield Case(one.name, one.scope, one.outer, file)
    for node in walk(file.root):
        if (title := language.cases.title_at(node)) is not None:
            yield Case(title, (), node, file)


def case_of(failure: Failure, file: SourceFile, cases: list[Case]) -> Case | None:
    def likeness(case: Case) -> int:
        return file.language.cases.likeness(failure.test, case.name, case.scope)

    named = sorted(filter(likeness, cases), key=likeness, reverse=True)
    lines = lines_in(failure, file)
    located = [case for case in named or cases if any(_holds(case.node, line) for line in lines)]
    return next(iter(located or named), None)


def lines_in(failure: Failure, file: SourceFile) -> list[int]:
    name = posixpath.basename(file.path)
    return [place.line for place in failure.places if posixpath.basename(place.path) == name]


def failing_statement(failure: Failure, file: SourceFile, case: Case) -> Node | None:
    """The innermost statement of a test at which it failed."""
    line = next((line for line in lines_in(failure, file) if _holds(case.node, line)), 0)
    inside = walk(case.node, lambda node: _holds(node, line))
    statements = [node for node in inside if case.is_statement(node) and _holds(node, line)]
    return statements[-1] if statements else None


def with_its_condition(statement: Node, case: Case) -> Node:
    """Return the `if` around a statement, since the check may be that and the statement only its report."""
    around = statement.parent
    while around and case.is_block(around):
        around = around.parent
    return around if around and around.type == "if_statement" else statement


def lead_up(statement: Node, case: Case) -> list[Node]:
    """Return a statement, after the earlier ones that made or changed what it uses."""
    statement = with_its_condition(statement, case)
    kept, wanted = [statement], _variables(statement, case)
    node: Node | None = statement
    while node and node != case.node:
        if earlier := node.prev_named_sibling if case.is_statement(node) else None:
            names, variables = case.names_of(earlier), _variables(earlier, case)
            # Passing a variable to a function may change it. Calling the same helper does not.
            touched = variables - {text_of(earlier).partition("(")[0]}
            if touched & wanted and not case.language.cases.check.match(text_of(earlier)):
                kept.insert(0, earlier)
                mentions = Counter(text_of(part) for part in walk(earlier) if part.type == "identifier")
                wanted = (wanted | variables) - {name for name in names.bound if mentions[name] == 1}
            node = earlier
        elif (node := node.parent) and node.type in case.language.cases.contexts and _size(node) < _SHORT:
            kept, wanted = [node], wanted | _variables(node, case)
    return kept


def _variables(statement: Node, case: Case) -> set[str]:
    """Return the test's own variables that a statement mentions."""
    return case.names_of(statement).plain.difference(case.language.cases.runner_names) & case.names.bound


def excerpt(failure: Failure, file: SourceFile, case: Case) -> str:
    """What a reader needs of a test to see how it fails."""
    statement = failing_statement(failure, file, case)
    if statement:
        nodes = lead_up(statement, case)
    else:
        body = next((node for node in walk(case.node) if case.is_block(node)), None)
        nodes = (body.named_children or [body]) if body else [case.node]
    parts = []
    for node in nodes:
        text = file.indent_at(node.start_byte) + file.text(node.start_byte, node.end_byte)
        is_table = not any(case.is_block(part) for part in walk(node))
        parts.append(abridged(text, failure) if is_table else text)
    while statement and len(parts) > 1 and sum(map(len, parts)) > 2 * _SHORT:
        parts.remove(max(parts[:-1], key=len))
    return "\n".join(map(textwrap.dedent, parts))


def abridged(statement: str, failure: Failure) -> str:
    """Cut a long table of cases down to its ends and the rows that have most in common with the complaint."""
    lines = statement.split("\n")
    if len(statement) <= _SHORT or len(lines) <= 6:
        return statement
    told = set(re.findall(r"\w+", " ".join(failure.complaint[:2])))
    words = [set(re.findall(r"\w+", line)) for line in lines]
    rows_with = Counter(word for line in words for word in line)
    telling = sorted(range(len(lines)), key=lambda row: -sum(1 / rows_with[word] for word in words[row] & told))
    kept = {0, *telling[:2], len(lines) - 1}
    return "\n".join(line if row in kept else CUT for row, line in enumerate(lines) if kept & {row, row - 1})


def _holds(node: Node, line: int) -> bool:
    return node.start_point.row < line <= node.end_point.row + 1


def _size(node: Node) -> int:
    return node.end_byte - node.start_byte
