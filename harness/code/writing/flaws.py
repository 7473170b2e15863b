"""What can be seen to be wrong with a new test, without running it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from harness.code.definitions import Definition
from harness.code.names import ASSIGNMENTS, Names, names_in
from harness.code.source import SourceFile
from harness.code.writing.additions import style_of
from harness.languages.style import Style
from harness.languages.syntax import Kind
from harness.languages.trees import Node, text_of, walk

_EQUALITIES = ("==", "===", "!=", "!==", "is", "<=", ">=")
_COMPARER = re.compile(r"(?i)equal|assertIs$|\.to(Be|BeCloseTo)$|\.is$")
_IDENTITY = re.compile(r"^is$|assertIs$")
_DEFINES_EQUALITY = ("__eq__", "__ne__", "__hash__")
_ASSERTING_NAMES = frozenset(("self", "t", "assert", "assume", "expect"))
_ONLY_EXISTS = re.compile(r"is not None\s*$|IsNotNone|(?i:isinstance)|\btype(\(|of )|toBe(Defined|InstanceOf|TypeOf)")
_IS_AN_ERROR = re.compile(r"(?i:instance_?of|isinstance)\(.*\b[A-Z]\w*(Error|Failure)\s*,?\s*\)")
"""Where an error is returned and not raised, its class is the result."""
_COMPARING_AIDS = ("abs", "len", "list", "round", "set", "sorted", "str", "math", "pytest", "JSON", "Math", "Object")
_SELVES = ("self", "this")
_GIVES_A_VALUE = re.compile(r"(return|yield) +[^\s;]")
_MOST_STEPS = 5


class Critic:
    """Reads the new tests of one file, together with the helpers of that file which they use."""

    def __init__(self, file: SourceFile) -> None:
        self._syntax, self._style = file.syntax, style_of(file)
        tests = {one.name for one in self._style.tests_in(file.root)}
        shared = [one for one in file.definitions if not one.is_local and one.name not in tests]
        self._helpers = _by_name(file.root, [one for one in shared if one.function or one.kind is Kind.VALUE])
        asserting = {
            f"self.{one.name}" if one.scope else one.name: one for one in shared if self._stands_for_an_assertion(one)
        }
        self._comparers = {name for name, one in asserting.items() if self._only_compares(one)}
        calls = (rf"(?<![\w.])(?<!def ){re.escape(name)}\(" for name in asserting)
        self.check = re.compile("|".join([self._style.assertion.pattern, *calls]))
        """Matches an assertion, or a call of a helper that stands for one."""

    def flaw_in(self, code: str, function: str = "") -> str | None:
        """Return why a test of a function would prove nothing, or would not hold elsewhere."""
        if not self.check.search(code):
            return "it asserts nothing."
        if found := self._style.introspection.search(code):
            return f"it uses `{found[0]}`. Test what the code does, on any machine."
        if found := self._style.mutations.impure.search(f"{code}\n{self.helpers_of(code)}"):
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

    def helpers_of(self, code: str) -> str:
        """Return each function, constant or attribute of the file that a test uses, or that one of those does."""
        nodes, unused = [self._syntax.parse(code.encode())], dict(self._helpers)
        for node in nodes:
            names = names_in(node, self._syntax)
            used = (*(names.plain - _variables_in(node)), *(f".{member}" for _, member in names.members))
            nodes += [helper for name in sorted(used) for helper in unused.pop(name, ())]
        return "\n\n".join(map(text_of, nodes[1:]))

    def _reads_a_value(self, check: Node, variables: set[str]) -> bool:
        """Return whether a check holds more than literals, and the names that it asserts with."""
        names = names_in(check, self._syntax)
        return bool((names.plain | _attributes_in(names)) - (_ASSERTING_NAMES - variables) - self._comparers)

    def _stands_for_an_assertion(self, helper: Definition) -> bool:
        """Return whether a function checks a value. If it ends by giving one, it asserts only that it could make it."""
        if not (helper.function and helper.body and self._style.assertion.search(code := text_of(helper.node))):
            return False
        last = "".join(map(text_of, helper.body.named_children[-1:]))
        if _GIVES_A_VALUE.match(last) and not self._style.assertion.search(last):
            return False
        checks = [text_of(node) for node in _checks(helper.node, self._style.assertion)] or [code]
        return not (self._style.introspection.search(code) or all(map(_says_only_that_it_exists, checks)))

    def _only_compares(self, helper: Definition) -> bool:
        """Return whether a helper plainly runs none of the code, so that its arguments are what it compares."""
        names = names_in(helper.node, self._syntax)
        return names.free | _attributes_in(names) <= {helper.name, *_ASSERTING_NAMES, *_COMPARING_AIDS}

    def _compared_with_itself(self, root: Node, function: str) -> Node | None:
        values = _values_of_variables(root)

        def resolved(node: Node) -> Node:
            for _ in range(_MOST_STEPS):
                node = values.get(text_of(node), node)
            return node

        def spelled(node: Node) -> list[str]:
            return [self._syntax.spelling(part) for part in walk(node) if not part.child_count]

        for left, right, how in _comparisons(root, self._style, self._comparers):
            one, other = resolved(left), resolved(right)
            # Two like calls give the same object only from a cache, and equal objects only if their class says so.
            tells_something = _IDENTITY.search(how) or function.endswith(_DEFINES_EQUALITY)
            are_two_calls = one != other and one.type == self._style.call_type
            if spelled(one) == spelled(other) and not (are_two_calls and tells_something):
                return left
        return None


def _by_name(root: Node, definitions: Iterable[Definition]) -> Mapping[str, list[Node]]:
    """A method, or what a set-up leaves on the test's object, is under its name with a dot before it."""
    nodes = defaultdict(list)
    for one in definitions:
        nodes[f".{one.name}" if one.scope else one.name].append(one.node)
    for node in walk(root):
        if node.type in (*ASSIGNMENTS, "assignment_expression"):
            owner, dot, name = text_of(node.children[0]).partition(".")
            if owner in _SELVES:
                nodes[dot + name].append(node)
    return nodes


def _variables_in(code: Node) -> set[str]:
    return {text_of(node.children[0]) for node in walk(code) if node.type in ASSIGNMENTS}


def _attributes_in(names: Names) -> set[str]:
    return {f"{owner}.{name}" for owner, name in names.members if owner in _SELVES and not name.startswith("assert")}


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


def _comparisons(root: Node, style: Style, comparers: Collection[str] = ()) -> Iterator[tuple[Node, Node, str]]:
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
