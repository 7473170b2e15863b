"""Take the code out of a model's reply, whatever surrounds it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.code.definitions import Definition
from harness.code.layout import reindent, width_of
from harness.code.source import SourceFile
from harness.formats.text import unix_lines
from harness.languages.protocol import Import, Language
from harness.languages.trees import is_comment

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[\w+#-]*( [^`]*)?$|\s*</?(data|code)\b[^>]*>\s*$")
_GLUED_FENCES = re.compile(r"(?<=[:.] )```\w+$|(?<=[^`\s])```$|</?(pre|code)>", re.MULTILINE)
_BARE = "__bare__"
_MOST_PARSES = 2000
"""A model can babble half-open definitions for as long as it is let."""


@dataclass(frozen=True)
class Written:
    """A definition in a reply."""

    piece: SourceFile
    definition: Definition

    @property
    def scope(self) -> tuple[str, ...]:
        return tuple(name for name in self.definition.scope if name != _BARE)

    @property
    def is_member(self) -> bool:
        """Whether it was written to stand in a class."""
        if self.definition.scope:
            return not self.piece.syntax.has_receivers
        takes_self = not self.definition.names.bound.isdisjoint(self.piece.syntax.self_names)
        return takes_self and self.definition.function is not None


@dataclass(frozen=True)
class ReplyCode:
    definitions: list[Written]
    imports: list[Import]


def code_in(reply: str, language: Language, is_cut_off: bool = False) -> ReplyCode:
    """Every definition and import that parses. In a reply that was cut off, one that runs to the end is not whole."""
    lines = unix_lines(reply).encode(errors="replace").decode().rstrip().split("\n")
    pieces = list(_pieces(lines, language, is_cut_off))
    if not any(piece.definitions for piece in pieces):
        pieces = list(_pieces(_GLUED_FENCES.sub("\n```\n", "\n".join(lines)).split("\n"), language, is_cut_off))
    return ReplyCode(
        [Written(piece, one) for piece in pieces for one in piece.definitions if one.name != _BARE],
        [one for piece in pieces for one in piece.imports],
    )


def _pieces(lines: list[str], language: Language, is_cut_off: bool) -> Iterator[SourceFile]:
    """From each line that could open a definition, the shortest run of lines that parses.

    Fences need no pairing this way, and one inside a string does no harm.
    """
    start = parses = 0
    while start < len(lines):
        following = start + 1
        for end in _possible_ends(lines, start, language) if language.syntax.opener.match(lines[start]) else ():
            if (parses := parses + 1) > _MOST_PARSES:
                return
            if is_cut_off and end == len(lines) and not language.syntax.marks_ends:
                break
            if piece := _parsed("\n".join(lines[start:end]).rstrip(), language):
                yield piece
                following = end
                break
        start = following


def _possible_ends(lines: list[str], start: int, language: Language) -> Iterator[int]:
    """Yield the rows before each fence, and each line that is no deeper than the first."""
    width, last_code = width_of(lines[start]), start
    for row in range(start + 1, len(lines)):
        line = lines[row].strip()
        if not line or (line.startswith(language.syntax.comment) and width_of(lines[row]) <= width):
            continue
        if width_of(lines[row]) <= width or _FENCE.match(line):
            yield last_code + 1
        last_code = row
    yield last_code + 1


def _parsed(text: str, language: Language) -> SourceFile | None:
    for form in language.syntax.forms(reindent(text, language.syntax, ""), _BARE):
        if language.syntax.is_valid(data := f"{form}\n".encode()):
            piece = SourceFile("", language, data)
            is_only_comments = all(map(is_comment, piece.root.named_children))
            return None if is_only_comments else piece
    return None
