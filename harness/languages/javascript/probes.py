"""Where a probe fits in JavaScript and TypeScript."""

import json
from collections.abc import Sequence

from harness.languages.javascript.syntax import FUNCTIONS, LAMBDAS
from harness.languages.probes import PROBE, Prober, Slot, around, at, end_of, first_slot
from harness.languages.trees import Edit, Node, is_comment, is_loose_string

# A function is hoisted, so it can go last and still serve a cycle of imports. Tests often spy on `writeFileSync`,
# which `appendFileSync` calls.
_RUNTIME = (
    "\n/* istanbul ignore next */ /* c8 ignore next 2 */ // @ts-ignore\n"
    "function {name}(number) {{ var seen = {name}.seen || ({name}.seen = new Uint8Array({count})); "
    "if (!seen[number]) {{ seen[number] = 1; try {{ var fs = globalThis.process.getBuiltinModule('fs'), "
    "log = fs.openSync({log}, 'a'); fs.writeSync(log, {tokens}[number]); fs.closeSync(log); }} catch (_) {{}} }} }}\n"
)
_NAME = "mockHarnessProbe{}"
"""Jest lets the factory of a mock use only names that begin with `mock`."""
_TYPES = (
    *("interface_declaration", "type_alias_declaration", "ambient_declaration", "function_signature"),
    *("method_signature", "abstract_method_signature", "index_signature"),
    *("type_annotation", "type_parameters", "type_arguments", "implements_clause"),
)
_CASES = ("switch_case", "switch_default")
_STATEMENT_LISTS = ("program", "statement_block", *_CASES)


class ScriptProber(Prober):
    functions = (*FUNCTIONS, *LAMBDAS)

    def __init__(self, only_declares: bool) -> None:
        self._only_declares = only_declares

    def is_inert(self, node: Node) -> bool:
        if self._only_declares:
            return True
        match node.type:
            case "import_statement" | "export_statement" | "import_specifier" | "export_specifier":
                return any(child.type == "type" or child.type in _TYPES for child in node.children)
            case "public_field_definition":
                return all(child.type not in ("=", "decorator") for child in node.children)
        return node.type in (*_TYPES, "hash_bang_line", "empty_statement") or is_loose_string(node)

    def slot(self, node: Node, outer: Slot | None) -> Slot | None:
        if not node.is_named:
            return outer
        if node.type in (*self.functions, "catch_clause", "finally_clause"):
            body = node.child_by_field_name("body")
            return body and (self._entry(body) if body.type == "statement_block" else around(body, f"({PROBE}, ", ")"))
        if node.type in _CASES:  # An empty one gets no probe, since tsc can refuse a statement that falls through.
            return self._first(node.children_by_field_name("body"))
        if node.type == "else_clause":
            return self._first(node.named_children)
        if not node.type.endswith(("_statement", "_declaration")) or not (parent := node.parent):
            return outer
        if parent.type in _STATEMENT_LISTS:
            return at(end_of(node), f";{PROBE};") if _calls_super(node) else around(node, f"{PROBE}; ")
        is_body = parent.type == "else_clause" or node in map(parent.child_by_field_name, ("body", "consequence"))
        return around(node, f"{{ {PROBE}; ", " }") if is_body and parent.type != "labeled_statement" else outer

    def _first(self, statements: Sequence[Node]) -> Slot | None:
        running = (one for one in statements if not (is_comment(one) or one.type in FUNCTIONS or self.is_inert(one)))
        return first_slot(
            self._entry(one) if one.type == "statement_block" else self.slot(one, None) for one in running
        )

    def _entry(self, block: Node) -> Slot:
        closing = next(child for child in block.children if child.type == "}")
        return self._first(block.named_children) or at(closing.start_byte, f";{PROBE};")

    def probe(self, key: str, number: int) -> str:
        # A function may be sent as text to a worker or a browser, where the name means nothing.
        return f"typeof {_NAME.format(key)} === 'function' && {_NAME.format(key)}({number})"

    def runtime(self, root: Node, code: bytes, key: str, log: str, tokens: Sequence[str]) -> list[Edit]:
        text = _RUNTIME.format(
            name=_NAME.format(key), count=len(tokens), log=json.dumps(log), tokens=json.dumps(tokens)
        )
        return [Edit(len(code), len(code), text)]


def _calls_super(statement: Node) -> bool:
    """Return whether a statement is `super(...)`, before which older versions of TypeScript allow nothing."""
    call = statement.children[0]
    return call.type == "call_expression" and call.children[0].type == "super"
