"""Choose small faults for the lines of a function, and plant them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from enum import IntEnum, auto

from harness.code.definitions import Definition
from harness.code.names import names_in
from harness.code.source import SourceFile
from harness.languages.mutation import Mutant, Mutations
from harness.languages.trees import Edit, Node, is_comment, line_end, text_of, walk

_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_SWAPS = {
    "==": "!=",
    "!=": "==",
    "&&": "||",
    "||": "&&",
    "+": "-",
    "-": "+",
    "*": "/",
    "/": "*",
    "+=": "-=",
    "-=": "+=",
    "*=": "/=",
    "/=": "*=",
    "++": "--",
    "--": "++",
    "<<": ">>",
    ">>": "<<",
}
_NEGATIONS = ("==", "!=", "===", "!==", "is", "is not", "in", "not in")
_LONGEST_LINE, _MOST_ON_A_LINE = 200, 5
_RAISES = ("raise_statement", "throw_statement")
_MESSAGE = re.compile(r"""(\w+) = \(?\s*f?["'`]""")
_NOT_TO_BE_COVERED = re.compile(r"(istanbul|[cv]8) ignore (next|if)")


class _Kind(IntEnum):
    """From the hardest to notice to the easiest."""

    BOUNDARY = auto()
    OPERATOR = auto()
    CONSTANT = auto()
    CONDITION = auto()
    STATEMENT = auto()


_CHANCES = {
    _Kind.BOUNDARY: 0.5,
    _Kind.OPERATOR: 0.2,
    _Kind.CONSTANT: 0.25,
    _Kind.CONDITION: 0.03,
    _Kind.STATEMENT: 0.08,
}


class Faults:
    """The faults that fit in one function."""

    def __init__(self, file: SourceFile, function: Definition, mutations: Mutations) -> None:
        self._file, self._function, self._mutations = file, function, mutations
        self._by_line: defaultdict[int, list[tuple[_Kind, Edit]]] = defaultdict(list)
        self._made: dict[int, dict[Mutant, _Kind]] = {}
        for node in walk(function.body, self._is_worth_entering) if function.body else ():
            for kind, edit in self._edits_at(node):
                end = line_end(file.code, edit.start)
                if edit.end <= end and end - file.line_start(edit.start) <= _LONGEST_LINE:
                    offset = file.code.count(b"\n", function.start, edit.start)
                    self._by_line[function.lines[0] + offset].append((kind, edit))

    @property
    def lines(self) -> list[int]:
        return sorted(self._by_line)

    def on_line(self, line: int, is_reached: bool) -> list[Mutant]:
        """Return the faults to try on a line: its plainest first if no test runs it, and else its subtlest.

        Tests that run a line hardly ever miss a negated condition, so that is tried only where nothing else fits.
        """
        faults = sorted(self._at(line), key=lambda one: -self.chance_to_survive(one))
        if is_reached:
            likely = [one for one in faults if self.chance_to_survive(one) > _CHANCES[_Kind.CONDITION]]
            return (likely or faults[:1])[:_MOST_ON_A_LINE]
        plainest = max(faults, key=self._at(line).__getitem__)
        return [plainest, *(one for one in faults if one != plainest)][:_MOST_ON_A_LINE]

    def chance_to_survive(self, fault: Mutant) -> float:
        """Guess how likely a fault is to get past the tests that run its line."""
        return _CHANCES[self._kind_of(fault)]

    def is_subtle(self, fault: Mutant) -> bool:
        return self._kind_of(fault) < _Kind.CONDITION

    def _kind_of(self, fault: Mutant) -> _Kind:
        """A fault that was planted in an earlier version of the file may be none of these."""
        return self._at(fault.line).get(fault, _Kind.OPERATOR)

    def _at(self, line: int) -> Mapping[Mutant, _Kind]:
        if line not in self._made:
            self._made[line] = {self._mutant(line, edit): kind for kind, edit in self._by_line.get(line, ())}
        return self._made[line]

    def _mutant(self, line: int, edit: Edit) -> Mutant:
        file = self._file
        start, end = file.line_start(edit.start), line_end(file.code, edit.start)
        before = file.text(start, end).strip()
        after = (file.text(start, edit.start) + edit.text + file.text(edit.end, end)).strip()
        earlier = file.text(file.line_start(self._function.start), start).split("\n")
        repeats = sum(one.strip() == before for one in earlier)
        return Mutant(file.path, self._function.full_name, line, before, after, repeats)

    def _is_unobserved(self, node: Node) -> bool:
        is_statement = node.type.endswith(("_statement", "_clause"))
        if not is_statement:
            return False
        above = node.prev_named_sibling
        is_excused = above and is_comment(above) and _NOT_TO_BE_COVERED.search(text_of(above))
        head = text_of(node).partition("\n")[0]
        return bool(is_excused or self._mutations.unobserved.match(head) or _words_an_error(node))

    def _is_worth_entering(self, node: Node) -> bool:
        """The wording of an error is no behaviour that a test should hold."""
        return not (node.type in _RAISES or node.type in self._file.syntax.strings or self._is_unobserved(node))

    def _edits_at(self, node: Node) -> Iterator[tuple[_Kind, Edit]]:
        mutations, syntax = self._mutations, self._file.syntax

        def replaced(old: Node, text: str) -> Edit:
            return Edit(old.start_byte, old.end_byte, text)

        if self._is_unobserved(node):
            return
        if not node.is_named and node.parent and node.parent.type in mutations.operations:
            joins_text = any(part.type in syntax.strings for part in walk(node.parent))
            if node.type in _BOUNDARIES:
                yield _Kind.BOUNDARY, replaced(node, _BOUNDARIES[node.type])
            elif (other := {**_SWAPS, **mutations.swaps}.get(node.type)) and not (joins_text and node.type[0] in "+*"):
                yield _Kind.CONDITION if other in _NEGATIONS else _Kind.OPERATOR, replaced(node, other)
        elif node.type in mutations.numbers and re.fullmatch(r"0|[1-9]\d{0,8}", text_of(node)):
            yield _Kind.CONSTANT, replaced(node, str(int(text_of(node)) + 1))
        elif node.type in ("true", "false"):
            yield _Kind.CONSTANT, replaced(node, mutations.swaps[text_of(node)])
        elif node.type in mutations.conditionals and (condition := node.child_by_field_name("condition")):
            yield _Kind.CONDITION, replaced(condition, mutations.negated(text_of(condition)))
        elif edit := mutations.undone(node):
            yield _Kind.STATEMENT, edit


def _words_an_error(statement: Node) -> bool:
    """Return whether a statement only makes the message that the next one raises."""
    following = statement.next_named_sibling
    if not (following and following.type in _RAISES and (made := _MESSAGE.match(text_of(statement)))):
        return False
    return f"({made[1]}" in text_of(following)


def function_of(file: SourceFile, mutant: Mutant) -> Definition | None:
    return next((one for one in file.definitions if _start_of_line(file, one, mutant) is not None), None)


def planted(file: SourceFile, mutant: Mutant) -> SourceFile | None:
    """Return the file with the fault in it, or None if it no longer has that line."""
    function = function_of(file, mutant)
    if function is None or (start := _start_of_line(file, function, mutant)) is None:
        return None
    faulty = file.edited([Edit(start, line_end(file.code, start), file.indent_at(start) + mutant.after)])
    lost = set(re.findall(r"(\w+)\.", mutant.before)) - set(re.findall(r"(\w+)\.", mutant.after))
    if lost.isdisjoint(one.name for one in file.imports):  # So most faulty files need not be parsed.
        return faulty
    doubted = [one for one in faulty.imports if one.name in lost]
    # Each definition by itself, since a variable in one may have the name of a package that another uses.
    in_use = {name for node in faulty.root.named_children for name in names_in(node, faulty.syntax).owners}
    return faulty.edited(file.language.imports.drop([one for one in doubted if one.name not in in_use], faulty.code))


def _start_of_line(file: SourceFile, function: Definition, mutant: Mutant) -> int | None:
    if function.full_name != mutant.function:
        return None
    lines = re.compile(rb".*\n?").finditer(
        file.code, file.line_start(function.start), line_end(file.code, function.end)
    )
    starts = [line.start() for line in lines if line[0].decode().strip() == mutant.before]
    return starts[mutant.repeats] if mutant.repeats < len(starts) else None
