"""Read the values that a project's own tests pass, also where they come from a table or a variable."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from harness.code.codebase import Codebase
from harness.code.names import names_in
from harness.code.source import SourceFile
from harness.code.writing import additions
from harness.languages import is_test_path
from harness.languages.imports import Import
from harness.languages.style import Style
from harness.languages.syntax import Kind
from harness.languages.trees import Node, ancestors, code_children, text_of, walk

T = TypeVar("T")
_MOST_CALLS, _MOST_ROWS, _LONGEST_VALUE = 60, 40, 70
_DEEPEST = 3
_SCOPES = ("block", "_definition", "_declaration", "_statement")


class Passed(NamedTuple):
    """One argument of a call in a test."""

    keyword: str
    value: str
    """It is empty if the value cannot be written outside that test."""


class Usage:
    """How some files use one source."""

    def __init__(self, source: SourceFile, users: Sequence[SourceFile], codebase: Codebase) -> None:
        neighbours = filter(None, map(codebase.file, source.language.imports.implicit(source.path, codebase)))
        self.definitions = [one for file in dict.fromkeys([source, *neighbours]) for one in file.definitions]
        """These are the source's, and those that it can use with no import."""
        is_public = additions.style_of(source).is_public
        at_the_top = (one for one in self.definitions if not one.scope)
        self._own_names = {one.name for one in at_the_top if is_public(one.name, one.outer, source.root)}
        self._users = [_User(file, self._own_names, codebase) for file in users]
        self._calls: dict[str, list[list[Passed]]] = {}
        self._expressions: dict[str, list[str]] = {}

    @property
    def imports(self) -> list[Import]:
        """Return the imports that the values may need."""
        return [one for user in self._users for one in user.file.imports]

    def calls(self, name: str) -> list[list[Passed]]:
        """Return the arguments of each call by a name, once for each row of the table that feeds it."""
        if name not in self._calls:
            # In a source, a method's name is as likely to be that of some other object's.
            users = [one for one in self._users if is_test_path(one.file.path) or name in self._own_names]
            lists = ((user, call.child_by_field_name("arguments")) for user in users for call in user.uses(name))
            self._calls[name] = [row for user, listed in lists if listed for row in user.arguments(listed)]
        return self._calls[name]

    def expressions(self, name: str) -> list[str]:
        """Return the calls by a name, and the literals of a type by that name, that can stand in any test."""
        if name not in self._expressions:
            self._expressions[name] = [
                one for user in self._users for use in user.uses(name) for one in user.values(use)
            ]
        return self._expressions[name]

    def assigns(self, variable: str, owner: str) -> bool:
        """Return whether the project gives a new object of a class to a variable of some name."""
        assignment = re.compile(rf"\b{re.escape(variable)} = (new )?(\w+\.)*{re.escape(owner)}\(")
        return any(assignment.search(user.file.text()) for user in self._users)


class _User:
    def __init__(self, file: SourceFile, own_names: set[str], codebase: Codebase) -> None:
        self.file, self._own_names, self._codebase = file, own_names, codebase
        self._classes = {name for name in own_names if name[0].isupper()}
        self._locals: dict[Node, set[str]] = {}
        self._bindings: dict[Node, dict[str, list[Node]]] = {}

    @cached_property
    def _style(self) -> Style:
        return additions.style_of(self.file)

    def uses(self, name: str) -> Iterator[Node]:
        """Leave out what is meant to fail, and a library's function of the same name."""
        found = self._uses_by_name.get(name, ()) if name.encode() in self.file.code else ()
        own = (one for one in found if _callee(one).partition(".")[0] not in self._libraries)
        return islice((one for one in own if not self._is_meant_to_fail(one)), _MOST_CALLS)

    @cached_property
    def _uses_by_name(self) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for node in walk(self.file.root):
            if node.type in self._style.makers:
                found[_callee(node).rpartition(".")[2]].append(node)
        return found

    @cached_property
    def _modules(self) -> set[str]:
        """Return the names by which the file knows the project's own modules, and what it takes from them."""
        return {one.name for one in self.file.imports if self._codebase.imported(self.file, one)}

    @cached_property
    def _libraries(self) -> set[str]:
        is_standard = self.file.language.imports.standard
        imports = (one for one in self.file.imports if one.name not in self._modules)
        return {one.name for one in imports if is_standard(re.split(r"[./]", one.module)[-1 * ("/" in one.module)])}

    @cached_property
    def _known_names(self) -> set[str]:
        syntax = self.file.syntax
        return {*syntax.given_names, *self._own_names, *self._modules, *self._libraries}.difference(syntax.self_names)

    def _is_meant_to_fail(self, node: Node) -> bool:
        around = (one for one in islice(ancestors(node), 6) if one.type.endswith("statement"))
        return any(self._style.expects_an_error.search(text_of(one).partition("\n")[0]) for one in around)

    def arguments(self, listed: Node) -> Iterator[list[Passed]]:
        columns = [self._passed(node) for node in code_children(listed)]
        return (list(chain.from_iterable(row)) for row in _rows_of(columns))

    def _passed(self, argument: Node) -> list[list[Passed]]:
        """Return what an argument passes in each row. One that is spread passes several values."""
        if argument.type in self.file.syntax.labels:
            return [[Passed(text_of(argument.children[0]), one)] for one in self.values(argument.children[-1]) or [""]]
        if not text_of(argument).startswith(("*", "...")):
            return [[Passed("", one)] for one in self.values(argument) or [""]]
        lists = (
            self._collection_in(self.file.syntax.parse(one.encode())) for one in self.values(argument.children[-1])
        )
        return [[Passed("", text_of(one)) for one in code_children(its)] for its in lists if its] or [[Passed("", "")]]

    def values(self, node: Node, depth: int = 0) -> list[str]:
        """Return what an expression can be, with a value in place of each of its variables."""
        if depth > _DEEPEST or node.end_byte - node.start_byte > 3 * _LONGEST_VALUE:
            return []
        variables = list(self._variables(node))
        if any(outer.type in self.file.syntax.strings for one in variables for outer in ancestors(one)):
            return []  # A literal inside an f-string is hard to read, and an older Python cannot parse it.
        columns = [self._values_of_variable(one, depth) for one in variables]
        found = []
        for row in _rows_of(columns) if all(columns) else ():
            text, start = "", node.start_byte
            for variable, value in zip(variables, row, strict=True):
                text, start = text + self.file.text(start, variable.start_byte) + value, variable.end_byte
            found.append(self._unqualified(text + self.file.text(start, node.end_byte)))
        return [one for one in found if len(one) <= _LONGEST_VALUE and "\n" not in one]

    def _variables(self, node: Node) -> Iterator[Node]:
        """Yield the parts of an expression that mean something only in their own test, such as `case.input`."""
        syntax, (*_, statement, _) = self.file.syntax, (node, *ancestors(node))
        if statement not in self._locals:
            self._locals[statement] = names_in(statement, syntax).bound - self._classes
        known = self._known_names - self._locals[statement]
        labels = {one.children[0] for one in walk(node) if one.type in (*syntax.labels, *self._style.pairs)}
        for part in walk(node):
            is_a_name = part.type in syntax.plain_names or part.type in syntax.self_names
            is_a_member = part.prev_sibling and part.prev_sibling.type == "."
            if is_a_name and text_of(part) not in known and not is_a_member and part not in labels:
                yield part.parent if part.parent and part != node and part.parent.type in syntax.accesses else part

    def _values_of_variable(self, variable: Node, depth: int) -> list[str]:
        """A source's variables hold what its callers pass, and a variable that is called is a helper of the tests."""
        if not is_test_path(self.file.path) or self.file.text(variable.end_byte, variable.end_byte + 1) in "(.[":
            return []
        name = text_of(variable).rpartition(".")[2]
        scopes = (one for one in ancestors(variable) if one.parent and one.type.endswith(_SCOPES))
        bound = next(filter(None, (self._bound_in(scope).get(name) for scope in scopes)), self._constants.get(name, []))
        return list(islice((value for one in bound for value in self.values(one, depth + 1)), _MOST_ROWS))

    @cached_property
    def _constants(self) -> dict[str, list[Node]]:
        constants = (one for one in self.file.definitions if one.kind is Kind.VALUE)
        return {one.name: self._keyed(one.node).get(one.name, []) for one in constants}

    def _bound_in(self, scope: Node) -> dict[str, list[Node]]:
        """Return the values that some code gives to each name: by assignment, by a key, or by a column of a table."""
        if scope not in self._bindings:
            bound = self._bindings[scope] = defaultdict(list)
            for part in self._with_its_tables(scope, self._constants):
                for name, nodes in self._keyed(part).items():
                    bound[name] += nodes
                for names, table in filter(None, map(self._style.columns, walk(part))):
                    tables = self._with_its_tables(table, {**self._constants, **bound})
                    for row in chain.from_iterable(self._rows(one, len(names)) for one in tables):
                        for name, value in zip(names, row, strict=True):
                            bound[name].append(value)
        return self._bindings[scope]

    def _with_its_tables(self, node: Node, tables: dict[str, list[Node]]) -> list[Node]:
        used = sorted(names_in(node, self.file.syntax).all)
        return [node, *(table for name in used for table in tables.get(name, ()))]

    def _keyed(self, node: Node) -> dict[str, list[Node]]:
        found = defaultdict(list)
        for pair in (code_children(one) for one in walk(node) if one.type in self._style.pairs):
            if len(pair) > 1:
                found[text_of(pair[0]).strip("\"'").rpartition(".")[2]].append(pair[-1])
        return found

    def _rows(self, table: Node, width: int) -> Iterator[list[Node]]:
        outermost = self._collection_in(table)
        for entry in code_children(outermost) if outermost else ():
            if entry.type in self._style.pairs:
                cells = code_children(entry)[:width]
            elif text_of(entry).startswith(self._style.row_makers):
                cells = code_children(entry.children[-1])[:width]
            elif width == 1 and not text_of(entry).endswith(",)"):
                cells = [entry]
            else:
                cells = code_children(row) if (row := self._collection_in(entry)) else []
            if len(cells) == width and not any(one.type in self._style.pairs for one in cells):
                yield cells

    def _collection_in(self, node: Node) -> Node | None:
        return next((one for one in walk(node) if one.type in self._style.collections), None)

    def _unqualified(self, value: str) -> str:
        """Drop a module from before a name of the source's, which each test file spells in its own way."""

        def bare(found: re.Match[str]) -> str:
            return found[2] if found[1] in self._modules - self._own_names and found[2] in self._own_names else found[0]

        return re.sub(r"""(?<![\w."'])(\w+)\.(\w+)""", bare, value)


def _callee(use: Node) -> str:
    return text_of(use.named_children[0])


def _rows_of(columns: Sequence[Sequence[T]]) -> Iterator[list[T]]:
    """Put columns side by side. A short one starts again."""
    for number in range(max(map(len, columns), default=1)):
        yield [column[number % len(column)] for column in columns]
