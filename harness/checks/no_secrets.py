"""Neither the output nor the added lines hold a key or a token."""

from collections.abc import Iterator

from harness.checks.subject import Problem, Subject
from harness.declaration.lane import Gate
from harness.formats import keys, patch
from harness.formats.text import lossy
from harness.languages import language_of


def check(subject: Subject, gate: Gate) -> Iterator[Problem]:
    for place, data in (("The output", _written(subject)), ("The change", patch.added_text(subject.patch))):
        kinds = {key.kind for line in set(lossy(data).split("\n")) for key in keys.in_line(line)}
        for kind in sorted(kinds):
            yield Problem(f"{place} holds what looks like a secret ({kind}). Remove it.")


def _written(subject: Subject) -> bytes:
    """Return the output, less what a changed source file held before. An example in its docs must not bar a repair."""
    if subject.patch and subject.output == subject.patch:
        return b""
    if subject.output_name == subject.input_name and language_of(subject.output_name):
        return b"\n".join(set(subject.output.split(b"\n")).difference(subject.input.split(b"\n")))
    return subject.output
