"""How JavaScript and TypeScript are written."""

import re

from harness.languages.syntax import Declared, Kind, Syntax
from harness.languages.trees import (
    C_COMMENT_MARKS,
    Grammar,
    Node,
    is_comment,
    is_loose_string,
    is_trailing_comma,
    text_of,
    walk,
)

DECLARATION_FILES = (".d.ts", ".d.mts", ".d.cts")
_TYPESCRIPT = ("TypeScript", Grammar("tree_sitter_typescript", "language_typescript"))
DIALECTS = {
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), ("JavaScript", Grammar("tree_sitter_javascript"))),
    **dict.fromkeys((*DECLARATION_FILES, ".ts", ".mts", ".cts"), _TYPESCRIPT),
    ".tsx": ("TSX", Grammar("tree_sitter_typescript", "language_tsx")),
}
"""Each suffix, with the name and the grammar of what such a file holds. The first that fits is taken."""

FUNCTIONS = ("function_declaration", "generator_function_declaration", "method_definition")
LAMBDAS = ("arrow_function", "function_expression", "generator_function")
_CLASSES = (
    *("class_declaration", "abstract_class_declaration"),
    *("interface_declaration", "enum_declaration", "type_alias_declaration"),
)
# Nodes that give a value a name, with the fields that hold the two.
_BINDINGS = {
    "assignment_expression": ("left", "right"),
    "variable_declarator": ("name", "value"),
    "field_definition": ("property", "value"),
    "public_field_definition": ("name", "value"),
    "pair": ("key", "value"),
}
_BINDERS = {
    **dict.fromkeys(("for_in_statement", "assignment_pattern"), "left"),
    **dict.fromkeys(("variable_declarator", "function_declaration", "class_declaration"), "name"),
    **dict.fromkeys(("required_parameter", "optional_parameter"), "pattern"),
    **dict.fromkeys(("arrow_function", "catch_clause"), "parameter"),
}
_GIVEN_NAMES = """abs all any async await break continue else false filter finally for from if map max min next null pow
return round set slice super true try undefined while yield"""
_DIRECTIVE = re.compile(
    r"///\s*<|@(ts-|jsx|flow\b|(jest|vitest)-environment|vite-ignore)|[@#]__(PURE|NO_SIDE_EFFECTS)__|\bwebpack[A-Z]\w+:"
)


def is_directive(node: Node) -> bool:
    """Return whether a node is a string such as "use strict", or a comment that a compiler or a runner obeys."""
    return is_loose_string(node) or (is_comment(node) and bool(_DIRECTIVE.search(text_of(node))))


def bound_by(target: Node) -> list[str]:
    parts = walk(target, lambda node: node.type.endswith("_pattern"))
    return [text_of(part) for part in parts if part.type in ("identifier", "shorthand_property_identifier_pattern")]


def assigned_to(definition: Node) -> str:
    """Return the object to which a function is assigned, such as `Cart.prototype`."""
    assigned = re.match(r"(?!(?:module|exports|this)\.)([\w$.]+)\.[\w$]+\s*=[^=>]", text_of(definition))
    return assigned[1] if assigned else ""


class ScriptSyntax(Syntax):
    comment = "//"
    comment_marks = C_COMMENT_MARKS
    directives = re.compile(r"@ts-\w+|\b(?:(?:es|ts|ox)lint-\w+|(?:biome|prettier)-ignore|(?:istanbul|[cv]8) ignore)")
    indent = "  "
    indent_is_fixed = False
    gap = "\n\n"
    opener = re.compile(
        r"\s*(@\w|/\*\*|(export|import|async|function|class|abstract|const|let|var|type|interface|enum)\b"
        r"|(\w+ +)*[*#]?[\w$.]+ *[(<=]|[\w$]+: *(async|function|\())"
    )
    marks_ends = True
    has_docstrings = False
    word_for_class = "class"
    classes_hold_values = False
    methods_stand_apart = False

    self_names = ("this", "self")
    constructors = ("constructor",)
    called_unseen = re.compile(r"toString")
    operator_uses = {}
    given_names = _GIVEN_NAMES.split()
    truths = ("true", "false")
    word_operators = ("in",)
    negation = "!"

    strings = ("string", "template_string")
    blocks = ("statement_block",)
    branches = ()
    headers = ("hash_bang_line",)
    fragments = ("labeled_statement", "return_statement")
    literals = strings
    holders = ("expression_statement", "lexical_declaration", "variable_declaration")
    containers = ()
    wrappers = exports = ("export_statement",)
    decorators = ("decorator",)
    interchangeable = (
        *("function_declaration", "generator_function_declaration"),
        *("lexical_declaration", "variable_declaration"),
    )
    plain_names = ("identifier", "type_identifier", "shorthand_property_identifier")
    accesses = {"member_expression": ("object", "property")}
    unparsed = {}
    labels = {}
    binders = _BINDERS
    parameter_lists = ("formal_parameters",)

    def __init__(self, grammar: Grammar) -> None:
        self.grammar = grammar

    def is_valid(self, code: bytes) -> bool:
        return not self.parse(code).has_error

    def declared_encoding(self, data: bytes) -> str | None:
        return None

    def declared_at(self, node: Node) -> Declared | None:
        if node.type in FUNCTIONS:
            return Declared(node.child_by_field_name("name"), Kind.FUNCTION, node)
        if node.type in _CLASSES:
            return Declared(node.child_by_field_name("name"), Kind.CLASS)
        if node.type not in _BINDINGS:
            return None
        name, value = map(node.child_by_field_name, _BINDINGS[node.type])
        if name is None or value is None:
            return None
        if value.type not in LAMBDAS:
            return Declared(name, Kind.VALUE)
        if name.type == "member_expression":
            own_name = value.child_by_field_name("name") if text_of(name) == "module.exports" else None
            name = own_name or name.child_by_field_name("property")
        return Declared(name, Kind.FUNCTION, value)

    def role(self, definition: Node) -> str:
        accessor = " ".join(child.type for child in definition.children if child.type in ("get", "set"))
        return assigned_to(definition) or accessor

    def bound_by(self, target: Node) -> list[str]:
        return bound_by(target)

    def forms(self, code: str, owner: str) -> list[str]:
        in_class, in_object = f"class {owner} {{\n{code}\n}}", f"const {owner} = {{\n{code}\n}}"
        if re.fullmatch(r"(export )?(default )?(abstract )?class [^{}]*\{", code):
            return [code + "}"]
        is_property = re.match(r"[\w$]+: *(async\b|function\b|\(|[\w$]+ *=>)", code)
        return [in_object, code, in_class] if is_property else [code, in_class, in_object]

    def is_filler(self, node: Node) -> bool:
        if node.type == "empty_statement":
            return node.parent is not None and node.parent.type in ("program", "statement_block")
        if node.type == ";":  # In the head of a loop, it tells the condition from the step.
            return not (node.parent and node.parent.type == "for_statement")
        return node.type == "comment" or is_loose_string(node) or is_trailing_comma(node)

    def spelling(self, token: Node) -> str:
        if token.type != "string":
            return text_of(token)
        parts = map(text_of, token.named_children)
        return '"' + "".join(part[1] if part in ("\\'", '\\"') else part for part in parts) + '"'
