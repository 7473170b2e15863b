"""Text that a reader sees and that is not Markdown: a title in front matter, an attribute, a link's tooltip."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

import yaml

from harness.formats import frontmatter
from harness.formats.frontmatter import yaml_dialect
from harness.formats.markdown.blocks import CALLOUT
from harness.formats.markdown.dialect import Dialect

FIELDS = ("title", "subtitle", "description", "summary", "excerpt", "sidebar_label", "pagination_label", "linkTitle")
_ATTRIBUTES = "alt|title|label|aria-label|data-toc-label|placeholder|caption|description|summary|heading|text|explain"
_STRING = r"""(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)')"""
_IN_TAG = re.compile(
    rf"""(?<![\w.-]) (?:{_ATTRIBUTES}) [ ]* (?:=[ ]*\{{?|:) [ ]* {_STRING}
    | `(?:\\.|[^`\\])*` | "[^"\n]*" | <(?:code|pre|kbd)\b.*?</           # code, in which nothing is a label
    | (?<=[\w"'/<]>) \s* ([\w¿¡«“„「][^<>{{}}=&|]*?) \s* (?=</[A-Za-z>]|<[A-Za-z][\w.]*[\s/>])  # JSX's child""",
    re.VERBOSE | re.DOTALL,
)
_FENCE_TITLE = re.compile(r"""\btitle=(?:"([^"]*)"|'([^']*)')""")
# A title of one word is the name of a file or a program, unless it is spelled like "Output".
_NAME_OF_A_FILE = re.compile(r"(?![A-Z][a-z]+(?<!file)\Z)\S+")
_FIELD = re.compile(rf"""(?:^|(?<=[\r{{]))[ \t]*"?(?:{"|".join(FIELDS)})"? *[=:] *("(?:\\.|[^"\\])+"|'[^']+')""", re.M)
BARE_FIELDS = re.compile(r"(?:[A-Za-z0-9_-]+:[ \t].*\n(?: {4}.*\n)*)+(?=[ \t]*\r?\n)")
"""At the top of a page, MkDocs takes such lines for front matter, though they have no fence."""
_BARE_FIELD = re.compile(rf"^(?:{'|'.join(FIELDS)}):[ \t]+(.*\S)", re.MULTILINE | re.IGNORECASE)
# With no title, these show the name of their kind, in English.
_UNTITLED = {
    Dialect.MKDOCS: re.compile(r"(?:!!!|\?\?\?\+?) ?([A-Za-z]+)(?: +[\w-]+)*(?=[ \t]*[\r\n])"),
    Dialect.OBSIDIAN: re.compile(rf"(?=\[!([A-Za-z]+)){CALLOUT}(?=[^\S\r\n]*[\r\n])"),
}
_NAME_FROM_CODE = re.compile(r"\S*\w[./_@]\w\S*")


class Quoting(Enum):
    NONE = auto()
    """The label lies between quotes that it must not hold."""
    YAML = auto()
    JSON = auto()
    ADDED_IN_QUOTES = auto()
    ADDED = auto()


_WRITERS: dict[Quoting, Callable[[str], str]] = {
    Quoting.NONE: str,
    Quoting.YAML: yaml_dialect.render,
    Quoting.JSON: lambda text: json.dumps(text, ensure_ascii=False),
    Quoting.ADDED_IN_QUOTES: ' "{}"'.format,
    Quoting.ADDED: " {}".format,
}


class Label(NamedTuple):
    start: int
    stop: int
    text: str
    quoting: Quoting = Quoting.NONE
    is_name: bool = False
    """It is not to be translated. It counts as a label all the same, since a translation may be spelled like a name."""

    def written(self, text: str) -> str:
        """Return what must replace this label in the file, for a reader to see `text`."""
        return _WRITERS[self.quoting](text)


def without_quotes(text: str) -> str:
    """Return the text with typographic quotes for its plain ones, which no dialect needs escaped."""
    return re.sub(r'(?<!\S)"(?=\S)', "“", text).replace('"', "”").replace("'", "’").replace("\\", "")


def in_front_matter(text: str) -> Iterator[Label]:
    block = frontmatter.locate(text) if text else None
    if block and block.dialect is yaml_dialect:
        with suppress(yaml.YAMLError, RecursionError):
            yield from _in_yaml(text, block)
    elif not block:
        yield from _quoted(_BARE_FIELD, text, 0, len(text))
    elif block.dialect:
        for found in _FIELD.finditer(text, block.start, block.stop):
            with suppress(ValueError):
                is_json = found[1][0] == '"'
                value = json.loads(found[1]) if is_json else tomllib.loads(f"value = {found[1]}")["value"]
                yield Label(*found.span(1), value, Quoting.JSON)


def _in_yaml(text: str, block: frontmatter.Block) -> Iterator[Label]:
    root = yaml.compose(text[block.start : block.stop], yaml.SafeLoader)
    for key, value in root.value if isinstance(root, yaml.MappingNode) else ():
        if key.value in FIELDS and value.tag == "tag:yaml.org,2002:str" and value.value.strip():
            start, stop = block.start + value.start_mark.index, block.start + value.end_mark.index
            if text[start] != "&":  # Other fields refer to it.
                yield Label(start, start + len(text[start:stop].rstrip()), value.value.strip(), Quoting.YAML)


def in_tag(text: str, start: int, stop: int) -> Iterator[Label]:
    """Yield those of a tag, an expression, or a list of attributes in braces."""
    return _quoted(_IN_TAG, text, start, stop, _NAME_FROM_CODE)


def of_fence(text: str, start: int, stop: int) -> Iterator[Label]:
    return _quoted(_FENCE_TITLE, text, start, stop, _NAME_OF_A_FILE)


def implied_by_directive(text: str, start: int, dialect: Dialect) -> Label | None:
    if dialect in _UNTITLED and (found := _UNTITLED[dialect].match(text, start)):
        quoting = Quoting.ADDED_IN_QUOTES if dialect is Dialect.MKDOCS else Quoting.ADDED
        return Label(found.end(), found.end(), found[1].capitalize(), quoting)
    return None


def _quoted(
    pattern: re.Pattern[str], text: str, start: int, stop: int, name: re.Pattern[str] | None = None
) -> Iterator[Label]:
    for found in pattern.finditer(text, start, stop):
        if (group := found.lastindex) and found[group].strip():
            yield Label(*found.span(group), found[group], is_name=bool(name and name.fullmatch(found[group])))
