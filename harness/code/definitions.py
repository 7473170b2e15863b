"""The named parts of a syntax tree: functions, methods, classes and constants."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from harness.code.names import Names, names_in
from harness.languages.syntax import Kind, Syntax
from harness.languages.trees import Node, is_comment, is_loose_string, last_row, text_of, walk


@dataclass(frozen=True, eq=False)
class Definition:
    name: str
    scope: tuple[str, ...]
    """The names of what encloses it. For a method that stands apart, the name of its type."""
    kind: Kind
    node: Node
    """The definition proper, with no decorators and no `export`."""
    declared: Node
    """The same, without a statement that holds only it: `a = 1` in `const a = 1`."""
    name_start: int
    function: Node | None
    """The node that has the parameters and the body."""
    parent: "Definition | None"
    syntax: Syntax

    @property
    def full_name(self) -> str:
        return ".".join((*self.scope, self.name))

    @cached_property
    def outer(self) -> Node:
        parent = self.node.parent
        return parent if parent and parent.type in self.syntax.wrappers else self.node

    @property
    def container(self) -> Node | None:
        """The block of methods, or the inline module, that it stands in."""
        return _container_of(self.outer, self.syntax)

    @cached_property
    def is_test(self) -> bool:
        """Whether it is compiled only for tests."""
        node: Node | None = self.outer
        while node and not self.syntax.is_test_code(node):
            node = node.parent
        return node is not None

    @cached_property
    def _first(self) -> Node:
        return with_decorators(self.outer, self.syntax)

    @property
    def start(self) -> int:
        return self._first.start_byte

    @property
    def end(self) -> int:
        return self.outer.end_byte

    @property
    def lines(self) -> range:
        return range(self._first.start_point.row + 1, self.outer.end_point.row + 2)

    @property
    def body(self) -> Node | None:
        return (self.function or self.node).child_by_field_name("body")

    @cached_property
    def decorators(self) -> list[Node]:
        """Its decorators or attributes. Grammars put them beside it, around it or inside it."""
        beside: list[Node] = []
        node: Node | None = self._first
        while node and node != self.outer:
            beside.append(node)
            node = node.next_sibling
        inside = [child for node in dict.fromkeys((self.outer, self.node)) for child in node.children]
        return [node for node in (*beside, *inside) if node.type in self.syntax.decorators]

    @property
    def is_exported(self) -> bool:
        """Whether a statement around it exports it."""
        return self.outer.type in self.syntax.exports

    @property
    def head_start(self) -> int:
        """Where it begins, after its decorators and any `export`."""
        words = (one for one in self.node.children if one.type not in self.syntax.decorators and not is_comment(one))
        return next(words, self.node).start_byte

    @property
    def head_form(self) -> list[str]:
        """The normal form of what stands between its name and its body."""
        between = [one for one in self.declared.named_children if self.name_start < one.start_byte < self.head_end]
        return [word for node in between if not is_comment(node) for word in self.syntax.normal_form(node)]

    @property
    def has_bases(self) -> bool:
        return bool(self.head_form)

    @property
    def head_end(self) -> int:
        """Where the code before its body ends."""
        before = self.body.prev_sibling if self.body else None
        while before and is_comment(before):
            before = before.prev_sibling
        return before.end_byte if before else self.end

    @cached_property
    def docstring(self) -> Node | None:
        if not self.syntax.has_docstrings or not self.body:
            return None
        first = next((child for child in self.body.named_children if not is_comment(child)), None)
        return first if first and is_loose_string(first) else None

    @cached_property
    def comments(self) -> list[Node]:
        """The comments directly above it, each on a line of its own."""
        return _comments_above(self._first)

    @cached_property
    def names(self) -> Names:
        return names_in(self.outer, self.syntax)

    @property
    def role(self) -> str:
        return self.syntax.role(self.outer)

    @property
    def is_local(self) -> bool:
        return self.parent is not None and (self.parent.kind is Kind.FUNCTION or self.parent.is_local)

    def holds(self, other: "Definition") -> bool:
        return self.start <= other.start and other.end <= self.end


def start_of(node: Node, syntax: Syntax) -> int:
    """Return where a node begins, with its decorators and the comments above it."""
    first = with_decorators(node, syntax)
    return [*_comments_above(first), first][0].start_byte


def with_decorators(node: Node, syntax: Syntax) -> Node:
    """Return the first of a node's decorators, in a grammar that puts them beside it, or else the node."""
    before = node.prev_sibling
    while before and (before.type in syntax.decorators or is_comment(before)):
        node, before = node if is_comment(before) else before, before.prev_sibling
    return node


def _comments_above(below: Node) -> list[Node]:
    found: list[Node] = []
    while (above := below.prev_named_sibling) and is_comment(above):
        before = above.prev_named_sibling
        is_trailing = before is not None and last_row(before) == above.start_point.row
        if is_trailing or last_row(above) != below.start_point.row - 1:
            break
        found.insert(0, below := above)
    return found


def _container_of(node: Node, syntax: Syntax) -> Node | None:
    around = node.parent.parent if node.parent else None
    return around if around and around.type in syntax.containers else None


def definitions_in(root: Node, syntax: Syntax) -> Iterator[Definition]:
    """Yield every definition, outer before inner. A function's own variables are not among them."""
    enclosing: list[Definition] = []
    for node in walk(root, lambda node: node.type not in syntax.literals):
        declared = syntax.declared_at(node)
        if not (declared and declared.name and declared.name.type.endswith("identifier")):
            continue
        while enclosing and enclosing[-1].end <= node.start_byte:
            enclosing.pop()
        parent = enclosing[-1] if enclosing else None
        if declared.kind is Kind.VALUE and not _is_constant(node, parent, syntax):
            continue
        scope = (declared.owner,) if declared.owner else (*parent.scope, parent.name) if parent else ()
        whole = node
        while (around := whole.parent) and around.type in syntax.holders and around.named_child_count == 1:
            whole = around
        name, kind = declared.name, declared.kind
        enclosing.append(
            Definition(text_of(name), scope, kind, whole, node, name.start_byte, declared.function, parent, syntax)
        )
        yield enclosing[-1]


def _is_constant(node: Node, parent: Definition | None, syntax: Syntax) -> bool:
    """Return whether a binding stands directly in its module or class, and not in a loop, a branch or a function."""
    around = node.parent
    while around and (around.type in syntax.holders or around.type in syntax.exports):
        around = around.parent
    if parent:
        return parent.kind is Kind.CLASS and around == parent.body
    return (around is not None and around.parent is None) or _container_of(node, syntax) is not None
