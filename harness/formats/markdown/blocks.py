"""markdown-it, taught the blocks that MDX and documentation sites add to Markdown.

Definition lists and footnotes come from its plug-ins. Admonitions, tabs and directives do not: a body here may have
any number of blank lines, and a title must be found at its place in the file.
"""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, fence
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from harness.formats.markdown import markup

_MODULE = re.compile(
    r"""import\s+(["'{*]|[\w$]+\s*,\s*[{*]|(type\s+)?[\w$]+\s+from\s+["']|type\s+\{)"""
    r"|export\s+(const|let|var|function|async|class|default|\{|\*)"
)
_ADMONITION = r"(?:!!!|\?\?\?\+?)[ ]?(?=[\w\"])"
TAB = r"===[!+]{0,2}[ ]+(?=\")"
CALLOUT = r"\[![\w|-]+\][+-]?+"
# A line that a site's generator reads: `:::tip`, `!!! note`, `=== "Tab"`, `--8<-- "file"`, `[TOC]`.
_DIRECTIVE = re.compile(
    rf"(?:#+ +(?=::: ))?:::|///|{_ADMONITION}|{TAB}|{CALLOUT}(?![(\[])|;*-+8<-+|\*\[[^\]]+\]:|\[\[autodoc\]\]"
    r"|(\[TOC\]|\[\[(_TOC_|_TOSP_|toc|TOC|open-in-colab)\]\])\s*$"
)
TITLE = re.compile(
    rf"""(?: (?:{_ADMONITION}|{TAB}) [\w -]* " (.*?) (?:<a[ ]id=[^<>]+></a>)* "
           | :::+ [ ]* [\w-]+ (?: \[ (.*) \] (?:\{{.*\}})? | [ ]+ ([^\s{{].*?) )
           | ///+ [ ]* [\w-]+ [ ]* \| [ ]* (.+?)
           | {CALLOUT} [^\S\r\n]* (\S.*?)
           | \*\[ [^\]]+ \]: [ ]* (\S.*?)
         ) [ \t]* (?=[\r\n]|\Z)""",
    re.VERBOSE,
)
"""It matches a directive that has a title, which is its last group."""
_HAS_INDENTED_BODY = re.compile(f"{_ADMONITION}|{TAB}")
# The lines that are indented under these are settings.
_HAS_OPTIONS = re.compile(r"(?:(?:#+ +)?::: +[\w.:/]+ *|///+ *\w.*)\n[\s>]*:?[a-z_-]+:\s|\[\[autodoc\]\]")
_SNIPPETS = re.compile(r"-+8<-+\n(?:.+\n)+? *-+8<-+(?=\n|\Z)")
_DEFINITION = re.compile(r"""\[[^\[\]^][^\[\]]*\]: +\S+( +["'(].*["')])? *$""")
ATTRIBUTE_LIST = r"\{ ?[#:.][^{}]*\}"
_ATTRIBUTE_LIST = re.compile(ATTRIBUTE_LIST)
_DESCRIPTION = re.compile(r":[ \t]+(?=\S)")
_ELEMENT = re.compile(r"<(/?)([A-Za-z][\w.]*)[^<>]*(?:\{[^{}]*\}[^<>]*)?(?<!/)>")
_SPACE = re.compile(r"[ \t]*")
_TAB_STOP = 4


class _AnyLink(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True  # Nothing is rendered for a browser, and `file:` is a link like any other.


def commonmark() -> MarkdownIt:
    return _AnyLink("commonmark", {"maxNesting": 60}).enable(["table", "strikethrough"])


@cache
def parser() -> MarkdownIt:
    """Return a parser that finds the blocks, and leaves their text unparsed."""
    made = commonmark().use(deflist_plugin).use(footnote_plugin, inline=False, move_to_end=False)
    made.disable(["html_block", "inline"])
    rules = made.block.ruler
    rules.before("table", "indented_child", _indented_child)
    rules.before("fence", "mdx_code_block", _mdx_code_block)
    rules.before("table", "kept", _kept, {"alt": ["paragraph", "reference", "blockquote"]})
    rules.after("kept", "ends_paragraph", _ends_paragraph, {"alt": ["paragraph"]})
    rules.after("deflist", "description", _description)
    return made


def _start(state: StateBlock, line: int) -> int:
    return state.bMarks[line] + state.tShift[line]


def _kept(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Take lines that are no paragraph: a module's code, a directive, or nothing but tags and expressions."""
    if state.is_code_block(line):
        return False
    start = _start(state, line)
    if silent and state.sCount[line] < state.blkIndent and _ATTRIBUTE_LIST.match(state.src, start):
        return False  # It belongs to the paragraph above, and so does not end the list that holds that.
    stop: int | None
    if not silent and not state.level and _MODULE.match(state.src, start):
        kind, stop = "module", _end_of_module(state.src, start)
    elif _DIRECTIVE.match(state.src, start, state.eMarks[line]):
        kind, stop = "directive", _end_of_directive(state, line, end_line)
    else:
        kind, stop = "markup", _end_of_markup(state.src, start)
    if stop is None or silent:
        return stop is not None
    token = state.push(kind, "", 0)
    token.content = state.src[start:stop]
    state.line = min(line + token.content.count("\n") + 1, end_line)
    token.map = [line, state.line]
    if kind == "markup":
        _note_elements(state, token.content)
    elif _HAS_INDENTED_BODY.match(token.content):
        body = state.skipEmptyLines(state.line)
        if body < end_line and state.sCount[body] > state.sCount[line]:
            _parse_at(state, body, end_line, min(state.sCount[body], state.sCount[line] + _TAB_STOP))
    return True


def _note_elements(state: StateBlock, tags: str) -> None:
    for closes, name in _ELEMENT.findall(tags):
        if name.lower() not in markup.VOID or name[0].isupper():
            key = "open_components" if name[0].isupper() else "open_elements"
            state.env[key] = max(state.env.get(key, 0) + (-1 if closes else 1), 0)


def _end_of_directive(state: StateBlock, line: int, end_line: int) -> int:
    start, last = _start(state, line), line
    if snippets := _SNIPPETS.match(state.src, start):
        return snippets.end()
    if _HAS_OPTIONS.match(state.src, start):
        while last + 1 < end_line and state.sCount[last + 1] > state.sCount[line] and not state.isEmpty(last + 1):
            last += 1
    return state.eMarks[last]


def _end_of_module(text: str, at: int) -> int:
    """Return the place of the first blank line that is outside all brackets."""
    depth = 0
    for found in re.compile(r"`[^`]*`|\"[^\"\n]*\"|'[^'\n]*'|[(\[{}\])]|\n[ \t]*\n|\n```").finditer(text, at):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if found[0][0] == "\n" and depth <= 0:
            return found.start()
    return len(text)


def _end_of_markup(text: str, at: int) -> int | None:
    while (end := markup.end_of(text, at)) is not None:
        at = space.end() if (space := _SPACE.match(text, end)) else end
        if text[at : at + 1] in ("", "\n"):
            return at
    return None


def _ends_paragraph(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """End a paragraph at a link's definition or at the last of several terms, as Python-Markdown does."""
    if not silent or state.parentType != "paragraph":
        return False
    is_term = line + 1 < end_line and _DESCRIPTION.match(state.src, _start(state, line + 1))
    if is_term and state.sCount[line + 1] == state.sCount[line] >= state.blkIndent:
        return True
    return bool(_DEFINITION.match(state.src, _start(state, line), state.eMarks[line]))


def _description(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Read a description whose term is a heading or markup, where the plug-in finds no list."""
    if not (found := _DESCRIPTION.match(state.src, _start(state, line), state.eMarks[line])):
        return False
    shift, indent = state.tShift[line], state.sCount[line]
    state.tShift[line] += len(found[0])
    state.sCount[line] += len(found[0].expandtabs(_TAB_STOP))
    _parse_at(state, line, end_line, state.sCount[line])
    state.tShift[line], state.sCount[line] = shift, indent
    return True


def _mdx_code_block(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Read a fence that Docusaurus unwraps as the MDX that it holds."""
    opening = state.src[_start(state, line) : state.eMarks[line]]
    if opening.strip("` ") != "mdx-code-block" or not fence(state, line, end_line, False):
        return False
    after, line_max = state.line, state.lineMax
    state.tokens.pop()
    state.lineMax = after - 1
    state.md.block.tokenize(state, line + 1, after - 1)
    state.line, state.lineMax = after, line_max
    return True


def _indented_child(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """Take indentation as layout, and not as code: in MDX, in a component, and in a block of HTML."""
    if not state.is_code_block(line):
        return False
    is_in_html = state.env.get("open_elements") and (
        not state.isEmpty(line - 1) or state.src[_start(state, line)] == "<"
    )
    if not (state.env["is_mdx"] or state.env.get("open_components") or is_in_html):
        return False
    _parse_at(state, line, end_line, state.sCount[line])
    return True


def _parse_at(state: StateBlock, line: int, end_line: int, indent: int) -> None:
    outer, state.blkIndent = state.blkIndent, indent
    state.md.block.tokenize(state, line, end_line)
    state.blkIndent = outer
