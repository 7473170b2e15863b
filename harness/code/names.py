"""The names that a piece of code uses, and those that it binds for itself."""

from dataclasses import dataclass, field

from harness.languages.syntax import Syntax
from harness.languages.trees import Node, text_of, walk

ASSIGNMENTS = ("assignment", "short_var_declaration", "assignment_statement", "variable_declarator")


@dataclass
class Names:
    plain: set[str] = field(default_factory=set)
    members: set[tuple[str, str]] = field(default_factory=set)
    """Each `owner.member`. The owner is empty when it is more than a name."""
    bound: set[str] = field(default_factory=set)
    """The names that a parameter, an assignment or a definition binds. An import does not count."""

    @property
    def free(self) -> set[str]:
        return self.plain - self.bound

    @property
    def owners(self) -> set[str]:
        return {owner for owner, _ in self.members} - self.bound

    @property
    def all(self) -> set[str]:
        return self.plain | {member for _, member in self.members}


def names_in(root: Node, syntax: Syntax) -> Names:
    """Inner scopes are not told apart: a name that is bound anywhere in the code counts as bound in all of it."""
    names = Names()
    not_plain: set[Node | None] = set()
    for node in walk(root):
        kind = node.type
        if kind in syntax.plain_names:
            if node not in not_plain:
                names.plain.add(text_of(node))
        elif kind in syntax.accesses:
            owner, member = map(node.child_by_field_name, syntax.accesses[kind])
            names.members.add((text_of(owner) if owner and not owner.child_count else "", text_of(member)))
            not_plain.add(member)
        elif kind in syntax.unparsed:
            tokens = node.children
            for owner, mark, member in zip(tokens, tokens[1:], tokens[2:], strict=False):
                if mark.type in syntax.unparsed[kind] and member.type in syntax.plain_names:
                    names.members.add(("" if owner.child_count else text_of(owner), text_of(member)))
                    not_plain.add(member)
        elif kind in syntax.labels:
            not_plain.add(node.child_by_field_name(syntax.labels[kind]))
        elif kind in syntax.binders:
            names.bound.update(*map(syntax.bound_by, node.children_by_field_name(syntax.binders[kind])))
        elif kind in syntax.parameter_lists:
            names.bound.update(*map(syntax.bound_by, node.named_children))
    return names


def bound_at_top(statement: Node, syntax: Syntax) -> set[str]:
    """Return the names that a loose statement binds in its module or class, in any of its branches."""

    def is_open(node: Node) -> bool:
        return node.type in (*syntax.holders, *syntax.wrappers, *syntax.branches)

    binders = (node for node in walk(statement, is_open) if node.type in syntax.binders and not is_open(node))
    targets = (target for node in binders for target in node.children_by_field_name(syntax.binders[node.type]))
    return {name for target in targets for name in syntax.bound_by(target)}
