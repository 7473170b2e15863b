"""The output is a translation of the input, passage by passage. This reads form, and cannot tell a wrong meaning."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from harness.checks.subject import Problem, Subject
from harness.checks.translation import alignment, copies, cues, language, length, parts, terms, wording
from harness.checks.translation.pairs import Pairs
from harness.declaration.lane import Gate
from harness.formats import subtitles

_LANGUAGE_TAG = re.compile(r"[a-z]{2}(-[A-Z][A-Za-z]{1,3})?")


def check(subject: Subject, gate: Gate) -> Iterator[Problem]:
    if subject.input_name.lower().endswith((".srt", ".vtt")) or subtitles.are_subtitles(subject.input):
        return check_subtitles(subject, gate)
    may_keep_prose = gate.options.get("max_untranslated") == 1
    return _judge(*parts.pair(subject, may_keep_prose), subject, gate)


def check_subtitles(subject: Subject, gate: Gate) -> Iterator[Problem]:
    return _judge(*cues.pair(subject), subject, gate)


def _judge(pairs: Pairs, faults_of_form: list[Problem], subject: Subject, gate: Gate) -> Iterator[Problem]:
    yield from faults_of_form
    yield from copies.problems(pairs, gate.options.get("max_untranslated"))
    target = gate.options.get("language") and (_named_language(subject) or gate.options["language"])
    if target:
        yield from language.problems(pairs, target)
    yield from wording.problems(pairs)
    yield from length.problems(pairs)
    yield from alignment.problems(pairs)
    yield from terms.changed_numbers(pairs)
    if glossary := terms.read_glossary(gate, subject.context, target):
        yield from terms.unused(pairs, glossary, target)


def _named_language(subject: Subject) -> str | None:
    """Return the language in the output's name, such as the fr of talk.fr.srt, unless the input's has it too."""
    before, after = (PurePosixPath(name).name.split(".")[1:-1] for name in (subject.input_name, subject.output_name))
    return next((tag for tag in after if tag not in before and _LANGUAGE_TAG.fullmatch(tag)), None)
