"""The model gets the prose of a Markdown or MDX file. A part that it has done before is not sent again."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from itertools import accumulate

from harness.formats.markdown import MarkdownDocument, parse
from harness.formats.markdown.dialect import Dialect
from harness.formats.text import decode, decode_exactly, encode_exactly, lines_of
from harness.policy.items import WorkItem, output_path
from harness.work.formats.base import Draft, Format, Source, required
from harness.work.formats.earlier import Progress, Sides, last_sides
from harness.work.formats.keyed import KeyedDraft


class Markdown(KeyedDraft):
    unit = "part"
    # No example of a slot is given, since a small model copies it into its answer.
    rules = "Keep a part's Markdown, and any number in braces, as they are."

    def __init__(
        self, source: Source, dialect: Dialect, progress: Progress, made_before: Mapping[tuple[str, str], str]
    ) -> None:
        super().__init__(source, progress)
        self._document = MarkdownDocument(decode_exactly(source.data), dialect)
        parts = list(enumerate(self._document.parts, 1))
        self.shown = {number: part.prose.text for number, part in parts if part.has_words}
        keys = {number: (part.kind, part.source) for number, part in parts if part.has_words}
        self.earlier = {number: made_before[key] for number, key in keys.items() if key in made_before}

    def fit(self, number: int, reply: str) -> str:
        return self._document.fit(self._document.parts[number - 1], reply)

    def lines_in(self, data: bytes) -> dict[int, range]:
        document = parse(decode_exactly(data), self._document.dialect)
        ends = list(accumulate(map(len, lines_of(document.text))))
        return {
            number: range(bisect_right(ends, part.start), bisect_left(ends, part.stop) + 1)
            for number, part in enumerate(document.parts, 1)
        }

    def assemble(self) -> bytes:
        return encode_exactly(self._document.with_texts(self.done), self.source.data)


class MarkdownFormat(Format):
    async def start(self, item: WorkItem, source: Source | None, number_of_try: int) -> Draft:
        source = required(source)
        sides = last_sides(self.site, item, self.lane.encoding)
        progress = Progress.of(self.memo, self.site, item)
        output = item.output or output_path(self.lane.output, source.name, self.site.date)
        dialect = (await self.site.area.pages()).site_of(source.name, output).dialect
        draft = Markdown(source, dialect, progress, _paired(sides, dialect, source.in_place) if sides else {})
        if not self.is_afresh:
            draft.done = dict(draft.earlier)
        return draft


def _paired(sides: Sides, dialect: Dialect, in_place: bool) -> dict[tuple[str, str], str]:
    """Return each part's new text, by its kind and its old text. In place, a part that the lane wrote is done too."""
    before, after = (MarkdownDocument(decode(side), dialect).parts for side in (sides.source, sides.output))
    if len(before) != len(after):
        return {}
    pairs = list(zip(before, after, strict=True))
    if not (sides.has_page_rules or in_place):  # What was left as it was may never have been sent.
        pairs = [(old, new) for old, new in pairs if new.is_wholly_new(old)]
    pairs += [(part, part) for part in after if in_place]
    return {(old.kind, old.source): new.source for old, new in pairs}
