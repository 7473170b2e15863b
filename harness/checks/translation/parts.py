"""Pair the parts of two Markdown files, and hold the output to the input's structure, code, markup and links."""

import re
from collections.abc import Iterator

from harness.checks.subject import Problem, Subject
from harness.checks.translation import links, rendered
from harness.checks.translation.pairs import Pair, Pairs, Text
from harness.formats.markdown import MarkdownDocument, MarkdownPart, anchors, parse
from harness.formats.text import decode, one_line

_CITED = re.compile(r"(?<=\[)[^\[\]]+(?=\])")
_ARTICLE = 3
_ONLY_MARKERS = re.compile(r"[\s|:*+>-]*")


def pair(subject: Subject, may_keep_prose: bool) -> tuple[Pairs, list[Problem]]:
    placement = subject.placement()
    source, output = placement.source, parse(decode(subject.output), placement.site.dialect)
    if source.body_start and not output.body_start:
        return Pairs("part"), [Problem("The front matter is missing. Keep it.")]
    if len(source.parts) != len(output.parts) or len(source.blocks) != len(output.blocks):
        counts = f"{len(source.parts)} paragraphs, headings, cells and titles, and the output {len(output.parts)}"
        return Pairs("part"), [Problem(f"The input has {counts}. Give exactly one for each, and nothing else.")]
    faults, is_old = list(_faults_of_form(source, output)), subject.predates_page_rules
    if placement.pages.is_whole or not is_old:  # An accept mends an old page's links before it is judged.
        faults += links.problems(placement, output)
    if not (may_keep_prose or is_old):
        faults += rendered.unsent(source, output)
    both = list(enumerate(zip(source.parts, output.parts, strict=True), 1))
    if is_old:
        both = [(number, (before, after)) for number, (before, after) in both if after.is_wholly_new(before)]
    return Pairs("part", [pair for number, sides in both if (pair := _worded(number, *sides))]), faults


def _faults_of_form(source: MarkdownDocument, output: MarkdownDocument) -> Iterator[Problem]:
    numbers = [number for number, part in enumerate(source.parts, 1) if part.kind != "label"]
    old, new = source.outline(), output.outline()
    if not len(numbers) == len(old.blocks) == len(new.blocks):
        yield Problem("A title or a link has broken the markup round it. Keep all markup as it is.")
        return
    for number, before, after in zip(numbers, old.blocks, new.blocks, strict=True):
        if fault := old.markup_fault(before, after.source):
            yield Problem(f"part {number}: {fault}", (number,))
    for index, (before_it, after_it) in enumerate(zip(_frame(old), _frame(new), strict=True)):
        if before_it != after_it:
            words = f'The code or markup "{one_line(before_it or after_it, 80)}" has changed. Keep it exactly as it is.'
            yield Problem(words, tuple(numbers[max(index - 1, 0) : index + 1]))
    for number, (before, after) in enumerate(zip(source.parts, output.parts, strict=True), 1):
        if before.is_name and before.source != after.source:
            yield Problem(f'part {number}: the name "{one_line(before.source)}" has changed. Keep it.', (number,))
    for anchor in sorted(set(anchors.explicit(source.text)) - output.anchors):
        yield Problem(f"The anchor {one_line(anchor)} is missing. Keep it.")


def _worded(number: int, before: MarkdownPart, after: MarkdownPart) -> Pair | None:
    """The words to judge. The title of a work that is cited may stay as it is, and so may code with no more to it."""
    source, output = before.prose.words, after.prose.words
    for title in set(_CITED.findall(source)) & set(_CITED.findall(output)):
        if sum(word[0].isupper() for word in title.split()) > 1:
            source, output = source.replace(title, ""), output.replace(title, "")
    pair = Pair(number, Text(source), Text(output))
    is_only_code = not pair.output.size and pair.source.size <= (_ARTICLE if before.prose.kept else 0)
    return None if is_only_code or before.is_name else pair


def _frame(document: MarkdownDocument) -> list[str]:
    """What stands between the parts, less the layout that does not show: blank lines, and a table's padding."""
    first, *rest = document.frame()
    return [
        re.sub(r"[*+-]+", "-", "".join(text.split()))
        if _ONLY_MARKERS.fullmatch(text)
        else "\n".join(filter(None, map(str.rstrip, text.split("\n"))))
        for text in (first[document.body_start :], *rest)
    ]
