"""Markdown task lists."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.formats import frontmatter

_BOX = re.compile(r"\[(.)\]\s+(\S.*)", re.DOTALL)
_STRUCK = re.compile(r"[*_]*(?:(~~?)(?=\S)(.+?)(?<=\S)\1(?!\w)|<(del|s|strike)>(.+?)</\3>)[*_]*\s*", re.DOTALL)
_LABEL = re.compile(r"(\*\*|__)[^\n]+\1:?|[^\n]+:")
_LONGEST_PLACE = 200


class Box(NamedTuple):
    title: str
    """The paragraph that follows the box."""
    text: str
    """This is the title with the notes that are indented under it, up to the next box."""
    place: tuple[str, ...]
    """These are the headings and the list items that it stands under, from the outermost."""
    is_open: bool
    """It is not ticked, and neither it nor anything that it stands under is struck out."""


class _Ancestor(NamedTuple):
    words: str
    is_struck: bool

    @classmethod
    def of(cls, text: str) -> "_Ancestor":
        return cls(" ".join(text.split())[:_LONGEST_PLACE], _is_struck(text))


def _is_struck(text: str) -> bool:
    """A remark may follow what is struck out. Longer words that follow at once take its place."""
    if not (found := _STRUCK.match(text)):
        return False
    rest = text[found.end() :]
    return not rest[:1].isalnum() or len(rest) < len(found[2] or found[4])


def boxes(text: str) -> Iterator[Box]:
    """Yield every box, in order. One in a code block or a comment is none."""
    from markdown_it import MarkdownIt

    text = frontmatter.split(text)[1]
    lines, tokens = text.split("\n"), MarkdownIt().disable("inline").parse(text)
    headings: dict[str, _Ancestor] = {}
    label: list[_Ancestor] = []
    parents: dict[int, _Ancestor] = {}
    found = []
    for token, second, third in zip(tokens, tokens[1:], tokens[2:], strict=False):
        parents = {level: one for level, one in parents.items() if level < token.level}
        if token.type == "heading_open" and not parents:
            headings = {tag: one for tag, one in headings.items() if tag < token.tag}
            headings[token.tag], label = _Ancestor.of(second.content), []
        elif token.type == "paragraph_open" and not token.level:  # A line such as "Parser:" serves as a heading.
            label = [_Ancestor.of(second.content.strip("*_:"))] if _LABEL.fullmatch(second.content) else []
        elif token.type == "list_item_open" and token.map and second.map and third.type == "inline":
            above, box = [*headings.values(), *label, *parents.values()], _BOX.match(third.content)
            parents[token.level] = itself = _Ancestor.of(box[2] if box else third.content)
            if box:
                is_open = box[1].isspace() and not any(one.is_struck for one in (*above, itself))
                place = tuple(one.words for one in above if one.words)
                found.append((token.map, second.map[1], Box(" ".join(box[2].split()), box[2], place, is_open)))
    next_starts = [span[0] for span, _, _ in found[1:]] + [len(lines)]
    for (span, notes_start, one), next_start in zip(found, next_starts, strict=False):
        yield one._replace(text="\n".join([one.text, *lines[notes_start : min(span[1], next_start)]]).strip())
