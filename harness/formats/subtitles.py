"""SRT and WebVTT, read so that new text can be put in with every other line kept.

Subtitle libraries renumber, sort and reformat what they write, which is what must not happen here.
"""

import re
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from harness.errors import Unreadable
from harness.formats.text import decode, encode

# A program that shifts cues to before the start writes a minus sign before the time, or before any of its fields.
_TIME = r"(?:([-−]?\d{1,4}): ?)?([-−]?\d{1,3}): ?([-−]?\d{1,2})(?:[,.:] ?([-−]?\d{1,9}))?"
_TIMING = re.compile(rf"[\s\ufeff]*{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_BROKEN_TIMING = re.compile(r"\s*[-−]?\d+:\d[\d:,.]*\s*(-->|[-–—]+\s?>\s*[-−]?\d+:\d+:\d)|.*-->\s*[-−]?\d+:\d")
_OPENING = re.compile(r"[\s\ufeff]*(WEBVTT|(\d+\s+)?[-−\d][-−\d:,. ]{2,30}(?<=\d)\s*-->)")
_VTT_BLOCK = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")
# Automatic captions time each word, and put it in a span that has no class.
_WORD_TIMING = re.compile(r"<c>([^<>]*)</c>|<\d[\d:]*[.,]\d+>")
# What a player reads as style. Any other word in angle brackets, such as <unk>, is text.
TAG = re.compile(r"</?(?:[biuscv]|font|lang|ruby|rt|span|br)(?:[\s./][^<>]*)?>|\{(?:\\|[yYcCfFsS]:)[^{}]*\}", re.I)
_STYLED = re.compile(rf"((?:{TAG.pattern})*+)(.*?)((?:</\w+>){{0,5}})", re.I | re.DOTALL)
# A style that each line closes and the next opens again is one style.
_REOPENED = re.compile(r"</([biu])>(\s*)<\1>", re.I)


class Cue(Struct, frozen=True):
    label: str
    """The cue's number or identifier, which may be missing."""
    start_ms: int
    end_ms: int
    text: str
    """Without the timings of single words, which no translation can keep."""
    text_lines: range


def are_subtitles(data: bytes) -> bool:
    return bool(_OPENING.match(decode(data)))


def read(data: bytes) -> list[Cue]:
    lines = decode(data).split("\n")
    is_vtt = next((line for line in lines if line.strip()), "").lstrip().startswith("WEBVTT")
    timings = {n: found for n, line in enumerate(lines) if (found := _TIMING.fullmatch(line))}
    for n, line in enumerate(lines):
        if n not in timings and _BROKEN_TIMING.match(line):
            raise Unreadable(f"line {n + 1} is not a valid timing. Write it as 00:00:01,000 --> 00:00:02,000.", n + 1)
    if not timings:
        raise Unreadable("it holds no SRT or WebVTT cue.")
    starts = [n - 1 if n - 1 not in timings and _is_label(lines, n - 1, is_vtt) else n for n in timings]
    cues = []
    for (n, timing), start, stop in zip(timings.items(), starts, [*starts[1:], len(lines)], strict=True):
        span = _text_lines(lines, n + 1, stop, is_vtt)
        text = "\n".join(filter(None, (_WORD_TIMING.sub(r"\1", lines[at]).strip() for at in span)))
        label = lines[start].strip(" \t\ufeff") if start < n else ""
        cues.append(Cue(label, _milliseconds(timing.groups()[:4]), _milliseconds(timing.groups()[4:]), text, span))
    return cues


def _is_label(lines: list[str], n: int, is_vtt: bool) -> bool:
    if n < 0 or not lines[n].strip() or lines[n].startswith("WEBVTT"):
        return False
    opens_block = n == 0 or not lines[n - 1].strip()
    return opens_block or (not is_vtt and lines[n].strip(" \t\ufeff").isdigit())


def _text_lines(lines: list[str], first: int, stop: int, is_vtt: bool) -> range:
    if is_vtt:
        stop = next((n for n in range(first, stop) if not lines[n - 1].strip() and _VTT_BLOCK.match(lines[n])), stop)
    # A DOS program ends a file with Ctrl-Z.
    while stop > first and not lines[stop - 1].strip().strip("\x1a"):
        stop -= 1
    return range(first, stop)


def _milliseconds(parts: Sequence[str | None]) -> int:
    digits = [(part or "").lstrip("-−") for part in parts]
    sign = 1 if digits == [part or "" for part in parts] else -1
    hours, minutes, seconds = (int(part or 0) for part in digits[:3])
    fraction = digits[3]
    # A program that rounds 999.6 up writes ",1000".
    thousandths = 1000 if fraction == "1000" else int(fraction.ljust(3, "0")[:3])
    return sign * (((hours * 60 + minutes) * 60 + seconds) * 1000 + thousandths)


def tags_of(text: str) -> Counter[str]:
    return Counter(TAG.findall(_REOPENED.sub(r"\2", text)))


def has_whole_tags(text: str) -> bool:
    """Return whether each tag of the text is one of a pair, such as <i> and </i>."""
    tags = TAG.findall(text)
    return 2 * sum(tag.startswith("</") for tag in tags) == len(tags)


def peeled(text: str) -> tuple[str, str, str]:
    """The tags that open a cue, its text, and those that close it. A style on only some words stays in the text."""
    found = _STYLED.fullmatch(_REOPENED.sub(r"\2", text))
    return (found[1], found[2], found[3]) if found and not TAG.search(found[2]) else ("", text, "")


def replace_texts(data: bytes, texts: Sequence[str]) -> bytes:
    """The file with one new text for each cue. A cue whose text is the same keeps its lines."""
    lines = decode(data).split("\n")
    written: list[str] = []
    done = 0
    for cue, text in zip(read(data), texts, strict=True):
        if text != cue.text:
            written += lines[done : cue.text_lines.start]
            # A blank line or an arrow inside a text would start another cue.
            written += [line.strip().replace("-->", "→") for line in text.splitlines() if line.strip()]
            done = cue.text_lines.stop
    return encode("\n".join(written + lines[done:]), data) if done else data
