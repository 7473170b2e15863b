"""Pair the cues of two subtitle files, and hold the output to the input's numbering, timing and markup."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from harness.checks.subject import Problem, Subject
from harness.checks.translation.pairs import Pair, Pairs, Text
from harness.formats import subtitles
from harness.formats.sentences import sentences
from harness.formats.subtitles import TAG, Cue
from harness.formats.text import decode

# How like the source some lines must be to count as its copy. Translators mend the source as they go, so
# in a file that is bilingual throughout, less is asked.
_LIKENESS, _LIKENESS_IF_BILINGUAL = 0.8, 0.45
_MOST_LINES = 8
_FOOTNOTE = re.compile(r"\n\* ?[\[(（].{1,100}[\])）]$")  # A translator's, on a line of its own.


def pair(subject: Subject) -> tuple[Pairs, list[Problem]]:
    source, output = subtitles.read(subject.input), subtitles.read(subject.output)
    if len(source) != len(output):
        words = f"The input has {len(source)} cues and the output {len(output)}. Give exactly one text for each cue."
        return Pairs("cue"), [Problem(words)]
    splits = [_without_copy(before.text, after.text) for before, after in zip(source, output, strict=True)]
    is_bilingual = sum(likeness >= _LIKENESS for likeness, _ in splits) > len(splits) / 2
    enough = _LIKENESS_IF_BILINGUAL if is_bilingual else _LIKENESS
    texts = [rest if likeness >= enough else cue.text for cue, (likeness, rest) in zip(output, splits, strict=True)]
    sentence_of = {index: sentence for sentence in sentences(source) for index in sentence}
    pairs = [
        Pair(
            number,
            Text(TAG.sub("", cue.text)),
            Text(_FOOTNOTE.sub("", TAG.sub("", text))),
            sentence_of[number - 1].start,
        )
        for number, (cue, text) in enumerate(zip(source, texts, strict=True), 1)
    ]
    faults = list(_faults_of_form(source, output, texts, sentence_of))
    if _lines_outside_texts(subject.output, output) > _lines_outside_texts(subject.input, source):
        faults.append(Problem("There is text outside the cues. Give the subtitles and nothing else."))
    return Pairs("cue", [pair for pair in pairs if pair.source.plain or pair.output.plain]), faults


def _without_copy(source: str, output: str) -> tuple[float, str]:
    """A bilingual cue has the source above or below its translation. Returns how alike that is, and the rest."""
    lines, wanted = output.split("\n"), Text(TAG.sub("", source)).folded
    best = 0.0, output
    for cut in range(1, len(lines)) if wanted and len(lines) <= _MOST_LINES else ():
        for copy, rest in ((lines[cut:], lines[:cut]), (lines[:cut], lines[cut:])):
            words = Text(TAG.sub("", " ".join(copy))).folded
            likeness = SequenceMatcher(None, wanted, words).ratio()
            best = max(best, (likeness, "\n".join(rest)), key=lambda split: split[0])
    # Two lines that are both the source's are an untranslated cue.
    is_all_copy = SequenceMatcher(None, wanted, Text(TAG.sub("", output)).folded).ratio() > best[0]
    return (0, output) if is_all_copy else best


def _faults_of_form(
    source: Sequence[Cue], output: Sequence[Cue], texts: Sequence[str], sentence_of: Mapping[int, range]
) -> Iterator[Problem]:
    def has_only_moved(index: int) -> bool:
        """Return whether a cue's markup has gone with its words to another cue of the sentence, or come from one."""
        old = Counter(tag for at in sentence_of[index] for tag in subtitles.tags_of(source[at].text).elements())
        new = Counter(tag for at in sentence_of[index] for tag in subtitles.tags_of(texts[at]).elements())
        return old == new and subtitles.has_whole_tags(texts[index])

    for number, (before, after, text) in enumerate(zip(source, output, texts, strict=True), 1):
        tags = subtitles.tags_of(before.text)
        if (before.start_ms, before.end_ms) != (after.start_ms, after.end_ms):
            words = "its timing has changed. Keep the input's timing."
        elif before.label and before.label != after.label:
            words = "its number has changed. Keep the input's numbers."
        elif _blank_lines(after) > _blank_lines(before):
            words = "text follows it after a blank line. Give the subtitles and nothing else."
        elif tags not in (subtitles.tags_of(text), subtitles.tags_of(after.text)) and not has_only_moved(number - 1):
            words = (
                f"its markup has changed. Keep {' '.join(tags)} as it is."
                if tags
                else "it has gained markup. Add none."
            )
        else:
            continue
        yield Problem(f"cue {number}: {words}", (number,))


def _blank_lines(cue: Cue) -> int:
    return len(cue.text_lines) - len(cue.text.splitlines())


def _lines_outside_texts(data: bytes, cues: Sequence[Cue]) -> int:
    """Apart from each cue's number and timing."""
    written = sum(bool(line.strip()) for line in decode(data).split("\n"))
    return written - sum(1 + bool(cue.label) + len(cue.text.splitlines()) for cue in cues)
