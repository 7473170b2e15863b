"""What can be seen to be wrong with a new test, without running it."""

import re
from collections.abc import Collection, Iterable, Iterator

from harness.code.definitions import Definition
from harness.code.names import ASSIGNMENTS, Names, names_in
from harness.code.source import SourceFile
from harness.code.writing.additions import style_of
from harness.code.writing.helpers import Helpers, attributes_in, is_function, without_comments
from harness.languages.style import Style
from harness.languages.trees import Node, code_children, text_of, walk

_EQUALITIES = ("==", "===", "!=", "!==", "is", "<=", ">=")
_COMPARER = re.compile(r"(?i)equal|assertIs$|\.to(Be|BeCloseTo)$|\.is$")
_IDENTITY = re.compile(r"^is$|assertIs$")
_DEFINES_EQUALITY = ("__eq__", "__ne__", "__hash__")
_ASSERTING_NAMES = frozenset(("self", "t", "assert", "assume", "expect"))
_ONLY_EXISTS = re.compile(r"is not None\s*$|IsNotNone|(?i:isinstance)|\btype(\(|of )|toBe(Defined|InstanceOf|TypeOf)")
_IS_AN_ERROR = re.compile(r"(?i:instance_?of|isinstance)\(.*\b[A-Z]\w*(Error|Failure)\s*,?\s*\)")
"""Where an error is returned and not raised, its class is the result."""
_COMPARING_AID = re.compile(
    r"abs|isinstance|len|list|round|set|sorted|str|tuple|type|(math|np|pytest|JSON|Math|Object|reflect|t)\..+"
)
_GIVING = ("return_statement", "yield", "yield_expression")
_MOST_STEPS = 5


class Critic:
    """Reads the new tests of one file, together with the helpers of that file which they use."""

    def __init__(self, file: SourceFile) -> None:
        self._syntax, self._style = file.syntax, style_of(file)
        self.helpers = Helpers(file)
        functions = {_as_called(one): one for one in self.helpers.definitions if one.function}
        self._asserting = {name for name, one in functions.items() if self._stands_for_an_assertion(one)}
        self._comparers = {name for name in self._asserting if self._only_compares(functions[name])}
        self._other_call = re.compile("|".join(_calls_of(functions.keys() - self._asserting)) or "(?!)")
        self.check = re.compile("|".join([self._style.assertion.pattern, *_calls_of(self._asserting)]))
        """Matches an assertion, or a call of a helper that stands for one."""

    def flaw_in(self, code: str, function: str = "", group: str = "") -> str | None:
        """Return why a test of a function would prove nothing, or would not hold elsewhere."""
        # A helper that only makes a value may be called as an assertion is: `mustParse(t, text)`.
        if not self.check.search(self._other_call.sub("(", code)):
            return "it asserts nothing."
        if found := self._style.introspection.search(code):
            return f"it uses `{found[0]}`. Test what the code does, on any machine."
        with_helpers = "\n".join([code, *map(without_comments, self.helpers.used_by(code, group))])
        if found := self._style.mutations.impure.search(with_helpers):
            return f"it depends on the clock, on chance or on the machine, through `{found[0]}`."
        root = self._syntax.parse(code.encode())
        if side := self._compared_with_itself(root, function):
            return f"it compares `{text_of(side)}` with itself."
        variables = _variables_in(root)
        if not (checks := [one for one in _checks(root, self.check) if self._reads_a_value(one, variables)]):
            return "its assertions hold whatever the code does."
        if all(_says_only_that_it_exists(text_of(node)) for node in checks):
            return "it checks only that there is a result, or its type. Check the value."
        return None

    def _reads_a_value(self, check: Node, variables: set[str]) -> bool:
        """Return whether a check holds more than literals, and the names that it asserts with."""
        names = names_in(check, self._syntax)
        return bool((names.plain | self._own_attributes(names)) - (_ASSERTING_NAMES - variables) - self._comparers)

    def _own_attributes(self, names: Names) -> set[str]:
        """Return the attributes that are the file's, and not the assertions of its framework."""
        return {one for one in attributes_in(names) if one in self._asserting or not one.startswith("self.assert")}

    def _stands_for_an_assertion(self, helper: Definition) -> bool:
        """Return whether a function checks a value. If it ends by giving one, it asserts only that it could make it."""
        if not (helper.body and self._style.assertion.search(code := text_of(helper.node))):
            return False
        ending = (one for last in code_children(helper.body)[-1:] for one in walk(last, lambda n: not is_function(n)))
        results = [text_of(node) for node in ending if node.type in _GIVING and code_children(node)]
        if not all(map(self._style.assertion.search, results)):
            return False
        checks = [text_of(node) for node in _checks(helper.node, self._style.assertion)] or [code]
        return not (self._style.introspection.search(code) or all(map(_says_only_that_it_exists, checks)))

    def _only_compares(self, helper: Definition) -> bool:
        """Return whether a helper plainly runs none of the code, so that its arguments are what it compares."""

        def is_an_aid(callee: str) -> bool:
            is_the_frameworks = self._style.assertion.search(f"{callee}(") and callee not in self._asserting
            return bool(is_the_frameworks or _COMPARING_AID.fullmatch(callee))

        calls = (node for node in walk(helper.node) if node.type in self._style.makers)
        callees = (text_of(call.children[0]) for call in calls)
        return all(map(is_an_aid, callees)) and not self._own_attributes(names_in(helper.node, self._syntax))

    def _compared_with_itself(self, root: Node, function: str) -> Node | None:
        values = _values_of_variables(root)

        def resolved(node: Node) -> Node:
            for _ in range(_MOST_STEPS):
                node = values.get(text_of(node), node)
            return node

        def spelled(node: Node) -> list[str]:
            return [self._syntax.spelling(part) for part in walk(node) if not part.child_count]

        for left, right, how in _comparisons(root, self._style, self._asserting):
            one, other = resolved(left), resolved(right)
            # A helper that runs the code may take an input, and expect it back.
            if how in self._asserting - self._comparers and function not in spelled(one):
                continue
            # Two like calls give the same object only from a cache, and equal objects only if their class says so.
            tells_something = _IDENTITY.search(how) or function.endswith(_DEFINES_EQUALITY)
            are_two_calls = one != other and one.type == self._style.call_type
            if spelled(one) == spelled(other) and not (are_two_calls and tells_something):
                return left
        return None


def _as_called(helper: Definition) -> str:
    return f"self.{helper.name}" if helper.scope else helper.name


def _calls_of(names: Iterable[str]) -> Iterator[str]:
    return (rf"(?<![\w.])(?<!def ){re.escape(name)}\(" for name in sorted(names))


def _variables_in(code: Node) -> set[str]:
    return {text_of(node.children[0]) for node in walk(code) if node.type in ASSIGNMENTS}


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


def _comparisons(root: Node, style: Style, comparers: Collection[str]) -> Iterator[tuple[Node, Node, str]]:
    for node in walk(root):
        if node.child_count == 3 and node.children[1].type in _EQUALITIES:
            yield node.children[0], node.children[2], node.children[1].type
        elif node.type == style.call_type and _compares(text_of(node.children[0]), comparers):
            subjects = [inner for inner in walk(node.children[0]) if inner.type == style.call_type]
            arguments = [one for call in (*subjects[:1], node) for one in call.children[-1].named_children]
            leads_with_the_test = len(arguments) > 2 and text_of(arguments[0]) == "t"
            if len(sides := arguments[1:] if leads_with_the_test else arguments) > 1:
                yield sides[0], sides[1], text_of(node.children[0])


def _compares(callee: str, comparers: Collection[str]) -> bool:
    return bool(_COMPARER.search(callee)) or callee in comparers


def _checks(root: Node, check: re.Pattern[str]) -> Iterator[Node]:
    """Yield the innermost statements that assert, with the condition that leads to each."""
    for node in walk(root):
        lines = text_of(node).split("\n")
        # A table of cases may end in the call that checks them.
        ends = (lines[0], lines[-1]) if node.type == "expression_statement" else lines[:1]
        is_guard = node.type == "if_statement" and check.search(text_of(node))
        if is_guard or (node.type.endswith("_statement") and any(map(check.search, ends))):
            yield node
