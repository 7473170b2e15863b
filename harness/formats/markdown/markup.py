"""Find the end of a tag or an expression. JSX nests, and quotes its brackets, so a pattern alone cannot."""

import re
from collections.abc import Iterable

VOID = {"area", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
"""These elements have no closing tag."""
# These elements hold code or data, and no prose.
_VERBATIM = re.compile(
    r"<(script|style|pre|textarea|code|kbd|samp|svg|math|CodeBlock)(?=[\s>])[^<>]*(?<!/)>.*?</\1\s*>"
    r"|<!--.*?-->|\{/\*.*?\*/\}|%%.*?%%|\$\$.*?\$\$"
    r"|\\begin\{([a-zA-Z*]+)\}.*?\\end\{\2\}"
    r"|\{\{[<%] *highlight.*?/highlight *[>%]\}\}|\{%-? *(highlight|raw).*?end\3 *-?%\}",
    re.DOTALL,
)
_BRACKETED = re.compile(r"\\\[((?:(?!\n[ \t]*\n|\\\[).)+?)\\\]", re.DOTALL)
# CommonMark writes plain brackets the same way, as in `\[optional\]`.
_FORMULA = re.compile(r"\\[A-Za-z]{2}|[=^]|\w_[{\w]\b|\A\s.*\s\Z|\A(?!.*[^\W\d_]{3}).*[-+*/<>]", re.DOTALL)
_TAG_NAME = re.compile(r"<(/?)([A-Za-z][\w.:-]*)(?=[\s/>])")
_TAG_START = re.compile(r"</?(?:[A-Za-z][\w.:-]*(?=[\s/>])|(?=>))|<![A-Z]")
_IN_TAG = re.compile(r"""=\s*("[^"]*"|'[^']*')|[<>{]""")
_IN_BRACES = re.compile(r""""(?:\\.|[^"\\\n])*"|(?<!\w)'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`|[{}]""", re.DOTALL)
# How far an end is looked for, which bounds the cost of each bracket that has none.
_REACH, _DEEPEST = 50_000, 20


def end_of(text: str, at: int) -> int | None:
    """Where the tag, {expression}, comment or formula that starts at `at` ends. None if none starts there."""
    if found := _VERBATIM.match(text, at, at + _REACH):
        return found.end()
    if found := _BRACKETED.match(text, at, at + _REACH):
        return found.end() if _FORMULA.search(found[1]) else None
    return _end_of_braces(text, at) if text.startswith("{", at) else end_of_tag(text, at)


def end_of_tag(text: str, at: int) -> int | None:
    found = _TAG_START.match(text, at)
    return _end_of_attributes(text, found.end()) if found else None


def unpaired(pieces: Iterable[str]) -> list[str]:
    """Return the tags among these pieces of markup that are left when each properly nested pair is taken out."""
    left: list[str] = []
    for piece in pieces:
        found = _TAG_NAME.match(piece)
        if not found or found[2] in VOID or piece.endswith("/>") or _VERBATIM.match(piece):
            continue
        if found[1] and left[-1:] == [found[2]]:
            left.pop()
        else:
            left.append(found[1] + found[2])
    return left


def _end_of_attributes(text: str, at: int) -> int | None:
    while (found := _IN_TAG.search(text, at, at + _REACH)) and found[0] != "<":
        if found[0] == ">":
            return found.end()
        end = _end_of_braces(text, found.start()) if found[0] == "{" else found.end()
        if end is None:
            break
        at = end
    return None


def _end_of_braces(text: str, at: int) -> int | None:
    depth = 0
    for found in _IN_BRACES.finditer(text, at, at + _REACH):
        depth += (found[0] == "{") - (found[0] == "}")
        if not depth:
            return found.end()
        if depth > _DEEPEST:
            break
    return None
