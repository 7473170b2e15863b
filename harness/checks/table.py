"""Each check by its name. One that looks at more than its item also has a scope, in `declaration/lane.py`."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from harness.checks.subject import Problem, Subject
from harness.declaration.lane import Gate
from harness.errors import Unreadable
from harness.formats.text import as_utf8

Check = Callable[[Subject, Gate], Iterable[Problem]]


def problems(subject: Subject, gate: Gate) -> list[Problem]:
    check = _load(gate.check)
    try:
        if encoding := subject.encoding:
            subject = replace(subject, input=as_utf8(subject.input, encoding), output=as_utf8(subject.output, encoding))
        return list(dict.fromkeys(check(subject, gate)))
    except Unreadable as error:
        return [Problem(f"It cannot be read: {error}")]


def _load(name: str | None) -> Check:
    """Some are slow to import. `tests_ran` is the judge's work: its command must run first."""
    match name:
        case "citations":
            from harness.checks import citations

            return citations.check
        case "grounded":
            from harness.checks import grounded

            return grounded.check
        case "json_schema":
            from harness.checks import json_schema

            return json_schema.check
        case "no_secrets":
            from harness.checks import no_secrets

            return no_secrets.check
        case "note":
            from harness.checks import note

            return note.check
        case "preserves":
            from harness.checks import preserves

            return preserves.check
        case "subtitles":
            from harness.checks import translation

            return translation.check_subtitles
        case "translation":
            from harness.checks import translation

            return translation.check
    raise AssertionError(name)
