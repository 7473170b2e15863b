"""The output obeys a JSON Schema."""

from collections.abc import Iterator

from harness.checks.subject import Problem, Subject
from harness.declaration.lane import Gate
from harness.formats import user_schemas


def check(subject: Subject, gate: Gate) -> Iterator[Problem]:
    yield from map(Problem, user_schemas.problems(subject.value(gate.options.get("format")), gate.schema or {}))
