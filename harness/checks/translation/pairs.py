"""A source and its translation, side by side, one passage at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from harness.checks.subject import Problem
from harness.checks.translation import scripts
from harness.formats.sentences import MOST_CUES

# An address, a path or a name from code is in no language.
_IDENTIFIER = re.compile(r"https?://[!-~]+|\b(?:\w+(?:[._/@]\w+)+|\w+(?:-\w+){2,})", re.ASCII)


class Text(Struct, frozen=True, dict=True):
    plain: str
    """Without markup or code."""

    @cached_property
    def words(self) -> list[str]:
        return scripts.words(_IDENTIFIER.sub(" ", self.plain))

    @cached_property
    def folded(self) -> list[str]:
        return [word.casefold() for word in self.words]

    @cached_property
    def size(self) -> float:
        return scripts.size(self.plain)


class Pair(Struct, frozen=True):
    number: int
    source: Text
    output: Text
    sentence: int | None = None
    """Cues that share a sentence have the same value."""


class Pairs(Struct, frozen=True):
    unit: str
    """What a message calls a passage: a cue or a part."""
    all: Sequence[Pair] = ()

    def __iter__(self) -> Iterator[Pair]:
        return iter(self.all)

    def around(self, index: int, reach: int) -> list[Pair]:
        """Return a passage, its neighbours, and the rest of its sentence, among which a translation may move words."""
        sentence = self.all[index].sentence
        return [
            self.all[near]
            for near in range(max(index - MOST_CUES, 0), min(index + MOST_CUES, len(self.all)))
            if abs(near - index) <= reach or (sentence is not None and self.all[near].sentence == sentence)
        ]

    def source_around(self, index: int) -> str:
        return "\n".join(pair.source.plain for pair in self.around(index, 2))

    def problem(self, at: Pair | Sequence[Pair], words: str) -> Problem:
        places = (at.number,) if isinstance(at, Pair) else tuple(pair.number for pair in at)
        span = f" to {self.unit} {places[-1]}" if len(places) > 1 else ""
        return Problem(f"{self.unit} {places[0]}{span}: {words}", places)


def stretches(scores: Iterable[float], enough: float) -> Iterator[slice]:
    """The stretches whose scores add up to `enough`, each cut to where its sum is highest.

    One short cue proves nothing, but evidence adds up over its neighbours, and a good cue counts against it.
    """
    start, stop, total, highest = 0, 0, 0.0, 0.0
    for index, score in enumerate([*scores, float("-inf")]):
        total += score
        if total > highest:
            stop, highest = index + 1, total
        if total <= max(highest - enough, 0):
            if highest >= enough:
                yield slice(start, stop)
            start, total, highest = index + 1, 0, 0
