"""Find the documentation site in a repo, and say where its generator looks for a translation."""

import posixpath
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError, Unreadable
from harness.formats import locales
from harness.formats.markdown.dialect import Dialect
from harness.formats.markdown.pages import SETTINGS, Site, sites
from harness.host.on_disk import OnDisk
from harness.host.repo import open_repo
from harness.policy import globs

_NOT_ITS_OWN = re.compile(r"(?:^|/)(?:tests?|examples?|fixtures|templates?|node_modules|vendor|\.obsidian)/")
_LOCALE = re.compile(r"[a-z]{2}(?:[-_][A-Za-z]{2,4}){0,2}")
_SOURCE_LOCALE = "en"
_ENTRY_PAGES = ("index.md", "README.md")
_LISTED_LOCALE = re.compile(rf"""\blocale: *["']?({_LOCALE.pattern})\b""")
_BY_FOLDER = re.compile(r"""^\s*docs_structure: *["']?folder""", re.MULTILINE)
_DOCS_PATH = re.compile(
    r"""(?:\bdocs["']?\s*:|plugin-content-docs["'],)[^{}\[\],]*\{(?:[^{}]|\{[^{}]*\})*?\bpath: *["']([^"']+)"""
)
_LOCALES = re.compile(r"\blocales: *\[([^\]]*)")
_AS_ONE_SITE = {
    r"^nav:": "The menu is set by nav in {}. Name the translated pages there, or in not_in_nav.",
    r"^\s*-? *mkdocstrings\b": "A page of mkdocstrings and its translation define the same names, which a strict build "
    "refuses. Leave such pages out of the lane's inputs.",
}
"""What to tell the person of a setting, where the translation is built along with its source."""


class Layout(NamedTuple):
    inputs: list[str]
    output: str
    advice: list[str]
    least_items: int = 0
    """A run must take this many pages, if the site cannot be built with only some of them."""


async def layout_of(path: Path, tag: str) -> Layout | None:
    """Return the layout of the repo's site, if it has one with pages. Of several, that nearest the root counts."""
    try:
        repo = await open_repo(path.expanduser())
    except HarnessError:  # It need not be there yet, and `doctor` will say so.
        return None
    files = await repo.git.fields("ls-files", "-z")
    pages = [name for name in files if name.endswith((".md", ".mdx", ".markdown"))]
    found = (name for name in files if SETTINGS.search(name) and not _NOT_ITS_OWN.search(name))
    for name in sorted(found, key=lambda name: name.count("/")):
        settings = OnDisk(repo.path).read(name)
        [site] = sites([name], {name: settings})
        lay_out = _docusaurus if site.dialect is Dialect.DOCUSAURUS else _mkdocs
        if layout := lay_out(site, name, settings, pages, tag):
            return layout
    return None


def _docusaurus(site: Site, name: str, settings: str, pages: Collection[str], tag: str) -> Layout | None:
    named = (*_DOCS_PATH.findall(settings), "docs", "../docs")
    folders = (posixpath.normpath(posixpath.join(site.root, one)) + "/" for one in named)
    if not (docs := next((folder for folder in folders if _below(folder, pages)), None)):
        return None
    listed = _as_listed(tag, re.findall(r"[\w-]+", " ".join(_LOCALES.findall(settings))))
    output = f"{site.locales}{listed or tag}/docusaurus-plugin-content-docs/current/{_path_below(docs)}"
    advice = [] if listed else [f'To publish the translation, add "{tag}" to i18n.locales in {name}.']
    return Layout(_globs(docs, ".md", ".mdx"), output, advice, len(_below(docs, pages)))


def _mkdocs(site: Site, name: str, settings: str, pages: Collection[str], tag: str) -> Layout | None:
    docs, below = site.root, _below(site.root, pages)
    if not below:
        return None
    locale, advice = tag, []
    if site.locales is not None:
        if listed := _as_listed(tag, _LISTED_LOCALE.findall(settings)):
            locale = listed
        else:
            advice.append(f'To publish the translation, add "locale: {tag}" to the languages of i18n in {name}.')
    else:
        advice += (text.format(name) for sign, text in _AS_ONE_SITE.items() if re.search(sign, settings, re.MULTILINE))
    if site.locales is not None and not _BY_FOLDER.search(settings):
        return Layout(*_by_suffix(docs, below, locale), advice)
    if _below(source := f"{docs}{_SOURCE_LOCALE}/", pages) and not _is_a_translation(_SOURCE_LOCALE, below):
        return Layout(_globs(source, ".md", ".markdown"), f"{docs}{locale}/{_path_below(source)}", advice)
    # All languages share one folder, so that no lane takes another's output for a source.
    folders = {page.partition("/")[0] for page in below if "/" in page}
    left_out = ["translations", *sorted(folder for folder in folders if _is_a_translation(folder, below))]
    inputs = [*_globs(docs, ".md", ".markdown"), *(f"!{_inside(docs + folder)}**" for folder in left_out)]
    return Layout(inputs, f"{docs}translations/{locale}/{_path_below(docs)}", advice)


def _by_suffix(docs: str, pages: Sequence[str], locale: str) -> tuple[list[str], str]:
    """To mkdocs-static-i18n, two letters before `.md` are a locale. A source may have its own there."""
    inputs = [*_globs(docs, ".md"), "!*.[a-z][a-z].md", "!*.[a-z][a-z][-_][A-Z]*.md"]
    if not any(page.endswith(f".{_SOURCE_LOCALE}.md") for page in pages):
        return inputs, f"{{dir}}/{{stem}}.{locale}.md"
    return [*inputs, *_globs(docs, f".{_SOURCE_LOCALE}.md")], f"{{dir}}/{{stem:.{_SOURCE_LOCALE}}}.{locale}.md"


def _is_a_translation(folder: str, pages: Sequence[str]) -> bool:
    """Return whether a folder is named for a language and repeats the site's pages. `os/` and `it/` may be topics."""
    if not (_LOCALE.fullmatch(folder) and set(_below(f"{folder}/", pages)).difference(_ENTRY_PAGES) & set(pages)):
        return False
    try:
        return bool(locales.named(folder))
    except Unreadable:
        return False


def _as_listed(tag: str, listed: Sequence[str]) -> str | None:
    """Return the site's own spelling of a language's tag."""
    return next((one for one in listed if one.lower().replace("_", "-") == tag.lower()), None)


def _below(folder: str, pages: Collection[str]) -> list[str]:
    return [page.removeprefix(folder) for page in pages if page.startswith(folder)]


def _inside(folder: str) -> str:
    return globs.literal(folder).rstrip("/") + "/"


def _globs(folder: str, *suffixes: str) -> list[str]:
    return [f"{_inside(folder)}**/*{suffix}" for suffix in suffixes]


def _path_below(folder: str) -> str:
    return f"{{path:{folder.rstrip('/')}}}" if folder else "{path}"
