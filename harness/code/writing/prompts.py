"""Ask a model for tests of a few functions, or only for calls of one."""

import re
from collections.abc import Collection, Sequence
from enum import StrEnum, auto
from itertools import chain
from typing import NamedTuple

from harness.code import views
from harness.code.names import names_in
from harness.code.prompts import Prompt, fenced
from harness.code.source import SourceFile
from harness.code.writing import additions, excerpts
from harness.code.writing.answers import NO_EFFECT
from harness.code.writing.homes import Home
from harness.code.writing.inputs import Inputs
from harness.code.writing.targets import Target
from harness.formats.text import clip
from harness.languages.mutation import Mutant
from harness.languages.syntax import Kind
from harness.languages.trees import line_end, text_of

_MOST_LISTED, _MOST_CALLS, _CALLS_WITH_RESULTS, _MOST_HELPERS, _MOST_EXAMPLES = 16, 6, 4, 5, 2
_LONGEST_EXAMPLE, _LONGEST_HELPER = 900, 600


class Ask(StrEnum):
    TESTS = auto()
    RESULTS = auto()
    """A few calls with their results are quick to write, and show whether the model can tell what code should do."""
    CALLS = auto()
    """A weak model cannot, but it can think of calls."""


class Gaps(NamedTuple):
    """What the tests miss in one function."""

    target: Target
    home: Home
    faults: Sequence[Mutant]
    unreached: Collection[int]


def for_tests(gaps: Sequence[Gaps]) -> Prompt:
    """The functions are of one source, and their tests go into one file."""
    targets, home = [one.target for one in gaps], gaps[0].home
    file, example = home.source, home.example
    best_first = chain.from_iterable(zip(*(_examples(one, home) for one in targets), strict=True))
    samples = list(dict.fromkeys(best_first))[:_MOST_EXAMPLES] or [clip(_below_imports(example), _LONGEST_EXAMPLE)]
    shown = [*_helpers_of(samples, home), *samples]
    tests = "\n\n".join([_imports_for([*(one.subject for one in targets), *shown], example), *shown])
    parts = [
        fenced(file, excerpts.for_tests(targets, home.codebase)),
        *chain.from_iterable(map(_what_is_missed, gaps)),
        f"Some imports and tests of {example.path}:\n{fenced(file, tests.strip())}",
    ]
    ways_in = "; ".join(dict.fromkeys(_way_in(one, home) for one in targets))
    ending = f"Reply with only the code, or, if you pass over them all, with: {NO_EFFECT}."
    if len(gaps) > 1:
        ending = (
            "Reply with only the code. For a function whose gaps you pass over altogether, write this line: "
            f"{file.syntax.comment} {NO_EFFECT}: its name as above"
        )
    request = (
        "Close those gaps with as few tests in that style as will do, each as short as it can be, and about one thing. "
        f"Check exact results. Go through {ways_in}, or a public caller, "
        "with arguments that a real caller would pass. Name each test for the behaviour that it checks. Each must "
        "stand alone, with no mock, chance, clock or new helper, and keep any file in a temporary folder. "
        "Leave private fields alone, and global settings as you found them. All imports are added for you.\n"
        "Expect what the docs and the names promise. If the code does something else, that is a bug worth showing. "
        "Where you cannot work a value out, write only the call, on a line outside any test, and its "
        f"result will be recorded. Pass over a gap that no real caller would mind. {ending}"
    )
    return Prompt("\n\n".join(parts), request, sum(600 * min(len(one.faults), _MOST_CALLS) for one in gaps) + 2400)


def _what_is_missed(gaps: Gaps) -> list[str]:
    """Any test of a line catches its plain faults, so of a line that no test runs, only the subtle ones are told."""
    target, _, faults, unreached = gaps
    name, parts = f"`{target.function.full_name}`", []
    lines = list({one.line: one for one in faults if one.line in unreached}.values())
    if {one.line for one in lines}.issuperset(target.faults.lines):
        parts.append(f"No test runs {name}.")
    elif listed := [f"- {_line_of(one, target)}" for one in lines[:_MOST_LISTED]]:
        parts.append("\n".join([f"No test runs these lines of {name}:", *listed]))
    told = [one for one in faults if one.line not in unreached or target.faults.is_subtle(one)]
    if listed := [f"- {_line_of(one, target)} becomes `{one.after}`" for one in told[:_MOST_LISTED]]:
        parts.append("\n".join([f"No test notices these faults in {name}:", *listed]))
    return parts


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


def for_calls(target: Target, home: Home, inputs: Inputs, faults: Sequence[Mutant], with_results: bool) -> Prompt:
    file = target.file
    name = f"{inputs.receiver.variable}.{inputs.callee}" if inputs.receiver else inputs.callee
    made = [f"Each call has a new object: {inputs.receiver.statement}"] if inputs.receiver else []
    code = excerpts.for_calls(target, home.codebase, with_decorators=with_results)
    docs = views.docs(file, target.entry)[:_LONGEST_HELPER] if with_results else ""
    parts = [fenced(file, code), docs, *made, *(f"One call of it is: {call}" for call in inputs.made_up()[:1])]
    missed = list({one.line: f"`{one.before}`" for one in faults}.values())
    lines = ", ".join(missed[:3])
    number = min(len(missed) + 2, _CALLS_WITH_RESULTS if with_results else _MOST_CALLS)
    use = name if inputs.is_a_property else f"{name}(...)"
    form = (
        f"Write each as `{use} == result`, with the result that its docs and its name promise."
        if with_results
        else "Write only the calls: no results, no comments, no asserts."
    )
    request = f"List {number} different calls of `{name}` with realistic literal arguments, one on each line, "
    size = (200 if with_results else 75) * number
    return Prompt("\n\n".join(filter(None, parts)), f"{request}so that these lines run: {lines}. {form}", size)


def _way_in(target: Target, home: Home) -> str:
    first, dot, rest = target.subject.partition(".")
    spelled = f"{home.reference(first)[0]}{dot}{rest}"
    if rest and (use := home.style.operators.get(target.entry.name)):
        return f"`{use.format('a', 'b', 'c', listed='...')}`, where `a` is a `{spelled.rpartition('.')[0]}`"
    is_implicit = rest and target.called_as == first
    return f"the operator or built-in that calls `{spelled}`" if is_implicit else f"`{spelled}`"


def _imports_for(texts: Sequence[str], example: SourceFile) -> str:
    """Return the file's imports, or only those that some texts use if it has many."""
    imports = list(example.language.imports.read(example.root))
    if len(statements := "\n".join(dict.fromkeys(text_of(one.node) for one in imports))) <= _LONGEST_HELPER:
        return statements
    words = set(re.findall(r"\w+", "\n".join(texts)))
    return "\n".join(dict.fromkeys(one.text for one in imports if one.name in words))


def _below_imports(file: SourceFile) -> str:
    imports = file.language.imports.read(file.root)
    ends = [one.node.end_byte for one in imports if one.node and not file.indent_at(one.node.start_byte)]
    return file.text(line_end(file.code, max(ends)) if ends else 0).strip()


def _helpers_of(samples: Sequence[str], home: Home) -> list[str]:
    """Return the file's functions, hooks and constants that some tests rely on, and would mislead without."""
    code, example = re.sub(r"(?m)^(def|func) \w+", "", "\n".join(samples)), home.example
    called = set(re.findall(r"(?<!\.)\b(\w+)\(", code))
    used = names_in(example.syntax.parse(code.encode()), example.syntax).free - {one.name for one in example.imports}
    shared = [one for one in example.definitions if not (one.is_local or one.scope)]
    functions = [views.without_docs(example, one) for one in shared if one.function and one.name in called]
    constants = [text_of(one.node) for one in shared if one.kind is Kind.VALUE and one.name in used]
    helpers = [*functions, *home.set_up_for(code), *constants]
    return [clip(text, _LONGEST_HELPER) for text in helpers[:_MOST_HELPERS]]


def _examples(target: Target, home: Home) -> list[str]:
    """Return the tests of the example file, with the short ones that use the target first."""
    tests = [(additions.code_of(home.example, one), one.group) for one in home.tests if "${" not in one.name]
    # The model would copy what makes a test unfit.
    codes = [code for code, group in tests if not home.critic.flaw_in(code, group=group)] or [code for code, _ in tests]
    owner = target.subject.partition(".")[0]
    fitting = [code for code in codes if len(code) <= _LONGEST_EXAMPLE] or [
        clip(code, _LONGEST_EXAMPLE) for code in codes
    ]
    return sorted(fitting, key=lambda code: (target.called_as not in code, owner not in code, abs(len(code) - 250)))
