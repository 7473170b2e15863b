"""The definitions that differ between two versions of a file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.code.definitions import Definition
from harness.code.source import SourceFile

Rewrites = Sequence[tuple[SourceFile, SourceFile]]
"""Each changed file, as it was and as it is."""


class Versions(NamedTuple):
    """One definition, before and after a change. A new one has no `old`, and a removed one no `new`."""

    old: Definition | None
    new: Definition | None

    @property
    def differ(self) -> bool:
        old, new = self
        if not (old and new):
            return True
        return old.node.text != new.node.text and old.syntax.normal_form(old.node) != new.syntax.normal_form(new.node)


def paired(before: SourceFile, after: SourceFile) -> list[Versions]:
    """Pair the definitions by their names. Namesakes are paired in order."""
    old, new = dict(_keyed(before)), dict(_keyed(after))
    return [Versions(old.get(key), new.get(key)) for key in new | old]


def _keyed(file: SourceFile) -> Iterator[tuple[tuple[str, int], Definition]]:
    seen = Counter[str]()
    for one in file.definitions:
        seen[one.full_name] += 1
        yield (one.full_name, seen[one.full_name]), one
