"""The calls that the harness can make up by itself, so that a weak model has little or nothing to get right."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from harness.code import views
from harness.code.definitions import Definition
from harness.code.writing.homes import Home
from harness.code.writing.mixing import variations
from harness.code.writing.parameters import Arguments, listed, parameters_of, required
from harness.code.writing.placing import words_of
from harness.code.writing.targets import Target
from harness.code.writing.values import Values
from harness.languages.style import MAY_FAIL, Call
from harness.languages.trees import text_of

_LONGEST_CALL = 120
_MOST_CALLS, _MOST_SPOILED = 36, 9
_OBJECT = "the object"
"""It stands among a method's arguments for what the method is called on."""
_PROPERTY = re.compile(r"\s*(@\w*property|get )")
_SETS_A_GLOBAL = re.compile(r"(?i:(re)?set|enable|disable|(de)?activate|(un)?register|configure|init)(?![a-z])")


class Receiver(NamedTuple):
    """An object to call a method on."""

    variable: str
    statement: str


class Inputs:
    def __init__(self, target: Target, home: Home) -> None:
        self._target, self._home, self._entry, self._style = target, home, target.entry, home.style
        self._values, self._head = Values(target, home.usage), views.head(target.file, target.entry)
        self._is_a_constructor = self._entry.name in target.file.syntax.constructors

    @cached_property
    def receiver(self) -> Receiver | None:
        """Return an object for a model to call the method on."""
        if not self._objects or self._target.called_as != self._entry.name:
            return None
        return Receiver(self._variable, self._style.making(self._variable, self._objects[0]))

    def needs_no_more(self, call: Call) -> bool:
        """Return whether nothing is set up for a call but the object that the harness offered."""
        return call.setup in ((), (self.receiver and self.receiver.statement,))

    @property
    def callee(self) -> str:
        """Return how a call names it, apart from any object. A static method has its class's name before it."""
        return self._target.called_as if self._needs_an_object else self._target.subject

    @property
    def object_parameters(self) -> set[str]:
        """Return the parameters that have no declared type, but are known to take an object and no literal."""
        return {one.name for one in parameters_of(self._entry) if self._values.takes_an_object(self._entry, one)}

    @property
    def is_a_property(self) -> bool:
        return bool(_PROPERTY.match(self._head))

    @property
    def _needs_an_object(self) -> bool:
        is_static = re.search(r"@(class|static)method|\bstatic ", self._head)
        return bool(self._entry.scope) and not is_static and not self._is_a_constructor

    @cached_property
    def _objects(self) -> list[str]:
        return self._values.objects(self._entry.scope[-1]) if self._needs_an_object else []

    @cached_property
    def _variable(self) -> str:
        owner = self._entry.scope[-1]
        is_plain = re.fullmatch(r"_*[A-Za-z]+_*", owner)
        variable = words_of(owner)[-1] if is_plain else ""
        taken = (*self._target.file.syntax.given_names, *self._home.file.global_names, owner, "of")
        taken += tuple(one.name for one in parameters_of(self._entry))
        return variable if variable and variable not in taken else "subject"

    def made_up(self, suggested: Sequence[Arguments] = ()) -> list[Call]:
        """Return calls with the arguments that the tests pass, or that were suggested, and with variations of them."""
        entry, values = self._entry, self._values
        if self._target.uses_files:
            return []  # A made-up name could be that of one of the person's files.
        if self._target.is_a_loose_method:
            return []
        if not entry.scope and (_SETS_A_GLOBAL.match(entry.name) or not self._target.gives_a_value):
            return []
        seeds = [*values.passed_to(entry), *suggested]
        choices, needed = values.choices(entry, seeds), required(entry)
        if self._needs_an_object:
            choices, needed = {_OBJECT: self._objects, **choices}, {_OBJECT, *needed}
        chosen = list(islice(variations(seeds, choices, needed), 3 * _MOST_CALLS))
        calls = dict.fromkeys(call for arguments in chosen for call in self._calls(arguments))
        code = text_of(entry.node) + text_of(self._target.function.node)
        refuses = self._style.raising.search(code) or "error" in self._head
        spoiled = (call for one in chosen[:3] if refuses for its in _spoiled(one) for call in self._calls(its))
        made_up = [
            *islice(calls, _MOST_CALLS),
            *islice(dict.fromkeys(one._replace(is_spoiled=True) for one in spoiled), _MOST_SPOILED),
        ]
        return [one for one in made_up if len(one.expression) <= _LONGEST_CALL]

    def _calls(self, arguments: Arguments) -> Iterator[Call]:
        entry, style = self._entry, self._style
        passed = {name: value for name, value in arguments.items() if name != _OBJECT}
        setup = tuple(style.making(name, value) for name, value in passed.items() if value.endswith(MAY_FAIL))
        passed = {name: name if value.endswith(MAY_FAIL) else value for name, value in passed.items()}
        if (text := listed(entry, passed, style.has_keywords)) is None:
            return
        if self._is_a_constructor:
            yield Call(style.constructing(".".join(entry.scope), text))
        elif not self._needs_an_object:
            yield Call(f"{self.callee}({text})", setup)
        elif use := self._use(entry, text, [passed.get(one.name, "") for one in parameters_of(entry)]):
            setup = (style.making(self._variable, arguments[_OBJECT]), *setup)
            gives_a_value = self._target.gives_a_value or use.startswith("(")
            yield Call(use, setup) if gives_a_value else Call(self._look_at_the_object, (*setup, use))

    @cached_property
    def _look_at_the_object(self) -> str:
        """Return what shows the work of a method that gives nothing back: a getter, a public field, or the object."""
        file, entry, variable = self._target.file, self._entry, self._variable
        methods = (one for one in file.definitions if one.function and one.scope == entry.scope and one is not entry)
        getters = [
            one for one in methods if self._style.is_public(one.name, one.outer, file.root) and not required(one)
        ]
        for field in self._target.changed_fields:
            for getter in getters:
                if re.search(rf"\breturn .*\.{field}\b", text_of(getter.node)) and (use := self._use(getter, "", ())):
                    return use
            if not field.startswith("_"):
                return f"{variable}.{field}"
        return variable

    def _use(self, method: Definition, text: str, in_order: Sequence[str]) -> str:
        """Return how a method is used on the object, which for a property or an operator is not by a call."""
        variable, name, head = self._variable, method.name, views.head(self._target.file, method)
        if _PROPERTY.match(head):
            return f"{variable}.{name}"
        if re.match(r"\s*(@\w+\.setter|set )", head):
            return f"{variable}.{name} = {text}"
        if form := self._style.operators.get(name):
            return form.format(variable, *in_order, "", "", listed=text)
        return "" if name.startswith("__") else f"{variable}.{name}({text})"


def _spoiled(arguments: Arguments) -> Iterator[Arguments]:
    """Yield the arguments with one text cut short, or with a wrong character at either end."""
    for name, value in arguments.items():
        if re.fullmatch(r"""(["'])[^\\"']{2,}\1""", value):
            quote, text = value[0], value[1:-1]
            yield from (
                {**arguments, name: quote + one + quote} for one in (text[:-1], f"{text[:-1]}?", f"?{text[1:]}")
            )
