"""Ask a model for tests of one function, or only for calls."""

import re
from collections.abc import Sequence
from enum import StrEnum, auto
from itertools import starmap

from harness.code import views
from harness.code.definitions import Definition
from harness.code.prompts import Prompt, fenced
from harness.code.source import SourceFile
from harness.code.writing import additions
from harness.code.writing.flaws import flaw_in
from harness.code.writing.homes import Home
from harness.code.writing.inputs import Inputs
from harness.code.writing.targets import Target
from harness.formats.text import clip
from harness.languages.mutation import Mutant
from harness.languages.protocol import Kind
from harness.languages.trees import text_of

NO_EFFECT = "No effect"
_MOST_FAULTS, _MOST_CALLS, _CALLS_WITH_RESULTS, _MOST_HELPERS = 12, 6, 4, 5
_LONGEST_EXAMPLE, _LONGEST_HELPER, _LONGEST_CALLEE, _LONGEST_DECORATOR = 900, 600, 1200, 2000
_LONGEST_DOCS = 4000


class Ask(StrEnum):
    TESTS = auto()
    RESULTS = auto()
    """A few calls with their results are quick to write, and show whether the model can tell what code should do."""
    CALLS = auto()
    """A weak model cannot, but it can think of calls."""


def for_target(target: Target, home: Home, inputs: Inputs, faults: Sequence[Mutant], ask: Ask) -> Prompt:
    if ask is Ask.TESTS:
        return _for_tests(target, home, inputs, faults[:_MOST_FAULTS])
    return _for_calls(target, home, inputs, faults, with_results=ask is Ask.RESULTS)


def _for_tests(target: Target, home: Home, inputs: Inputs, faults: Sequence[Mutant]) -> Prompt:
    file, example = target.file, home.example
    constants = views.context(file, target.function, 1500)
    owner = (text for text in _owner(target) if text.partition("\n")[0] not in constants)
    around = dict.fromkeys([constants, *_called_code(target, home), *owner])
    code = "\n\n".join([*filter(None, around), *(_with_docs(file, one) for one in _definitions(target))])
    listed = "\n".join(f"- {_line_of(one, target)} becomes `{one.after}`" for one in faults)
    imports = clip(
        "\n".join(dict.fromkeys(text_of(one.node) for one in example.language.imports.read(example.root))),
        _LONGEST_HELPER,
    )
    samples = _examples(target, home)[:2] or [clip(example.text(), _LONGEST_EXAMPLE)]
    tests = "\n\n".join([imports, *_helpers_of(samples, home), *samples])
    barred = "file, clock or new helper"
    if target.uses_files:
        barred = "clock or new helper, and with any file in a temporary folder"
    parts = [
        fenced(file, code),
        f"No test notices any of these faults in `{target.function.name}`:\n{listed}",
        f"Some imports and tests of {example.path}:\n{fenced(file, tests.strip())}",
    ]
    request = (
        "Write a few short tests in that style that would fail with those faults. "
        f"Go through {_way_in(target, home)}, "
        "with arguments that a real caller would pass. Name each test for the behaviour that it checks. Each must "
        f"stand alone, with no mock, {barred}, and leave private fields alone. Imports are added for you.\n"
        "Expect what the docs and the names promise. If the code does something else, that is a bug worth showing. "
        f"Where you cannot work a value out, write only `{inputs.callee}(...)` on a line outside any test, and its "
        "result will be recorded. Pass over a fault that no real caller would mind. Reply with only the code, or, "
        f"if you pass over them all, with: {NO_EFFECT}."
    )
    return Prompt("\n\n".join(parts), request, 600 * min(len(faults), _MOST_CALLS) + 2400)


def _with_docs(file: SourceFile, one: Definition) -> str:
    """Docs that run to pages would be sent again for each private function that is tested through this one."""
    docs = text_of(one.docstring)
    if len(docs) <= _LONGEST_DOCS:
        return views.whole(file, one)
    return f"{views.without_docs(file, one)}\n\n{file.syntax.comment} Its docs begin:\n{clip(docs, _LONGEST_DOCS)}"


def _line_of(fault: Mutant, target: Target) -> str:
    """A line that stands more than once is told by the nearest one above it that does not."""
    lines = [line.strip() for line in text_of(target.function.outer).split("\n")]
    places = [number for number, line in enumerate(lines) if line == fault.before]
    if len(places) < 2:
        return f"`{fault.before}`"
    place = places[fault.repeats]
    unique = (
        number for number in reversed(range(place)) if lines.count(lines[number]) == 1 and lines[number].strip("{}")
    )
    landmark = next(unique, 0)
    which = lines[landmark : place + 1].count(fault.before)
    return f"`{fault.before}` ({'the first' if which == 1 else f'number {which}'} after `{lines[landmark]}`)"


def _for_calls(target: Target, home: Home, inputs: Inputs, faults: Sequence[Mutant], with_results: bool) -> Prompt:
    file = target.file
    name = f"{inputs.receiver.variable}.{inputs.callee}" if inputs.receiver else inputs.callee
    made = [f"There is an object: {inputs.receiver.statement}"] if inputs.receiver else []
    around = [*(_decorators(target, home) if with_results else ()), *_owner(target)]
    code = "\n\n".join([*around, *(views.without_docs(file, one) for one in _definitions(target))])
    docs = views.docs(file, target.entry)[:_LONGEST_HELPER] if with_results else ""
    parts = [fenced(file, code), docs, *made, *(f"One call of it is: {call}" for call in inputs.made_up()[:1])]
    lines = ", ".join(f"`{one.before}`" for one in faults[:3])
    number = min(len(faults) + 2, _CALLS_WITH_RESULTS if with_results else _MOST_CALLS)
    use = name if inputs.is_a_property else f"{name}(...)"
    form = (
        f"Write each as `{use} == result`, with the result that its docs and its name promise."
        if with_results
        else "Write only the calls: no results, no comments, no asserts."
    )
    request = f"List {number} different calls of `{name}` with realistic literal arguments, one on each line, "
    size = (200 if with_results else 75) * number
    return Prompt("\n\n".join(filter(None, parts)), f"{request}so that these lines run: {lines}. {form}", size)


def _called_code(target: Target, home: Home) -> list[str]:
    helpers = [pair for pair in _called(target, home) if not _decorates(pair[1], target)]
    return [*_decorators(target, home), *starmap(_whole_or_head, helpers[:_MOST_HELPERS])]


def _whole_or_head(file: SourceFile, one: Definition) -> str:
    code = views.without_docs(file, one)
    return code if len(code) <= _LONGEST_CALLEE else f"{views.head(file, one)} ..."


def _decorators(target: Target, home: Home) -> list[str]:
    """A decorator may change the result, so the model cannot tell what to expect without it."""
    own = (pair for pair in _called(target, home) if _decorates(pair[1], target))
    return [clip(views.without_docs(*pair), _LONGEST_DECORATOR) for pair in own]


def _decorates(function: Definition, target: Target) -> bool:
    return bool(re.search(rf"(?m)^\s*@{re.escape(function.name)}\b", text_of(target.entry.outer)))


def _called(target: Target, home: Home) -> list[tuple[SourceFile, Definition]]:
    """Return the functions that the target uses, from its own file or a neighbour."""
    function, file, codebase = target.function, target.file, home.codebase
    used = function.names.free | set(re.findall(r"@(\w+)", views.head(file, target.entry)))
    imported = (path for one in file.imports if one.name in used for path in codebase.imported(file, one))
    paths = dict.fromkeys([file.path, *imported, *file.language.imports.implicit(file.path, codebase)])
    return [
        (other, one)
        for other in filter(None, map(codebase.file, paths))
        for one in other.definitions
        if one.kind is Kind.FUNCTION and one not in _definitions(target) and one.scope in ((), function.scope)
        if one.name in (function.names.all if one.scope else used)
    ]


def _definitions(target: Target) -> list[Definition]:
    return list(dict.fromkeys([target.function, target.entry]))


def _owner(target: Target) -> list[str]:
    """Return how to make the object of a method: its class's head, and its constructor."""
    file, entry = target.file, target.entry
    if not entry.scope:
        return []
    owner = entry.scope[0]
    functions = [one for one in file.definitions if one.function and one not in _definitions(target)]
    constructors = [one for one in functions if one.scope == entry.scope and one.name in file.syntax.constructors[:1]]
    makers = constructors or [one for one in functions if not one.scope and owner in one.names.all]
    heads = [views.head(file, one) for one in file.definitions if one.name == owner and one.kind is Kind.CLASS]
    return [*(clip(head, _LONGEST_HELPER) for head in heads[:1]), *(_whole_or_head(file, one) for one in makers[:1])]


def _way_in(target: Target, home: Home) -> str:
    first, dot, rest = target.subject.partition(".")
    spelled = f"`{home.reference(first)[0]}{dot}{rest}`"
    is_implicit = rest and target.called_as == first
    return f"the operator or built-in that calls {spelled}" if is_implicit else spelled


def _helpers_of(samples: Sequence[str], home: Home) -> list[str]:
    """Return the file's own functions and hooks that some of its tests rely on, without which those would mislead."""
    code, example = re.sub(r"(?m)^(def|func) \w+", "", "\n".join(samples)), home.example
    called = set(re.findall(r"(?<!\.)\b(\w+)\(", code))
    functions = (one for one in example.definitions if one.function and not (one.is_local or one.scope))
    helpers = [*(views.without_docs(example, one) for one in functions if one.name in called), *home.set_up_for(code)]
    return [clip(text, _LONGEST_HELPER) for text in helpers[:_MOST_HELPERS]]


def _examples(target: Target, home: Home) -> list[str]:
    """Return the tests of the example file, with the short ones that use the target first."""
    codes = [additions.code_of(home.example, one) for one in home.tests if "${" not in one.name]
    # The model would copy what makes a test unfit.
    codes = [code for code in codes if not flaw_in(code, home.example.language, home.style)] or codes
    owner = target.subject.partition(".")[0]
    fitting = [code for code in codes if len(code) <= _LONGEST_EXAMPLE] or [
        clip(code, _LONGEST_EXAMPLE) for code in codes
    ]
    return sorted(fitting, key=lambda code: (target.called_as not in code, owner not in code, abs(len(code) - 250)))
