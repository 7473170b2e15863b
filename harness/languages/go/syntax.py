"""How Go is written."""

import re

from harness.languages.syntax import Declared, Kind, Syntax
from harness.languages.trees import C_COMMENT_MARKS, Grammar, Node, is_comment, is_trailing_comma, text_of, walk

_GIVEN_NAMES = """any append bool break byte cap case continue copy default defer delete else error false float64 for
func go if int int64 len make map max min new nil panic range return rune string switch true uint var"""
_BINDERS = {
    **dict.fromkeys(("short_var_declaration", "range_clause"), "left"),
    **dict.fromkeys(("var_spec", "const_spec", "function_declaration"), "name"),
    **dict.fromkeys(("parameter_declaration", "variadic_parameter_declaration"), "name"),
}
_DIRECTIVE = re.compile(r"//go:|//\s*\+build|//export |/[/*]line ")
_WANTED_OUTPUT = re.compile(r"/[/*]\s*(unordered )?output:", re.IGNORECASE)


def is_directive(node: Node) -> bool:
    """Return whether a node is a comment that Go obeys: a directive, cgo's preamble, or the output of an example."""
    if not is_comment(node):
        return False
    above: Node | None = node
    while above and is_comment(above):
        if _WANTED_OUTPUT.match(text_of(above)):
            return True
        above = above.prev_named_sibling
    below = node
    while (
        is_comment(below) and (after := below.next_named_sibling) and after.start_point.row <= below.end_point.row + 1
    ):
        below = after
    return bool(_DIRECTIVE.match(text_of(node)) or re.match(r'(import[\s(]*)?"C"', text_of(below)))


class GoSyntax(Syntax):
    grammar = Grammar("tree_sitter_go")
    comment = "//"
    comment_marks = C_COMMENT_MARKS
    directives = re.compile(r"(?<=//)(?:go:|export |line )|\b(?:nolint|nosec|lint:(?:file-)?ignore)")
    indent = "\t"
    indent_is_fixed = True
    gap = "\n\n"
    opener = re.compile(r"\s*(//|(func|type|var|const|import)\b)")
    marks_ends = True
    has_docstrings = False
    word_for_class = "type"
    classes_hold_values = False
    methods_stand_apart = True

    self_names = ()
    constructors = ()
    called_unseen = re.compile(r"String|Error|Len|Less|Swap|(Unm|M)arshal\w+")
    operator_uses = {}
    given_names = _GIVEN_NAMES.split()
    truths = ("true", "false")
    word_operators = ()
    negation = "!"

    strings = ("raw_string_literal", "interpreted_string_literal")
    blocks = ("block", "statement_list")
    branches = ()
    headers = ("package_clause",)
    fragments = (
        *("assignment_statement", "short_var_declaration", "expression_statement", "labeled_statement"),
        *("if_statement", "for_statement", "return_statement", "expression_switch_statement"),
    )
    literals = ("literal_value",)
    holders = ("type_declaration", "const_declaration", "var_declaration", "var_spec_list")
    containers = ()
    wrappers = ()
    exports = ()
    decorators = ()
    interchangeable = ()
    plain_names = ("identifier", "type_identifier", "package_identifier")
    accesses = {"selector_expression": ("operand", "field"), "qualified_type": ("package", "name")}
    unparsed = {}
    labels = {}
    binders = _BINDERS
    parameter_lists = ()

    def is_valid(self, code: bytes) -> bool:
        return not self.parse(code).has_error

    def declared_encoding(self, data: bytes) -> str | None:
        return None

    def declared_at(self, node: Node) -> Declared | None:
        match node.type:
            case "function_declaration" | "method_declaration":
                receiver = node.child_by_field_name("receiver")
                types = [text_of(part) for part in walk(receiver) if part.type == "type_identifier"] if receiver else []
                return Declared(node.child_by_field_name("name"), Kind.FUNCTION, node, next(iter(types), ""))
            case "type_spec" | "type_alias":
                return Declared(node.child_by_field_name("name"), Kind.CLASS)
            case "const_spec" | "var_spec" if node.child_by_field_name("value"):
                return Declared(node.child_by_field_name("name"), Kind.VALUE)
        return None

    def role(self, definition: Node) -> str:
        return ""

    def bound_by(self, target: Node) -> list[str]:
        parts = target.named_children if target.type == "expression_list" else [target]
        return [text_of(part) for part in parts if part.type == "identifier"]

    def forms(self, code: str, owner: str) -> list[str]:
        if re.match(r"(?!(type|var|const|func)\b)\w+ +(struct|interface)\b", code):  # It is one of a group.
            return [f"type (\n{code}\n)", code]
        if re.match(r"(?!(type|var|const)\b)\w+( +[\w.\[\]*]+)? *= ", code):
            return [f"var (\n{code}\n)", code]
        return [code]

    def is_filler(self, node: Node) -> bool:
        if node.type == ";":  # In the head of a loop, it tells the first statement from the last.
            return not (node.parent and node.parent.type == "for_clause")
        return node.type in ("comment", "\n", "\0") or is_trailing_comma(node)

    def spelling(self, token: Node) -> str:
        return text_of(token)
