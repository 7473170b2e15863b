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
_COMPUTES = re.compile(r"(os|time|rand|strconv|strings|filepath)\.|(u?int\d*|string|len|make)$")
"""These calls change no variable of the project's."""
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

        def heads(*types: str) -> list[Node]:
            return [node.children[0] for node in walk(definition) if node.type in types]

        targets = {text_of(one) for left in heads("assignment_statement") for one in left.named_children}
        targets.update(map(text_of, heads("inc_statement", "dec_statement")))
        own = {name for left in heads("short_var_declaration", "var_spec") for name in text_of(left).split(", ")}
        only_computes = all(_COMPUTES.match(text_of(callee)) for callee in heads("call_expression"))
        return targets - own - {"_"} if only_computes and all(map(str.isidentifier, targets)) else None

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
