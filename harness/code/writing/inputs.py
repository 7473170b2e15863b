"""The calls that the harness can make up by itself, so that a weak model has less to get right."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from harness.code import views
from harness.code.names import names_in
from harness.code.source import SourceFile
from harness.code.writing.calls import calls_of
from harness.code.writing.homes import Home
from harness.code.writing.targets import Target
from harness.languages.mutation import Mutant
from harness.languages.style import Call
from harness.languages.trees import Node, text_of

_LONGEST_CALL = 120
_MOST_VARIANTS = 8
_NUMBER = re.compile(r"(?<![\w.\[])-?\d+(?![\w.])")
_STRING = re.compile(r""""[^"\\\n]{1,20}"|'[^'\\\n]{1,20}'""")
_ASKS_IF_EMPTY = re.compile(r"""\blen\(|\.length\b|\bif \(?(not |!)|\"\"|''|\berr\b""")


class Receiver(NamedTuple):
    """An object to call a method on."""

    variable: str
    statement: str


class Inputs:
    def __init__(self, target: Target, home: Home) -> None:
        self._target, self._home, self._entry = target, home, target.entry

    @cached_property
    def known_calls(self) -> list[Call]:
        """Return the calls of the target in its docs, and those in its tests that hold only literals."""
        name, docs = self._target.called_as, views.docs(self._target.file, self._entry)
        documented = [call for call, _ in self._home.style.examples(docs) if name in call.expression and not call.setup]
        in_tests = [] if self.receiver else map(Call, self._literal_calls(self._home.example, {name}))
        return [call for call in (*documented, *in_tests) if len(call.expression) <= _LONGEST_CALL]

    @cached_property
    def receiver(self) -> Receiver | None:
        """Return an object for a method, made as the tests make one, or else with no arguments."""
        target, home = self._target, self._home
        if not self._entry.scope or target.called_as != self._entry.name:
            return None
        owner = self._entry.scope[0]
        package = (
            home.codebase.file(path) for path in target.file.language.imports.implicit(target.file.path, home.codebase)
        )
        functions = (one for file in package if file for one in file.definitions if one.function and not one.scope)
        makers = {one.name for one in functions if text_of(one.node.child_by_field_name("result")).lstrip("*") == owner}
        calls = sorted(self._literal_calls(home.example, {owner, *makers}), key=lambda call: call.endswith("()"))
        calls = [call for call in calls if not (makers and "." in call.partition("(")[0])]  # Such as `errors.New`.
        if not (calls or target.is_simply_made):
            return None
        variable = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", owner)[-1].lower() if owner.strip("_").isalpha() else "subject"
        is_free = variable not in (*target.file.syntax.given_names, *home.file.global_names) and variable != owner
        variable = variable if is_free else "subject"
        return Receiver(variable, home.style.making(variable, owner, next(iter(calls), "")))

    @property
    def without_arguments(self) -> Call | None:
        """Return the one call that there is of a function with no parameters."""
        entry, receiver = self._entry, self.receiver
        listed = entry.function and entry.function.child_by_field_name("parameters")
        parameters = (
            [one for one in listed.named_children if text_of(one) not in entry.syntax.self_names] if listed else [""]
        )
        if parameters or (entry.scope and not receiver):
            return None
        is_a_property = re.match(r"\s*(@\w*property|get )", views.head(self._target.file, entry))
        expression = entry.name if is_a_property else f"{entry.name}()"
        return Call(f"{receiver.variable}.{expression}", (receiver.statement,)) if receiver else Call(expression)

    def variants(self, calls: Sequence[Call], faults: Sequence[Mutant]) -> list[Call]:
        """Return some calls with one argument put on a value that the faults' lines, or their conditions, name."""
        lines = self._target.file.text().split("\n")
        near = (lines[number - 1] for fault in faults for number in (fault.line, fault.line - 1))
        code = "\n".join(line for line in dict.fromkeys(near) if re.search(r"\b(if|elif|case|while)\b|\?", line))
        numbers = [*_NUMBER.findall(code), *["-1"] * ("< 0" in code)]
        strings = [*_STRING.findall(code), *['""'] * bool(_ASKS_IF_EMPTY.search(code))]
        found: dict[Call, None] = {}
        for call in calls[:2]:
            data = self._home.style.as_program(call.expression)
            start = data.index(call.expression)
            for node in self._literal_arguments(data):
                old, opening = text_of(node), len(data.encode()[: node.start_byte].decode()) - start
                others = (
                    numbers if _NUMBER.fullmatch(old) else strings if node.type in self._entry.syntax.strings else []
                )
                for new in others:
                    expression = call.expression[:opening] + new + call.expression[opening + len(old) :]
                    found[call._replace(expression=expression)] = None
        return [call for call in found if call not in calls][:_MOST_VARIANTS]

    def _literal_arguments(self, program: str) -> Iterator[Node]:
        for call in calls_of({self._target.called_as}, self._entry.syntax.parse(program.encode()), self._home.style):
            yield from call.children[-1].named_children

    def _literal_calls(self, file: SourceFile, names: set[str]) -> list[str]:
        calls = calls_of(names, file.root, self._home.style)
        plain = (call for call in calls if not names_in(call.children[-1], file.syntax).plain)
        return [text for call in plain if len(text := text_of(call)) <= _LONGEST_CALL and "\n" not in text]
