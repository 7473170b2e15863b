"""Find what a new test uses of its file: functions, classes, constants, and what a set-up leaves for it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from harness.code.names import ASSIGNMENTS, Names, names_in
from harness.code.source import SourceFile
from harness.code.writing.additions import style_of
from harness.languages.syntax import Kind
from harness.languages.trees import Node, ancestors, is_comment, text_of, walk

_SELVES = ("self", "this", "cls")


class _Binding(NamedTuple):
    node: Node
    scope: Node
    """The part of the file in which the name stands for it."""
    is_fixture: bool = False


class Helpers:
    def __init__(self, file: SourceFile) -> None:
        self._file, self._syntax, style = file, file.syntax, style_of(file)
        self._groups = list(style.groups_in(file.root))
        self._classes = {one.name: one for one in file.definitions if one.kind is Kind.CLASS}
        tests = {one.node for one in style.tests_in(file.root)}
        self.definitions = [one for one in file.definitions if not (one.is_local or {one.node, one.outer} & tests)]
        self._bound_in = cache(lambda scope: names_in(scope, self._syntax).bound)
        self._bindings: dict[str, list[_Binding]] = defaultdict(list)
        outside_tests = walk(file.root, lambda node: node not in tests)
        assignments = (node for node in outside_tests if node.type in (*ASSIGNMENTS, "assignment_expression"))
        for name, binding in (*self._defined(), *(one for node in assignments for one in self._assigned(node))):
            self._bindings[name].append(binding)

    def used_by(self, code: str, group: str) -> list[Node]:
        """Return each part of the file that a test of a group uses, or that one of those does."""
        places, used = self._places_of(group), [self._syntax.parse(code.encode())]
        for index, node in enumerate(used):
            names = names_in(node, self._syntax)
            own_place = [node] if index else []
            for name in sorted(names.plain | attributes_in(names)):
                for one in self._bindings.get(name, ()):
                    is_in_scope = any(_holds(one.scope, place) for place in (*places, *own_place))
                    is_shadowed = name in names.bound and not one.is_fixture
                    if is_in_scope and not is_shadowed and not any(_holds(known, one.node) for known in used[1:]):
                        used.append(one.node)
        return used[1:]

    def _places_of(self, group: str) -> list[Node]:
        """Return where a group's tests stand, and the classes that it inherits from."""
        lineage = [self._classes[group]] if group in self._classes else []
        for one in lineage:
            bases = (self._classes.get(word) for word in one.head_form)
            lineage += [base for base in bases if base and base not in lineage]
        groups = (one.body for one in self._groups if one.name == group and one.body)
        return [self._file.root, *groups, *(one.node for one in lineage)]

    def _defined(self) -> Iterator[tuple[str, _Binding]]:
        """To use a class is to use each of its members."""
        for one in self.definitions:
            if one.scope:
                yield one.scope[0], _Binding(one.node, self._file.root)
            if one.kind is Kind.CLASS:
                continue
            if one.parent:
                yield f"self.{one.name}", _Binding(one.node, one.parent.node)
            elif not one.scope:
                yield one.name, _Binding(one.node, self._scope_of(one.name, one.node), bool(one.decorators))

    def _assigned(self, assignment: Node) -> Iterator[tuple[str, _Binding]]:
        target = assignment.children[0]
        owner, _, attribute = text_of(target).partition(".")
        if owner in _SELVES:
            classes = [one.node for one in self._classes.values() if _holds(one.node, assignment)]
            groups = [one.node for one in self._groups if _holds(one.node, assignment)]
            yield f"self.{attribute}", _Binding(assignment, [self._file.root, *groups, *classes][-1])
            return
        for name in self._syntax.bound_by(target):
            yield name, _Binding(assignment, self._scope_of(name, assignment))

    def _scope_of(self, name: str, node: Node) -> Node:
        """Return the nearest function or class around a node that has the name for its own, or else the file."""
        classes = [one.node for one in self._classes.values()]
        scopes = (one for one in ancestors(node) if is_function(one) or one in classes)
        return next((one for one in scopes if name in self._bound_in(one)), self._file.root)


def attributes_in(names: Names) -> set[str]:
    """Return what code uses of its own object, each spelled as `self.name`."""
    return {f"self.{name}" for owner, name in names.members if owner in _SELVES}


def is_function(node: Node) -> bool:
    return any(map(node.child_by_field_name, ("parameters", "parameter")))


def without_comments(node: Node) -> str:
    code = bytearray(node.text or b"")
    for comment in reversed([one for one in walk(node) if is_comment(one)]):
        del code[comment.start_byte - node.start_byte : comment.end_byte - node.start_byte]
    return code.decode(errors="replace")


def _holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte
