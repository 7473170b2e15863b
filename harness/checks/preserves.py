"""The numbers, links and code of the input survive in the output."""

import re
from collections.abc import Iterator

from harness.checks.subject import Subject
from harness.declaration.lane import Gate
from harness.formats import subtitles
from harness.formats.text import decode, one_line

_CODE = re.compile(r"^[ \t]*(```|~~~)[^\n]*\n(.*?)(?:^[ \t]*\1|\Z)|`([^`\n]+)`", re.DOTALL | re.MULTILINE)
# Chinese and Japanese follow an address with no space.
_ADDRESS = r"https?://[^\s<>\"'`\]\u2018-\u201f\u3000-\u9fff\uff00-\uffef]+"
_LINK = re.compile(rf"{_ADDRESS}|\]\((?!https?:)([^()\s]+)[ )]|\[\[([^\[\]|\n]+)[^\[\]\n]*\]\]")
_NUMBER = re.compile(
    r"(?:(?<![A-Za-z\d).-])[-−])?(?:\d{1,3}(?:[ \xa0\u202f,.'’]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*)"
)


def _passages(data: bytes) -> list[tuple[str, str]]:
    """The text, with where it is. In subtitles, cue numbers and timings would hide a number that was lost."""
    text = decode(data)
    if re.match(r"\s*(WEBVTT|(\d+\s+)?[\d:,.]+\s*-->)", text):
        return [(f"cue {number}: ", cue.text) for number, cue in enumerate(subtitles.read(data), 1)]
    return [("", text)]


def _code(text: str) -> list[str]:
    return [code for found in _CODE.finditer(text) if (code := (found[2] or found[3] or "").strip())]


def _links(text: str) -> list[str]:
    return [found[1] or found[2] or _address(found[0]) for found in _LINK.finditer(text)]


def _address(text: str) -> str:
    """Less the punctuation of the sentence or the brackets that it stands in."""
    depth = 0
    for at, mark in enumerate(text):
        if (depth := depth + (mark == "(") - (mark == ")")) < 0:
            return text[:at]
    return text.rstrip(".,;:!?*")


def _numbers(text: str) -> list[str]:
    return [number.replace("−", "-") for number in _NUMBER.findall(_LINK.sub(" ", text))]


def _readings(number: str) -> set[tuple[str, ...]]:
    """`1,000.5` is `1 000,5` in French, but `3.5` is not `35`."""
    digits = re.sub(r"\d", lambda digit: str(int(digit[0])), number)
    ungrouped = re.sub(r"(?<=\d)\D(?=\d{3}(?!\d))", "", digits)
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
