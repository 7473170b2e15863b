"""How Python is written."""

import ast
import builtins
import keyword
import re
import warnings

from harness.languages.syntax import Declared, Kind, Syntax
from harness.languages.trees import Grammar, Node, is_loose_string, is_trailing_comma, text_of, walk

_CODING = re.compile(rb"(?:.*\n)??[ \t]*#.*?coding[:=][ \t]*([-\w.]+)")
_OPERATOR_USES = {
    "__eq__": r"[=!]= *\w+\(|\b[a-z]\w* [=!]= [a-z]\w*$",
    "__getitem__": r"\w\[.*\](?! = )",
    "__setitem__": r"\] [-+]?= ",
    "__delitem__": r"\bdel ",
    "__contains__": r"assert.* in ",
    "__len__": r"\blen\(",
    "__iter__": r"\b(list|iter|sorted|tuple)\(|\bfor ",
    "__str__": r"\bstr\(",
    "__repr__": r"\brepr\(",
    "__hash__": r"\bhash\(",
    "__lt__": r" < |\bsorted\(",
    "__add__": r" \+ ",
    "__sub__": r" - ",
    "__mul__": r" \* ",
    "__enter__": r"\bwith ",
    "__exit__": r"\bwith ",
}
_BINDERS = {
    **dict.fromkeys(("assignment", "for_statement", "for_in_clause"), "left"),
    **dict.fromkeys(("default_parameter", "typed_default_parameter", "named_expression"), "name"),
    **dict.fromkeys(("function_definition", "class_definition"), "name"),
    "as_pattern": "alias",
}
_LISTS = ("parameters", "argument_list", "list", "set", "dictionary")
_TARGET_LISTS = ("expression_list", "pattern_list", "as_pattern_target")


def module_in(code: bytes | str) -> ast.Module | None:
    """Parse code as Python itself does, or return None if it cannot."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def is_docs(statement: Node) -> bool:
    """Return whether a statement is only a string, perhaps in several parts or in brackets."""
    joiners = ("expression_statement", "parenthesized_expression", "concatenated_string")
    parts = walk(statement, lambda node: node.type in joiners)
    return statement.type == joiners[0] and all(
        part.type in (*joiners, "string", "comment", "(", ")", "line_continuation") for part in parts
    )


class PythonSyntax(Syntax):
    grammar = Grammar("tree_sitter_python")
    comment = "#"
    comment_marks = re.compile(r"^\s*# ?")
    directives = re.compile(r"\b(?:noqa|nosec|type: ?ignore|(?:pragma|pylint|pyright|mypy|ruff|isort|fmt|ty):)")
    indent = "    "
    indent_is_fixed = False
    gap = "\n\n\n"
    opener = re.compile(r"\s*(@\w|(async +)?def |class |import |from \S+ import |\w+ *(:[^=]+)?=)")
    marks_ends = False
    has_docstrings = True
    word_for_class = "class"
    classes_hold_values = True
    methods_stand_apart = False

    self_names = ("self", "cls")
    constructors = ("__init__", "__new__", "__post_init__", "__call__")
    called_unseen = re.compile(r"__\w+__")
    operator_uses = _OPERATOR_USES
    given_names = (*dir(builtins), *keyword.kwlist)
    truths = ("True", "False")
    word_operators = ("and", "or", "in", "is", "not")
    negation = "not"

    strings = ("string",)
    blocks = ("block",)
    branches = (
        *("block", "if_statement", "elif_clause", "else_clause"),
        *("try_statement", "except_clause", "finally_clause"),
    )
    headers = ("future_import_statement",)
    fragments = ("return_statement", "continue_statement", "break_statement")
    literals = ("string", "dictionary")
    holders = ("expression_statement",)
    containers = ()
    wrappers = ("decorated_definition",)
    exports = ()
    decorators = ("decorator",)
    interchangeable = ()
    plain_names = ("identifier",)
    accesses = {"attribute": ("object", "attribute")}
    unparsed = {}
    labels = {"keyword_argument": "name"}
    binders = _BINDERS
    parameter_lists = ("parameters", "lambda_parameters", "typed_parameter")

    def is_valid(self, code: bytes) -> bool:
        # The grammar forgives wrong indentation, and Python does not. Code may be in the encoding that it declares,
        # or have been turned into UTF-8 since.
        return module_in(code) is not None or module_in(code.decode(errors="surrogateescape")) is not None

    def declared_encoding(self, data: bytes) -> str | None:
        return found[1].decode() if (found := _CODING.match(data)) else None

    def declared_at(self, node: Node) -> Declared | None:
        match node.type:
            case "function_definition":
                return Declared(node.child_by_field_name("name"), Kind.FUNCTION, node)
            case "class_definition":
                return Declared(node.child_by_field_name("name"), Kind.CLASS)
            case "assignment" if node.child_by_field_name("right"):
                return Declared(node.child_by_field_name("left"), Kind.VALUE)
        return None

    def role(self, definition: Node) -> str:
        for decorator in ("".join(text_of(one).split()) for one in definition.children if one.type == "decorator"):
            if found := re.search(r"(setter|deleter|overload|property|register\(.*\))$", decorator):
                return found[1]
            if decorator.endswith(".register"):  # The case of a generic function is named by an annotation.
                types = (node for node in walk(definition, lambda node: node.type != "block") if node.type == "type")
                return f"register({text_of(next(types, None))})"
        return ""

    def bound_by(self, target: Node) -> list[str]:
        parts = walk(target, lambda node: node.type in _TARGET_LISTS or node.type.endswith("_pattern"))
        return [text_of(part) for part in parts if part.type == "identifier"]

    def forms(self, code: str, owner: str) -> list[str]:
        is_head_of_class = re.fullmatch(r"(@.*\n)*class [^:]*:", code)
        return [f"{code} ..." if is_head_of_class else code]

    def is_filler(self, node: Node) -> bool:
        if node.type == ",":  # `(a,)` is not `(a)`.
            return is_trailing_comma(node) and node.parent is not None and node.parent.type in _LISTS
        return node.type in ("comment", "line_continuation", ";") or is_loose_string(node)

    def spelling(self, token: Node) -> str:
        text = text_of(token)
        return f'"{text[1:-1]}"' if text.startswith("'") else text
