"""Find the sentences of a subtitle file. Cues are cut to fit the screen, so one sentence often runs over several."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from harness.formats.subtitles import TAG, Cue, has_whole_tags, peeled

_CLOSERS = r"[\s\"'”’»」』)）\]]*"
SENTENCE_END = re.compile(rf"[.!?。！？؟।։።]{_CLOSERS}$|…{_CLOSERS}$")
CLAUSE_END = re.compile(rf"[,;:，；：、،؛—–]{_CLOSERS}$")
SPEAKER_DASH = re.compile(r"(?:[-–—](?![-\d])|>>+)\s*")
_TRAILS_OFF = re.compile(r"(\.\.\.|…|\betc\.)$")
_ABBREVIATION = re.compile(r"\b(Mrs?|Ms|Dr|Prof|vs|e\.g|i\.e)\.$")
_SPEAKER_NAME = re.compile(r"[A-Z][\w.' ]{0,20}:\s|\[")
_SOUND = re.compile(r"[(\[（【].*[)\]）】]|[♪♫#*].*|.*[♪♫]", re.DOTALL)
_PLACE_OR_VOICE = re.compile(r"\{\\(?:an?\d|pos)[^{}]*\}|<v[\s.][^<>]*>", re.I)
# The longer a stretch, the further a word can land from the moment at which it is spoken.
MOST_CUES, _MOST_CHARACTERS = 8, 320
_LONGEST_PAUSE_MS = 4000
_LEAST_SHARE_OF_ENDS = 0.1


def sentences(cues: Sequence[Cue]) -> list[range]:
    """Return the indexes of each sentence's cues. Each cue is in just one, be it a sound or a lone word."""
    texts = [TAG.sub("", cue.text).strip() for cue in cues]
    is_punctuated = sum(bool(SENTENCE_END.search(text)) for text in texts) > _LEAST_SHARE_OF_ENDS * len(cues)
    starts = [
        index
        for index, cue in enumerate(cues)
        if not (index and _may_join(cues[index - 1], cue) and _runs_on(texts[index - 1], texts[index], is_punctuated))
    ]
    return [piece for start, stop in pairwise([*starts, len(cues)]) for piece in _short(range(start, stop), cues)]


def _may_join(one: Cue, following: Cue) -> bool:
    is_soon_after = one.start_ms < following.start_ms <= one.end_ms + _LONGEST_PAUSE_MS
    voices = _PLACE_OR_VOICE.findall(one.text), _PLACE_OR_VOICE.findall(following.text)
    # Rolling captions show the last line again, above the next.
    rolls = one.text.rpartition("\n")[2] == following.text.partition("\n")[0]
    return is_soon_after and voices[1] in (voices[0], []) and not rolls and _is_speech(one) and _is_speech(following)


def _is_speech(cue: Cue) -> bool:
    """Return whether the cue is the words of one speaker, with no markup that reaches beyond it."""
    text = TAG.sub("", cue.text).strip()
    has_words = any(map(str.isalnum, text)) and not _SOUND.fullmatch(text)
    return has_words and not is_dialogue(text) and has_whole_tags(peeled(cue.text)[1])


def is_dialogue(text: str) -> bool:
    """Return whether a second speaker starts on one of the text's later lines."""
    return any(map(_opens_a_turn, TAG.sub("", text).split("\n")[1:]))


def _opens_a_turn(line: str) -> bool:
    return bool(SPEAKER_DASH.match(line) or _SPEAKER_NAME.match(line))


def _runs_on(text: str, following: str, is_punctuated: bool) -> bool:
    if _opens_a_turn(following):
        return False
    starts_small = following.lstrip(".… ")[:1].islower()
    if SENTENCE_END.search(text):
        return bool(_ABBREVIATION.search(text) or (starts_small and _TRAILS_OFF.search(text)))
    # Lyrics, and most Chinese subtitles, have no full stops: there a cue stands alone unless it shows otherwise.
    return is_punctuated or starts_small or bool(CLAUSE_END.search(text))


def _short(sentence: range, cues: Sequence[Cue]) -> Iterator[range]:
    """Cut a sentence that is too long, where it can after a clause, and then at the longest pause."""

    def merit(stop: int) -> tuple[bool, int, int]:
        last = cues[stop - 1]
        return bool(CLAUSE_END.search(TAG.sub("", last.text))), cues[stop].start_ms - last.end_ms, stop

    start = sentence.start
    while start < sentence.stop:
        stop, size = start + 1, len(cues[start].text)
        while (
            stop < min(sentence.stop, start + MOST_CUES) and (size := size + len(cues[stop].text)) <= _MOST_CHARACTERS
        ):
            stop += 1
        if stop < sentence.stop:
            stop = max(range((start + stop + 1) // 2, stop + 1), key=merit)
        yield range(start, stop)
        start = stop
