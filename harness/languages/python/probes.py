"""Where a probe fits in Python. A compound statement cannot follow a semicolon, so its probe joins its expression."""

import re
from collections.abc import Sequence

from harness.languages.probes import PROBE, Prober, Slot, around, at, end_of, first_slot
from harness.languages.python.syntax import is_docs
from harness.languages.trees import Edit, Node, code_children, is_comment, text_of, walk

# A look-up costs less than a call. Tests often replace `open` and `os.write`, and leave `posix` alone.
_RUNTIME = """\
from posix import O_APPEND, O_CREAT, O_WRONLY, close, open, write
import sys
class Probes(dict):
    def __init__(self):
        vars(sys).setdefault("harness_probes", []).append(self)
    def __missing__(self, number):
        self[number] = None
        try:
            log = open({log!a}, O_WRONLY | O_APPEND | O_CREAT, 0o666)
            write(log, {tokens!a}[number].encode())
            close(log)
        except Exception:
            pass
"""
_DEFINITIONS = ("function_definition", "class_definition", "decorated_definition")
_CLAUSES = ("try_statement", "except_clause", "except_group_clause", "finally_clause", "else_clause", "case_clause")
_EXPRESSIONS = {
    **dict.fromkeys(("if_statement", "elif_clause", "while_statement"), "condition"),
    "for_statement": "right",
    "match_statement": "subject",
    "lambda": "body",
}
# Such a decorator compiles its function from the source, and would refuse a probe.
_COMPILER = re.compile(r"@[\w.]*\b(n?jit|script|(gu)?vectorize|cfunc|kernel|compile)\b")


class PythonProber(Prober):
    functions = ("function_definition", "lambda")

    def is_inert(self, node: Node) -> bool:
        match node.type:
            case "expression_statement":
                first = node.children[0]
                is_annotation = first.type == "assignment" and not first.child_by_field_name("right")
                return is_docs(node) or is_annotation or first.type == "ellipsis"
            case "if_statement":
                is_for_types = text_of(node.child_by_field_name("condition")).split(".")[-1] == "TYPE_CHECKING"
                return is_for_types and not node.child_by_field_name("alternative")
            case "decorated_definition":
                return any(_COMPILER.match(text_of(child)) for child in node.children[:-1])
        return node.type in ("future_import_statement", "type_alias_statement", "type", "line_continuation")

    def slot(self, node: Node, outer: Slot | None) -> Slot | None:
        if not node.is_named:
            return outer
        if node.type == "decorated_definition":
            return self.slot(node.children[-1], outer)
        if node.type == "class_definition":
            return self._entry(node) or _end_of_module(node)
        if node.type == "function_definition" or node.type in _CLAUSES:
            return self._entry(node)
        if expression := _first_evaluated(node):
            return around(expression, f" {PROBE} or (", ")")
        if node.type == "with_statement":
            return self._entry(node)
        return around(node, f"{PROBE}; ") if node.type.endswith("_statement") else outer

    def _entry(self, node: Node) -> Slot | None:
        """Return the first slot in a node's body. A body that is only a docstring has one after that."""
        body = next((child.named_children for child in node.children if child.type == "block"), [])
        statements = [one for one in body if not is_comment(one)]
        if len(statements) == 1 and is_docs(statements[0]):
            return at(end_of(statements[0]), f"; {PROBE}")
        running = (one for one in statements if one.type not in _DEFINITIONS and not self.is_inert(one))
        return first_slot(self.slot(one, None) for one in running)

    def probe(self, key: str, number: int) -> str:
        return f"__harness_probes_{key}__[{number}]"

    def runtime(self, root: Node, code: bytes, key: str, log: str, tokens: Sequence[str]) -> list[Edit]:
        source = _RUNTIME.format(log=log, tokens=tuple(tokens))
        text = f"__harness_probes_{key}__ = (lambda scope: exec({source!a}, scope) or scope['Probes']())({{}})"
        statements = code_children(root)
        futures = [one for one in statements if one.type == "future_import_statement"]
        first = statements[0]
        if futures or is_docs(first):
            end = end_of(futures[-1] if futures else first)
            return [Edit(end, end, f"; {text}")]
        if all(child.type != "block" for child in first.children) and first.type not in _DEFINITIONS:
            return [Edit(first.start_byte, first.start_byte, f"{text}; ")]
        # Line numbers are kept if the line above is spare, and not a shebang or a declaration of the encoding.
        spare = re.search(rb"(?m)^(?!#!|.*coding[:=])(#.*|\r?)\n\Z", code[: first.start_byte])
        offset = spare.start() if spare else first.start_byte
        return [Edit(offset, offset, text if spare else f"{text}\n")]


def _first_evaluated(node: Node) -> Node | None:
    if node.type in _EXPRESSIONS:
        return node.child_by_field_name(_EXPRESSIONS[node.type])
    if node.type != "with_statement":
        return None
    while node.type in ("with_statement", "with_clause", "with_item", "as_pattern", "parenthesized_expression"):
        node = next(child for child in node.named_children if not is_comment(child))
    # The grammar can take `as` for a part of the expression, as in `with a if b else c as d`.
    return None if any(part.type == "as_pattern" for part in walk(node)) else node


def _end_of_module(definition: Node) -> Slot | None:
    """Return a slot that shows a class at the top of its module to have been made."""
    parent = definition.parent
    if parent and parent.type == "decorated_definition":
        parent = parent.parent
    return at(parent.end_byte, f"\n{PROBE}\n") if parent and parent.type == "module" else None
