"""Pair the parts of two Markdown files, and hold the output to the input's structure, code and markup."""

import re

from harness.checks.subject import Problem, Subject
from harness.checks.translation.pairs import Pair, Pairs, Text
from harness.formats.markdown import MarkdownDocument, MarkdownPart
from harness.formats.text import decode, one_line

_CITED = re.compile(r"(?<=\[)[^\[\]]+(?=\])")
_ARTICLE = 3
_ONLY_MARKERS = re.compile(r"[\s|:*+>-]*")


def pair(subject: Subject) -> tuple[Pairs, list[Problem]]:
    source, output = MarkdownDocument(decode(subject.input)), MarkdownDocument(decode(subject.output))
    if len(source.parts) != len(output.parts):
        counts = f"{len(source.parts)} paragraphs, headings and cells, and the output {len(output.parts)}"
        return Pairs("part"), [Problem(f"The input has {counts}. Give exactly one for each, and nothing else.")]
    pairs, faults = [], []
    for number, (before, after) in enumerate(zip(source.parts, output.parts, strict=True), 1):
        if pair := _worded(number, before, after):
            pairs.append(pair)
        if fault := source.markup_fault(before, after.source):
            faults.append(Problem(f"part {number}: {fault}", (number,)))
    if source.body_start and not output.body_start:
        faults.append(Problem("The front matter is missing. Keep it."))
    for number, (old, new) in enumerate(zip(_frame(source), _frame(output), strict=True)):
        if old != new:
            places = tuple(place for place in (number, number + 1) if 1 <= place <= len(source.parts))
            words = f'The code or markup "{one_line(old or new, 80)}" has changed. Keep it exactly as it is.'
            faults.append(Problem(words, places))
    return Pairs("part", pairs), faults


def _worded(number: int, before: MarkdownPart, after: MarkdownPart) -> Pair | None:
    """The words to judge. The title of a work that is cited may stay as it is, and so may code with no more to it."""
    source, output = before.prose.words, after.prose.words
    for title in set(_CITED.findall(source)) & set(_CITED.findall(output)):
        if sum(word[0].isupper() for word in title.split()) > 1:
            source, output = source.replace(title, ""), output.replace(title, "")
    pair = Pair(number, Text(source), Text(output))
    is_only_code = not pair.output.size and pair.source.size <= (_ARTICLE if before.prose.kept else 0)
    return None if is_only_code else pair


def _frame(document: MarkdownDocument) -> list[str]:
    """What stands between the parts, less the layout that does not show: blank lines, and a table's padding."""
    first, *rest = document.frame()
    return [
        re.sub(r"[*+-]+", "-", "".join(text.split()))
        if _ONLY_MARKERS.fullmatch(text)
        else "\n".join(filter(None, map(str.rstrip, text.split("\n"))))
        for text in (first[document.body_start :], *rest)
    ]
