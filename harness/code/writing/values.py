"""Choose lifelike arguments and objects for a function, from what the project itself shows of them."""

import itertools
import random
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import TypeVar

from harness.code import views
from harness.code.definitions import Definition
from harness.code.writing import conditions
from harness.code.writing.calls import kind_of
from harness.code.writing.parameters import Parameter, parameters_of
from harness.code.writing.targets import Target
from harness.code.writing.usage import Usage
from harness.languages.protocol import Kind
from harness.languages.trees import text_of

T = TypeVar("T")
Arguments = Mapping[str, str]
"""Values by the name of their parameter."""

_MOST_VALUES, _MOST_OBJECTS, _MOST_SEEDS = 12, 14, 8
_TRIES_AT_MIXING, _DEEPEST = 200, 2
_WHOLE_NUMBERS = re.compile(r"u?int\d*|number|float\d*")
_SMALL_NUMBERS = ("2", "3", "1", "10")


class Values:
    def __init__(self, target: Target, usage: Usage) -> None:
        self._target, self._usage, self._syntax = target, usage, target.file.syntax
        self._classes = {one.name: one for one in usage.definitions if one.kind is Kind.CLASS and not one.is_local}
        self._code = "\n".join(text_of(one.node) for one in dict.fromkeys([target.function, target.entry]))
        self._objects: dict[tuple[str, int], list[str]] = {}
        self._depth = 0
        """How many constructors are waiting for their arguments."""

    def passed_to(self, function: Definition) -> list[Arguments]:
        """Return what the project's tests and docs pass to a function, as far as it can be written down.

        The plainest and most usual comes first.
        """
        is_a_constructor = function.name in self._syntax.constructors
        parameters, found = parameters_of(function), list[Arguments]()
        for call in self._usage.calls(function.scope[-1] if is_a_constructor else function.name):
            in_order = [one.value for one in call if not one.keyword]
            arguments = {one.keyword: one.value for one in call if one.keyword}
            for number, parameter in enumerate(parameters[: len(in_order)]):
                rest = in_order[number:] if parameter.takes_the_rest else [in_order[number]]
                arguments[parameter.name] = ", ".join(rest) if all(rest) else ""
            if (known := {name: value for name, value in arguments.items() if value}) or not call:
                found.append(known)
        forms = Counter(map(_form_of, found))
        return sorted(found, key=lambda one: (not one, len(one), -forms[_form_of(one)]))

    def choices(self, function: Definition, seeds: Sequence[Arguments]) -> dict[str, list[str]]:
        """Return some values for each of a function's parameters, with the most lifelike first."""
        return {one.name: self._values_for(function, one, seeds) for one in parameters_of(function)}

    def _values_for(self, function: Definition, parameter: Parameter, seeds: Sequence[Arguments]) -> list[str]:
        name = parameter.name
        usual = [one[name] for one in seeds if name in one] or self._passed_to_namesakes(function, parameter)
        known = [*usual, parameter.default, *self._by_type(function, parameter)]
        deciding = map(
            self._as_a_test_spells, conditions.deciding_values(parameter, self._code, list(filter(None, known)))
        )
        typed = [one for one in self._by_type(function, parameter) if not (usual and (one in _SMALL_NUMBERS or one == _as_text(parameter)))]
        values = _in_turn(_varied(usual), filter(None, deciding), typed)
        return [one for one in dict.fromkeys(values) if one != parameter.default][: 2 * _MOST_VALUES]

    def _passed_to_namesakes(self, function: Definition, parameter: Parameter) -> list[str]:
        """A parameter that no test fills takes what is passed for the same name and type elsewhere in the file."""
        functions = (one for one in self._target.file.definitions if one.function and not one.is_local)
        alike = (one for one in functions if parameter[:2] in (its[:2] for its in parameters_of(one)))
        nearest = sorted(alike, key=lambda one: one.scope != function.scope)
        found = ([its[parameter.name] for its in self.passed_to(one) if parameter.name in its] for one in nearest)
        return next(filter(None, found), [])

    def _by_type(self, function: Definition, parameter: Parameter) -> list[str]:
        """Go by its declared type, its default, and the types that the code asks about."""
        declared = re.sub(r"""^Optional\[|\]$|\| *(None|null|undefined)|[*"' ]""", "", parameter.type)
        if declared in ("bool", "boolean") or kind_of(parameter.default) == "truth":
            return sorted(self._target.style.truths, reverse=True)
        if parameter.type.startswith(("Literal[", '"', "'")) and re.search(r"[|\[]", parameter.type):
            return re.findall(r""""[^"]*"|'[^']*'""", parameter.type)
        if _WHOLE_NUMBERS.fullmatch(declared) or re.fullmatch(r"\d", parameter.default):
            return list(_SMALL_NUMBERS)
        if declared in ("str", "string") and function is self._target.entry and self._target.changed_fields:
            return [_as_text(parameter)]  # It is only kept, so any text will do.
        is_its_like = parameter.name == "other" and not declared.removeprefix("object").removeprefix("Any")
        names = [declared, *conditions.tested_types(parameter.name, self._code), *function.scope[-1:] * is_its_like]
        objects = _in_turn(*(self.objects(name) for name in dict.fromkeys(names) if name in self._classes))
        return list(objects) or ([] if declared else self._by_name(parameter))

    def _by_name(self, parameter: Parameter) -> list[str]:
        """With no type to go by, `version` takes a `Version`, and `versions` takes some."""
        classes = {name.lower(): name for name in self._classes}
        if owner := classes.get(name := parameter.name.replace("_", "")):
            return self.objects(owner)
        objects = self.objects(classes[name[:-1]]) if name.endswith("s") and name[:-1] in classes else []
        shortest = sorted(objects, key=len)[:4]
        listed = [", ".join(some) for size in (2, 1) for some in itertools.combinations(shortest, size)]
        return listed if parameter.takes_the_rest else [f"[{one}]" for one in listed]

    def _as_a_test_spells(self, value: str) -> str:
        """Return a literal as it is, and a constant under its public name. Any other name gives nothing."""
        if kind_of(value) or value == "nil":
            return value
        owner, _, name = value.rpartition(".")
        constants = (one for one in self._usage.definitions if one.kind is Kind.VALUE and one.name == name)
        is_own = owner in self._syntax.self_names
        return next((one.full_name for one in constants if is_own or ".".join(one.scope) == owner), "")

    def objects(self, owner: str) -> list[str]:
        """Return expressions that make an object of a class: as the tests do, and as its conditions suggest."""
        if (key := (owner, self._depth)) not in self._objects:
            self._objects[key] = []  # Classes of two files may each name the other as their base.
            made = _in_turn(self._seen_objects(owner), self._constructed(owner) if self._depth < _DEEPEST else ())
            heirs = (self.objects(one.name) for one in self._classes.values() if owner in self._bases(one))
            found = list(islice(dict.fromkeys(made), _MOST_OBJECTS)) or list(islice(_in_turn(*heirs), _MOST_OBJECTS))
            self._objects[key] = sorted(found, key=lambda one: one.endswith(("()", "{}")))
        return self._objects[key]

    def _seen_objects(self, owner: str) -> list[str]:
        functions = (one for one in self._usage.definitions if one.function and not one.scope)
        makers = (one.name for one in functions if _result_of(one) == owner and self._is_public(one))
        return _varied([one for name in (*makers, owner) for one in self._usage.expressions(name)]) or self._members(
            owner
        )

    def _members(self, owner: str) -> list[str]:
        """Return the constants of an enumeration, which stand in its class or in one declaration of its type."""
        constants = [one for one in self._usage.definitions if one.kind is Kind.VALUE and not one.name.startswith("_")]
        if owner in self._classes and any(
            base.endswith(("Enum", "Flag")) for base in self._bases(self._classes[owner])
        ):
            return [one.full_name for one in constants if one.scope[-1:] == (owner,)]
        opens_one = re.compile(rf"const \((\s*//.*)*\s*\w+ +({owner} +=|= {owner}\()")
        return [one.name for one in constants if opens_one.match(text_of(one.node.parent))]

    def _constructed(self, owner: str) -> Iterator[str]:
        its_class, style = self._classes.get(owner), self._target.style
        if not (its_class and self._is_public(its_class) and self._syntax.constructors):
            return
        constructors = (one for one in self._usage.definitions if one.name == self._syntax.constructors[0])
        if not (constructor := next((one for one in constructors if one.parent is its_class), None)):
            yield from [style.constructing(its_class.full_name, "")] * self._takes_nothing(its_class)
            return
        seeds, needed = self.passed_to(constructor), required(constructor)
        self._depth += 1
        choices = self.choices(constructor, seeds)
        self._depth -= 1
        for name in choices:  # One that the target's code does not name is unlikely to make a difference to it.
            if not re.search(rf"\b_?{name}\b", self._code):
                choices[name] = choices[name][: name in needed]
        for arguments in combinations(seeds[:1], choices, needed):
            if (listed := self.listed(constructor, arguments)) is not None:
                yield style.constructing(its_class.full_name, listed)

    def _takes_nothing(self, its_class: Definition) -> bool:
        """Return whether a class with no constructor is whole without arguments, and is not there only as a base."""
        is_a_base = any(its_class.name in self._bases(one) for one in self._classes.values())
        bases = [self._classes.get(name) for name in self._bases(its_class)]
        inherits_none = all(one and self._syntax.constructors[0] not in text_of(one.node) for one in bases)
        return inherits_none and not is_a_base and "@" not in self._head(its_class)

    def listed(self, function: Definition, arguments: Arguments) -> str | None:
        """Return the arguments as they stand between a call's brackets, if they can."""
        parameters, has_keywords = parameters_of(function), self._target.style.has_keywords
        while parameters and parameters[-1].name not in arguments:
            parameters.pop()
        parts = []
        for one in parameters:
            is_an_option = one.is_optional and (one is not parameters[0] or kind_of(one.default) in ("truth", "number"))
            is_by_name = has_keywords and not one.takes_the_rest and (is_an_option or one.needs_its_name)
            if value := arguments.get(one.name, "" if has_keywords or not kind_of(one.default) else one.default):
                parts.append(f"{one.name}={value}" if is_by_name else value)
            elif not has_keywords:
                return None
        names = {one.name for one in parameters}
        return ", ".join([*parts, *(f"{name}={value}" for name, value in arguments.items() if name not in names)])

    def _head(self, its_class: Definition) -> str:
        file = self._target.file
        return views.head(file, its_class) if its_class in file.definitions else ""

    def _bases(self, its_class: Definition) -> list[str]:
        words = re.findall(r"\w+", self._head(its_class).partition(its_class.name)[2])
        return [word for word in words if word not in ("object", "struct", "extends")]

    def _is_public(self, one: Definition) -> bool:
        return self._target.style.is_public(one.name, one.outer, self._target.file.root)


def required(function: Definition) -> set[str]:
    return {one.name for one in parameters_of(function) if not one.is_optional}


def combinations(
    seeds: Sequence[Arguments], choices: Mapping[str, Sequence[str]], needed: Collection[str]
) -> Iterator[Arguments]:
    """Yield a usual call with one argument changed, and then with two. The same input gives the same calls."""
    if not all(choices[name] for name in needed):
        return
    first = {name: choices[name][0] for name in needed}
    seeds = [{**first, **seed} for seed in seeds[:: len(seeds) // _MOST_SEEDS + 1]] or [first]
    yield seeds[0]
    names = [name for name, values in choices.items() if values]
    singles = _in_turn(*([{**seeds[0], name: value} for value in choices[name]] for name in names), seeds)
    chance = random.Random(0)

    def mixed() -> Arguments:
        changed = chance.sample(names, min(len(names), 2))
        return {**chance.choice(seeds), **{name: chance.choice(choices[name]) for name in changed}}

    yield from _in_turn(singles, (mixed() for _ in range(_TRIES_AT_MIXING * (len(names) > 1))))


def _as_text(parameter: Parameter) -> str:
    return f'"{parameter.name.replace("_", " ")}"'


def _form_of(arguments: Arguments) -> tuple[str | None, ...]:
    return tuple(map(kind_of, arguments.values()))


def _result_of(function: Definition) -> str:
    node = function.function or function.node
    return text_of(node.child_by_field_name("result") or node.child_by_field_name("return_type")).lstrip("*: ")


def _varied(values: Sequence[str]) -> list[str]:
    """Return a few of some values, as unlike each other in form as can be."""
    by_form: dict[str, list[str]] = {}
    for value in dict.fromkeys(values):
        by_form.setdefault(re.sub(r"[1-9]\d*", "1", re.sub(r"[^\W\d]+", "a", value)), []).append(value)
    return list(islice(_in_turn(*by_form.values()), _MOST_VALUES))


def _in_turn(*groups: Iterable[T]) -> Iterator[T]:
    return (one for one in chain.from_iterable(zip_longest(*groups)) if one is not None)
