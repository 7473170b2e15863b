"""What running the failing tests again has shown: the lines that they run, their values, and what broke them."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from harness.code.source import SourceFile

Line = tuple[str, int]


@dataclass(frozen=True)
class Spectrum:
    """How many failing and passing tests run each line."""

    probed: Collection[Line] = ()
    failures: int = 0
    failing: Counter[Line] = field(default_factory=Counter)
    passing: Counter[Line] = field(default_factory=Counter)
    loading: Collection[Line] = ()
    """The lines that ran before any test, or between two."""

    def suspicion(self, line: Line) -> float:
        """Return Ochiai's measure, from 0 to 1."""
        failing = self.failing[line]
        return ochiai(failing, self.passing[line], self.failures) if failing else 0

    def rules_out(self, path: str, lines: range) -> bool:
        """Return whether some lines were watched, and no failing test had anything to do with them."""
        watched = [(path, number) for number in lines if (path, number) in self.probed]
        return bool(watched) and not any(line in self.failing or line in self.loading for line in watched)


def ochiai(failing: float, passing: float, failures: int) -> float:
    """It is squared, so that the tries go mostly to the first few suspects."""
    return failing**2 / (failures * (failing + passing))


class Change(NamedTuple):
    """One place in which a file differs from a version with which the tests pass."""

    path: str
    lines: range
    """Where lines were only removed, those on either side."""
    diff: str


def changes_in(file: SourceFile, before: str) -> Iterator[Change]:
    old, new = before.splitlines(), file.text().split("\n")
    for kind, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        diff = [*(f"-{line}" for line in old[old_start:old_end]), *(f"+{line}" for line in new[start:end])]
        if kind != "equal" and any(line[1:].strip() for line in diff):
            yield Change(file.path, range(start + 1, end + 1) or range(start, start + 2), "\n".join(diff))


@dataclass(frozen=True)
class Clues:
    """Any of them may be lacking."""

    spectrum: Spectrum = field(default_factory=Spectrum)
    changes: Sequence[Change] = ()
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Lines such as `total(cart) = 3`, by the name of the test."""
