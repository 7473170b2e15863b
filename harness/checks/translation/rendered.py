"""What a reader sees of a page, found by rendering it. This has none of the splitter's rules, so it finds its gaps."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from html.parser import HTMLParser

from markdown_it import MarkdownIt
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from harness.checks.subject import Problem
from harness.checks.translation.pairs import Text
from harness.errors import Unreadable
from harness.formats import frontmatter
from harness.formats.markdown import MarkdownDocument
from harness.formats.markdown.blocks import commonmark
from harness.formats.markdown.links import Kind, Link
from harness.formats.text import one_line, unix_lines

_FIELDS = ("title", "description")
_SHOWN_ATTRIBUTES = ("alt", "title", "label", "placeholder")
_UNKNOWN = " $ "
"""It stands for code or an expression. It is no word, and a link that holds it is no path."""
# The renderer has no plug-in for these, so each is written as something that it knows.
_REWRITES = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"^([ \t>]*)#+ +(?=::: )", r"\1"),
        (r'^([ \t>]*)===[!+]* +(?=")', r"\1!!! tab "),
        (r"^([ \t>:]*(?:!!!|\?\?\?\+?) +)[\w -]+$", r'\1note ""'),
        (r"^([ \t>]*)(?:::: +[\w.:/]+(?=\s+:?[a-z_-]+:\s)|\[\[autodoc\]\].*)(?:\n\1[ \t]+\S.*)+", r"\1"),
        (r"^([ \t>]*)///+ *[\w-]+ *\|?(.*)(?:\n\1[ \t]+[^\s:]*[:-](?:\s.*)?$)*", r"\1\2"),
        (r"^([ \t>]*)(?::::+ *[\w.-]*|\[![\w|-]+\][+-]?|\*\[[^\]]+\]:|;*-+8<-+.*|\[\[autodoc\]\].*)", r"\1"),
        (r"\\[\[(](?:(?!\n\n|\\[\[(])[^`])*?\\[\])]|\\begin(\{[\w*]+\})[^`]{0,5000}?\\end\1", _UNKNOWN),
        (r"^(?= *\[[^\]\n]+\]: |import |export )", "\n"),
        (r"!\[\[[^\]\n]*\]\]|\[\[[^\]|\n]*\||(?<=\])\[[^\]\n]*\](?=\W)(?![(:])|\[[^\]\n]*\]\[\]", ""),
    )
]
_HIDDEN = re.compile(
    r"<(pre|code|script|style|svg|math|kbd|samp|textarea|CodeBlock)\b[^<>]*(?<!/)>.*?</\1>"
    r"|(?:<|&lt;)!--.*?--(?:>|&gt;)|%%.*?%%|\$\$.*?\$\$|\$[^$\n]+\$"
    r"|\{[{%-]+(?:&lt;|%)? *(highlight|raw)\b.*?(?:/|end)\2[^}]*\}+",
    re.DOTALL,
)
_MODULE = re.compile(r"<p>(?:import|export) .*?</p>", re.DOTALL)
_EXPRESSION = re.compile(r"\{[^{}]*\}")
_DEEPEST = 20
_BROKEN_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_CODE_OR_NAME = re.compile(r":[\w+-]+:|\[[\^@][^\]]*\]|(?<!\w)[#^@][\w/-]+|(?<![\w-])[\w-]+::|\+\+\S+\+\+|\w+://\S+")
_LEAST_WORDS = 2


class _Rendering(HTMLParser):
    def __init__(self, document: MarkdownDocument) -> None:
        super().__init__()
        self.links: list[Link] = []
        self._pieces = list(_shown_fields(document.text))
        body = unix_lines(document.text[document.body_start :])
        for pattern, replacement in _REWRITES:
            body = pattern.sub(replacement, body)
        html = _HIDDEN.sub(_UNKNOWN, _renderer().render(body))
        for _ in range(_DEEPEST):
            html = _EXPRESSION.sub(_UNKNOWN, html)
        self.feed(_MODULE.sub(_UNKNOWN, html))
        self.close()

    @property
    def lines(self) -> list[str]:
        text = _CODE_OR_NAME.sub(" ", _BROKEN_TAG.sub(" ", "".join(self._pieces)))
        return [" ".join(line.split()) for line in text.split("\n")]

    def handle_data(self, data: str) -> None:
        self._pieces.append(data)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._pieces.append("\n")
        for name, value in attrs:
            if value and name in _SHOWN_ATTRIBUTES:
                self._pieces.append(f"{value}\n")
            elif value and name in ("src", "href") and "%7B" not in value:
                self.links.append(Link(0, 0, value, Kind.HTML))

    def handle_endtag(self, tag: str) -> None:
        self._pieces.append("\n")


render = lru_cache(maxsize=2)(_Rendering)


def unsent(source: MarkdownDocument, output: MarkdownDocument) -> Iterator[Problem]:
    """Yield each line that a reader sees in the source's words, and that lies in no part. Other rules judge those."""
    before, after = set(render(source).lines), render(output).lines
    before -= {part.label.text for part in output.parts if part.label}  # A link's tooltip is shown at each use.
    in_no_part = Counter(word for line in after for word in _words(line))
    in_no_part -= Counter(word for part in output.parts for word in _words(part.prose.words))
    for line in after:
        if line in before and _is_prose(line) and Counter(_words(line)) <= in_no_part:
            yield Problem(
                f'"{one_line(line, 80)}" is left untranslated: it could not be told from the markup round it. '
                "Give it a paragraph of its own in the source."
            )


def _is_prose(line: str) -> bool:
    """One word may be a name from code, so it counts only if it is spelled like a title."""
    word = line.rstrip(".:!?")
    is_a_title = word.isalpha() and word.istitle() and len(word) > 1
    return is_a_title or min(len(Text(line).words), len(_words(line))) >= _LEAST_WORDS


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]{2,}", text)


def _shown_fields(text: str) -> Iterator[str]:
    with suppress(Unreadable):
        fields = frontmatter.read(frontmatter.split(text)[0].encode()).fields
        values = (fields.get(name) for name in _FIELDS)
        yield from (_EXPRESSION.sub(" ", value) + "\n" for value in values if isinstance(value, str))


@cache
def _renderer() -> MarkdownIt:
    made = commonmark().use(admon_plugin).use(deflist_plugin).use(footnote_plugin)
    return made.disable("html_block")  # As in MDX, what a block of HTML holds is Markdown.
