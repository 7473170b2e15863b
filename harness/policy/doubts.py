"""Which parts of a translation most need a person's eye. The gates read form, so these are hints at a wrong meaning."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from math import log
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from harness.formats.text import unix_lines

_MOST_FOR_A_FILE = 20
_ODD_LENGTH = 1.35
"""A text is odd if it has grown by this factor more, or less, than is usual in its file."""
_ODD_SURPRISE = 1.6
"""The model was unsure of a text if its tokens surprised it by this factor more than is usual in its file."""
_SURE = 0.9


class Effort(Struct, frozen=True):
    """How the model came by one text."""

    tries: int = 0
    growth: float | None = None
    """The size of the text, as a multiple of its source's."""
    confidence: float | None = None
    """The geometric mean of its tokens' probabilities, if the server gave them."""
    is_copy: bool = False
    """It came back as it was, though it has ordinary words."""


class Signs(Struct, frozen=True):
    """What is suspect about one text. A sign that it does not show has its default."""

    weight: float
    tries: int = 1
    length: float | None = None
    """Its length, as a multiple of what the rest of the file suggests."""
    confidence: float | None = None
    is_copy: bool = False

    @property
    def reasons(self) -> list[str]:
        reasons = [f"it took {self.tries} tries"] if self.tries > 1 else []
        if self.length is not None:
            reasons.append(f"it is {abs(self.length - 1):.0%} {'longer' if self.length > 1 else 'shorter'} than usual")
        if self.confidence is not None:
            reasons.append(f"the model was unsure of it ({self.confidence:.0%})")
        return reasons + ["it is the same as its source"] * self.is_copy


class Doubt(Struct, frozen=True):
    """A text with signs against it. The ledger keeps where it is, and not its words."""

    place: str
    """It is named as a gate would name it, such as "cues 4 to 6"."""
    source_lines: tuple[int, int]
    lines: tuple[int, int]
    """The bounds of a slice of the file's lines."""
    signs: Signs


def after_an_edit(doubts: Sequence[Doubt], before: str, after: str) -> list[Doubt]:
    """Return the doubts whose lines an edit has left alone, at their new places."""
    if not doubts:
        return []
    kept = SequenceMatcher(None, unix_lines(before).split("\n"), unix_lines(after).split("\n")).get_matching_blocks()
    return [
        replace(doubt, lines=(doubt.lines[0] + new - old, doubt.lines[1] + new - old))
        for doubt in doubts
        for old, new, size in kept
        if old <= doubt.lines[0] and doubt.lines[1] <= old + size
    ]


def suspects(efforts: Mapping[int, Effort]) -> dict[int, Signs]:
    """Return the texts of one file that stand out, the most suspect first."""
    # With a 1 among them, a file of one or two texts still has a measure.
    usual_growth = median([1, *(one.growth for one in efforts.values() if one.growth)])
    surprises = [-log(one.confidence) for one in efforts.values() if one.confidence]
    usual_surprise = max(median(surprises or [0]), -log(_SURE) / _ODD_SURPRISE)
    copies_are_rare = 2 * sum(one.is_copy for one in efforts.values()) < len(efforts)  # A proofreader leaves most.
    found = {}
    for key, effort in efforts.items():
        length = effort.growth / usual_growth if effort.growth else 1
        # Each of the two reaches 1 where it starts to count.
        oddness = abs(log(length)) / log(_ODD_LENGTH)
        unsureness = -log(effort.confidence or 1) / usual_surprise / _ODD_SURPRISE
        is_copy = effort.is_copy and copies_are_rare
        if effort.tries > 1 or is_copy or max(oddness, unsureness) >= 1:
            found[key] = Signs(
                weight=round(max(effort.tries - 1, 0) + 2 * is_copy + oddness + unsureness, 2),
                tries=max(effort.tries, 1),
                length=round(length, 2) if oddness >= 1 else None,
                confidence=round(effort.confidence, 2) if effort.confidence and unsureness >= 1 else None,
                is_copy=is_copy,
            )
    return dict(sorted(found.items(), key=lambda one: -one[1].weight)[:_MOST_FOR_A_FILE])
