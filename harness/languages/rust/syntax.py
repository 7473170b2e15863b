"""How Rust is written."""

import re
import textwrap

from harness.languages.syntax import Declared, Kind, Syntax
from harness.languages.trees import Grammar, Node, is_comment, is_trailing_comma, text_of, walk

_GIVEN_NAMES = """Box Err None Ok Option Result Self Some String Vec as bool break char continue else f32 f64 false
fn for i8 i16 i32 i64 if in isize let loop match max min move mut ref return self str true u8 u16 u32 u64 usize while"""
_TYPES = ("struct_item", "enum_item", "union_item", "trait_item", "type_item")
_OPERATOR_USES = {
    "fmt": r"\.to_string\(|\bformat!",
    "from_str": r"\.parse\b",
    "from": r"\.into\(",
    "next": r"\bfor\b|\.(collect|count|sum)\b",
    "eq": r"[!=]=",
    "cmp": r" [<>]=? |\.sort\(",
    "partial_cmp": r" [<>]=? ",
    "index": r"\w\[",
    **{name: rf" {re.escape(sign)} " for name, sign in (("add", "+"), ("sub", "-"), ("mul", "*"), ("div", "/"))},
}
# These two match an attribute without its spaces. The first also fits `#[tokio::test]` and its like.
_TEST = re.compile(r"#\[(\w+::)*(test|bench|rstest|test_case|quickcheck|\w+_test)[(\]]")
_ONLY_IN_TESTS = re.compile(r"#!?\[cfg\((all\(([^()]*,|.*\),)?)?(doc)?test[,)]")


def attributes_of(node: Node) -> list[Node]:
    """Return the attributes before an item or a statement. The grammar puts them beside it."""
    found: list[Node] = []
    before = node.prev_named_sibling
    while before and (before.type == "attribute_item" or is_comment(before)):
        found += [] if is_comment(before) else [before]
        before = before.prev_named_sibling
    return found[::-1]


def is_item(node: Node) -> bool:
    """Return whether a child of a module or a block is code, and not an attribute or a comment on the code below."""
    return node.is_named and node.type != "attribute_item" and not is_comment(node)


def squeezed(node: Node | None) -> str:
    return "".join(text_of(node).split())


def is_test_function(node: Node) -> bool:
    return any(_TEST.match(squeezed(one)) for one in attributes_of(node))


def type_name(node: Node | None) -> str:
    """Return `Cart` for a type such as `&'a mut shop::Cart<T>`."""
    while node and (inner := node.child_by_field_name("type") or node.child_by_field_name("name")):
        node = inner
    return squeezed(node)


def _impl_around(node: Node) -> Node | None:
    around = node.parent.parent if node.parent else None
    return around if around and around.type == "impl_item" else None


class RustSyntax(Syntax):
    grammar = Grammar("tree_sitter_rust")
    comment = "//"
    comment_marks = re.compile(r"^\s*(/\*+!?|\*+/?|//[/!]?) ?|\s*\*/$")
    directives = re.compile(r"\b(?:SAFETY:|(?:LCOV|GRCOV)_EXCL\w*)")
    indent = "    "
    indent_is_fixed = False
    gap = "\n\n"
    opener = re.compile(r"\s*(//|#\[|(pub|fn|impl|use|const|static|struct|enum|trait|type|mod|async|unsafe|extern)\b)")
    marks_ends = True
    has_docstrings = False
    word_for_class = "type"
    classes_hold_values = False
    methods_stand_apart = True

    self_names = ("self", "Self")
    constructors = ("new",)
    called_unseen = re.compile(r"fmt|from(_str|_iter)?|try_from|next|eq|(partial_)?cmp|hash|default|deref|drop|index")
    operator_uses = _OPERATOR_USES
    given_names = _GIVEN_NAMES.split()
    truths = ("true", "false")
    word_operators = ()
    negation = "!"

    strings = ("string_literal", "raw_string_literal", "char_literal")
    blocks = ("block",)
    branches = ()
    headers = ("shebang",)
    fragments = ("let_declaration",)
    literals = ("token_tree", "array_expression")
    holders = ()
    containers = ("impl_item", "mod_item")
    wrappers = ()
    exports = ("visibility_modifier",)
    decorators = ("attribute_item",)
    interchangeable = ()
    plain_names = ("identifier", "type_identifier")
    accesses = {
        "field_expression": ("value", "field"),
        **dict.fromkeys(("scoped_identifier", "scoped_type_identifier"), ("path", "name")),
    }
    unparsed = {"token_tree": (".", "::")}
    labels = {}
    binders = {
        **dict.fromkeys(("let_declaration", "let_condition", "for_expression", "match_arm"), "pattern"),
        "function_item": "name",
    }
    parameter_lists = ("parameters", "closure_parameters")

    def is_valid(self, code: bytes) -> bool:
        """The grammar lets an attribute stand with nothing below it, and so would part one from its function."""
        root = self.parse(code)
        bodies = [node.child_by_field_name("body") for node in root.children if node.type in self.containers]
        parts = ([one for one in body.named_children if not is_comment(one)] for body in (root, *bodies) if body)
        return not root.has_error and not any(last.type == "attribute_item" for its in parts for last in its[-1:])

    def declared_encoding(self, data: bytes) -> str | None:
        return None

    def declared_at(self, node: Node) -> Declared | None:
        if node.type == "function_item":
            kind = Kind.FUNCTION
        elif node.type in ("const_item", "static_item", "macro_definition"):
            kind = Kind.VALUE
        elif node.type in _TYPES:
            kind = Kind.CLASS
        else:
            return None
        owner = type_name(impl.child_by_field_name("type")) if (impl := _impl_around(node)) else ""
        return Declared(node.child_by_field_name("name"), kind, node if kind is Kind.FUNCTION else None, owner)

    def role(self, definition: Node) -> str:
        """Return the trait that an `impl` block is for. For an item, return its block's."""
        if definition.type == "impl_item":
            trait = text_of(definition.child_by_field_name("trait"))
            return re.sub(r"\w+::|<'\w+>|'\w+|\s", "", trait)
        return self.role(impl) if (impl := _impl_around(definition)) else ""

    def is_test_code(self, node: Node) -> bool:
        body = node.child_by_field_name("body") if node.type == "mod_item" else None if node.parent else node
        inner = [one for one in body.children if one.type == "inner_attribute_item"] if body else []
        attributes = map(squeezed, [*attributes_of(node), *inner] if is_item(node) else [])
        return any(_TEST.match(text) or _ONLY_IN_TESTS.match(text) for text in attributes)

    def has_test_code(self, code: bytes) -> bool:
        around_items = ("source_file", "declaration_list", *self.containers)
        return b"test" in code and any(
            map(self.is_test_code, walk(self.parse(code), lambda node: node.type in around_items))
        )

    def bound_by(self, target: Node) -> list[str]:
        if target.type == "self_parameter":
            return ["self"]
        pattern = target.child_by_field_name("pattern") if target.type == "parameter" else target
        guard = target.child_by_field_name("condition")
        parts = walk(pattern, lambda node: node != guard and node.type != "scoped_identifier") if pattern else ()
        names = [text_of(part) for part in parts if part.type in ("identifier", "shorthand_field_identifier")]
        return [name for name in names if not name[:1].isupper()]  # Such as `None`, which a pattern only matches.

    def forms(self, code: str, owner: str) -> list[str]:
        return [code, f"impl {owner} {{\n{textwrap.indent(code, self.indent)}\n}}"]

    def is_filler(self, node: Node) -> bool:
        # `(a,)` is not `(a)`, and a macro may tell `a,` from `a`.
        may_count = node.type == "," and node.parent and node.parent.type in ("tuple_pattern", "token_tree")
        return is_comment(node) or (is_trailing_comma(node) and not may_count)

    def spelling(self, token: Node) -> str:
        return text_of(token)
