"""Each text belongs to its own passage, and not to a neighbour or to none.

A text and its source tend to agree in length, in whether they end a sentence, and in their names and numbers. Each
agreement is scored as a log-likelihood ratio against chance, after Gale and Church, and added up over a stretch.
"""

import re
from collections import Counter
from collections.abc import Iterator
from math import log
from statistics import fmean, median, pstdev
from typing import NamedTuple

from harness.checks.subject import Problem
from harness.checks.translation.pairs import Pairs, Text, stretches

_FEWEST = 10
_SHIFTS = (-2, -1, 1, 2)
_SURE_OF_SHIFT, _SURE_OF_CHANCE = 9.0, 8.0
_SPREAD = 0.22
"""Of the logarithm of a real translation's length, about that of its source."""
_ENDS_ALIKE = 0.9
_MOST_FOR_ONE = 2.5
_SENTENCE_END = re.compile(r"[.!?。！？…؟।][\s\"'”’」)）]*$")
_ANCHOR = re.compile(r"[a-z]{3,}|\d+")


class _Shape(NamedTuple):
    length: float
    ends_sentence: bool
    anchors: set[str]

    @classmethod
    def of(cls, text: Text) -> "_Shape":
        return cls(log(text.size + 5), bool(_SENTENCE_END.search(text.plain)), set(_ANCHOR.findall(text.plain.lower())))


def problems(pairs: Pairs) -> Iterator[Problem]:
    if len(pairs.all) < _FEWEST:
        return
    fit = _Fit([_Shape.of(pair.source) for pair in pairs], [_Shape.of(pair.output) for pair in pairs])
    indexes = range(len(pairs.all))
    own = [fit.score(index, index) for index in indexes]
    found = list(stretches((-score for score in own), _SURE_OF_CHANCE))
    for shift in _SHIFTS:
        found += stretches((fit.score(index, index + shift) - own[index] for index in indexes), _SURE_OF_SHIFT)
    for stretch in found:
        words = f"these texts do not match their sources. Give each {pairs.unit} the translation of that {pairs.unit}."
        # The evidence fades at the ends of a slip, so the texts just outside it are not trusted either.
        yield pairs.problem(pairs.all[max(stretch.start - 1, 0) : stretch.stop + 1], words)


class _Fit:
    def __init__(self, sources: list[_Shape], outputs: list[_Shape]) -> None:
        self._sources, self._outputs = sources, outputs
        lengths = [output.length for output in outputs]
        self._mean, self._spread = fmean(lengths), max(pstdev(lengths), _SPREAD)
        self._growth = median(lengths) - median(source.length for source in sources)
        self._ending = fmean(output.ends_sentence for output in outputs)
        # Some subtitlers leave out full stops, and some models put one on every cue.
        self._ends_tell = 0.1 < self._ending < 0.9 and abs(self._ending - fmean(s.ends_sentence for s in sources)) < 0.2
        self._sources_with = Counter(anchor for source in sources for anchor in source.anchors)

    def score(self, output_index: int, source_index: int) -> float:
        """Above zero if the output is likelier as this source's translation than as any text of the file."""
        if not 0 <= source_index < len(self._sources):
            return 0
        source, output = self._sources[source_index], self._outputs[output_index]
        score = _log_density(output.length - source.length - self._growth, _SPREAD)
        score -= _log_density(output.length - self._mean, self._spread)
        if self._ends_tell:
            alike = _ENDS_ALIKE if source.ends_sentence == output.ends_sentence else 1 - _ENDS_ALIKE
            score += log(alike / (self._ending if output.ends_sentence else 1 - self._ending))
        if anchors := {anchor for anchor in output.anchors if self._sources_with[anchor]}:
            score += 2 if anchors & source.anchors else -1.5
        return max(-_MOST_FOR_ONE, min(score, _MOST_FOR_ONE))


def _log_density(distance: float, spread: float) -> float:
    """Of Student's t with four degrees of freedom, less a constant. Its long tails forgive a free translation."""
    return -log(spread) - 2.5 * log(1 + (distance / spread) ** 2 / 4)
