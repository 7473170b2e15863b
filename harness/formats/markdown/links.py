"""Find what a page refers to, and the labels that lie in its markup, at their places in the file."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from html import unescape
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it.common.utils import unescapeAll

from harness.formats.markdown import labels, markup
from harness.formats.markdown.inline import CODE, END_OF_WIKI_LINK
from harness.formats.markdown.labels import Label

_TARGET = r"(?:<(?P<bracketed>[^<>\r\n]*)>|(?P<target>(?:\\.|[^\s()\\]|\([^\s()]*\))+{}))"
_TITLE = r"""(?:\s+(?:"(?P<title>(?:\\.|[^"\\])*)"|'(?P<single>[^']*)'))?"""
# Python-Markdown and Obsidian let a target hold spaces.
_FURTHER_WORDS = r"""(?:[ ]+[^\s()"']+)*"""
_IN_TEXT = re.compile(
    rf"""{CODE} | (?P<markup>[<{{]|%%|\$\$|\\\[) | \\.
    | \]\(\s* {_TARGET.format(_FURTHER_WORDS)} {_TITLE} \s*\)
    | (?P<embed>!)?\[\[ (?P<note>[^\[\]|\r\n]+?) (?P<end>{END_OF_WIKI_LINK}|\\?\|(?=[^\[\]\r\n]*\]\]))""",
    re.VERBOSE | re.DOTALL,
)
_DEFINITION = re.compile(rf"\]:\s*{_TARGET.format('')}{_TITLE}")
_URL_ATTRIBUTE = re.compile(
    r"""(?<![\w-])(?:src|href|poster|data|data-src|(?P<set>src[sS]et))\s*=\s*"""
    r"""(?:"([^"]*)"|'([^']*)'|([^\s"'{>]+?)(?=\s|/?>))"""
)
_IN_SOURCE_SET = re.compile(r"(?:^|(?<=[,\"']))\s*([^\s,]+)")
_IMPORTED = re.compile(
    r"""(?:\bfrom|\bimport\(?|\brequire\(|\binclude(?:-markdown)?)\s*["'](?:[^"'\s]*!)?(\.\.?/[^"'\r\n]*)["']"""
)
_FIELD = re.compile(r"""(?:[:=]|^ *-) +["']?(\.\.?/[^"'\s]+)["']?[ \t]*(?=[\r\n])""", re.MULTILINE)
_HOLDS_CODE = re.compile(r"\{/\*|\{[{%<-]+ *(?:raw|highlight)")
_NOT_RELATIVE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//|[@~?]|.*[{}$]")


class Kind(Enum):
    MARKDOWN = auto()
    HTML = auto()
    """A generator leaves it for the browser, which resolves it against the page's URL."""
    IMPORT = auto()
    """It is a path, with nothing escaped."""
    WIKI = auto()


class Link(NamedTuple):
    start: int
    stop: int
    target: str
    """It is as the file spells it."""
    kind: Kind
    lacks_text: bool = False
    """It is a wiki link that shows its target."""

    @property
    def is_local(self) -> bool:
        return self.kind is Kind.WIKI or bool(self.target and not _NOT_RELATIVE.match(self.target))

    @property
    def address(self) -> str:
        """The path as it is spelled, less any query or fragment."""
        return re.split("#" if self.kind is Kind.WIKI else r"(?<!&)#|\?", self.target)[0]

    @property
    def path(self) -> str:
        return self._decoded(self.address)

    @property
    def fragment(self) -> str:
        return self._decoded(self.target[len(self.address) :].partition("#")[2])

    def _decoded(self, text: str) -> str:
        if self.kind in (Kind.IMPORT, Kind.WIKI):
            return text.strip()
        return unquote(unescape(text) if self.kind is Kind.HTML else unescapeAll(text))


def in_text(text: str, at: int, stop: int) -> Iterator[Link | Label]:
    """Yield those of a paragraph, or of lines of markup. Code and comments have none."""
    while found := _IN_TEXT.search(text, at, stop):
        at = found.end()
        if found["markup"] and (end := markup.end_of(text, found.start())) and end <= stop:
            yield from _in_markup(text, found.start(), at := end)
        elif found["note"]:
            lacks_text = found["end"] == "]]" and not found["embed"]
            yield Link(*found.span("note"), found["note"], Kind.WIKI, lacks_text)
        elif found["target"] or found["bracketed"]:
            yield from _target_and_title(found)


def in_definition(text: str, start: int, stop: int) -> Iterator[Link | Label]:
    if found := _DEFINITION.search(text, start, stop):
        yield from _target_and_title(found)


def in_code(text: str, start: int, stop: int) -> Iterator[Link]:
    return (Link(*found.span(1), found[1], Kind.IMPORT) for found in _IMPORTED.finditer(text, start, stop))


def in_front_matter(text: str) -> Iterator[Link]:
    return (Link(*found.span(1), found[1], Kind.IMPORT) for found in _FIELD.finditer(text))


def _target_and_title(found: re.Match[str]) -> Iterator[Link | Label]:
    group = "target" if found["target"] else "bracketed"
    yield Link(*found.span(group), found[group], Kind.MARKDOWN)
    yield from (Label(*found.span(group), found[group]) for group in ("title", "single") if found[group])


def _in_markup(text: str, start: int, stop: int) -> Iterator[Link | Label]:
    end_of_tag = markup.end_of_tag(text, start)
    if not end_of_tag and (text[start] != "{" or _HOLDS_CODE.match(text, start)):
        return
    stop = end_of_tag or stop  # What `<code>` or `<script>` holds is not markup.
    yield from labels.in_tag(text, start, stop)
    yield from in_code(text, start, stop)
    for found in _URL_ATTRIBUTE.finditer(text, start, stop) if end_of_tag else ():
        spans = [found.span(found.lastindex or 0)]
        if found["set"]:
            spans = [one.span(1) for one in _IN_SOURCE_SET.finditer(text, *spans[0])]
        yield from (Link(begin, end, text[begin:end], Kind.HTML) for begin, end in spans)
