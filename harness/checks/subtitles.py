"""A translation keeps the cues and their timing, and has real text in each."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from harness.checks.subject import Subject
from harness.declaration.lane import Gate
from harness.formats import subtitles
from harness.formats.subtitles import Cue

_LOOP = re.compile(r"(.{1,30}?)\1{7,}", re.DOTALL)
_SAME_TEXT_IN_A_ROW = 4
_MARKUP = re.compile(r"<[^<>]*>|\{[^{}]*\}")


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, _MARKUP.sub("", text).casefold()))


def _loops(text: str) -> bool:
    return any(len(found[0]) >= 16 and _letters(found[0]) for found in _LOOP.finditer(text + " "))


def check(subject: Subject, gate: Gate) -> Iterator[str]:
    source, result = subtitles.read(subject.input), subtitles.read(subject.output)
    if len(source) != len(result):
        yield f"The input has {len(source)} cues and the output {len(result)}. Give exactly one text for each cue."
        return
    pairs = list(enumerate(zip(source, result, strict=True), 1))
    for number, (before, after) in pairs:
        if (before.start_ms, before.end_ms) != (after.start_ms, after.end_ms):
            yield f"cue {number}: its timing has changed. Keep the input's timing."
        elif before.text and not after.text:
            yield f"cue {number} is empty. Translate it."
        elif len(after.text) > 6 * len(before.text) + 100 or (_loops(after.text) and not _loops(before.text)):
            yield f"cue {number} repeats itself or runs on. Translate only what that cue says."
    yield from _stuck(pairs)
    worded = [(number, before, after) for number, (before, after) in pairs if _letters(before.text)]
    same = [number for number, before, after in worded if _letters(before.text) == _letters(after.text)]
    if len(same) > gate.options.get("max_untranslated", 0.2) * len(worded):
        yield f"{len(same)} of {len(worded)} cues are left untranslated. Translate every cue."
        yield from (f"cue {number} is untranslated." for number in same)


def _stuck(pairs: Sequence[tuple[int, tuple[Cue, Cue]]]) -> Iterator[str]:
    for _, group in groupby(pairs, key=lambda pair: pair[1][1].text):
        run = list(group)
        if len({_letters(before.text) for _, (before, _) in run}) >= _SAME_TEXT_IN_A_ROW:
            yield f"cue {run[0][0]} to cue {run[-1][0]} repeat one text. Translate each cue by itself."
