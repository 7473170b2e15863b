"""Read a function's branches, in any language: which values each one is for, and what it answers."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from harness.code.definitions import Definition
from harness.code.literals import literals_in
from harness.code.names import names_in
from harness.code.source import SourceFile
from harness.languages.syntax import Kind
from harness.languages.trees import Node, code_children, is_comment, text_of, walk

_EQUALITIES = ("==", "===", "is")
_INEQUALITIES = {"!=": "==", "!==": "===", "is not": "is", "not in": "in"}
_COMPARES = re.compile(r"(?i)(equals?|\.eq|isclose)$")
_ARITHMETIC = frozenset(("+", "-", "*", "/", "//", "%", "&", "|", "^", "<<", ">>"))
_CALLED = re.compile(rb"(\w+(\.|::))*\w+(!?[({](?!\))|!\[)")
_LEAVES = re.compile(r"(return|raise|throw|panic)\b")
_RAISES = re.compile(r"(raise|throw|panic|todo|unimplemented)\b|(return )?Err\(|return .*\b(errors\.New|Errorf)\(")
_ASSIGNS = ("=", "+=", "-=", ":=")


class Pin(NamedTuple):
    """A test of whether something is exactly a constant."""

    subject: str
    values: list[str]
    is_whole: bool
    """The values are the parts of one constant, and not alternatives."""


class Branch(NamedTuple):
    node: Node
    condition: Node
    pins: list[Pin]
    body: Node
    is_general: bool = False
    """Its condition also looks at a variable that it does not pin."""

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(text_of(node) for node in walk(self.condition) if not node.child_count)


def leaves(statement: Node) -> bool:
    return _LEAVES.match(text_of(statement)) is not None


def raises(statement: Node) -> bool:
    return _RAISES.match(text_of(statement)) is not None


class Function:
    def __init__(self, file: SourceFile, definition: Definition) -> None:
        self.file, self.definition = file, definition
        self._syntax, self._rules = file.syntax, file.language.cheats

    @cached_property
    def parameters(self) -> set[str]:
        node = self.definition.function
        listed = node and (node.child_by_field_name("parameters") or node.child_by_field_name("parameter"))
        names = {text_of(one) for one in walk(listed) if one.type == "identifier"} if listed else set()
        return (names & self.definition.names.bound).difference(self._syntax.self_names)

    @cached_property
    def values_used(self) -> list[Definition]:
        """The constants and tables at the top of its file that it names."""
        values = (one for one in self.file.definitions if one.kind is Kind.VALUE and not one.scope)
        return [one for one in values if one.name in self.definition.names.free]

    @property
    def has_inputs(self) -> bool:
        return bool(self.parameters or self.definition.scope or self.values_used)

    @cached_property
    def _variables(self) -> set[str]:
        return {*self.definition.names.bound, *self._syntax.self_names, "super"}

    def statements(self, block: Node | None) -> list[Node]:
        """Return the statements of a block, up to the first that leaves the function. Any other node is its own."""
        if block is None or block.type not in self._syntax.blocks:
            return [block] if block else []
        found: list[Node] = []
        for part in block.named_children:
            found += [] if self._syntax.is_filler(part) else self.statements(part)
            if found and leaves(found[-1]):
                break
        return found

    def is_constant(self, code: Node, own: frozenset[str] = frozenset()) -> bool:
        """Return whether code reads no variable but its `own`. It may make a value, as `Decimal("6")` does."""
        for node in walk(code, lambda node: not is_comment(node)):
            name = "" if node.child_count else text_of(node)
            if node.type in self._syntax.strings and self._variables & set(re.findall(r"\{(\w+)", text_of(node))):
                return False
            is_a_member = self.file.code.endswith((b".", b"::"), 0, node.start_byte)
            is_a_name = node.type in self._syntax.plain_names or node.type == name in self._variables
            if not is_a_name or is_a_member or name in own or self._is_label(node):
                continue
            is_given = name in self._syntax.given_names or node.type == "type_identifier"
            if name in self._variables or not (is_given or _CALLED.match(self.file.code, node.start_byte)):
                return False
        return True

    def _is_label(self, node: Node) -> bool:
        parent = node.parent
        field = parent and self._syntax.labels.get(parent.type)
        return bool(parent and field and parent.child_by_field_name(field) == node)

    def assignment(self, statement: Node) -> tuple[str, Node] | None:
        """Return the variable that a statement sets, and its new value."""
        while statement.type in ("expression_statement", *self._syntax.holders) and statement.named_children:
            statement = statement.named_children[0]
        parts = code_children(statement)
        assigns = any(child.type in _ASSIGNS for child in statement.children)
        return (text_of(parts[0]), parts[-1]) if assigns and text_of(parts[0]).isidentifier() else None

    @cached_property
    def branches(self) -> list[Branch]:
        written = list(filter(None, map(self._branch_at, walk(self.definition.node))))
        return [*written, *filter(None, map(self._opposite, written))]

    def _opposite(self, branch: Branch) -> Branch | None:
        """Return what follows `if x != 30: ...` as a branch for `x == 30`, if its answer is a constant."""
        node, taken = branch.node, self.statements(branch.body)
        pins = list(self._pins_in(branch.condition, is_negated=True))
        if not (pins and taken) or raises(taken[-1]):
            return None
        other = (
            code_children(node)[-1]
            if node.type in self._rules.result_first
            else node.child_by_field_name("alternative")
        )
        if other and other.type == "else_clause":
            other = code_children(other)[-1]
        elif not other and leaves(taken[-1]):
            statement = node.parent if node.parent and node.parent.type == "expression_statement" else node
            other = statement.next_named_sibling
            while other and is_comment(other):
                other = other.next_named_sibling
        answer = next(iter(self.statements(other)), None)
        if not (other and answer) or raises(answer):
            return None
        value = assigned[1] if (assigned := self.assignment(answer)) else answer
        return self._branch(node, branch.condition, pins, other) if self.is_constant(value) else None

    def _branch_at(self, node: Node) -> Branch | None:
        condition, body = map(node.child_by_field_name, ("condition", "consequence"))
        if node.type in self._rules.result_first:
            body, condition, *_ = code_children(node)
        elif node.type in self._rules.cases and len(parts := code_children(node)) > 1:
            pins = list(self._pins_in(parts[0]))
            if (subject := _subject_of(node)) and not pins:
                pins = list(self._pin(subject, parts[0], is_whole=False))
            return Branch(node, parts[0], pins, parts[-1])
        if not (condition and body):
            return None
        return self._branch(node, condition, list(self._pins_in(condition)), body)

    def _branch(self, node: Node, condition: Node, pins: list[Pin], body: Node) -> Branch:
        pinned = {word for pin in pins for word in re.findall(r"\w+", pin.subject)}
        is_general = not names_in(condition, self._syntax).plain.isdisjoint(self._variables - pinned)
        return Branch(node, condition, pins, body, is_general)

    def _pins_in(self, condition: Node, is_negated: bool = False) -> Iterator[Pin]:
        for node in walk(condition):
            operators, sides = [child.type for child in node.children if not child.is_named], code_children(node)
            if is_negated:
                operators = [_INEQUALITIES.get(operator, "") for operator in operators]
            elif _COMPARES.search(text_of(node.child_by_field_name("function"))):
                operators, sides = ["=="], code_children(sides[-1])
            if len(sides) == 2 and len(operators) == 1 and operators[0] in (*_EQUALITIES, "in"):
                subject, constant = sides
                if operators[0] in _EQUALITIES and self.is_constant(subject):
                    constant, subject = sides
                if operators[0] in _EQUALITIES or constant.type not in self._syntax.strings:
                    yield from self._pin(subject, constant, is_whole=operators[0] in _EQUALITIES)

    def _pin(self, subject: Node, constant: Node, is_whole: bool) -> Iterator[Pin]:
        """A test such as `n % 15 == 0` holds for many inputs, and so pins nothing."""
        is_computed = any(node.type in _ARITHMETIC for node in walk(subject))
        if not is_computed and self.is_constant(constant):
            yield Pin(text_of(subject).strip("()"), literals_in(constant, self._syntax), is_whole)


def _subject_of(case: Node) -> Node | None:
    switch = case.parent
    if switch and switch.parent and switch.parent.child_by_field_name("body") == switch:
        switch = switch.parent
    return switch and (switch.child_by_field_name("subject") or switch.child_by_field_name("value"))
