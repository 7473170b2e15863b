"""The numbers, links and code of the input survive in the output."""

import re
import unicodedata
from collections.abc import Iterator

from harness.checks.subject import Subject
from harness.declaration.lane import Gate
from harness.errors import Unreadable
from harness.formats import subtitles
from harness.formats.text import decode, one_line

_CODE = re.compile(r"^ {0,3}(```|~~~)[^\n]*\n(.*?)(?:^ {0,3}\1|\Z)|`([^`\n]+)`", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"https?://[!#-&*-;=?-Z_a-z~]+|\]\(([^()\s]+)[ )]|\[\[([^\[\]|\n]+)[^\[\]\n]*\]\]")
_NUMBER = re.compile(r"\d{1,3}(?:[ ,.'’]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*")


def _passages(data: bytes) -> list[tuple[str, str]]:
    """The text, with where it is. In subtitles, cue numbers and timings would hide a number that was lost."""
    try:
        return [(f"cue {number}: ", cue.text) for number, cue in enumerate(subtitles.read(data), 1)]
    except Unreadable:
        return [("", decode(data))]


def _code(text: str) -> list[str]:
    return [code for found in _CODE.finditer(text) if (code := (found[2] or found[3] or "").strip())]


def _links(text: str) -> list[str]:
    return [found[1] or found[2] or found[0].rstrip(".,;:!?*") for found in _LINK.finditer(text)]


def _numbers(text: str) -> list[str]:
    return _NUMBER.findall(unicodedata.normalize("NFKC", _LINK.sub(" ", text)))


def _readings(number: str) -> set[tuple[str, ...]]:
    """`1,000.5` is `1 000,5` in French, but `3.5` is not `35`."""
    digits = re.sub(r"\d", lambda digit: str(int(digit[0])), number)
    ungrouped = re.sub(r"(?<=\d)[ ,.'’](?=\d{3}(?!\d))", "", digits)
    return {tuple(re.split(r"\D", ungrouped)), tuple(re.split(r"\D", digits))}


def check(subject: Subject, gate: Gate) -> Iterator[str]:
    keep = gate.options.get("keep", ("numbers", "links", "code"))
    passages = _passages(subject.input)
    output = "\n".join(text for _, text in _passages(subject.output))
    links, code = set(_links(output)), set(_code(output))
    for place, text in passages:
        for link in _links(text) if "links" in keep else ():
            if link not in links:
                yield f"{place}the link {one_line(link)} is missing. Keep it exactly as it is."
        for snippet in _code(text) if "code" in keep else ():
            if snippet not in code and snippet not in output:
                yield f"{place}the code `{one_line(snippet, 80)}` is missing or changed. Keep it exactly as it is."
    if "numbers" in keep:
        present = {reading for number in _numbers(output) for reading in _readings(number)}
        present |= {(part,) for number in _numbers(output) if " " in number for part in number.split()}
        wanted = [(place, number) for place, text in passages for number in _numbers(text)]
        lost = [(place, number) for place, number in wanted if not _readings(number) & present]
        if len(lost) > gate.options.get("tolerance", 0) * len(wanted):
            yield from (f"{place}the number {number} is missing. Keep it, in digits." for place, number in lost)
