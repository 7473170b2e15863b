"""Lay a sentence's new text over the cues, or the lines, that its old text had."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from harness.formats.sentences import CLAUSE_END, SENTENCE_END
from harness.formats.subtitles import TAG, has_whole_tags

if TYPE_CHECKING:
    from budoux import Parser

# No piece starts with a mark that closes, or ends with one that opens. French sets both off with a space.
_CLOSING = re.compile(r"[,.;:!?%…»”)\]，。；：！？、」』）】》](?!\w)|[，。；：！？、」』）】》”]")
_OPENING = re.compile(r"[«“„(\[¿¡「『（【《]$")
_GAP = re.compile(r"[ \t\n]+|\u200b|(?<=[，。；：！？、])")
_KANA, _HAN, _THAI = (re.compile(f"[{letters}]") for letters in ("\u3040-\u30ff", "\u4e00-\u9fff", "\u0e00-\u0e7f"))
_UNSPACED_LETTER = re.compile(r"(?<=[\u0e80-\u0eff\u1000-\u109f\u1780-\u17ff])(?<![\u0ec0-\u0ec4\u1039\u17d2])\w")
_ANCHOR = re.compile(r"[A-Za-z0-9]{4,}|\d+|</?\w+>")
# What a cut costs, beside the square of its distance from its place, which is measured in shorter neighbours.
_DISTANCE = 3.5
_NO_STOP, _NO_COMMA, _NO_MARK = 3.0, 2.0, 0.2
_AFTER_A_SHORT_WORD = 0.4
_STRAY_ANCHOR = 1.0
_WITHIN_A_WORD = 2.0


class _Cut(NamedTuple):
    end: int
    """The piece before it ends here."""
    start: int
    """The piece after it starts here."""
    cost: float = 0


def width(text: str) -> int:
    """Return the columns that the text takes on a screen."""
    letters = (letter for letter in TAG.sub("", text) if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in letters)


def spread(text: str, over: Sequence[str]) -> list[str]:
    """Cut the text into one piece for each of the old pieces, between words, and with no tag left open.

    Each piece has about the share that its old one had, and where it can, the same names, numbers and closing mark.
    With too few words to go round, a word stays for more than one piece.
    """
    cuts = _cuts(text) if len(over) > 1 else []
    if len(cuts) >= len(over) - 1:
        return _pieces(text, _cheapest(_costs(text, cuts, over), cuts))
    words = _pieces(text, cuts)
    return [words[index * len(words) // len(over)] for index in range(len(over))]


def in_two_lines(text: str) -> str:
    """Break the text near its middle, if it can be broken."""
    half = "x" * (width(text) // 2)
    lines = spread(text, [half, half])
    return text if text in lines else "\n".join(lines)


def _pieces(text: str, cuts: Sequence[_Cut]) -> list[str]:
    edges = [_Cut(0, 0), *cuts, _Cut(len(text), len(text))]
    return [text[before.start : after.end] for before, after in pairwise(edges)]


def _cuts(text: str) -> list[_Cut]:
    """Return the places at which the text may be cut, in order."""
    cuts = {
        found.start(): _Cut(found.start(), found.start(), _WITHIN_A_WORD) for found in _UNSPACED_LETTER.finditer(text)
    }
    if segmenter := _segmenter(text):
        ends = accumulate(map(len, segmenter.parse(text)))
        cuts |= {end: _Cut(end, end) for end in ends if not text[end - 1 : end + 1].isascii() and text[end - 1] != " "}
    cuts |= {gap.start(): _Cut(*gap.span()) for gap in _GAP.finditer(text)}
    allowed, last = [], 0
    for _, cut in sorted(cuts.items()):
        head, tail = text[: cut.end], text[cut.start :]
        has_words = all(any(map(str.isalnum, TAG.sub("", side))) for side in (text[last : cut.end], tail))
        splits_a_number = head[-1:].isdigit() and re.match(r"\d{3}\b", tail)
        is_in_a_tag = head.count("<") > head.count(">") and TAG.match(text, head.rindex("<"))
        is_glued = _OPENING.search(head) or _CLOSING.match(tail) or splits_a_number or is_in_a_tag
        if has_words and not is_glued and has_whole_tags(head):
            allowed.append(cut)
            last = cut.start
    return allowed


def _segmenter(text: str) -> "Parser | None":
    scripts = ((_KANA, "japanese"), (_HAN, "simplified_chinese"), (_THAI, "thai"))
    return next((_parser(language) for script, language in scripts if script.search(text)), None)


@cache
def _parser(language: str) -> "Parser":
    import budoux

    parser: Parser = getattr(budoux, f"load_default_{language}_parser")()
    return parser


def _costs(text: str, cuts: Sequence[_Cut], over: Sequence[str]) -> list[list[float]]:
    """Return, for each boundary between two old pieces, what it would cost to put it at each cut."""
    sizes = [width(piece) + 1 for piece in over]
    heads = [text[: cut.end] for cut in cuts]
    scale = sum(sizes) / (width(text) + 1)
    places = [(width(head) + 1) * scale for head in heads]
    anchors = _anchors(text, over)
    rows = []
    for index, wanted in enumerate(accumulate(sizes[:-1])):
        room = max(min(sizes[index : index + 2]), 10)
        rows.append(
            [
                cut.cost
                + _DISTANCE * ((place - wanted) / room) ** 2
                + _cost_of_ending(TAG.sub("", head), TAG.sub("", over[index]))
                + _STRAY_ANCHOR * sum((at < cut.end) != (piece <= index) for at, piece in anchors)
                for cut, head, place in zip(cuts, heads, places, strict=True)
            ]
        )
    return rows


def _anchors(text: str, over: Sequence[str]) -> list[tuple[int, int]]:
    """Return where the text has each name, number or tag that both have just once, and which old piece has it."""
    old = [(word, index) for index, piece in enumerate(over) for word in _ANCHOR.findall(piece)]
    new = [(found[0], found.start()) for found in _ANCHOR.finditer(text)]
    old_words, new_words, places = [word for word, _ in old], [word for word, _ in new], dict(new)
    return [(places[word], index) for word, index in old if old_words.count(word) == new_words.count(word) == 1]


def _cost_of_ending(new: str, old: str) -> float:
    if SENTENCE_END.search(new[-5:]):
        return 0
    if CLAUSE_END.search(new[-5:]):
        return _NO_STOP / 2 if SENTENCE_END.search(old) else 0
    # An article or a preposition belongs with what follows it, and in most languages is short.
    last, old_last = new.rpartition(" ")[2], old.rpartition(" ")[2]
    dangles = _AFTER_A_SHORT_WORD if len(last) <= 3 < len(old_last) else 0
    return dangles + (_NO_STOP if SENTENCE_END.search(old) else _NO_COMMA if CLAUSE_END.search(old) else _NO_MARK)


def _cheapest(costs: Sequence[Sequence[float]], cuts: Sequence[_Cut]) -> list[_Cut]:
    """Choose one cut for each row of costs, each after the last, so that their sum is least."""
    # The cheapest way to place the rows so far with the cuts before each index.
    best: list[tuple[float, list[_Cut]]] = [(0, [])] * (len(cuts) + 1)
    for row in costs:
        ending_here = [(total + cost, [*way, cut]) for (total, way), cost, cut in zip(best, row, cuts, strict=False)]
        best = list(accumulate([(inf, []), *ending_here], min))
    return best[-1][1]
