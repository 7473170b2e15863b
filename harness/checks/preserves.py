"""The numbers, links and code of the input survive in the output."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.checks.subject import MARKDOWN_SUFFIXES, Problem, Subject
from harness.declaration.lane import Gate
from harness.formats import numbers, subtitles
from harness.formats.markdown import MarkdownDocument, parse
from harness.formats.markdown.inline import END_OF_WIKI_LINK
from harness.formats.markdown.placing import Placement
from harness.formats.text import decode, one_line

_CODE = re.compile(
    r"^[ \t]*(`{3,}+(?![^\n]*`)|~{3,})[^\n]*\n(.*?)(?:^[ \t]*\1|\Z)|(?<!`)(`++)([^\n]+?)(?<!`)\3(?!`)",
    re.DOTALL | re.MULTILINE,
)
# Chinese and Japanese follow an address with no space.
_ADDRESS = r"https?://[^\s<>\"'`\]\u2018-\u201f\u3000-\u9fff\uff00-\uffef]+"
_LINK = re.compile(rf"{_ADDRESS}|\]\(<?+(?!https?:)([^()<>\s]+)[ )>]|\[\[([^\[\]|\n]+)[^\[\]\n]*{END_OF_WIKI_LINK}")


class _Passage(NamedTuple):
    text: str
    unit: str = ""
    number: int = 0

    def problem(self, words: str) -> Problem:
        return Problem(f"{self.unit} {self.number}: {words}", (self.number,)) if self.unit else Problem(words)


def _passages(data: bytes) -> list[_Passage]:
    """Split the text into passages. Of subtitles, keep only the words: timings would hide a lost number."""
    if not subtitles.are_subtitles(data):
        return [_Passage(decode(data))]
    cues = enumerate(subtitles.read(data), 1)
    return [_Passage(subtitles.TAG.sub("", cue.text), "cue", number) for number, cue in cues]


def _parts(document: MarkdownDocument) -> list[_Passage]:
    parts = [_Passage(document.text[part.start : part.stop], "part", n) for n, part in enumerate(document.parts, 1)]
    return [*parts, *map(_Passage, document.frame())]


def _moved(placement: Placement, output: str) -> Iterator[str]:
    """Yield the input's links that the output has, as they must be spelled where it lies."""
    for _, old, new in placement.paired(parse(output, placement.site.dialect)):
        if old and new:
            ways = (way for way in placement.ways(old) if placement.is_spelled(new, way.address))
            if old.fragment == new.fragment or any(placement.reaches(new, way.path, way.source) for way in ways):
                yield from (old.target, *_links(f"]({old.target})"), f"{old.target}\\")


def _code(text: str) -> list[str]:
    # Docusaurus unwraps this fence, so what it holds is no code.
    found_code = (found for found in _CODE.finditer(text) if not found[0].lstrip(" \t`").startswith("mdx-code-block"))
    return [code for found in found_code if (code := (found[2] or found[4] or "").strip())]


def _links(text: str) -> list[str]:
    return [found[1] or found[2] or _address(found[0]) for found in _LINK.finditer(text)]


def _address(text: str) -> str:
    """Return the address without the punctuation of the sentence or the brackets that it stands in."""
    depth = 0
    for at, mark in enumerate(text):
        if (depth := depth + (mark == "(") - (mark == ")")) < 0:
            return text[:at]
    return text.rstrip(".,;:!?*")


def check(subject: Subject, gate: Gate) -> Iterator[Problem]:
    keep = gate.options.get("keep", ("numbers", "links", "code"))
    is_markdown = subject.input_name.lower().endswith(MARKDOWN_SUFFIXES)
    placement = subject.placement() if is_markdown else None
    passages = _parts(placement.source) if placement else _passages(subject.input)
    output = "\n".join(passage.text for passage in _passages(subject.output))
    links, code = set(_links(output)), set(_code(output))
    if placement and subject.is_a_page and not links.issuperset(_links(placement.source.text)):
        links.update(_moved(placement, output))
    for passage in passages:
        for link in _links(passage.text) if "links" in keep else ():
            if link not in links:
                yield passage.problem(f"the link {one_line(link)} is missing. Keep it exactly as it is.")
        for snippet in _code(passage.text) if "code" in keep else ():
            if snippet not in code and snippet not in output:
                yield passage.problem(
                    f"the code `{one_line(snippet, 80)}` is missing or changed. Keep it exactly as it is."
                )
    if "numbers" in keep:
        present = numbers.readings([_LINK.sub(" ", output)])
        wanted = [
            (passage, number) for passage in passages for number in numbers.in_digits(_LINK.sub(" ", passage.text))
        ]
        lost = [(passage, number) for passage, number in wanted if not number.is_among(present)]
        if len(lost) > gate.options.get("tolerance", 0) * len(wanted):
            for passage, number in lost:
                yield passage.problem(f"the number {number.text} is missing. Keep it, in digits.")
