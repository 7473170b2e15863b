"""The parts of a translation to read first, each beside its source."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from harness.errors import Unreadable
from harness.formats import subtitles
from harness.formats.text import unix_lines
from harness.policy.doubts import Doubt, Signs


class Passage(NamedTuple):
    file: str
    place: str
    source_line: int
    line: int
    source: str
    output: str
    signs: Signs

    def document(self) -> dict[str, object]:
        fields, signs = self._asdict(), self.signs
        del fields["signs"]
        measures = {"tries": signs.tries, "length": signs.length, "confidence": signs.confidence}
        return {**fields, "reasons": signs.reasons, **measures}


def passages(name: str, doubts: Sequence[Doubt], source: str, output: str) -> Iterator[Passage]:
    """Yield each doubt with its words, unless those have expired."""
    if not (doubts and output):
        return
    old, new = _Text(source), _Text(output)
    for doubt in doubts:
        before, after = range(*doubt.source_lines), range(*doubt.lines)
        words = old.words_in(before), new.words_in(after)
        yield Passage(name, doubt.place, before.start + 1, after.start + 1, *words, doubt.signs)


class _Text:
    def __init__(self, text: str) -> None:
        self._lines = unix_lines(text).split("\n")
        self._cues: list[subtitles.Cue] = []
        with suppress(Unreadable):
            self._cues = subtitles.read(text.encode()) if subtitles.are_subtitles(text.encode()) else []

    def words_in(self, span: range) -> str:
        """Return those lines as one, without the numbers and timings between cues."""
        spoken = [cue.text for cue in self._cues if cue.text_lines.start in span]
        return " ".join(" ".join(spoken or self._lines[span.start : span.stop]).split())
