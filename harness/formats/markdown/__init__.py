"""Markdown and MDX, split into parts of prose, and put together again with every other byte kept.

A part is a paragraph, a heading or a table's cell. markdown-it finds them, but nothing is rendered back from its
tokens: new text is spliced into the file.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct

from harness.errors import Unreadable
from harness.formats import frontmatter
from harness.formats.markdown import blocks
from harness.formats.markdown.inline import Prose, mask
from harness.formats.text import lines_of, newline_of, unix_lines

# A task's box, a callout's kind or a footnote's name before a part, and an anchor after it, stay where they are.
_LEAD = re.compile(r"(\[[ xX]\]\s+|\[![\w-]+\][+-]?\s*|\[\^[^\]]+\]:\s*|:\s+)?")
_ANCHOR = re.compile(r" ?(\{[#:][^{}]*\}|\{/\*[^{}]*\*/\}|(?<= )\^[\w-]+)$")
_HEADING_ANCHOR = re.compile(r"\[\[[^\[\]]+\]\]$")
_NOT_INDENT = re.compile(r"[^>\s]")


class MarkdownPart(Struct, frozen=True):
    kind: str
    """The HTML name of its block, such as p, h2 or td."""
    prose: Prose
    start: int
    stop: int
    margin: str
    """What each further line starts with, to stay inside its list or quotation."""

    @property
    def source(self) -> str:
        return self.prose.filled(self.prose.text)

    @property
    def has_words(self) -> bool:
        """One that is only code or numbers still counts, since "The `Oven`" may be translated as "`Oven`"."""
        return any(map(str.isalpha, self.prose.words))


class MarkdownDocument:
    def __init__(self, text: str) -> None:
        self.text = text
        self._newline = newline_of(text)
        front_matter, body = frontmatter.split(text)
        self.body_start = len(front_matter)
        self._offsets = list(accumulate(map(len, lines_of(body)), initial=self.body_start))
        found: dict[str, Any] = {}
        tokens = blocks.parser().parse(unix_lines(body), found)
        self._references: dict[str, Any] = found.get("references", {})
        self.parts = list(self._parts(tokens))

    def frame(self) -> list[str]:
        """All that is not prose: what comes before each part, and after the last."""
        starts = [0, *(part.stop for part in self.parts)]
        stops = [*(part.start for part in self.parts), len(self.text)]
        return [self.text[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def with_texts(self, texts: Mapping[int, str]) -> str:
        """The document with new Markdown in some parts, which are counted from 1."""
        first, *rest = self.frame()
        written = [first]
        for number, (part, after) in enumerate(zip(self.parts, rest, strict=True), 1):
            text = texts.get(number, part.source)
            is_same = text == part.source
            written.append(
                self.text[part.start : part.stop] if is_same else text.replace("\n", self._newline + part.margin)
            )
            written.append(after)
        return "".join(written)

    def fit(self, part: MarkdownPart, reply: str) -> str:
        """A model's version of a part, as Markdown that can take its place. Raises `Unreadable` if it cannot."""
        if reply == part.prose.text:
            return part.source
        lines = filter(None, map(str.strip, reply.splitlines()))
        reply = ("\n" if "\n" in part.prose.text else " ").join(lines)
        if part.kind in ("td", "th"):
            reply = reply.replace("|", "\\|")
        text = part.prose.filled(_with_narrow_links(reply))
        if self.markup_fault(part, text):
            text = part.prose.filled(_with_spaced_emphasis(_with_narrow_links(reply)))
        if not _is_one_part(text, part.kind) and _is_one_part(part.source, part.kind):
            raise Unreadable("it is empty, or starts a heading, a list or another block. Give only its words.")
        if fault := self.markup_fault(part, text):
            raise Unreadable(fault)
        return text

    def markup_fault(self, part: MarkdownPart, text: str) -> str | None:
        """How the Markdown `text` fails to keep the code, links, components and emphasis of `part`."""
        before, after = self._markup(part.source), self._markup(text)
        if lost := before - after:
            return f"it has lost {next(iter(lost))}. Keep all markup as it is."
        if gained := after - before:
            return f"it has gained {next(iter(gained))}. Add no markup."
        return None

    def _markup(self, text: str) -> Counter[str]:
        [parsed] = _inline_parser().parseInline(text, {"references": self._references})
        names = {
            "link_open": "a [link](...)",
            "image": "an ![image](...)",
            "strong_open": "**bold**",
            "em_open": "*emphasis*",
        }
        found = Counter(names[token.type] for token in parsed.children or () if token.type in names)
        return found + Counter(kept for kept in mask(text, self._references).kept if not _is_spelling(kept))

    def _parts(self, tokens: list[Token]) -> Iterator[MarkdownPart]:
        cursor = 0
        for opening, token in pairwise(tokens):
            if token.type != "inline" or not token.content or not token.map:
                continue
            content = token.content.replace("|", "\\|") if opening.tag in ("td", "th") else token.content
            lines = [line.lstrip() for line in content.split("\n")]
            starts = self._find(lines, token.map[0], cursor, opening.tag)
            cursor = starts[-1] + len(lines[-1])
            if part := self._part(opening.tag, "\n".join(lines), starts, token.map[0], cursor):
                yield part

    def _find(self, lines: list[str], first: int, cursor: int, kind: str) -> list[int]:
        """Where each line of a block's text starts in the document. markdown-it gives only line numbers."""
        search = self.text.rfind if kind == "p" else self.text.find
        starts = [
            search(line, max(self._offsets[number], cursor), self._offsets[number + 1])
            for number, line in enumerate(lines, first)
        ]
        if -1 in starts:
            raise Unreadable(f"the text on line {first + 1} of its body cannot be told from its markup. Simplify it.")
        return starts

    def _part(self, kind: str, text: str, starts: list[int], first_line: int, stop: int) -> MarkdownPart | None:
        lead = found[0] if (found := _LEAD.match(text)) else ""
        anchor = _ANCHOR.search(text) or (_HEADING_ANCHOR.search(text) if kind.startswith("h") else None)
        end = len(text[: anchor.start() if anchor else None].rstrip(" "))
        if end <= len(lead):
            return None
        prose = mask(text[len(lead) : end], self._references)
        start = starts[lead.count("\n")] + len(lead.rpartition("\n")[2])
        margin = _NOT_INDENT.sub(" ", self.text[self._offsets[first_line] : starts[0]])
        if len(starts) > 1:
            margin = self.text[self._offsets[first_line + 1] : starts[1]]
        return MarkdownPart(kind, prose, start, stop - (len(text) - end), margin)


def _is_one_part(text: str, kind: str) -> bool:
    # In a heading or a cell, a leading "1." or "-" starts nothing.
    opening = "" if kind == "p" else "# "
    return [(part.start, part.stop) for part in MarkdownDocument(opening + text).parts] == [
        (len(opening), len(opening + text))
    ]


@cache
def _inline_parser() -> MarkdownIt:
    return MarkdownIt("commonmark")


def _is_spelling(kept: str) -> bool:
    """An escape or an entity only spells a character, which a translation may not need."""
    return kept.startswith("&") or (kept.startswith("\\") and len(kept) == 2)


def _with_narrow_links(reply: str) -> str:
    """Chinese and Japanese have wide brackets, which make no link."""
    return re.sub(r"[\[【]([^\[\]【】]*)[\]】] ?[(（](\{\d+\})[)）]", r"[\1](\2)", reply)


def _with_spaced_emphasis(reply: str) -> str:
    """In a language with no spaces, Markdown does not see emphasis that starts or ends with punctuation."""

    def spaced(found: re.Match[str]) -> str:
        before, after = reply[found.start() - 1 : found.start()], reply[found.end() : found.end() + 1]
        return " " * before.isalnum() + found[0] + " " * after.isalnum()

    return re.sub(r"(\*{1,3}|(?<![A-Za-z\d])_{1,3})(?=\S)[^*_\n]+\1", spaced, reply)
