"""Where faults fit in Go. The compiler refuses an unused name, so a statement is switched off and not removed."""

import re
from collections.abc import Collection

from harness.languages.mutation import Mutations
from harness.languages.trees import Edit, Node, text_of, walk

_UNOBSERVED = r"(defer )?(\w+\.)*(s?log|logger|[gk]log|metrics|mu|mutex)\.\w+\(|fmt\.Print|.*\bruntime\.GO(OS|ARCH)"
_IMPURE = (
    r"\btime\.(Now|Since|Until|Sleep|Local)\b|\b(rand|exec|user)\.|\bnet\.(Dial|Listen|Lookup)"
    r"|\bos\.(Getwd|Getpid|Getuid|Hostname|UserHomeDir|Executable|Getenv|LookupEnv)\b|\bos\.Exit\(|\bruntime\.NumCPU"
)
_COMPUTES = re.compile(r"(os|time|strconv|strings|filepath)\.|rand\.(?!Read|Shuffle)|(u?int\d*|string|len|make)$")
"""These calls change no variable of the project's."""
_DECLARES = re.compile(r"var (\w+(?:, \w+)*)|(\w+(?:, \w+)*) :=")
_SPOILED = {"bool": "!({})", "string": '{} + "?"'}


class GoMutations(Mutations):
    operations = ("binary_expression", "assignment_statement", "inc_statement", "dec_statement")
    swaps = {"true": "false", "false": "true"}
    numbers = ("int_literal",)
    conditionals = ("if_statement",)
    unobserved = re.compile(_UNOBSERVED)
    impure = re.compile(_IMPURE)
    named_variable = re.compile(r'\bos\.(?:Getenv|LookupEnv)\("(\w+)"\)')

    def set_at_load(self, definition: Node) -> Collection[str] | None:
        if not text_of(definition).startswith("func init()"):
            return None

        nodes = list(walk(definition))
        if any(node.type == "send_statement" or _may_change_a_variable(node) for node in nodes):
            return None
        targets = [
            one for node in nodes if node.type == "assignment_statement" for one in node.children[0].named_children
        ]
        targets += [node.children[0] for node in nodes if node.type in ("inc_statement", "dec_statement")]
        names = {text_of(one) for one in targets if not _is_local(one)} - {"_"}
        return names if all(map(str.isidentifier, names)) else None

    def negated(self, condition: str) -> str:
        return f"!({condition})"

    def undone(self, statement: Node) -> Edit | None:
        if "\n" in (text := text_of(statement)) or not statement.parent or statement.parent.type != "statement_list":
            return None
        if statement.type in ("assignment_statement", "expression_statement", "break_statement", "continue_statement"):
            return Edit(statement.start_byte, statement.end_byte, f"if false {{ {text} }}")
        if statement.type != "return_statement" or not statement.named_children:
            return None
        pairs = list(zip(statement.named_children[0].named_children, _result_types(statement), strict=False))
        for value, kind in reversed(pairs):
            if (old := text_of(value)) == "nil" or (len(pairs) == 1 and len(_result_types(statement)) > 1):
                continue
            if kind == "error" or kind.startswith(("*", "[]", "map[")):
                return Edit(value.start_byte, value.end_byte, "nil")
            if form := _SPOILED.get(kind) or (re.fullmatch(r"u?int\d*|float\d+", kind) and "{} + 1"):
                return Edit(value.start_byte, value.end_byte, form.format(old))
        return None


def _may_change_a_variable(node: Node) -> bool:
    if node.type != "call_expression" or _COMPUTES.match(text_of(callee := node.children[0])):
        return False
    owner = callee.child_by_field_name("operand")
    reads_a_local = owner and _is_local(owner) and not node.children[-1].named_children
    return not (reads_a_local and node.parent and node.parent.type != "expression_statement")


def _is_local(name: Node) -> bool:
    """Return whether a statement before this name, in a block that holds it, declares it."""
    node = name
    while node.parent and node.type != "function_declaration":
        earlier = (one for one in node.parent.named_children if one.end_byte <= node.start_byte)
        declared = (_DECLARES.match(text_of(one)) for one in earlier)
        if any(text_of(name) in (found[1] or found[2]).split(", ") for found in declared if found):
            return True
        node = node.parent
    return False


def _result_types(statement: Node) -> list[str]:
    function: Node | None = statement
    while function and function.type not in ("function_declaration", "method_declaration", "func_literal"):
        function = function.parent
    if not (result := function and function.child_by_field_name("result")):
        return []
    if result.type != "parameter_list":
        return [text_of(result)]
    return [
        text_of(one.child_by_field_name("type"))
        for one in result.named_children
        for _ in one.children_by_field_name("name") or [one]
    ]
