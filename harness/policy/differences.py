"""Where the old and the new code differ on inputs that no mended test has. It informs, and refuses nothing."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from msgspec import Struct

from harness.formats.text import count, inert

_MOST_EXAMPLES = 5
_LONGEST_TEXT, _LEAD_IN = 200, 40


class Ending(StrEnum):
    RETURNS = "returns"
    RAISES = "raises"
    HANGS = "hangs"


class Observation(Struct, frozen=True):
    """One call, as the sandbox logs it."""

    test: str
    call: str
    variation: str
    """Which argument of the test's own call was changed, and how, if any was."""
    ending: Ending
    text: str
    lines: tuple[int, ...]
    """Those that ran, of the functions that are watched."""

    @property
    def outcome(self) -> str:
        return f"{self.ending} {self.text}"

    @property
    def error(self) -> str:
        """How it failed, without the message, if it did."""
        return "" if self.ending is Ending.RETURNS else self.outcome.partition(":")[0]


class Kind(StrEnum):
    """The most telling comes first."""

    BREAKS = "breaks"
    """The old code returned, and the new one raises or hangs, which no mended test asks of it."""
    UNLIKE = "unlike"
    """The input takes a way through the code that no mended test was seen to take."""
    ALIKE = "alike"


class Difference(Struct, frozen=True):
    call: str
    old: str
    new: str
    kind: Kind

    @property
    def remark(self) -> str:
        return _REMARKS[self.kind]

    def __str__(self) -> str:
        return f"{self.call}: the old code {self.old}; the new code {self.new}"


_REMARKS = {
    Kind.BREAKS: "it used to return",
    Kind.UNLIKE: "unlike the mended tests",
    Kind.ALIKE: "like a mended test",
}


class Comparison(Struct, frozen=True):
    inputs: int
    differing: dict[Kind, int]
    examples: Sequence[Difference]

    @property
    def breaks(self) -> bool:
        return Kind.BREAKS in self.differing

    @property
    def is_surprising(self) -> bool:
        return self.breaks or Kind.UNLIKE in self.differing

    def __str__(self) -> str:
        inputs = f"{count(self.inputs, 'input')} that no mended test has"
        if not self.differing:
            return f"The old and the new code did the same on {inputs}."
        summary = f"The old and the new code differ on {sum(self.differing.values())} of {inputs}."
        broken = f" On {self.differing.get(Kind.BREAKS)}, the old code returned and the new one raises or hangs."
        return summary + broken * self.breaks


class Pair(NamedTuple):
    old: Observation
    new: Observation

    @property
    def differs(self) -> bool:
        return self.old.outcome != self.new.outcome and not (self.old.error and self.old.error == self.new.error)

    @property
    def way(self) -> tuple[object, ...]:
        """What calls have in common if one edit makes them differ. An error that comes or goes is enough to tell."""
        old, new = self
        if new.error:
            return new.error, new.lines
        return (old.error, old.lines[-1:]) if old.error else (old.lines, new.lines)


def pairs_of(old: Iterable[Observation], new: Iterable[Observation]) -> list[Pair]:
    """Pair the calls that both runs made at the same point of the same test."""
    before = dict(_numbered(old))
    return [Pair(before[key], one) for key, one in _numbered(new) if key in before]


def _numbered(observations: Iterable[Observation]) -> Iterator[tuple[tuple[object, ...], Observation]]:
    seen = Counter[tuple[str, ...]]()
    for one in observations:
        seen[key := (one.test, one.call, one.variation)] += 1
        yield (*key, seen[key]), one


def steady(old: Sequence[Observation], again: Sequence[Observation]) -> set[Observation]:
    """Return the calls that did the same in two runs, and so do not depend on the clock or on chance."""
    return {pair.old for pair in pairs_of(old, again) if not pair.differs}


def compare(pairs: Sequence[Pair], asked_for: Collection[Observation]) -> Comparison | None:
    """`asked_for` holds the mended tests' own calls of the new code. Return None if no other input was compared."""
    tested, ways = {one.call for one in asked_for}, {one.way for one in pairs if one.new in asked_for and one.differs}
    # On the old code, a test stops at its first failure. Of its later calls, only the new side is known.
    later = {(one.error, one.lines) for one in set(asked_for).difference(pair.new for pair in pairs)}
    usable = (pair for pair in pairs if pair.old.call not in tested and not (pair.old.error and pair.new.error))
    others = {pair.old.call: pair for pair in sorted(usable, key=lambda pair: pair.differs)}

    def kind_of(pair: Pair) -> Kind:
        if pair.way in ways or (pair.new.error, pair.new.lines) in later:
            return Kind.ALIKE
        return Kind.BREAKS if pair.new.error else Kind.UNLIKE

    found = [(kind_of(pair), pair) for pair in others.values() if pair.differs]
    found.sort(key=lambda one: len(one[1].old.call))
    examples = [_difference(pair, kind) for kind, pair in _unalike(found)[:_MOST_EXAMPLES]]
    return Comparison(len(others), dict(Counter(kind for kind, _ in found)), examples) if others else None


def _unalike(found: Sequence[tuple[Kind, Pair]]) -> list[tuple[Kind, Pair]]:
    """Keep two calls for each way through the code, or three that are like a mended test, each varied differently.

    Within a kind, every way has its first call before any has its second.
    """
    kept = []
    variations: dict[object, set[str]] = {}
    for kind, pair in found:
        its = variations.setdefault(kind if kind is Kind.ALIKE else pair.way, set())
        if pair.old.variation not in its and len(its) < (3 if kind is Kind.ALIKE else 2):
            its.add(pair.old.variation)
            kept.append((kind, len(its), pair))
    return [(kind, pair) for kind, _, pair in sorted(kept, key=lambda one: (list(Kind).index(one[0]), one[1]))]


def _difference(pair: Pair, kind: Kind) -> Difference:
    """Long results are shown from just before where they part."""
    shared = sum(takewhile(bool, map(eq, pair.old.text, pair.new.text)))
    start = shared - _LEAD_IN if shared > _LONGEST_TEXT - _LEAD_IN else 0

    def told(one: Observation) -> str:
        end = start + _LONGEST_TEXT
        return _on_one_line(f"{one.ending} {'…' * bool(start)}{one.text[start:end]}{'…' * (len(one.text) > end)}")

    return Difference(_on_one_line(pair.old.call[: 2 * _LONGEST_TEXT]), told(pair.old), told(pair.new), kind)


def _on_one_line(text: str) -> str:
    """Spaces are kept as they are, since they may be all that differs."""
    return inert(text).replace("\n", "\\n")
