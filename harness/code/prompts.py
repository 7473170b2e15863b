"""What to ask a model about some code. Reading is slow on a small machine, so each prompt is as short as will do."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from harness.code import views
from harness.code.definitions import Definition
from harness.code.evidence import ShownFailure
from harness.code.failure_text import in_brief, in_full, start_of, within
from harness.code.overview import Run
from harness.code.parts import Missing, Window
from harness.code.source import SourceFile
from harness.code.suspects import Suspect
from harness.languages.syntax import Kind

_ONLY_CODE = "Reply with only the code."
NO_CHANGE = "No change"
_SEVERAL = (
    "Find out why the tests fail, and mend the cause. It may lie in more than one place, and in a table, a constant or "
    "an import as well as in a function."
)
_HOW_TO_REPLY = (
    "First say briefly what is wrong. Then write each definition or statement that you change, in full, in a code "
    "block under its file's path. Change no more than the fix needs. Leave out docstrings, and the definitions that "
    "you do not change. You may add imports and new definitions; put a new method inside its class. To delete a "
    "definition or a statement, give its lines in a `diff` block, each after a minus sign."
)
_ELSEWHERE = "Mend each fault that is shown. For one that is not, name the definitions to look at, in backticks."
_ELISIONS = (
    "A long definition may be shortened: keep its first line, and two unchanged lines on each side of each change, and "
    "put the comment `... existing code ...` for each stretch that you leave out. To change what is defined inside a "
    "function, write that function in this way."
)
_WINDOWS = "Where only some lines of a definition are shown and you change one, write all of those lines."


class Approach(Enum):
    """A weak model makes the same mistake each time that it is asked in the same way."""

    MEND = auto()
    COPY = auto()
    """It stays near the old code, so its second thoughts make good guesses."""
    REWRITE = auto()
    FROM_DOCS = auto()
    """The body is not shown, so its fault cannot be copied."""


_FOR_SHORT_CODE = (Approach.MEND, Approach.REWRITE, Approach.FROM_DOCS, Approach.COPY)
_FOR_OTHER_CODE = (Approach.COPY, Approach.MEND)
_SHORT_CODE = 700
"""Code of more characters than this does more than its docs say, so a rewrite would lose some of it."""


class Prompt(NamedTuple):
    material: str
    """It comes from the repo, and so is only data."""
    request: str
    answer_size: int
    """The characters that a right answer is likely to take."""
    source: str = ""
    """Where the material is from, if that is not one file."""


def for_suspect(suspect: Suspect, earlier_tries: int, detail: int = 1, is_alone: bool = False) -> Prompt:
    """Build a small model's prompt to repair a suspect. `detail` scales how much of the docs and tests is shown.

    It is called wrong only if it `is_alone`, with no other suspect.
    """
    file, target = suspect.file, suspect.target
    failures = in_brief(_rotated(suspect.evidence, earlier_tries)[:detail], detail)
    if isinstance(target, Missing):
        return _for_missing(file, target, in_brief(suspect.evidence, detail), detail)
    assert isinstance(target, Definition)
    code, docs = views.without_docs(file, target), start_of(views.docs(file, target), 500 * detail)
    approach = _approach(target, code, docs, earlier_tries)
    context = views.context(file, target, 400 * detail)
    around = [f"It uses:\n{fenced(file, context)}"] if context else []
    if target.scope and target.container:
        around.insert(0, f"`{target.name}` is in `{views.head_of_container(file, target.container)}`.")
    purpose = [f"What `{target.name}` should do: {docs}"] if docs else []
    if not docs and target.parent and (about := views.docs(file, target.parent).partition("\n\n")[0]):
        purpose = [f"It is part of `{target.parent.name}`: {start_of(about, 200 * detail)}"]
    failures = "\n\n".join([failures, *_recent_changes([suspect], detail)])
    if approach is Approach.FROM_DOCS:
        tests = "\n".join(dict.fromkeys(start_of(one.test_lines, 300 * detail) for one in suspect.evidence[:2]))
        parts = [fenced(file, views.head(file, target)), *around, *purpose, f"It must pass this test:\n{tests}"]
        request = f"Write the {file.language.name} function `{target.name}`."
    elif approach is Approach.COPY:
        parts = [*around, failures, *purpose, f"Look for a small mistake in this code:\n{fenced(file, code)}"]
        request = f"Copy `{target.name}`, and correct each line that is wrong. Keep the other lines as they are."
    else:
        verdict = "is wrong" if is_alone else "is suspected of a bug"
        parts = [f"This code {verdict}:\n{fenced(file, code)}", *around, failures, *purpose]
        request = (
            f"Write `{target.name}` again from scratch, in a different way."
            if approach is Approach.REWRITE
            else f"Find the bug, and write a correct version of `{target.name}`."
        )
    return Prompt("\n\n".join(parts), f"{request} {_ONLY_CODE}", len(code))


def for_one(runs: Sequence[Run], suspects: Sequence[Suspect], tried: str, failures_size: int) -> Prompt:
    """Build a capable model's prompt to repair the first suspect, or one beside it. It may be left to clear them."""
    code = "\n\n".join(map(_run_under_its_path, runs))
    failures = in_full(suspects[0].evidence, failures_size)
    parts = [code, failures, *_recent_changes(suspects, 3), *_what_was(tried)]
    where = ", or in other code that is shown" if len(runs) > 1 else ""
    task = f"The fault may be in `{suspects[0].target.full_name}`{where}. If so, mend it."
    source = "the repository" if len({run.file for run in runs}) > 1 else ""
    return Prompt("\n\n".join(parts), "\n".join([task, _HOW_TO_REPLY, _ELISIONS, _ELSEWHERE]), len(code), source)


def for_several(runs: Sequence[Run], suspects: Sequence[Suspect], tried: str, failures_size: int | None) -> Prompt:
    """Build the prompt to repair any of some runs of parts. A small model has no `failures_size`, and is told less."""
    code = "\n\n".join(map(_run_under_its_path, runs))
    missing = [
        f"The tests use `{one.target.full_name}`, which `{one.file.path}` lacks."
        for one in suspects
        if isinstance(one.target, Missing)
    ]
    distinct: dict[tuple[str, ...], ShownFailure] = {}
    for one in (one for suspect in suspects for one in suspect.evidence):
        distinct.setdefault((one.test_lines, *one.complaint, *one.values), one)
    evidence = list(distinct.values())
    request = [_SEVERAL, _HOW_TO_REPLY]
    if failures_size:
        evidence.sort(key=lambda one: not one.output)
        failures = [in_full(evidence[:5], failures_size), *_recent_changes(suspects, 5)]
        request.append(_ELISIONS)
    else:
        failures = [in_brief(evidence[:1], 1), *_recent_changes(suspects, 1)]
    if any(isinstance(run.first, Window) for run in runs):
        request.append(_WINDOWS)
    material = "\n\n".join([code, *missing, *failures, *_what_was(tried)])
    return Prompt(material, "\n".join([*request, _ELSEWHERE]), len(code), "the repository")


def _what_was(tried: str) -> list[str]:
    """It varies most, so it comes last and leaves the rest in the server's prefix cache."""
    return [f"These changes were tried, and are not in the code above:\n{tried}"] if tried else []


def _run_under_its_path(run: Run) -> str:
    file, first = run.file, run.first
    where = ""
    if isinstance(first, Window):
        where = f", some lines of `{first.owner.full_name}`"
    elif isinstance(first, Definition) and first.scope and first.container:
        where = f", in `{views.head_of_container(file, first.container)}`"
    elif first.scope and not file.syntax.methods_stand_apart:
        where = f", in the {file.syntax.word_for_class} `{'.'.join(first.scope)}`"
    return f"`{file.path}`{where}:\n{fenced(file, run.text)}"


def for_definitions(file: SourceFile, definitions: Sequence[Definition], line: int | None = None) -> Prompt:
    """Build the prompt for a task that the lane or a finding states."""
    code = "\n\n".join(views.whole(file, one) for one in definitions)
    lines = file.text().split("\n")
    pointer = f"\nLine {line} is: {lines[line - 1].strip()}" if line and line <= len(lines) else ""
    what = f"the new version of `{definitions[0].name}`" if len(definitions) == 1 else "each definition that you change"
    return Prompt(fenced(file, code) + pointer, f"Write {what}, in full. {_ONLY_CODE}", len(code))


def for_stretch(file: SourceFile, definitions: Sequence[Definition]) -> Prompt:
    """Build the prompt for some functions of one scope, from a file that is too long to show whole."""
    code = "\n\n".join(views.whole(file, one) for one in definitions)
    owner = f"These are in `{'.'.join(scope)}`:\n" if (scope := definitions[0].scope) else ""
    request = f"Write each definition that you change, in full. {_ONLY_CODE} If there is none, reply: {NO_CHANGE}."
    return Prompt(owner + fenced(file, code), request, len(code))


def for_file(file: SourceFile) -> Prompt:
    request = f"Write each definition that you change, in full. {_ONLY_CODE}"
    return Prompt(fenced(file, file.text().strip("\n")), request, len(file.code))


def fenced(file: SourceFile, code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{file.language.name.lower()}\n{code}\n{fence}"


def _approach(target: Definition, code: str, docs: str, earlier_tries: int) -> Approach:
    stands_alone = target.kind is Kind.FUNCTION and not target.scope and len(code) <= _SHORT_CODE
    approaches = _FOR_SHORT_CODE if stands_alone else _FOR_OTHER_CODE
    approach = approaches[earlier_tries % len(approaches)]
    return Approach.MEND if approach is Approach.FROM_DOCS and not docs else approach


def _for_missing(file: SourceFile, target: Missing, tests: str, detail: int) -> Prompt:
    peers = [one for one in file.definitions if one.scope == target.scope and one.kind is Kind.FUNCTION]
    shown = "\n\n".join(views.without_docs(file, one) for one in peers[:3])
    parts = [f"It goes beside:\n{fenced(file, start_of(shown, 500 * detail))}"] if shown else []
    types = [one for one in file.definitions if one.kind is Kind.CLASS and (one.name,) == target.scope]
    if types and file.syntax.methods_stand_apart:  # No method shows all of its type's fields.
        parts.insert(0, f"Its type is:\n{fenced(file, start_of(views.without_docs(file, types[0]), 500 * detail))}")
    owner = f"the {file.syntax.word_for_class} `{target.scope[-1]}`" if target.scope else ""
    request = f"`{target.name}` is missing from {owner or 'the file'}. Write it in {file.language.name}. {_ONLY_CODE}"
    return Prompt("\n\n".join([*parts, tests]), request, 600)


def _recent_changes(suspects: Sequence[Suspect], detail: int) -> list[str]:
    diffs = (f"In `{one.target.full_name}`:\n{start_of(one.change, 300 * detail)}" for one in suspects if one.change)
    shown = "\n".join(within(diffs, 400 * detail**2))
    return (
        [f"The tests pass with an earlier version of the code. Among the changes since then:\n{shown}"] if shown else []
    )


def _rotated(evidence: Sequence[ShownFailure], earlier_tries: int) -> Sequence[ShownFailure]:
    """Reorder the failures, so that another comes first once each approach has had its turn."""
    turn = earlier_tries // len(_FOR_SHORT_CODE) % max(len(evidence), 1)
    return [*evidence[turn:], *evidence[:turn]]
