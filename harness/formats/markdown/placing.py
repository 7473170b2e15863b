"""Make a translation's links work from where it lies.

A link leads to a page's translation if the tree has that, and else to the page itself. A heading that something links
to keeps its id, so a link to it holds in both languages, whenever either page is translated.
"""

import posixpath
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import quote

from harness.formats.markdown import MarkdownDocument, Splice, anchors, parse, spliced
from harness.formats.markdown.dialect import Dialect
from harness.formats.markdown.links import Kind, Link
from harness.formats.markdown.pages import Pages, Targets

# What a link to a page may leave out of its path.
_ENDINGS = (".md", ".mdx", "/index.md", "/index.mdx", "/README.md", "")
_INDEX = re.compile(r"(/(index|README))?\.(md|markdown)$")
_UNSAFE_IN_A_URL = re.compile(r"""[\s()<>"'#?%,\\|]""")
_UNSAFE_IN_A_WIKI_LINK = re.compile(r"[\s#|^:\\\[\]]+")


class Way(NamedTuple):
    """One place where a link may lead, and how the translation must spell that."""

    address: str
    path: str | None = None
    """It is None if the link names no file that is known, and so stays as it is."""
    source: str | None = None
    """The link leads to this file from the source."""


class Placement:
    """One page, and the place of its translation."""

    def __init__(self, pages: Pages, source_path: str, source: str, output_path: str) -> None:
        self.pages = pages
        self.site = pages.site_of(source_path, output_path)
        self.source = parse(source, self.site.dialect)
        self.source_path, self.output_path = source_path, output_path
        self._mirrors_urls = bool(self.site.locales is not None and output_path.startswith(self.site.locales))

    def pinned(self, text: str) -> str:
        """Return a translation whose headings also have the ids that links know them by."""
        output, dialect = parse(text, self.site.dialect), self.site.dialect
        if len(output.headings) != len(self.source.headings):
            return text
        # Docusaurus asks for ids on a translated site, whose menus and components link to headings too.
        pins_all = dialect is Dialect.DOCUSAURUS and self.source_path != self.output_path
        explicit, pins = set(anchors.explicit(text)), []
        for before, after in zip(self.source.headings, output.headings, strict=True):
            if pins_all:
                wanted = before.ids if after.ids and before.part.kind != "h1" else []
            else:
                linked = (one for one in before.ids if one in self.pages.linked_fragments)
                wanted = [one for one in linked if one not in explicit and one not in after.ids]
            pins += [(after.part.stop, after.part.stop, anchors.pin(one, dialect)) for one in wanted]
        return spliced(text, pins)

    def linked(self, text: str) -> str:
        """Return a translation with each link spelled for this tree. It may have been placed in another before."""
        output = parse(text, self.site.dialect)
        pairs = ((old, new) for _, old, new in self.paired(output) if old and new)
        return spliced(text, (splice for old, new in pairs for splice in self._relinked(output, old, new)))

    def _relinked(self, output: MarkdownDocument, old: Link, new: Link) -> Iterator[Splice]:
        ways = self.ways(old)
        # A page that is not written yet will be translated, so a link to it is left pointing that way.
        usable = (way for way in ways if way.path and self.pages.has(way.path) and self._rest(old, way) is not None)
        way = next(usable, ways[0])
        is_the_same = self.is_spelled(new, way.address)
        # A link that works is left alone, though it may name the heading in the new language.
        if not (is_the_same and self.reaches(new, way.path, way.source)):
            target = way.address + (self._rest(old, way) or old.target[len(old.address) :])
            if target != new.target:
                yield new.start, new.stop, target + (output.wiki_text(new) if new.lacks_text else "")

    def paired(self, output: MarkdownDocument) -> Iterator[tuple[int, Link | None, Link | None]]:
        """Yield each link of the source with the output's, and the number of the block that they are in or after."""
        before, after = _by_block(self.source), _by_block(output)
        for number in sorted({*before, *after}) if len(output.blocks) == len(self.source.blocks) else ():
            yield from ((number, *pair) for pair in self.matched(before[number], after[number]))

    def matched(self, before: Sequence[Link], after: Sequence[Link]) -> Iterator[tuple[Link | None, Link | None]]:
        """Pair links that lead to one file, or its translation. A translation may put them in another order."""
        as_the_model_left_them = sorted(link.target for link in before) == sorted(link.target for link in after)
        left: defaultdict[object, list[Link]] = defaultdict(list)
        for link in after:
            left[self._key(link, link.address)].append(link)
        for old in before:
            addresses = [] if as_the_model_left_them else [way.address for way in self.ways(old)]
            groups = [left[self._key(old, address)] for address in (*addresses, old.address)]
            yield old, _take(groups, old.fragment)
        yield from ((None, new) for group in left.values() for new in group)

    def is_spelled(self, link: Link, address: str) -> bool:
        return self._key(link, link.address) == self._key(link, address)

    def _key(self, link: Link, address: str) -> object:
        """Return what two links share if they name one file. Without the tree, only its name can be compared."""
        path = posixpath.normpath(link._replace(target=address).path)
        name = path if self.pages.is_whole else posixpath.basename(path).partition(".")[0]
        return link.kind, bool(link.fragment), name

    def reaches(self, link: Link, path: str | None, source: str | None) -> bool:
        """Return whether a file has the heading that a link names. `source` is the page that it is a version of."""
        if not (link.fragment and path and source and (targets := self._targets(path, source))):
            return True
        return self._is_an_anchor(link, targets) or _headings_named(link, targets) is not None

    def reached_in_the_source(self, link: Link, source: str | None) -> bool:
        targets = self._targets(source, source, is_source=True) if source else None
        return bool(targets and (self._is_an_anchor(link, targets) or _headings_named(link, targets) is not None))

    def _is_an_anchor(self, link: Link, targets: Targets) -> bool:
        if link.kind is Kind.WIKI and not link.fragment.startswith("^"):
            return False
        ignores_case = self.site.dialect is Dialect.COMMON  # As GitHub does.
        return link.fragment in targets.anchors or (ignores_case and link.fragment.lower() in targets.anchors)

    def _targets(self, path: str, source: str, *, is_source: bool = False) -> Targets | None:
        if is_source and path == self.source_path:
            text: str | None = self.source.text
        else:
            text = (self.pages.before if is_source else self.pages.texts).get(path)
        if text is None:
            return None
        return self.pages.targets(text, self.pages.site_of(source, self.pages.translation_of(source) or path).dialect)

    def _rest(self, link: Link, way: Way) -> str | None:
        """Return what follows the address, or None if the page that this way leads to lacks the link's heading."""
        rest = link.target[len(link.address) :]
        if not (link.fragment and way.path and way.source and self.reached_in_the_source(link, way.source)):
            return rest
        before, after = self._targets(way.source, way.source, is_source=True), self._targets(way.path, way.source)
        if not (before and after) or self._is_an_anchor(link, before):
            return rest if self.reaches(link, way.path, way.source) else None
        # Obsidian has no ids, and names a heading by its words.
        if before.headings == after.headings:
            return rest
        if len(before.headings) != len(after.headings):
            return None
        names = (
            _UNSAFE_IN_A_WIKI_LINK.sub(" ", after.headings[at]).strip() for at in _headings_named(link, before) or ()
        )
        return "".join(f"#{name if link.kind is Kind.WIKI else _quoted(name)}" for name in names)

    def ways(self, link: Link) -> list[Way]:
        """Return where a link of the source may lead from the output, the best first."""
        if not link.path:
            return [Way(link.address, self.output_path, self.source_path)]
        ways = self._ways_to_a_note(link) if link.kind is Kind.WIKI else self._ways_to_a_file(link)
        return list(ways) or [Way(link.address)]

    def _versions(self, path: str) -> list[str]:
        translation = self.output_path if path == self.source_path else self.pages.translation_of(path)
        return list(dict.fromkeys(filter(None, (translation, path))))

    def _ways_to_a_note(self, link: Link) -> Iterator[Way]:
        vault = self.site.root
        if source := self.pages.note(link.path, self.source_path, vault):
            for path in self._versions(source):
                if self.pages.note(link.path, self.output_path, vault) == path:
                    yield Way(link.address, path, source)
                yield Way(path.removeprefix(vault).removesuffix(".md"), path, source)

    def _ways_to_a_file(self, link: Link) -> Iterator[Way]:
        has_a_suffix = bool(posixpath.splitext(link.path)[1]) and not link.path.endswith(".html")
        is_a_url = link.kind is Kind.HTML or (link.kind is Kind.MARKDOWN and not has_a_suffix)
        if link.path.startswith("/"):
            return
        if is_a_url and self._mirrors_urls:
            # MkDocs puts a locale's pages one folder down, and leaves the other files where they are.
            if has_a_suffix and self.site.dialect is Dialect.MKDOCS and self.source_path != self.output_path:
                yield Way("../" + link.address.removeprefix("./"))
            return
        for by_url in (True, False) if is_a_url and self.site.dialect is Dialect.MKDOCS else (False,):
            stem = _joined(_base(self.source_path, by_url), link.path)
            for written, ending in _endings(link):
                if self.pages.has(source := stem.removesuffix(written.rstrip("/")) + ending):
                    yield from self._ways_to(link, source, by_url, ending, written)
                    return
        # The tree need not hold it: a build may write it, and a folder's history holds only what its lanes read.
        is_found_by_name = (
            self.site.dialect.has_wiki_links and not link.path.startswith(".") and self.pages.ending_with(link.path)
        )
        is_a_route = is_a_url and (not has_a_suffix or self.site.dialect is Dialect.DOCUSAURUS)
        if not (is_found_by_name or is_a_route):
            by_url = is_a_url and self.site.dialect is Dialect.MKDOCS
            yield from self._ways_to(link, _joined(_base(self.source_path, by_url), link.path), by_url)

    def _ways_to(self, link: Link, source: str, by_url: bool, ending: str = "", written: str = "") -> Iterator[Way]:
        for path in self._versions(source):
            named = path.removesuffix(ending) + written if path.endswith(ending) else path
            if path == source and (shared := self._from_the_content_root(link, path)):
                yield Way(shared, path, source)
            address = _relative(named, _base(self.output_path, by_url))
            if link.kind is Kind.IMPORT or link.path.startswith("./"):
                address = address if address.startswith("../") else f"./{address}"
            address += "/" * named.endswith("/")
            address = address if link.kind is Kind.IMPORT else _quoted(address)
            yield Way(link.address if self.is_spelled(link, address) else address, path, source)

    def _from_the_content_root(self, link: Link, page: str) -> str | None:
        """Return a link that Docusaurus resolves to a page's translation if it has one, and else to the page.

        A relative link to the source would break the build on the day that the page is translated.
        """
        found = re.match(r".*/docusaurus-plugin-content-[^/]+/(?:current/|version-[^/]+/)?", self.output_path)
        translation = self.pages.translation_of(page) or ""
        if found and link.kind is Kind.MARKDOWN and translation.startswith(found[0]):
            return _quoted(translation[found.end() - 1 :])
        return None


def _by_block(document: MarkdownDocument) -> defaultdict[int, list[Link]]:
    grouped = defaultdict(list)
    for link in document.links:
        grouped[bisect_right(document.blocks, link.start, key=lambda part: part.start)].append(link)
    return grouped


def _take(groups: Sequence[list[Link]], fragment: str) -> Link | None:
    """Remove and return the first link that has this fragment, or else the first of all."""
    for group in groups:
        for index, link in enumerate(group):
            if link.fragment == fragment:
                return group.pop(index)
    return next((group.pop(0) for group in groups if group), None)


def _endings(link: Link) -> list[tuple[str, str]]:
    """Return the ends that a link's path may have, each with the end of the file's path that it then stands for."""
    if link.path.endswith(".html"):
        return [("", ""), (".html", ".md")]
    slash = "/" * link.path.endswith("/")
    return [(slash, ending) for ending in (_ENDINGS if link.kind is not Kind.IMPORT else ("",))]


def _base(page: str, by_url: bool) -> str:
    """Return the folder that a page's links start from. MkDocs gives each page a folder of its own."""
    return _INDEX.sub("", f"/{page}")[1:] if by_url else posixpath.dirname(page)


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def _relative(path: str, folder: str) -> str:
    """Return the way from a folder to a path, which may lie above the tree."""
    root = "/_" * (path.count("../") + 2)
    return posixpath.relpath(f"{root}/{path}", f"{root}/{folder}")


def _quoted(path: str) -> str:
    return _UNSAFE_IN_A_URL.sub(lambda found: quote(found[0]), path)


def _headings_named(link: Link, targets: Targets) -> list[int] | None:
    """Return the places of the headings that a link names by their words, or None if one is not there."""

    def key(text: str) -> list[str]:
        return re.findall(r"[^\W_]+", text.casefold())

    if link.kind is not Kind.WIKI and re.fullmatch(r"[^\sA-Z]*", link.fragment):
        return None  # It is an id.
    keys, names = list(map(key, targets.headings)), list(map(key, link.fragment.split("#")))
    return [keys.index(name) for name in names] if all(name in keys for name in names) else None
