"""Markdown and MDX, split into parts of prose, and put together again with every other byte kept.

A part is a block (a paragraph, a heading, a table's cell, an admonition's title) or a label, which may lie inside a
block. markdown-it finds the blocks, but nothing is rendered back from its tokens: new text is spliced into the file.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from markdown_it.token import Token
from msgspec import Struct

from harness.errors import Unreadable
from harness.formats import frontmatter
from harness.formats.markdown import anchors, blocks, labels, links, markup, mending
from harness.formats.markdown.dialect import Dialect
from harness.formats.markdown.inline import Prose, Syntax, mask, shown_name
from harness.formats.markdown.labels import Label, Quoting
from harness.formats.markdown.links import Kind, Link
from harness.formats.text import lines_of, newline_of, unix_lines

_BLOCK_TAG = (
    r"</?(?:p|div|[uod]l|li|d[td]|t[dhr]|table|thead|tbody|details|summary|h[1-6]|figure|figcaption|center)\b[^<>{]*>"
)
# A task's box or the tags of a block before a part, and an anchor after it, stay where they are.
_LEAD = re.compile(rf"\[[ xX]\]\s+|(?:{_BLOCK_TAG}\s*)*")
_TAIL = re.compile(rf"(?:\s{blocks.ATTRIBUTE_LIST}| \^[\w-]+|(?:{_BLOCK_TAG}\s*){{1,20}})\Z")
_HEADING_TAIL = re.compile(
    r"""(?: [ ]* (?: \\?\{ (?:[ ]*[\#:.]|/\*|[ ]*[\w-]+=) [^{}]* \} | <a[ ](?:id|name)=[^<>]+></a> | \[\[[a-z\d-]+\]\] )
          | (?<=\S) \[\[[^\[\]|]+\]\] | [ ]\^[\w-]+ ){1,5} \Z""",
    re.VERBOSE,
)
_NOT_INDENT = re.compile(r"[^>\s]")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_CELLS = ("td", "th")
_MARKS = {
    "link_open": "a [link](...)",
    "image": "an ![image](...)",
    "strong_open": "**bold**",
    "em_open": "*emphasis*",
    "s_open": "~~a deletion~~",
}
_OTHER_MARKS = {
    "==highlight==": re.compile(r"==[^\s=][^=]*(?<!\s)=="),
    "^^underlining^^": re.compile(r"\^\^[^\s^][^^]*\^\^"),
    "a [[link]]": re.compile(r"\[\[\{\d+\}[^\[\]]+\]\]"),
    "a ^[footnote]": re.compile(r"\^\["),
}

Splice = tuple[int, int, str]
"""The text that replaces a stretch of a file."""


class MarkdownPart(Struct, frozen=True):
    kind: str
    """The HTML name of its block, such as p, h2 or td; or else title, tab or label."""
    prose: Prose
    start: int
    stop: int
    margin: str = ""
    """What each further line starts with, to stay inside its list or quotation."""
    label: Label | None = None

    @property
    def source(self) -> str:
        return self.prose.filled(self.prose.text)

    @property
    def has_words(self) -> bool:
        """One that is only code or numbers still counts, since "The `Oven`" may be translated as "`Oven`"."""
        return not self.is_name and any(map(str.isalpha, self.prose.words))

    @property
    def is_name(self) -> bool:
        return bool(self.label and self.label.is_name)

    def is_wholly_new(self, source: "MarkdownPart") -> bool:
        """Return whether its words differ from those of its source, and so do the texts of all its links."""
        return self.prose.words != source.prose.words and not self.prose.short_links


class Heading(NamedTuple):
    part: MarkdownPart
    ids: list[str]
    """Generators make these of its words. It has none if it names its own."""


@lru_cache(maxsize=64)
def parse(text: str, dialect: Dialect = Dialect.COMMON) -> "MarkdownDocument":
    """Return the document, from memory if it was read lately: each gate reads both sides of a page."""
    return MarkdownDocument(text, dialect)


class MarkdownDocument:
    def __init__(self, text: str, dialect: Dialect = Dialect.COMMON) -> None:
        self.text = text
        self.dialect = dialect
        self._newline = newline_of(text)
        front_matter, body = frontmatter.split(text)
        if not front_matter and dialect is Dialect.MKDOCS and (bare := labels.BARE_FIELDS.match(text)):
            front_matter, body = bare[0], text[bare.end() :]
        self.body_start = len(front_matter)
        self._offsets = list(accumulate(map(len, lines_of(body)), initial=self.body_start))
        found: dict[str, Any] = {"is_mdx": dialect.is_mdx}
        tokens = blocks.parser().parse(unix_lines(body), found)
        self._references: dict[str, Any] = found.get("references", {})
        self.blocks: list[MarkdownPart] = []
        self._found: list[Link | Label] = [*labels.in_front_matter(front_matter), *links.in_front_matter(front_matter)]
        self._read(tokens)
        for definition in (*self._references.values(), *found.get("duplicate_refs", ())):
            self._found += links.in_definition(text, *self._span(definition["map"]))

    @cached_property
    def parts(self) -> list[MarkdownPart]:
        """The blocks and the labels, in the order of the file."""
        found = (one for one in self._found if isinstance(one, Label))
        as_parts = (MarkdownPart("label", mask(one.text, Syntax()), one.start, one.stop, "", one) for one in found)
        return sorted([*self.blocks, *as_parts], key=lambda part: part.start)

    @cached_property
    def links(self) -> list[Link]:
        """The links that lead to a file or a heading, and not to the web, in the order of the file."""
        found = (one for one in self._found if isinstance(one, Link) and one.is_local)
        wanted = (link for link in found if link.kind is not Kind.WIKI or self._is_wiki_link(link))
        return sorted(wanted, key=lambda link: link.start)

    @cached_property
    def headings(self) -> list[Heading]:
        """The headings, and the tabs of MkDocs, which can be linked to in the same way."""
        parts = [part for part in self.blocks if part.kind in _HEADINGS]
        unnamed = [part for part in parts if not anchors.OWN_ID.search(self.rest_of_line(part))]
        ids = anchors.of_headings(map(self._plain, unnamed), self.dialect)
        by_place = {part.start: its for part, its in zip(unnamed, ids, strict=True)}
        headings: list[Heading] = []
        above: list[str] = []
        for part in self.blocks:
            if part.kind in _HEADINGS:
                headings.append(Heading(part, above := by_place.get(part.start, [])))
            elif part.kind == "tab" and self.dialect is Dialect.MKDOCS:
                headings.append(Heading(part, anchors.of_tab(self._plain(part), above)))
        return headings

    @cached_property
    def anchors(self) -> set[str]:
        """The fragments that lead somewhere on this page."""
        own = (anchors.OWN_ID.search(self.rest_of_line(part)) for part, _ in self.headings)
        made = (one for heading in self.headings for one in heading.ids)
        return {*anchors.explicit(self.text), *made, *(found[found.lastindex or 0] for found in own if found)}

    def rest_of_line(self, part: MarkdownPart) -> str:
        return self.text[part.stop : self._offsets[bisect_right(self._offsets, part.stop - 1)]]

    def frame(self) -> list[str]:
        """Return what comes before each block, and after the last."""
        starts = [0, *(part.stop for part in self.blocks)]
        stops = [*(part.start for part in self.blocks), len(self.text)]
        return [self.text[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def outline(self) -> "MarkdownDocument":
        """Return the document less what a translation changes outside its blocks' words: labels, paths and pins."""
        labelled = [(part.start, part.stop, part.label.written("a label")) for part in self.parts if part.label]
        return parse(spliced(self.text, [*labelled, *self._without_places()]), self.dialect)

    def _without_places(self) -> Iterator[Splice]:
        for link in self.links:
            yield link.start, link.stop, "./" + (self.wiki_text(link) if link.lacks_text else "")
        for part, _ in self.headings:
            for found in anchors.PIN.finditer(self.rest_of_line(part)):
                yield part.stop + found.start(), part.stop + found.end(), ""

    def wiki_text(self, link: Link) -> str:
        """Return what must follow a wiki link's target, for the reader to see the same when that changes."""
        block = self.blocks[bisect_right(self.blocks, link.start, key=lambda part: part.start) - 1]
        return self._syntax(block.kind).wiki_separator + shown_name(link.target)

    def with_texts(self, texts: Mapping[int, str]) -> str:
        """Return the document with new text in some parts, which are counted from 1."""
        changed = [(part, texts[n]) for n, part in enumerate(self.parts, 1) if texts.get(n, part.source) != part.source]
        in_blocks = (
            (part.start, part.stop, text.replace("\n", self._newline + part.margin))
            for part, text in changed
            if not part.label
        )
        written = spliced(self.text, in_blocks)
        # A label moves with the markup that holds it, so it is found again by its text.
        new = {(part.label.text, part.label.quoting): text for part, text in changed if part.label}
        moved = [part.label for part in MarkdownDocument(written, self.dialect).parts if part.label] if new else []
        keyed = ((label, (label.text, label.quoting)) for label in moved if not label.is_name)
        return spliced(written, ((one.start, one.stop, one.written(new[key])) for one, key in keyed if key in new))

    def fit(self, part: MarkdownPart, reply: str) -> str:
        """Return a model's version of a part as text that can take its place. Raises `Unreadable` if it cannot."""
        if reply == part.prose.text:
            return part.source
        lines = filter(None, map(str.strip, reply.splitlines()))
        reply = ("\n" if "\n" in part.prose.text and not part.label else " ").join(lines)
        if part.kind in _CELLS:
            reply = reply.replace("|", "\\|")
        elif part.label and part.label.quoting in (Quoting.NONE, Quoting.ADDED_IN_QUOTES):
            reply = labels.without_quotes(reply)
        texts = list(map(part.prose.filled, mending.readings(reply)))
        text = next((one for one in texts if not self.markup_fault(part, one)), texts[0])
        if not text or (not part.label and not _is_one_part(text, part.kind) and _is_one_part(part.source, part.kind)):
            raise Unreadable("it is empty, or starts a heading, a list or another block. Give only its words.")
        if fault := self.markup_fault(part, text):
            raise Unreadable(fault)
        return text

    def markup_fault(self, part: MarkdownPart, text: str) -> str | None:
        """Return how the Markdown `text` fails to keep the code, links, components and emphasis of `part`."""
        prose = mask(text, Syntax() if part.label else self._syntax(part.kind))
        before, after = self._markup(part.prose), self._markup(prose)
        if lost := before - after:
            return f"it has lost {next(iter(lost))}. Keep all markup as it is."
        if gained := after - before:
            return f"it has gained {next(iter(gained))}. Add no markup."
        if markup.unpaired(part.prose.kept) != markup.unpaired(prose.kept):
            return "its tags are out of order. Keep the numbers in braces in the order that they have."
        if self.dialect.is_mdx and len(re.findall(r"<\S|\{", prose.words)) > len(
            re.findall(r"<\S|\{", part.prose.words)
        ):
            return "it has gained a < or a {, which MDX reads as code. Use words."
        return None

    def _markup(self, prose: Prose) -> Counter[str]:
        found = Counter(_MARKS[token.type] for token in self._inline(prose.spelled_out) if token.type in _MARKS)
        found.update({name: len(pattern.findall(prose.text)) for name, pattern in _OTHER_MARKS.items()})
        return found + Counter(kept for kept in prose.kept if not _is_spelling(kept))

    def _inline(self, text: str) -> list[Token]:
        [parsed] = _inline_parser().parseInline(text, {"references": self._references})
        return parsed.children or []

    def _plain(self, part: MarkdownPart) -> str:
        return "".join(token.content for token in self._inline(part.source) if token.type in ("text", "code_inline"))

    def _syntax(self, kind: str) -> Syntax:
        separator = "\\|" if kind in _CELLS else "|"
        return Syntax(self._references, separator if self.dialect.has_wiki_links else "")

    def _is_wiki_link(self, link: Link) -> bool:
        """Return whether double brackets are a link, and not a heading's id or a directive."""
        index = bisect_right(self.blocks, link.start, key=lambda part: part.start)
        return self.dialect.has_wiki_links and index > 0 and link.start < self.blocks[index - 1].stop

    def _span(self, lines: list[int]) -> tuple[int, int]:
        return self._offsets[lines[0]], self._offsets[lines[1]]

    def _read(self, tokens: list[Token]) -> None:
        cursor = 0
        for opening, token in pairwise([Token("", "", 0), *tokens]):
            if not token.map:
                continue
            start, stop = self._span(token.map)
            if token.type == "inline" and token.content:
                cursor = self._read_text(opening.tag, token.content, token.map[0], cursor)
            elif token.type == "directive":
                self._read_directive(self.text.index(token.content.partition("\n")[0], start), stop)
            elif token.type == "markup":
                self._found += links.in_text(self.text, start, stop)
            elif token.type == "module":
                self._found += links.in_code(self.text, start, stop)
            elif token.type == "fence":
                self._found += labels.of_fence(self.text, start, self._offsets[token.map[0] + 1])

    def _read_directive(self, start: int, stop: int) -> None:
        if label := labels.implied_by_directive(self.text, start, self.dialect):
            self.blocks.append(MarkdownPart("title", Prose(label.text, ()), label.start, label.stop, "", label))
        if (found := blocks.TITLE.match(self.text, start, stop)) and found[group := found.lastindex or 0].strip():
            kind = "tab" if re.match(blocks.TAB, found[0]) else "title"
            self.blocks.append(MarkdownPart(kind, mask(found[group], self._syntax(kind)), *found.span(group)))
            self._found += links.in_text(self.text, *found.span(group))

    def _read_text(self, kind: str, content: str, first_line: int, cursor: int) -> int:
        """Take the part that a block holds, if it holds one. Return where the block's text ends."""
        content = content.replace("|", "\\|") if kind in _CELLS else content
        lines = [line.lstrip() for line in content.split("\n")]
        starts = self._find(lines, first_line, cursor, kind)
        text, stop = "\n".join(lines), starts[-1] + len(lines[-1])
        self._found += links.in_text(self.text, starts[0], stop)

        def place(index: int) -> int:
            return starts[text.count("\n", 0, index)] + index - (text.rfind("\n", 0, index) + 1)

        begin = lead.end() if (lead := _LEAD.match(text)) else 0
        tail = (_HEADING_TAIL if kind in _HEADINGS else _TAIL).search(text)
        end = len(text[: tail.start() if tail else None].rstrip(" \t\n"))
        if begin < end:
            margin = _NOT_INDENT.sub(" ", self.text[self._offsets[first_line] : starts[0]])
            if len(starts) > 1:
                margin = self.text[self._offsets[first_line + 1] : starts[1]]
            prose = mask(text[begin:end], self._syntax(kind))
            self.blocks.append(MarkdownPart(kind, prose, place(begin), place(end), margin))
        return stop

    def _find(self, lines: list[str], first: int, cursor: int, kind: str) -> list[int]:
        """Return where each line of a block's text starts in the document. markdown-it gives only line numbers."""
        search = self.text.rfind if kind in ("p", "dt") else self.text.find
        starts = [
            search(line, max(self._offsets[number], cursor), self._offsets[number + 1])
            for number, line in enumerate(lines, first)
        ]
        if -1 in starts:
            raise Unreadable(f"the text on line {first + 1} of its body cannot be told from its markup. Simplify it.")
        return starts


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Return the text with the splices made. One that lies inside another is dropped."""
    pieces, done = [], 0
    for start, stop, new in sorted(splices, key=lambda splice: splice[0]):
        if start >= done:
            pieces += [text[done:start], new]
            done = stop
    return "".join(pieces) + text[done:]


def _is_one_part(text: str, kind: str) -> bool:
    # In a heading or a cell, a leading "1." or "-" starts nothing.
    opening = "" if kind in ("p", "dt") else "# "
    return [(part.start, part.stop) for part in MarkdownDocument(opening + text).blocks] == [
        (len(opening), len(opening + text))
    ]


_inline_parser = cache(blocks.commonmark)


def _is_spelling(kept: str) -> bool:
    """An escape or an entity only spells a character, which a translation may not need."""
    return kept.startswith("&") or (kept.startswith("\\") and len(kept) == 2)
