"""What a page says around its controls, for those that no `<label>` names."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import NamedTuple

_ENDS_A_LINE = re.compile("br|hr|p|div|li|ul|ol|dl|dt|dd|tr|table|h[1-6]|fieldset|legend|form|section")
_CELLS = ("td", "th")
_LONGEST = 200
_MOST_PIECES = 500
_HERE = "…"


class Beside(NamedTuple):
    words: str = ""
    """If it is not plain which side is the control's own, both are given, with `…` in its place."""
    question: str = ""
    """What stands ahead of a run of boxes."""


class _Piece(NamedTuple):
    text: str = ""
    label: object = None
    control: object = None
    is_a_box: bool = False
    end_of_line: str = ""
    """This is the tag that ends it."""


class _Line(NamedTuple):
    controls: list[_Piece]
    texts: list[str]
    """There is one before each control, and one after the last."""


class PageText:
    """A parser tells it of each tag, text and visible control, in the page's order."""

    def __init__(self) -> None:
        self._pieces: list[_Piece] = []
        self._open: dict[str, list[str]] = {}
        self._starts: dict[str, int] = {}
        self._ends: dict[str, int] = {}

    def open(self, tag: str, its_id: str) -> None:
        self._part(tag)
        is_first = bool(its_id) and its_id not in self._starts
        self._open.setdefault(tag, []).append(its_id * is_first)
        if is_first:
            self._starts[its_id] = len(self._pieces)

    def close(self, tag: str) -> None:
        if self._open.get(tag) and (its_id := self._open[tag].pop()):
            self._ends[its_id] = len(self._pieces)
        self._part(tag)

    def _part(self, tag: str) -> None:
        if tag in _CELLS or _ENDS_A_LINE.fullmatch(tag):
            self._pieces.append(_Piece(" ", end_of_line="" if tag in _CELLS else tag))

    def add_text(self, text: str, label: object) -> None:
        self._pieces.append(_Piece(text, label))

    def add_control(self, control: object, is_a_box: bool) -> None:
        self._pieces.append(_Piece(control=control, is_a_box=is_a_box))

    def of_element(self, its_id: str) -> str:
        """One that is never closed ends with its line."""
        if (start := self._starts.get(its_id)) is None:
            return ""
        pieces = self._pieces[start : min(start + _MOST_PIECES, self._ends.get(its_id, start + _MOST_PIECES))]
        if its_id not in self._ends:
            pieces = pieces[: next((at for at, one in enumerate(pieces) if one.end_of_line), None)]
        return " ".join("".join(one.text[: _LONGEST * 5] for one in pieces).split())

    def beside(self, labels_in_use: Container[object]) -> Mapping[object, Beside]:
        """Return the words beside each control. Those of a label that names one are no other's."""
        lines, found = [_Line([], [""]), *self._lines(labels_in_use), _Line([], [""])], dict[object, Beside]()
        for above, line, below in zip(lines, lines[1:], lines[2:], strict=False):
            over, under = ("" if one.controls else one.texts[0] for one in (above, below))
            at = 0
            for is_a_box, group in groupby(line.controls, lambda piece: piece.is_a_box):
                run = [piece.control for piece in group]
                texts, heading = line.texts[at : at + len(run) + 1], over * (at == 0)
                if is_a_box:
                    found |= zip(run, _of_boxes(texts, heading, under * (len(line.controls) == 1)), strict=True)
                else:
                    found |= zip(run, _of_fields(texts, heading), strict=True)
                at += len(run)
        return found

    def _lines(self, labels_in_use: Container[object]) -> Iterator[_Line]:
        controls, parts = list[_Piece](), [list[str]()]
        for piece in (*self._pieces, _Piece(end_of_line="form")):
            if piece.control is not None:
                controls.append(piece)
                parts.append([])
            elif piece.end_of_line:
                texts = [" ".join(text.split()) if re.search(r"\w", text := "".join(one)) else "" for one in parts]
                if controls or texts[0]:
                    yield _Line(controls, texts)
                if piece.end_of_line == "form":  # What is outside a form names nothing in it.
                    yield _Line([], [""])
                controls, parts = [], [[]]
            elif piece.label not in labels_in_use:
                parts[-1].append(piece.text)


def _between(before: str, after: str) -> str:
    return f"{before[-_LONGEST:]} {_HERE} {after[:_LONGEST]}".strip() if before or after else ""


def _in_line(texts: Sequence[str]) -> list[str]:
    """If the words are only ahead of the controls, or only behind, that side names each."""
    if texts[0] and not texts[-1]:
        return [text[-_LONGEST:] for text in texts[:-1]]
    if texts[-1] and not texts[0]:
        return [text[:_LONGEST] for text in texts[1:]]
    return list(map(_between, texts, islice(texts, 1, None)))


def _of_fields(texts: Sequence[str], heading: str) -> Iterator[Beside]:
    if heading and not texts[0]:
        return map(Beside, map(_between, [heading, *texts[1:]], texts[1:]))
    return map(Beside, _in_line(texts))


def _of_boxes(texts: Sequence[str], heading: str, under: str) -> list[Beside]:
    first, *rest = texts
    if first and not any(rest) and len(rest) > 1:  # A row of a grid.
        return [Beside("", first[-_LONGEST:])] * len(rest)
    if first.endswith(("?", ":")) and rest[-1] and not any(text.endswith(":") for text in rest):
        return [Beside(text[:_LONGEST], first[-_LONGEST:]) for text in rest]
    if not any(texts) and len(rest) == 1:
        return [Beside(_between(heading, under))]
    return [Beside(words, heading[-_LONGEST:]) for words in _in_line(texts)]
