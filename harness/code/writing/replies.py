"""Read a model's reply: whole tests, assertions that stand alone, and bare calls."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from harness.code import views
from harness.code.layout import reindent
from harness.code.names import ASSIGNMENTS, Names, names_in
from harness.code.source import SourceFile
from harness.code.writing.additions import code_of
from harness.code.writing.inputs import Receiver
from harness.formats.text import unix_lines
from harness.languages.imports import Import
from harness.languages.language import Language
from harness.languages.style import Call, Declaration, Style
from harness.languages.trees import Edit, Node, is_comment, text_of, walk

_FENCE = re.compile(r"(?m)^[ \t]*```.*$")
_DECORATION = re.compile(r"^\s*(\d+[.)]|[-*]|>>>) +`?|^\s*`|`\s*$")
_CODE = r"""(?:[^#\n]|#(?=.*["'`][,)]))"""
"""A `#` opens a comment, unless a text closes after it."""
_WITH_A_RESULT = re.compile(
    rf"(?m)^(?!\s*assert)({_CODE}*?(?:\)|\.[A-Za-z_]\w*(?= ==)));? *"
    r"(?:===? |(?:#|//) *(?:=>|->|(?i:returns|expected|output):?)? *)(.+?);? *$"
)
_MOST_LINES, _LONGEST_STATEMENT = 400, 12


@dataclass
class Written:
    tests: list[tuple[Declaration, str]] = field(default_factory=list)
    for_others: list[tuple[Declaration, str]] = field(default_factory=list)
    """The tests for the other functions that shared the request."""
    checks: list[Call] = field(default_factory=list)
    """The expression of each is an assertion."""
    calls: list[Call] = field(default_factory=list)
    guesses: dict[str, str] = field(default_factory=dict)
    """The result that stands beside some of the calls, as in a comment, by the call's expression."""
    imports: list[Import] = field(default_factory=list)


class ReplyReader:
    def __init__(
        self, language: Language, style: Style, check: re.Pattern[str], called_as: str, receiver: Receiver | None
    ) -> None:
        """`check` matches code that asserts something."""
        self._check, self._receiver = check, receiver
        self._language, self._style, self._called_as = language, style, called_as

    def read(self, reply: str) -> Written:
        written = Written()
        reply = re.sub(r"(?m)^(>>> .*)\n(?!>>>|```|\s)", r"\1  # ", unix_lines(reply))  # A doctest's result.
        lines = reply.encode(errors="replace").decode().split("\n")[:_MOST_LINES]
        for block in filter(str.strip, _FENCE.split("\n".join(lines))):
            code = reindent(block.strip("\n"), self._language.syntax, "")
            file = SourceFile("", self._language, f"{code}\n".encode())
            written.imports += file.imports
            tests = [one for one in self._style.tests_in(file.root) if self._check.search(text_of(one.node))]
            written.tests += [(one, self._standing_alone(file, one, tests)) for one in tests if not one.node.has_error]
            echoes = [one.outer for one in file.definitions if one.name == self._called_as and one.body]
            taken = sorted([*(one.node for one in tests), *echoes[:1]], key=lambda node: node.start_byte)
            self._read_loose(file.edited(Edit(node.start_byte, node.end_byte, "") for node in taken).text(), written)
        return written

    def _standing_alone(self, file: SourceFile, test: Declaration, tests: Sequence[Declaration]) -> str:
        """Return a test's code with the tables and texts that the reply keeps beside it written in place."""
        code, syntax = code_of(file, test), self._language.syntax
        outside = list(walk(file.root, lambda node: all(node != one.node for one in tests)))
        mentions = Counter(text_of(node) for node in outside if node.type in syntax.plain_names)
        for node in (node for node in outside if node.type in (*ASSIGNMENTS, "var_spec")):
            name, value = text_of(node.named_children[0]), node.named_children[-1]
            value = value.named_children[0] if value.type == "expression_list" else value
            is_table = value.type in (*self._style.collections, "composite_literal")
            piece = SourceFile("", self._language, code.encode())
            uses = [one for one in walk(piece.root) if one.type in syntax.plain_names and text_of(one) == name]
            # A table that is named more often may be changed on the way.
            is_constant = value.type in syntax.strings or (is_table and len(uses) == 1)
            if is_constant and mentions[name] == 1 and name in names_in(piece.root, syntax).free:
                text = views.code_of(file, value).lstrip()
                code = piece.edited(
                    Edit(one.start_byte, one.end_byte, reindent(text, syntax, piece.indent_at(one.start_byte)).lstrip())
                    for one in uses
                ).text()
        return code

    def _read_loose(self, text: str, written: Written) -> None:
        def without_its_result(found: re.Match[str]) -> str:
            statement, result = found[1], found[2]
            program = self._style.as_program(f"x = {result}").encode()
            # After `==`, a result may name a constant or make an object. In a comment, such words may be prose.
            may_have_names = "==" in found[0][len(statement) : -len(result)] and not result.isidentifier()
            has_names = self._names(f"x = {result}").plain - {"x", "_"}
            if not self._language.syntax.is_valid(program) or (has_names and not may_have_names):
                return found[0]
            for _, root in self._statements(statement):
                written.guesses[self._expression_in(root)] = result
            return statement

        earlier = [self._receiver.statement] if self._receiver else []
        for statement, root in self._statements(_WITH_A_RESULT.sub(without_its_result, self._on_an_object(text))):
            if self._check.match(statement):
                if self._is_about_it(check := self.with_setup(statement, earlier)):
                    written.checks.append(check)
                continue
            if any(self._style.tests_in(root)):  # It asserts nothing, and is no call to record.
                continue
            if expression := self._expression_in(root):
                call = self.with_setup(expression, earlier)
                if self._is_about_it(call) and not expression.isidentifier() and call not in written.calls:
                    written.calls.append(call)
            # Calls on the object that was offered stand each by itself, with its result.
            stands_alone = expression in written.guesses and self._receiver and len(earlier) == 1
            if not (stands_alone or statement.startswith(tuple(self._style.printers))):
                earlier.append(statement)
        # A value that is checked later has the model's own expectation.
        checked = "\n".join(map(str, written.checks))
        written.calls = [call for call in written.calls if call.expression not in checked]

    def _on_an_object(self, text: str) -> str:
        """A weak model calls a method on nothing, or on a variable that it never made."""
        if not (receiver := self._receiver):
            return text

        def on_the_receiver(found: re.Match[str]) -> str:
            is_made = found[1] and (
                found[1][0].isupper() or re.search(rf"\b{found[1]}\b *(:?=|,.*=)|var {found[1]}\b", text)
            )
            return found[0] if is_made else f"{receiver.variable}.{self._called_as}"

        return re.sub(rf"(?<![\w.])(?<!def )(?:(\w+)\.)?{re.escape(self._called_as)}(?=\()", on_the_receiver, text)

    def _is_about_it(self, call: Call) -> bool:
        return self._called_as in self._names(str(call)).all

    def _statements(self, text: str) -> Iterator[tuple[str, Node]]:
        """Yield the shortest run of lines from each line on that parses, without its comments."""
        syntax, lines, start = self._language.syntax, [_DECORATION.sub("", one) for one in text.split("\n")], 0
        while start < len(lines):
            following = start + 1
            is_opening = re.match(
                r"\s*(def|class|func|function|import|from|package|return|describe|for|if)\b", lines[start]
            )
            for end in () if is_opening else range(following, min(start + _LONGEST_STATEMENT, len(lines)) + 1):
                statement = reindent("\n".join(lines[start:end]), syntax, "").rstrip().removesuffix(",")
                program = self._style.as_program(statement).encode()
                if syntax.is_valid(program):
                    root = syntax.parse(program)
                    for comment in filter(is_comment, walk(root)):
                        statement = statement.replace(text_of(comment), "").rstrip()
                    if statement and not any(self._language.imports.read(root)):
                        yield statement, root
                    following = end
                    break
            start = following

    def _expression_in(self, root: Node) -> str:
        """Return the value that a statement computes, without what prints it or keeps it."""
        node = next((one for one in walk(root) if one.type in ("expression_statement", *ASSIGNMENTS)), None)
        while node and node.named_children:
            if node.type in ASSIGNMENTS:
                node = node.named_children[-1]
            elif node.type in ("expression_statement", "expression_list", "await_expression", "await"):
                node = node.named_children[0]
            elif node.type == self._style.call_type and text_of(node.children[0]) in self._style.printers:
                node = next(reversed(node.children[-1].named_children), None)
            else:
                break
        if node is None or node.type in self._language.syntax.strings:
            return ""
        strings = (text_of(part) for part in walk(node) if part.type in self._language.syntax.strings)
        if any(map(is_comment, walk(node))) or any("\n" in text for text in strings):
            return text_of(node)
        return re.sub(r"\s*\n\s*", " ", re.sub(r"(?<=[(\[])\s*\n\s*|,?\s*\n\s*(?=[)\]])", "", text_of(node)))

    def with_setup(self, expression: str, earlier: Sequence[str]) -> Call:
        """Return a call with those earlier statements that make or change the values that it uses."""
        needed, setup = (own := self._names(expression)).plain, list[str]()
        variables = {name for statement in earlier for name in self._names(statement).bound}
        for statement in reversed(earlier):
            names = self._names(statement)
            # A function may change its argument. But calls that share a value are mostly meant each by itself.
            is_the_call = self._called_as in names.all - own.all
            touched = names.plain if is_the_call else {owner for owner, _ in names.members}
            changes = set() if names.bound else touched & variables
            if (names.bound | changes) & needed:
                setup.insert(0, statement)
                needed = needed - names.bound | names.free
        return Call(expression, tuple(setup))

    def _names(self, code: str) -> Names:
        syntax = self._language.syntax
        names = names_in(syntax.parse(self._style.as_program(code).encode()), syntax)
        names.bound.discard("_")
        return names
