"""The pages of a tree: which generator builds each, where its translation goes, and what its links can reach."""

import posixpath
import re
from collections import ChainMap, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from copy import copy
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from harness.errors import Unreadable
from harness.formats.markdown import parse
from harness.formats.markdown.dialect import Dialect

SETTINGS = re.compile(r"(?:^|/)(?:(mkdocs\.ya?ml)|(docusaurus\.config\.[cm]?[jt]s)|\.obsidian/[^/]+)$")
"""It matches the path of a file that marks the root of a site or a vault."""
_DOCS_DIR = re.compile(r"""^docs_dir: *["']?([^"'#\r\n]*[^"'#\s])""", re.MULTILINE)
_I18N_PLUGIN = re.compile(r"^\s*-? *i18n\b", re.MULTILINE)
_FRAGMENT = re.compile(r"""(?:\]\(|\]: *|(?:href|to)=["']?)[^\s#()"']*#([^\s()<>"']+)""")


class Site(NamedTuple):
    root: str
    """The folder that holds its pages. It ends with a slash, unless it is the tree's root."""
    dialect: Dialect
    locales: str | None = None
    """Translations in this folder get URLs that mirror those of their sources."""


class Targets(NamedTuple):
    """What a link can name on a page."""

    anchors: Collection[str]
    headings: list[str]


class Pages:
    def __init__(
        self, files: Collection[str], texts: Mapping[str, str], translation_of: Callable[[str], str | None]
    ) -> None:
        """`texts` has the lane's pages, their translations and the files that `SETTINGS` matches."""
        self.translation_of = translation_of
        self.before = texts
        self.texts = texts
        """The pages as a change leaves them."""
        self.linked_fragments = {unquote(one).lower() for text in texts.values() for one in _FRAGMENT.findall(text)}
        self.is_whole = True
        """If it is not, a link to another file cannot be followed."""
        self._written: Collection[str] = ()
        self._paths = {*files, *(path[: found.start()] for path in files for found in re.finditer("/", path))}
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in files:
            self._by_name[posixpath.basename(path).lower()].append(path)
        self._sites = sorted(set(sites(files, texts)), key=lambda site: (-len(site.root), site.dialect.value))
        self.targets = cache(_targets)

    @classmethod
    def unknown(cls) -> "Pages":
        return cls((), {}, lambda _: None)

    def having(self, written: Mapping[str, str], *, is_whole: bool = True) -> "Pages":
        """Return the same tree with some pages added or replaced."""
        pages = copy(self)
        pages.is_whole = is_whole
        pages.texts, pages._written = ChainMap({**written}, self.before), written.keys()  # type: ignore[arg-type]
        return pages

    def has(self, path: str) -> bool:
        return path in self._paths or path in self._written

    def site_of(self, source: str, output: str) -> Site:
        """Return the site that holds a page or its translation. A README beside a site's settings is not built."""
        for site in self._sites:
            if output.startswith(site.root) and site.locales and output.startswith(site.locales):
                return site
            is_beside_the_settings = site.dialect is Dialect.DOCUSAURUS and "/" not in source.removeprefix(site.root)
            if source.startswith(site.root) and not is_beside_the_settings:
                return site
        return Site("", Dialect.of_name(source))

    def ending_with(self, path: str) -> list[str]:
        """Return the files whose paths end with this one, in any case."""
        ending = f"/{path.lower()}"
        named = {*self._by_name.get(ending.rpartition("/")[2], ()), *self._written}
        return sorted(one for one in named if f"/{one.lower()}".endswith(ending))

    def note(self, name: str, page: str, vault: str) -> str | None:
        """Return the file that a wiki link on `page` opens. Of several, Obsidian takes the exact, then the nearest."""
        folder = posixpath.dirname(page)
        if name.startswith(("./", "../")):
            name = posixpath.normpath(posixpath.join(folder, name))
            return next(filter(self.has, (f"{name}.md", name)), None)
        name = name.lstrip("/")

        def distance(path: str) -> tuple[bool, bool, int]:
            is_exact = path.lower().removesuffix(".md") == f"{vault}{name}".lower().removesuffix(".md")
            return not is_exact, not path.startswith(f"{folder}/"), len(path)

        return min(self.ending_with(f"{name}.md") or self.ending_with(name), key=distance, default=None)


def sites(files: Collection[str], texts: Mapping[str, str]) -> Iterator[Site]:
    for path in files:
        if not (found := SETTINGS.search(path)):
            continue
        folder = path[: found.start() + 1] if found[0].startswith("/") else ""
        if found[1]:
            named = _DOCS_DIR.search(settings := texts.get(path, ""))
            root = f"{posixpath.normpath(folder + (named[1] if named else 'docs'))}/".removeprefix("./")
            yield Site(root, Dialect.MKDOCS, root if _I18N_PLUGIN.search(settings) else None)
        else:
            yield Site(folder, Dialect.DOCUSAURUS, f"{folder}i18n/") if found[2] else Site(folder, Dialect.OBSIDIAN)


def _targets(text: str, dialect: Dialect) -> Targets:
    try:
        document = parse(text, dialect)
    except Unreadable:
        return Targets((), [])
    block_ids = re.findall(r"(?<!\S)\^[\w-]+(?=\s|\Z)", text)
    return Targets({*document.anchors, *block_ids}, [heading.part.source for heading in document.headings])
