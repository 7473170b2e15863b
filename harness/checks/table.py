"""Each check by its name. One that looks at more than its item also has a scope, in `declaration/lane.py`."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from harness.checks.subject import Problem, Subject
from harness.declaration.lane import Gate
from harness.errors import Unreadable
from harness.formats.text import as_utf8

Check = Callable[[Subject, Gate], Iterable[Problem]]


def problems(subject: Subject, gate: Gate) -> list[Problem]:
    check = _checks()[gate.check]
    try:
        if encoding := subject.encoding:
            subject = replace(subject, input=as_utf8(subject.input, encoding), output=as_utf8(subject.output, encoding))
        return list(dict.fromkeys(check(subject, gate)))
    except Unreadable as error:
        return [Problem(f"It cannot be read: {error}")]


def _checks() -> dict[str | None, Check]:
    """Return the table. `tests_ran` is not in it: the judge handles that, since its tests must run first."""
    # Imported late: they load the Markdown parser.
    from harness.checks import citations, grounded, json_schema, no_secrets, note, preserves, translation

    return {
        "citations": citations.check,
        "grounded": grounded.check,
        "json_schema": json_schema.check,
        "no_secrets": no_secrets.check,
        "note": note.check,
        "preserves": preserves.check,
        "subtitles": translation.check_subtitles,
        "translation": translation.check,
    }
