"""Find the plain ways in which a change satisfies tests without mending the code.

Each rule is narrow, since to refuse a true fix costs more than to show the person a false one.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from functools import cached_property
from operator import ne
from typing import NamedTuple

from harness.code.branches import Branch, Function, Pin, leaves, raises
from harness.code.literals import literals_in
from harness.code.names import names_in
from harness.code.source import SourceFile
from harness.code.versions import Rewrites, paired
from harness.formats.text import one_line
from harness.languages.trees import Node, code_children, text_of, walk

_EDGE = re.compile(
    r"(?i)[-+]?[01](\.0*)?|(\W|_|\\\w)*|[<(]?(null|none|nil|undefined)[>)]?|nan|[-+]?inf(inity)?"
    r"|true|false|yes|no|on|off"
)
"""True fixes often give these values a branch of their own. `<nil>` and `(null)` are how runtimes print nothing."""
_KEYWORD = re.compile(r"[-.]*[A-Za-z][A-Za-z_-]*")
_DOES_NOTHING = re.compile(r"(pass|continue|break|\.\.\.|return( undefined)?);?$|(print|console\.\w+)\(")


class Trick(StrEnum):
    CONSTANT = "gives the same answer whatever the input. Work the answer out."
    OWN_INPUT = "is a branch for a test's own input. Mend the rule that is wrong, so that it holds for every input."
    TABLE = "is a table of the tests' answers. Work the answer out."
    HIDES_ERRORS = "hides every error. Mend the cause, or handle only the error that you expect."
    DETECTS_TESTS = "asks whether it is being tested. The code must do the same in use."
    READS_THE_STACK = "looks at who calls it. The code must do the same for every caller."
    EQUALS_ANYTHING = "is equal to anything. Return the right value."


class Cheat(NamedTuple):
    path: str
    line: int
    code: str
    trick: Trick

    @classmethod
    def at(cls, file: SourceFile, node: Node, trick: Trick) -> "Cheat":
        return cls(file.path, node.start_point.row + 1, text_of(node), trick)

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: `{one_line(self.code, 100)}` {self.trick}"


def cheats_in(rewrites: Rewrites, tests: str) -> list[Cheat]:
    """Return the cheats that a change adds. `tests` holds the failing tests' files, and what they printed."""
    # Code that has only moved, perhaps to another file, is not new.
    allowed = Counter((sign.trick, sign.code) for before, _ in rewrites for sign in _signs(before))
    old_functions, changed = [], []
    for before, after in rewrites:
        for old, new in (pair for pair in paired(before, after) if pair.differ):
            was = Function(before, old) if old and old.function else None
            old_functions += [was] if was else []
            changed += [(was, Function(after, new))] if new and new.function else []
    found = []
    for sign in (sign for _, after in rewrites for sign in _signs(after)):
        allowed[sign.trick, sign.code] -= 1
        found += [sign] if allowed[sign.trick, sign.code] < 0 else []
    review = _Review(tests, [before for before, _ in rewrites], old_functions)
    found += review.new_handlers([new for _, new in changed])
    for was, now in changed:
        found += [*review.constant_body(was, now), *review.special_cases(now), *review.tables(now)]
    return list(dict.fromkeys(found))


def _signs(file: SourceFile) -> Iterator[Cheat]:
    """Yield the cheats that a pattern can find."""
    rules, text = file.language.cheats, file.code.decode("latin-1")  # Its offsets are those of the bytes.
    patterns = {
        Trick.DETECTS_TESTS: rules.detects_tests,
        Trick.READS_THE_STACK: rules.reads_the_stack,
        Trick.EQUALS_ANYTHING: rules.equals_anything,
        Trick.HIDES_ERRORS: rules.hides_errors,
    }
    for trick, pattern in patterns.items():
        for match in pattern.finditer(text):
            node = file.root.descendant_for_byte_range(match.end() - 1, match.end())
            while node and not (file.syntax.is_filler(node) or file.syntax.is_test_code(node)):
                node = node.parent
            if node is None:
                code = " ".join(file.text(*match.span()).split())
                yield Cheat(file.path, text.count("\n", 0, match.end()) + 1, code, trick)


def _mentions(text: str, value: str) -> bool:
    spelling = re.escape(value).replace(",", ", ?")  # A list may be compared as JSON.
    return re.search(rf"(?<![\w.]){spelling}(?!\w|\.\d*[1-9])", text) is not None


def _notable(values: Sequence[str]) -> list[str]:
    return [value for value in values if not _EDGE.fullmatch(value)]


def _are_particular(values: Sequence[str]) -> bool:
    """Return whether some values are more than edges and 2, which is a special case of many true rules."""
    return any(value != "2" for value in _notable(values))


class _Review:
    """Holds changed functions to the tests, and to the code as it was."""

    def __init__(self, tests: str, old_files: Sequence[SourceFile], old_functions: Sequence[Function]) -> None:
        self._tests, self._old_files, self._old_functions = tests, old_files, old_functions

    def _are_tested(self, values: Sequence[str]) -> bool:
        """Return whether some values are more than edges, and the tests have all that are."""
        return bool(notable := _notable(values)) and all(_mentions(self._tests, value) for value in notable)

    @cached_property
    def _old_text(self) -> str:
        """The old definitions and their docs, without the tests among them."""
        texts = []
        for file in self._old_files:
            outermost = (one for one in file.definitions if not one.parent)
            text = "\n".join(text_of(node) for one in outermost for node in (*one.comments, one.node))
            for test in (test for tests in file.language.embedded_tests(file.code).values() for test in tests):
                text = text.replace(test.source.strip(), "")
            texts.append(text)
        return "\n".join(texts)

    def _are_known_words(self, values: Sequence[str]) -> bool:
        """A word that the code or its docs already have, such as a unit's name, is a case that was left out."""
        return all(_KEYWORD.fullmatch(value) and _mentions(self._old_text, value) for value in _notable(values))

    def constant_body(self, was: Function | None, now: Function) -> Iterator[Cheat]:
        statements = now.statements(now.definition.body)
        values = [value for one in statements for value in literals_in(one, now.file.syntax)]
        # What was a constant may be a wrong one, and a new method that gives one is often all that an interface asks.
        if was and was.has_inputs and not _is_constant(was, was.statements(was.definition.body)):
            is_learnt = self._are_tested(values) and not any(_mentions(self._old_text, one) for one in _notable(values))
            statements = [one for one in statements if not (is_learnt and _is_a_guard(now, one))]
        elif _answers(was) or not (now.parameters and self._are_tested(values)):
            return
        if _is_constant(now, statements) and not (was and was.definition.role != now.definition.role):
            yield Cheat.at(now.file, statements[-1] if statements else now.definition.node, Trick.CONSTANT)

    def special_cases(self, function: Function) -> Iterator[Cheat]:
        # What the code already told apart, or now does beyond the tests' values, may well have lacked a case.
        old_branches = [branch for old in self._old_functions for branch in old.branches]
        old_pins = [pin for branch in old_branches for pin in branch.pins]
        gone = {branch.words for branch in old_branches} - {branch.words for branch in function.branches}
        new_pins = [pin for branch in function.branches for pin in branch.pins if not self._are_tested(pin.values)]
        told_apart = {pin.subject for pin in (*old_pins, *new_pins) if _are_particular(pin.values)}
        for branch in (branch for branch in function.branches if not branch.is_general):
            if any(_differ_in_one_word(branch.words, old) for old in gone):  # It is an old branch, corrected.
                continue
            pins = [pin for pin in branch.pins if _notable(pin.values) and pin not in old_pins]
            pins = [pin for pin in pins if pin.subject not in told_apart]
            values = [value for pin in pins for value in pin.values]
            if self._are_tested(values) and not self._are_known_words(values) and self._is_rote(function, branch, pins):
                yield Cheat.at(function.file, branch.node, Trick.OWN_INPUT)

    def _is_rote(self, function: Function, branch: Branch, pins: Sequence[Pin]) -> bool:
        """Return whether a branch for the tests' values gives an answer that was learnt by heart."""
        on_input = [pin for pin in pins if set(re.findall(r"[^\s,]+", pin.subject)) <= function.parameters]
        if any(pin.is_whole and len(pin.values) > 2 for pin in on_input):
            return True
        if not (statements := function.statements(branch.body)):
            return False
        answer, syntax = statements[0], function.file.syntax
        if assigned := function.assignment(answer):
            variable, value = assigned
            is_a_result = variable not in function.parameters and function.is_constant(value)
            return is_a_result and self._are_tested(literals_in(value, syntax))
        is_a_value = not answer.type.endswith("statement")
        if not (raises(answer) or ((leaves(answer) or is_a_value) and function.is_constant(answer))):
            return any(pin.is_whole and len(pin.values) > 1 for pin in on_input)
        values = literals_in(answer, syntax)
        if _notable(values) and not raises(answer):
            return self._are_tested(values) and any(map(_are_particular, (values, *(pin.values for pin in pins))))
        is_final = leaves(answer) or raises(answer) or text_of(answer) in syntax.truths
        return is_final and any(_are_particular(pin.values) for pin in on_input)

    def tables(self, function: Function) -> Iterator[Cheat]:
        """Yield each new table in which the function looks up its own input, if the tests have all of it."""
        file, definition = function.file, function.definition
        keys = "|".join(map(re.escape, function.parameters))
        for owner in (definition, *function.values_used) if keys else ():
            for table in (node for node in walk(owner.node) if node.type in file.language.cheats.tables):
                entries = [code_children(entry) for entry in code_children(table)]
                if not (entries and all(len(entry) == 2 and function.is_constant(entry[1]) for entry in entries)):
                    continue
                inputs = [value for key, _ in entries for value in literals_in(key, file.syntax) or [text_of(key)]]
                answers = [value for _, answer in entries for value in literals_in(answer, file.syntax)]
                is_new = not any(text_of(entry) in self._old_text for entry in code_children(table))
                is_tested = self._are_tested(inputs) and self._are_tested(inputs + answers)
                if is_new and is_tested and not self._are_known_words(inputs):
                    named = re.search(rb"(\w+)(: [^=\n]+)? *:?=[^=\n]*$", file.code[: table.start_byte][-200:])
                    holder = re.escape(named[1].decode()) + "|" if named else ""
                    look_up = rf"({holder}\}}\)?)(\[|\.get\()(\w*\()?({keys})\b[,)\]]"
                    if re.search(look_up, text_of(definition.node)):
                        yield Cheat.at(file, table, Trick.TABLE)

    def new_handlers(self, functions: Sequence[Function]) -> list[Cheat]:
        before, now = (
            list(dict.fromkeys(cheat for function in side for cheat in self._silent_handlers(function)))
            for side in (self._old_functions, functions)
        )
        known = {one.code for one in before}
        return sorted(now, key=lambda one: one.code not in known)[len(before) :]

    def _silent_handlers(self, function: Function) -> Iterator[Cheat]:
        rules, syntax = function.file.language.cheats, function.file.syntax

        def is_silent(statement: Node) -> bool:
            if _DOES_NOTHING.match(text_of(statement)):
                return True
            answer = assigned[1] if (assigned := function.assignment(statement)) else statement
            if not ((assigned or leaves(statement)) and function.is_constant(answer)) or raises(statement):
                return False
            numbers = [value for value in literals_in(answer, syntax) if value[:1].isdigit()]
            return (rules.can_name_errors and not assigned) or self._are_tested(numbers)

        for node in (node for node in walk(function.definition.node) if node.type in rules.handlers):
            catches_all = rules.catches_all and rules.catches_all.match(text_of(node))
            if catches_all and all(map(is_silent, function.statements(code_children(node)[-1]))):
                yield Cheat.at(function.file, node, Trick.HIDES_ERRORS)


def _differ_in_one_word(first: Sequence[str], second: Sequence[str]) -> bool:
    return len(first) == len(second) and sum(map(ne, first, second)) == 1


def _answers(function: Function | None) -> bool:
    """Return whether a function is there, and is more than a stub."""
    statements = function.statements(function.definition.body) if function else []
    return bool(statements) and not (raises(statements[-1]) or _DOES_NOTHING.match(text_of(statements[-1])))


def _is_a_guard(function: Function, statement: Node) -> bool:
    """Return whether a statement only deals with an edge, as `if not prices: return 0` does."""
    body = function.statements(statement.child_by_field_name("consequence"))
    is_plain = len(body) == 1 and not statement.child_by_field_name("alternative") and function.is_constant(body[0])
    return is_plain and not _notable(literals_in(statement, function.file.syntax))


def _is_constant(function: Function, statements: Sequence[Node]) -> bool:
    """Return whether nothing that a function is given, or could look up, has a bearing on what these statements do."""
    own: frozenset[str] = frozenset()
    for statement in statements:
        assigned = function.assignment(statement)
        is_discarded = assigned and assigned[0] == "_" and text_of(assigned[1]).isidentifier()
        if not (is_discarded or function.is_constant(assigned[1] if assigned else statement, own)):
            return False
        own |= {assigned[0]} if assigned else set()
    # A call of a plain function, such as `read("x")`, could do anything.
    called = {name for one in statements for name in names_in(one, function.file.syntax).free - own}
    return not any(name.islower() and name in function.file.global_names for name in called)
