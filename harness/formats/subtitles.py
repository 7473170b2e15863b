"""SRT and WebVTT, read so that new text can be put in with every other line kept.

Subtitle libraries renumber, sort and reformat what they write, which is what must not happen here.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from harness.errors import Unreadable
from harness.formats.text import decode, encode

_TIME = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[,.:](\d{1,3}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s.*)?")
_BROKEN_TIMING = re.compile(r"\s*\d+:\d+[\d:,.]*\s*(-->|[-–—]+\s?>\s*\d+:\d+:\d)|.*-->\s*\d+:\d")
_VTT_BLOCK = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")


@dataclass(frozen=True)
class Cue:
    label: str
    """The cue's number or identifier, which may be missing."""
    start_ms: int
    end_ms: int
    text: str
    text_lines: range


def read(data: bytes) -> list[Cue]:
    lines = decode(data).split("\n")
    is_vtt = next((line for line in lines if line.strip()), "").startswith("WEBVTT")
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
        text = "\n".join(lines[at].strip() for at in span if lines[at].strip())
        label = lines[start].strip(" \t\ufeff") if start < n else ""
        cues.append(Cue(label, _milliseconds(timing.groups()[:4]), _milliseconds(timing.groups()[4:]), text, span))
    return cues


def _is_label(lines: list[str], n: int, is_vtt: bool) -> bool:
    if n < 0 or not lines[n].strip():
        return False
    opens_block = n == 0 or not lines[n - 1].strip()
    return opens_block or (not is_vtt and lines[n].strip().isdigit())


def _text_lines(lines: list[str], first: int, stop: int, is_vtt: bool) -> range:
    if is_vtt:
        stop = next((n for n in range(first, stop) if not lines[n - 1].strip() and _VTT_BLOCK.match(lines[n])), stop)
    while stop > first and not lines[stop - 1].strip():
        stop -= 1
    return range(first, stop)


def _milliseconds(parts: Sequence[str | None]) -> int:
    hours, minutes, seconds = (int(part or 0) for part in parts[:3])
    return ((hours * 60 + minutes) * 60 + seconds) * 1000 + int((parts[3] or "").ljust(3, "0"))


def replace_texts(data: bytes, texts: Sequence[str]) -> bytes:
    lines = decode(data).split("\n")
    written: list[str] = []
    done = 0
    for cue, text in zip(read(data), texts, strict=True):
        written += lines[done : cue.text_lines.start]
        # A blank line or an arrow inside a text would start another cue.
        written += [line.strip().replace("-->", "→") for line in text.splitlines() if line.strip()]
        done = cue.text_lines.stop
    return encode("\n".join(written + lines[done:]), data)
