"""The ids that generators give to headings, and the markup that keeps one when its heading's words change."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from html import escape

from harness.formats.markdown.dialect import Dialect

PIN = re.compile(r'<a id="[^"<>]*"></a>| \\\{#[^{}\s]+\}')
_IN_BRACES = re.compile(r"\{(?::|/\*)? *(?:[^{}\s]+ +){0,9}#([^{}\s*]+)[^{}\n]*\}")
OWN_ID = re.compile(rf"{_IN_BRACES.pattern}|\[\[([^\[\]]+)\]\]")
"""After a heading, it takes the place of the id that its words would give."""
_ANY_ID = re.compile(r"""<[A-Za-z][^<>]*?\s(?:id|name)=["']([^"']+)["']""")
_EMOJI = re.compile(r"(?<!\w):[a-z][a-z0-9_+-]+:(?!\w)")


def pin(anchor: str, dialect: Dialect) -> str:
    # Docusaurus checks links against heading ids, and takes an escaped brace whatever its MDX settings.
    return f" \\{{#{anchor}}}" if dialect is Dialect.DOCUSAURUS else f'<a id="{escape(anchor)}"></a>'


def explicit(text: str) -> Iterator[str]:
    for found in (*_ANY_ID.finditer(text), *_IN_BRACES.finditer(text)):
        yield found[found.lastindex or 0]


def of_headings(titles: Iterable[str], dialect: Dialect) -> list[list[str]]:
    """Return the ids that each heading may get, the likeliest first. Where the generator is unknown, any may count."""
    titles = list(titles)
    github = _numbered(titles, _github, "-")
    if dialect is Dialect.DOCUSAURUS:
        return [[slug] for slug in github]
    python, unicode = _numbered(titles, _python_markdown, "_"), _numbered(titles, _pymdownx, "_")
    return [list(dict.fromkeys(filter(None, slugs))) for slugs in zip(github, python, unicode, strict=True)]


def of_tab(title: str, heading_ids: Iterable[str]) -> list[str]:
    """Return the ids that MkDocs may give a tab: its own, alone or after that of the heading above it."""
    own = dict.fromkeys((_python_markdown(title), _pymdownx(title)))
    return [*own, *(f"{heading}-{slug}" for heading in heading_ids for slug in own)]


def _numbered(titles: Iterable[str], slugify: Callable[[str], str], separator: str) -> list[str]:
    taken: dict[str, int] = {}
    for stem in map(slugify, titles):
        slug = stem
        while slug in taken:
            taken[stem] += 1
            slug = f"{stem}{separator}{taken[stem]}"
        taken[slug] = 0
    return list(taken)


def _github(title: str) -> str:
    kept = (mark for mark in title.lower() if mark in " -_" or unicodedata.category(mark)[0] in "LMN")
    return "".join(kept).replace(" ", "-")


def _python_markdown(title: str) -> str:
    letters = unicodedata.normalize("NFKD", _EMOJI.sub("", title)).encode("ascii", "ignore").decode()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", letters).strip().lower())


def _pymdownx(title: str) -> str:
    return _github(_EMOJI.sub("", title).strip())
