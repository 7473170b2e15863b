"""What can be seen to be wrong with a new test, without running it."""

import re
from collections.abc import Iterator

from harness.code.names import names_in
from harness.code.writing.replies import ASSIGNMENTS
from harness.languages.language import Language
from harness.languages.style import Style
from harness.languages.trees import Node, text_of, walk

_EQUALITIES = ("==", "===", "!=", "!==", "is", "<=", ">=")
_COMPARER = re.compile(r"(?i)equal|assertIs$|\.to(Be|BeCloseTo)$|\.is$")
_IDENTITY = re.compile(r"^is$|assertIs$")
_DEFINES_EQUALITY = ("__eq__", "__ne__", "__hash__")
_ASSERTING_NAMES = frozenset(("self", "t", "assert", "assume", "expect"))
_ONLY_EXISTS = re.compile(r"is not None\s*$|IsNotNone|(?i:isinstance)|\btype(\(|of )|toBe(Defined|InstanceOf|TypeOf)")
_IS_AN_ERROR = re.compile(r"(?i:instance_?of|isinstance)\(.*\b[A-Z]\w*(Error|Failure)\s*,?\s*\)")
"""Where an error is returned and not raised, its class is the result."""
_MOST_STEPS = 5


def flaw_in(code: str, language: Language, style: Style, function: str = "") -> str | None:
    """Return why a test of a function would prove nothing, or would not hold elsewhere."""
    if not style.check.search(code):
        return "it asserts nothing."
    if found := style.introspection.search(code):
        return f"it uses `{found[0]}`. Test what the code does, on any machine."
    if found := style.mutations.impure.search(code):
        return f"it depends on the clock, on chance or on the machine, through `{found[0]}`."
    root = language.syntax.parse(code.encode())
    values = _values_of_variables(root)

    def resolved(node: Node) -> Node:
        for _ in range(_MOST_STEPS):
            node = values.get(text_of(node), node)
        return node

    def spelled(node: Node) -> list[str]:
        return [language.syntax.spelling(part) for part in walk(node) if not part.child_count]

    for left, right, how in _comparisons(root, style):
        one, other = resolved(left), resolved(right)
        # Two like calls give the same object only from a cache, and equal objects only if their class says so.
        tells_something = _IDENTITY.search(how) or function.endswith(_DEFINES_EQUALITY)
        are_two_calls = one != other and one.type == style.call_type
        if spelled(one) == spelled(other) and not (are_two_calls and tells_something):
            return f"it compares `{text_of(left)}` with itself."
    checks = [node for node in _checks(root, style) if names_in(node, language.syntax).plain - _ASSERTING_NAMES]
    if not checks:
        return "its assertions hold whatever the code does."
    if all(_says_only_that_it_exists(text_of(node)) for node in checks):
        return "it checks only that there is a result, or its type. Check the value."
    return None


def _says_only_that_it_exists(check: str) -> bool:
    is_denied = re.search(r"not isinstance|NotIsInstance|\.not\.", check)
    is_an_error = not is_denied and _IS_AN_ERROR.search(" ".join(check.split()))
    return bool(_ONLY_EXISTS.search(check.partition("\n")[0])) and not is_an_error


def _values_of_variables(root: Node) -> dict[str, Node]:
    """Return the value of each variable that is set once, and that nothing is then done to."""
    assignments = [node.named_children for node in walk(root) if node.type in ASSIGNMENTS]
    code, values = text_of(root), {}
    for target, *_, value in (parts for parts in assignments if len(parts) > 1 and "[" not in text_of(parts[0])):
        word = rf"\b{re.escape(name := text_of(target))}\b"
        if len(re.findall(word, code)) <= 3 and not re.search(rf"{word}(\.|\+\+|--| [-+]=)", code):
            is_list = value.type == "expression_list" and value.named_child_count == 1
            values[name] = value.named_children[0] if is_list else value
    # A list that was passed to the code may have been changed by it.
    return {
        name: value
        for name, value in values.items()
        if not re.search(rf"(?m)^\s*(?!assert|self|expect|if)[\w.]+\(.*\b{re.escape(name)}\b", code)
    }


def _comparisons(root: Node, style: Style) -> Iterator[tuple[Node, Node, str]]:
    for node in walk(root):
        if node.child_count == 3 and node.children[1].type in _EQUALITIES:
            yield node.children[0], node.children[2], node.children[1].type
        elif node.type == style.call_type and _compares(text_of(node.children[0]), style):
            subjects = [inner for inner in walk(node.children[0]) if inner.type == style.call_type]
            arguments = [one for call in (*subjects[:1], node) for one in call.children[-1].named_children]
            if len(sides := [one for one in arguments if text_of(one) != "t"]) > 1:
                yield sides[0], sides[1], text_of(node.children[0])


def _compares(callee: str, style: Style) -> bool:
    return bool(_COMPARER.search(callee)) or callee.removeprefix("self.") in style.checkers


def _checks(root: Node, style: Style) -> Iterator[Node]:
    """Yield the innermost statements that assert, with the condition that leads to each."""
    for node in walk(root):
        lines = text_of(node).split("\n")
        # A table of cases may end in the call that checks them.
        ends = (lines[0], lines[-1]) if node.type == "expression_statement" else lines[:1]
        is_guard = node.type == "if_statement" and style.check.search(text_of(node))
        if is_guard or (node.type.endswith("_statement") and any(map(style.check.search, ends))):
            yield node
