"""Choose lifelike arguments and objects for a function, from what the project itself shows of them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from harness.code.definitions import Definition
from harness.code.writing import conditions
from harness.code.writing.classes import Classes
from harness.code.writing.mixing import in_turn, variations, varied
from harness.code.writing.parameters import Arguments, Parameter, kind_of, listed, parameters_of, required
from harness.code.writing.targets import Target
from harness.code.writing.usage import Usage
from harness.languages.style import MAY_FAIL
from harness.languages.syntax import Kind
from harness.languages.trees import text_of

_MOST_VALUES, _MOST_OBJECTS, _DEEPEST = 24, 14, 2
_NUMBER_TYPE = re.compile(r"u?int\d*|number|float\d*")
_AROUND_A_TYPE = re.compile(r"""^Optional\[|\]$|\| *(None|null|undefined)|[*"' ]""")


class Values:
    def __init__(self, target: Target, usage: Usage) -> None:
        self._target, self._usage, self._syntax = target, usage, target.file.syntax
        self._classes = Classes(target, usage.definitions)
        self._code = "\n".join(text_of(one.node) for one in dict.fromkeys([target.function, target.entry]))
        self._objects: dict[tuple[str, int], list[str]] = {}

    def passed_to(self, function: Definition) -> list[Arguments]:
        """Return what the project passes to a function, as far as it can be written down, with the plainest first."""
        is_a_constructor = function.name in self._syntax.constructors
        parameters, found = parameters_of(function), list[Arguments]()
        has_no_limit = any(one.takes_the_rest for one in parameters)
        for call in self._usage.calls(function.scope[-1] if is_a_constructor else function.name):
            in_order = [one.value for one in call if not one.keyword]
            if len(in_order) > len(parameters) and not has_no_limit:
                continue  # It calls another function of the same name.
            arguments = {one.keyword: one.value for one in call if one.keyword}
            for number, parameter in enumerate(parameters[: len(in_order)]):
                its = in_order[number:] if parameter.takes_the_rest else [in_order[number]]
                its = [self._target.style.converted(one, parameter.type) for one in its]
                arguments[parameter.name] = ", ".join(its) if all(its) else ""
            if (known := {name: value for name, value in arguments.items() if value}) or not call:
                found.append(known)
        forms = Counter(map(_form_of, found))
        return sorted(found, key=lambda one: (not one, len(one), -forms[_form_of(one)]))

    def choices(self, function: Definition, seeds: Sequence[Arguments], depth: int = 0) -> dict[str, list[str]]:
        """Return some values for each of a function's parameters. `depth` counts the constructors that wait."""
        return {one.name: self._values_for(function, one, seeds, depth) for one in parameters_of(function)}

    def takes_an_object(self, function: Definition, parameter: Parameter) -> bool:
        """Return whether a parameter is named for a class, and the project passes it that class's objects alone."""
        owner = self._class_named(parameter.name)
        if not owner or parameter.type:
            return False
        may_convert_it = f"{owner}({parameter.name}" in self._code or function.scope[-1:] == (owner,)
        if may_convert_it or conditions.tested_types(parameter.name, self._code):
            return False
        seen = [one[parameter.name] for one in self.passed_to(function) if parameter.name in one]
        usual = seen or self._passed_to_namesakes(function, parameter)
        gets_one = any(f"{owner}(" in one for one in usual) or self._usage.assigns(parameter.name, owner)
        return gets_one and not any(map(kind_of, usual))

    def _class_named(self, parameter: str) -> str:
        return next((name for name in self._classes.by_name if name.lower() == parameter.replace("_", "")), "")

    def _values_for(
        self, function: Definition, parameter: Parameter, seeds: Sequence[Arguments], depth: int
    ) -> list[str]:
        seen = [one[parameter.name] for one in seeds if parameter.name in one]
        usual = seen or self._passed_to_namesakes(function, parameter) or self._any_of_its_type(function, parameter)
        typed = self._all_of_its_type(parameter) or self._objects_for(function, parameter, depth)
        known, is_alone = list(filter(None, [*usual, parameter.default])), required(function) == {parameter.name}
        deciding = conditions.deciding_values(parameter, self._code, known, is_alone)
        values = in_turn(varied(usual), filter(None, map(self._as_a_test_spells, deciding)), typed)
        return [one for one in dict.fromkeys(values) if one != parameter.default][:_MOST_VALUES]

    def _passed_to_namesakes(self, function: Definition, parameter: Parameter) -> list[str]:
        """A parameter that no test fills takes what is passed for the same name and type elsewhere in the file."""
        functions = (one for one in self._target.file.definitions if one.function and not one.is_local)
        alike = (one for one in functions if any(its.is_like(parameter) for its in parameters_of(one)))
        nearest = sorted(alike, key=lambda one: one.scope != function.scope)
        found = ([its[parameter.name] for its in self.passed_to(one) if parameter.name in its] for one in nearest)
        return next(filter(None, found), [])

    def _any_of_its_type(self, function: Definition, parameter: Parameter) -> list[str]:
        """A small number is always plausible. A made-up text is so only where it is merely kept."""
        declared = _AROUND_A_TYPE.sub("", parameter.type)
        if _NUMBER_TYPE.fullmatch(declared) or re.fullmatch(r"\d", parameter.default):
            return ["2", "3", "1", "10"]
        is_kept = function is self._target.entry and self._target.changed_fields
        return [f'"{parameter.name.replace("_", " ")}"'] if is_kept and declared in ("str", "string") else []

    def _all_of_its_type(self, parameter: Parameter) -> list[str]:
        if _AROUND_A_TYPE.sub("", parameter.type) in ("bool", "boolean") or kind_of(parameter.default) == "truth":
            return list(self._target.style.truths)
        lists_its_values = re.match(r"""(\w+\.)?Literal\[|["'][^"']*["'] *\|""", parameter.type)
        return re.findall(r""""[^"]*"|'[^']*'""", parameter.type) if lists_its_values else []

    def _objects_for(self, function: Definition, parameter: Parameter, depth: int) -> list[str]:
        """Go by its declared type, by the types that the code asks about, and else by its name."""
        declared, classes = _AROUND_A_TYPE.sub("", parameter.type), self._classes.by_name
        is_a_peer = parameter.name == "other" and declared in ("", "object", "Any")
        names = [declared, *conditions.tested_types(parameter.name, self._code), *function.scope[-1:] * is_a_peer]
        if owners := [name for name in dict.fromkeys(names) if name in classes]:
            objects = list(in_turn(*(self.objects(owner, depth) for owner in owners)))
            return [self._target.style.converted(one, parameter.type) for one in objects]
        if declared:
            return []
        if owner := self._class_named(parameter.name):
            return self.objects(owner, depth)
        owner = self._class_named(parameter.name.removesuffix("s"))
        objects = self.objects(owner, depth) if owner else []
        lists = [", ".join(some) for size in (2, 1) for some in combinations(sorted(objects, key=len)[:4], size)]
        return lists if parameter.takes_the_rest else [f"[{one}]" for one in lists]

    def _as_a_test_spells(self, value: str) -> str:
        """Return a literal as it is, and a constant under its public name. Any other name gives nothing."""
        if kind_of(value) or value == "nil":
            return value
        owner, _, name = value.rpartition(".")
        constants = (one for one in self._usage.definitions if one.kind is Kind.VALUE and one.name == name)
        constants = (one for one in constants if self._classes.is_public(one))
        is_own = owner in self._syntax.self_names
        return next((one.full_name for one in constants if is_own or ".".join(one.scope) == owner), "")

    def objects(self, owner: str, depth: int = 0) -> list[str]:
        """Return expressions that make an object of a class: as the tests do, and as the target's code suggests."""
        if (key := (owner, depth)) not in self._objects:
            self._objects[key] = []  # A class may be named like its own base.
            makers = {**self._classes.makers(owner), owner: False}
            seen = (
                one + MAY_FAIL * may_fail for name, may_fail in makers.items() for one in self._usage.expressions(name)
            )
            made = in_turn(self._classes.members(owner) or varied(seen), self._constructed(owner, depth))
            of_heirs = (self.objects(name, depth) for name in self._classes.heirs(owner))
            found = list(dict.fromkeys(made)) or list(in_turn(*of_heirs))
            self._objects[key] = sorted(islice(found, _MOST_OBJECTS), key=lambda one: one.endswith(("()", "{}")))
        return self._objects[key]

    def _constructed(self, owner: str, depth: int) -> Iterator[str]:
        style = self._target.style
        if self._classes.takes_nothing(owner):
            yield style.constructing(self._classes.by_name[owner].full_name, "")
        for method in self._classes.making_methods(owner) if depth < _DEEPEST else ():
            others = (one for one in self.objects(method.scope[-1], depth + 1) if one.endswith(")"))
            yield from (f"{one}.{method.name}()" for one in islice(others, 1))
        if depth >= _DEEPEST or not (constructor := self._classes.constructor(owner)):
            return
        seeds, needed = self.passed_to(constructor), required(constructor)
        choices = self.choices(constructor, seeds, depth + 1)
        for name in choices:  # One that the target's code does not name is unlikely to make a difference to it.
            if not re.search(rf"\b_?{re.escape(name)}\b", self._code):
                choices[name] = choices[name][:1] if name in needed else []
        for arguments in variations(seeds[:1], choices, needed):
            if (text := listed(constructor, arguments, style.has_keywords)) is not None:
                yield style.constructing(".".join(constructor.scope), text)


def _form_of(arguments: Arguments) -> tuple[str | None, ...]:
    return tuple(map(kind_of, arguments.values()))
