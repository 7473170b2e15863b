"""Ask a model for tests of one function, or only for calls."""

from collections.abc import Sequence
from enum import StrEnum, auto

from harness.code import views
from harness.code.definitions import Definition
from harness.code.prompts import Prompt, fenced
from harness.code.writing import additions
from harness.code.writing.homes import Home
from harness.code.writing.inputs import Inputs
from harness.code.writing.targets import Target
from harness.formats.text import clip
from harness.languages.mutation import Mutant
from harness.languages.protocol import Kind

_MOST_FAULTS, _MOST_CALLS, _MOST_HELPERS = 12, 6, 5
_LONGEST_EXAMPLE, _LONGEST_HELPER = 900, 600


class Ask(StrEnum):
    TESTS = auto()
    RESULTS = auto()
    """A few calls with their results are quick to write, and show whether the model can tell what code should do."""
    CALLS = auto()
    """A weak model cannot, but it can think of calls."""


def for_target(target: Target, home: Home, inputs: Inputs, faults: Sequence[Mutant], ask: Ask) -> Prompt:
    if ask is Ask.TESTS:
        return _for_tests(target, home, faults[:_MOST_FAULTS])
    return _for_calls(target, inputs, faults, with_results=ask is Ask.RESULTS)


def _for_tests(target: Target, home: Home, faults: Sequence[Mutant]) -> Prompt:
    file, example = target.file, home.example
    constants = views.context(file, target.function, 1500)
    around = [constants, *_called_code(target, home), *(text for text in _owner(target) if text not in constants)]
    code = "\n\n".join([*filter(None, around), *(views.whole(file, one) for one in _definitions(target))])
    listed = "\n".join(
        f"- `{one.before}`{f' (number {one.repeats + 1} of its like)' * bool(one.repeats)} becomes `{one.after}`"
        for one in faults
    )
    imports = clip("\n".join(dict.fromkeys(one.text for one in example.imports)), _LONGEST_HELPER)
    tests = "\n\n".join([imports, *(_examples(target, home)[:2] or [clip(example.text(), _LONGEST_EXAMPLE)])])
    parts = [
        fenced(file, code),
        f"No test notices any of these faults in `{target.function.name}`:\n{listed}",
        f"Some imports and tests of {example.path}:\n{fenced(file, tests.strip())}",
    ]
    request = (
        "Write a few short tests in that style that would fail with those faults. "
        f"Go through `{_spelled(target, home)}`, "
        "with arguments that a real caller would pass. Name each test for the behaviour that it checks. Each must "
        "stand alone, with no mock, file, clock or new helper. Imports are added for you.\n"
        "Expect what the docs and the names promise. If the code does something else, that is a bug worth showing. "
        f"Where you cannot work a value out, write only `{target.called_as}(...)` on a line outside any test, and its "
        "result will be recorded. Pass over a fault that changes nothing. Reply with only the code."
    )
    return Prompt("\n\n".join(parts), request, 400 * min(len(faults), _MOST_CALLS) + 400)


def _for_calls(target: Target, inputs: Inputs, faults: Sequence[Mutant], with_results: bool) -> Prompt:
    file = target.file
    name = f"{inputs.receiver.variable}.{target.called_as}" if inputs.receiver else target.called_as
    made = [f"There is an object: {inputs.receiver.statement}"] if inputs.receiver else []
    code = "\n\n".join([*_owner(target), *(views.without_docs(file, one) for one in _definitions(target))])
    docs = views.docs(file, target.entry)[:_LONGEST_HELPER] if with_results else ""
    parts = [fenced(file, code), docs, *made, *(f"One call of it is: {call}" for call in inputs.made_up()[:1])]
    lines = ", ".join(f"`{one.before}`" for one in faults[:3])
    number = min(len(faults) + 2, _MOST_CALLS)
    form = (
        f"Write each as `{name}(...) == result`, with the result that its docs and its name promise."
        if with_results
        else "Write only the calls: no results, no comments, no asserts."
    )
    request = f"List {number} different calls of `{name}` with realistic literal arguments, one on each line, "
    return Prompt("\n\n".join(filter(None, parts)), f"{request}so that these lines run: {lines}. {form}", 75 * number)


def _called_code(target: Target, home: Home) -> list[str]:
    """Return the functions that the target calls, from its own file or a neighbour. A long one gives its head."""
    function, file, codebase = target.function, target.file, home.codebase
    imported = (
        path for one in file.imports if one.name in function.names.free for path in codebase.imported(file, one)
    )
    paths = dict.fromkeys([file.path, *imported, *file.language.imports.implicit(file.path, codebase)])
    called = [
        (other, one)
        for other in filter(None, map(codebase.file, paths))
        for one in other.definitions
        if one.kind is Kind.FUNCTION and one not in _definitions(target) and one.scope in ((), function.scope)
        if one.name in (function.names.all if one.scope else function.names.free)
    ]
    whole = [(views.without_docs(*pair), views.head(*pair)) for pair in called[:_MOST_HELPERS]]
    return [code if len(code) <= _LONGEST_HELPER else f"{head} ..." for code, head in whole]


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
    return [
        clip(text, _LONGEST_HELPER) for text in (*heads[:1], *(views.without_docs(file, one) for one in makers[:1]))
    ]


def _spelled(target: Target, home: Home) -> str:
    first, dot, rest = target.subject.partition(".")
    return home.reference(first)[0] + dot + rest


def _examples(target: Target, home: Home) -> list[str]:
    """Return the tests of the example file, with the short ones that use the target first."""
    codes = [additions.code_of(home.example, one) for one in home.tests]
    owner = target.subject.partition(".")[0]
    fitting = [code for code in codes if len(code) <= _LONGEST_EXAMPLE] or [
        clip(code, _LONGEST_EXAMPLE) for code in codes
    ]
    return sorted(fitting, key=lambda code: (target.called_as not in code, owner not in code, abs(len(code) - 250)))
