"""The model gets whole sentences, which the harness lays over their cues. Numbers and timings never leave it."""

import re
from collections.abc import Sequence

from harness.errors import Unreadable
from harness.formats import layout, subtitles
from harness.formats.sentences import SPEAKER_DASH, is_dialogue, sentences
from harness.policy.items import WorkItem
from harness.work.formats.base import Draft, Format, Source, required
from harness.work.formats.earlier import Progress, last_sides
from harness.work.formats.keyed import KeyedDraft

_NEXT_SPEAKER = re.compile(r" +(?=[-–—] ?[^\W\d])")
_USUAL_LINE_WIDTH = 42
_MOST_GROWTH = 6
_LONGEST_TO_WRAP = 400


class Subtitles(KeyedDraft):
    """A sentence's key is the number of its first cue."""

    unit = "cue"

    def __init__(self, source: Source, progress: Progress) -> None:
        super().__init__(source, progress)
        self._cues = subtitles.read(source.data)
        self._sentences = {sentence.start + 1: sentence for sentence in sentences(self._cues)}
        self.shown = {key: text for key, text in self.sentences_of(self._cues).items() if any(map(str.isalpha, text))}
        widths = [layout.width(line) for cue in self._cues for line in cue.text.split("\n")]
        # A file that breaks no line leaves that to the player.
        self._line_width = max(_USUAL_LINE_WIDTH, *widths) if len(widths) > len(self._cues) else None

    def sentences_of(self, cues: Sequence[subtitles.Cue]) -> dict[int, str]:
        """Return the text of each sentence, from the source's cues or from those of a translation."""
        return {
            key: " ".join(_flat(_peeled(cue.text)[1]) for cue in cues[sentence.start : sentence.stop])
            for key, sentence in self._sentences.items()
        }

    def lines_in(self, data: bytes) -> dict[int, range]:
        lines = [cue.text_lines for cue in subtitles.read(data)]
        return {key: range(lines[its[0]].start, lines[its[-1]].stop) for key, its in self._sentences.items()}

    def places_of(self, key: int) -> Sequence[int]:
        return [index + 1 for index in self._sentences[key]]

    def fit(self, number: int, reply: str) -> str:
        shown, reply = self.shown[number], reply.strip()
        if "&" not in shown:
            reply = reply.replace("&quot;", '"').replace("&#39;", "'")
        if not (tags := subtitles.tags_of(shown)):
            reply = subtitles.TAG.sub("", reply).strip()
        elif subtitles.tags_of(reply) != tags:
            raise Unreadable(f"its markup has changed. Keep {' '.join(tags)} round the same words.")
        if is_dialogue(shown):
            reply = reply if "\n" in reply else _NEXT_SPEAKER.sub("\n", reply, count=shown.count("\n"))
        elif dash := SPEAKER_DASH.match(reply):  # The cue keeps the one that it had, or else needs none.
            reply = reply if SPEAKER_DASH.match(shown) else reply[dash.end() :]
        if not reply:
            raise Unreadable("it is empty. Give its text.")
        if len(reply) > _MOST_GROWTH * len(shown) + 100:
            raise Unreadable("it is too long. Give only what the source says.")
        return reply

    def assemble(self) -> bytes:
        texts = [cue.text for cue in self._cues]
        for key, text in self.done.items():
            if text != self.shown[key]:
                its = slice(self._sentences[key].start, self._sentences[key].stop)
                texts[its] = self._laid_out(text, self.shown[key], texts[its])
        return subtitles.replace_texts(self.source.data, texts)

    def _laid_out(self, text: str, shown: str, old_texts: Sequence[str]) -> list[str]:
        openings, olds, closings = zip(*map(_peeled, old_texts), strict=True)
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        if len(olds) == 1 and (len(lines) > 1 or is_dialogue(shown)):
            news = [text]
        else:
            # A bilingual lane asks for the source too, on a line of its own.
            layers = [
                list(map(_flat, olds)) if line == shown else layout.spread(line, list(map(_flat, olds)))
                for line in (lines if shown in lines else [" ".join(lines)])
            ]
            stacks = ["\n".join(pieces) for pieces in zip(*layers, strict=True)]
            news = [self._wrapped(new, old) for new, old in zip(stacks, olds, strict=True)]
        return ["".join(parts) for parts in zip(openings, news, closings, strict=True)]

    def _wrapped(self, text: str, old: str) -> str:
        if text == _flat(old):
            return old
        if "\n" in text or not self._line_width or not self._line_width < layout.width(text) <= _LONGEST_TO_WRAP:
            return text
        return layout.in_two_lines(text)


def _peeled(text: str) -> tuple[str, str, str]:
    """Return what opens a cue, its words, and what closes it. The dash of a lone speaker is part of the opening."""
    opening, words, closing = subtitles.peeled(text)
    if (dash := SPEAKER_DASH.match(words)) and not is_dialogue(words):
        return opening + dash[0], words[dash.end() :], closing
    return opening, words, closing


def _flat(text: str) -> str:
    return text if is_dialogue(text) else text.replace("\n", " ")


class SubtitlesFormat(Format):
    async def start(self, item: WorkItem, source: Source | None, number_of_try: int) -> Draft:
        draft = Subtitles(required(source), Progress.of(self.memo, self.site, item))
        if self.is_afresh and (sides := last_sides(self.site, item, self.lane.encoding)):
            draft.earlier = draft.sentences_of(subtitles.read(sides.output))
        return draft
