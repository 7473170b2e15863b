"""Take the code out of a model's reply, whatever surrounds it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import Generic, NamedTuple, TypeVar

from harness.code import prose
from harness.code.definitions import Definition
from harness.code.flaws import Flaw, Unspliceable
from harness.code.layout import reindent, tokens_in, width_of
from harness.code.names import Names, names_in
from harness.code.parts import Statement, import_statements, statements_in
from harness.code.source import SourceFile
from harness.formats.text import unix_lines
from harness.languages.imports import Import
from harness.languages.syntax import Kind
from harness.languages.trees import Node, is_comment, text_of

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[\w+#./:-]*( [^`]*)?$|\s*</?(data|code)\b[^>]*>\s*$")
_BARE_ELISION = re.compile(
    r"(?im)^([ \t]*)((?:\.\.\.|…) *\(?(?:existing|rest|remaining|other|unchanged|same)\b[\w .…)]*)$"
)
_GLUED_FENCES = re.compile(r"(?<=[:.] )```\w+$|(?<=[^`\s])```$|</?(pre|code)>", re.MULTILINE)
_GOES_ON = re.compile(r"\s*((else|elif|except|finally|catch)\b|\.\w|\?|&&|\|\|)")
_PATH = re.compile(r"[\w@./-]*\w\.\w+")
_HEADING = re.compile(rf"\W*((file|path|in)\W+)?{_PATH.pattern}\W*(\([\w ,-]*\)\W*)?", re.IGNORECASE)
_BARE = "__bare__"
_MOST_ENDS = 300
_MOST_VAIN_PARSES = 2000
"""A model can babble half-open definitions for as long as it is let."""

Code = TypeVar("Code", bound=Definition | Statement, covariant=True)


@dataclass(eq=False)
class Block:
    """A stretch of a reply that is all about one thing: most often, what one fence holds."""

    path: str = ""
    """The file that the reply says it is for, if that is one of those shown."""
    is_example: bool = False
    is_fenced: bool = False
    is_whole: bool = True
    owner: str = ""
    """The class that the reply says its methods are in."""
    lead_in: str = ""
    """What the reply says between the code before it and this."""
    lines: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Written(Generic[Code]):
    """A definition or a loose statement in a reply."""

    piece: SourceFile
    part: Code
    block: Block
    rows: range
    """Its place among the lines of its block."""

    @cached_property
    def scope(self) -> tuple[str, ...]:
        written = tuple(name for name in self.part.scope if name != _BARE)
        return written or ((self.block.owner,) if self.block.owner and self.is_member else ())

    @cached_property
    def names(self) -> Names:
        part = self.part
        return part.names if isinstance(part, Definition) else names_in(part.node, self.piece.syntax)

    @property
    def text(self) -> str:
        return self.piece.text(self.part.start, self.part.end)

    @property
    def is_member(self) -> bool:
        """Whether it was written to stand in a class."""
        part = self.part
        if part.scope:
            return not self.piece.syntax.has_receivers
        function = part.function if isinstance(part, Definition) else None
        first = re.search(r"(?:'\w+|mut\b|\W)*(\w*)", text_of(function and function.child_by_field_name("parameters")))
        return bool(first and first[1] in self.piece.syntax.self_names)

    @property
    def is_property(self) -> bool:
        """Whether it is assigned to an object that is named before it, as `Cart.prototype.size` is."""
        return isinstance(self.part, Definition) and self.piece.code[: self.part.name_start].endswith(b".")

    def holds(self, other: "Written[Definition | Statement]") -> bool:
        return self.piece is other.piece and self.part.start <= other.part.start and other.part.end <= self.part.end


class WrittenImport(NamedTuple):
    imported: Import
    block: Block
    rows: range


@dataclass(frozen=True)
class ReplyCode:
    blocks: list[Block] = field(default_factory=list)
    definitions: list[Written[Definition]] = field(default_factory=list)
    statements: list[Written[Statement]] = field(default_factory=list)
    imports: list[WrittenImport] = field(default_factory=list)

    @cached_property
    def prose(self) -> str:
        """What the reply says around its fences."""
        has_fences = any(block.is_fenced for block in self.blocks)
        return "\n".join(line for block in self.blocks if has_fences and not block.is_fenced for line in block.lines)

    @cached_property
    def in_order(self) -> list[Written[Definition | Statement]]:
        number = {block: index for index, block in enumerate(self.blocks)}
        every: list[Written[Definition | Statement]] = [*self.statements, *self.definitions]
        return sorted(every, key=lambda one: (number[one.block], one.rows.start, one.part.start, -one.part.end))


def code_in(reply: str, files: Sequence[SourceFile], is_cut_off: bool = False) -> ReplyCode:
    """Return all the code that parses, in a reply about some files. It is read in the language of the first.

    In a reply that was cut off, what runs to the end is not whole.
    """
    text = unix_lines(reply).encode(errors="replace").decode().rstrip()
    text = _BARE_ELISION.sub(lambda mark: _as_a_comment(mark, files), text)
    code = _Reader(text, files, is_cut_off).read()
    if not code.definitions and (unglued := _GLUED_FENCES.sub("\n```\n", text)) != text:
        return _Reader(unglued, files, is_cut_off).read()
    return code


def _as_a_comment(mark: re.Match[str], files: Sequence[SourceFile]) -> str:
    """A mark for code that is left out would not parse, and so would seem to end its definition."""
    is_the_files_own = any(mark[2].encode() in file.code for file in files)
    return mark[0] if is_the_files_own else f"{mark[1]}{files[0].syntax.comment} {mark[2]}"


class _Reader:
    """Reads from each line the shortest run of lines that parses, unless all the rest of its block does.

    So fences need no pairing, and one inside a string does no harm.
    """

    def __init__(self, text: str, files: Sequence[SourceFile], is_cut_off: bool) -> None:
        self._lines, self._files, self._is_cut_off = text.split("\n"), files, is_cut_off
        self._language, self._syntax = files[0].language, files[0].syntax
        self._has_fences = any(map(_FENCE.match, self._lines))
        self._code = ReplyCode([Block()])
        self._classes = {name for file in files for one in file.definitions for name in one.scope}
        self._vain_parses = 0
        self._broken_width: int | None = None
        """The depth of a definition that did not parse. What is deeper than that is only its inside."""

    def read(self) -> ReplyCode:
        row = 0
        while row < len(self._lines):
            if self._vain_parses > _MOST_VAIN_PARSES:
                if self._is_cut_off:
                    break
                raise Unspliceable(Flaw.BAD_SYNTAX)  # To use what was read would be to do a part of the work.
            if self._is_boundary(line := self._lines[row]):
                self._begin_block(line)
                row += 1
            else:
                end = self._take(row) if line.strip() else row + 1
                self._code.blocks[-1].lines += self._lines[row:end]
                row = end
        self._code.blocks[-1].is_whole = not self._is_cut_off
        for block in self._code.blocks:  # A comment at the top may name the class, too.
            if (top := "".join(block.lines[:1])).lstrip().startswith(self._syntax.comment):
                block.owner = block.owner or prose.owner_in(top, self._classes)
        return self._code

    def _is_boundary(self, line: str) -> bool:
        """Return whether a line is a fence, names a file, or is a comment of the model's that announces an example."""
        if _FENCE.match(line):
            return True
        is_comment_line = line.startswith(self._syntax.comment)
        if is_comment_line or not self._code.blocks[-1].is_fenced:
            is_heading = _HEADING.fullmatch(line) and (self._path_in(line) or self._names_another_file(line))
            if is_heading or (is_comment_line and prose.announces_an_example(line) and len(line.split()) <= 5):
                return not any(line.encode() in file.code for file in self._files)
        return False

    def _begin_block(self, line: str) -> None:
        last, self._broken_width = self._code.blocks[-1], None
        if not _FENCE.match(line):
            path = self._path_in(line)
            block = Block(path, not path, last.is_fenced, lead_in=last.lead_in if last.is_fenced else self._said())
        elif last.is_fenced:
            block = Block()
        else:
            last_line = next((one for one in reversed(last.lines) if one.strip()), "")
            path = self._path_in(line) or self._path_in(last_line) or last.path
            is_example = last.is_example or prose.announces_an_example(_PATH.sub("", last_line))
            is_second_choice = bool(self._code.definitions) and prose.offers_an_alternative(self._said())
            block = Block(path, is_example or is_second_choice, is_fenced=True, lead_in=self._said())
            block.owner = prose.owner_in(last_line, self._classes)
        self._code.blocks.append(block)

    def _said(self) -> str:
        """Return the prose since the last fence."""
        last = self._code.blocks[-1]
        return "\n".join([last.lead_in, *last.lines])

    def _names_another_file(self, line: str) -> bool:
        """Return whether a line names a source file that was not shown, such as one of tests."""
        paths = [word for word in _PATH.findall(line) if word.endswith(self._language.suffixes)]
        return bool(paths) and not any(is_same_path(file.path, path) for file in self._files for path in paths)

    def _path_in(self, line: str) -> str:
        """Return the one file that a line names, by its whole path or by the end of it."""
        paths: set[str] = set()
        for word in (word.removeprefix("./") for word in _PATH.findall(line)):
            exact = [file.path for file in self._files if file.path == word]
            paths.update(exact or (file.path for file in self._files if is_same_path(file.path, word)))
        return paths.pop() if len(paths) == 1 else ""

    def _take(self, start: int) -> int:
        """Read the code that starts at a row, if any does, and return the row after it."""
        line, block = self._lines[start], self._code.blocks[-1]
        is_opener = bool(self._syntax.opener.match(line))
        if self._broken_width is not None and width_of(line) <= self._broken_width:
            self._broken_width = None
        is_first, is_remark = not any(map(str.strip, block.lines)), line.lstrip().startswith(self._syntax.comment)
        is_prose = self._has_fences and not block.is_fenced
        if not is_opener and (is_prose or (is_remark and not is_first)):
            return start + 1
        ends = islice(self._possible_ends(start), _MOST_ENDS if is_opener else 3)
        tried = set()
        for end in chain([self._end_of_block(start)] if is_first else [], ends):
            may_be_cut = self._is_cut_off and end == len(self._lines) and not self._syntax.marks_ends
            if not (may_be_cut or end in tried) and self._keep(start, end):
                return end
            tried.add(end)
        if (is_opener or block.is_fenced) and not is_remark:
            self._vain_parses += len(tried) if is_opener else 0
            self._broken_width = width_of(line) if self._broken_width is None else self._broken_width
        return start + 1

    def _end_of_block(self, start: int) -> int:
        rows = range(start + 1, len(self._lines))
        return next((row for row in rows if self._is_boundary(self._lines[row])), len(self._lines))

    def _possible_ends(self, start: int) -> Iterator[int]:
        """Yield the rows before each fence, and each line that is no deeper than the first."""
        width, last_code = width_of(self._lines[start]), start
        for row in range(start + 1, len(self._lines)):
            line = self._lines[row]
            is_shallow = width_of(line) <= width
            if not line.strip() or (is_shallow and line.lstrip().startswith(self._syntax.comment)):
                continue
            if (is_shallow and not (width_of(line) == width and _GOES_ON.match(line))) or _FENCE.match(line):
                yield last_code + 1
            last_code = row
        yield last_code + 1

    def _parsed(self, text: str) -> SourceFile | None:
        for form in self._syntax.forms(text, _BARE):
            if self._syntax.is_valid(data := f"{form}\n".encode()):
                piece = SourceFile("", self._language, data)
                types = {node.type for node in piece.root.named_children if not is_comment(node)}
                if types.isdisjoint(self._syntax.fragments) and not _has_a_fence(piece):
                    return piece if types else None
        return None

    def _keep(self, start: int, end: int) -> bool:
        """Note what some rows define, state and import. Return False if they are not code."""
        text = reindent("\n".join(self._lines[start:end]).rstrip(), self._syntax, "")
        if not (piece := self._parsed(text)):
            return False
        code, block = self._code, self._code.blocks[-1]
        is_wrapped = not piece.code.startswith(text.encode())  # Then its first line is the wrapper's.
        shift = len(block.lines) - 1 - is_wrapped

        def rows(lines: range) -> range:
            return range(lines.start + shift, lines.stop + shift)

        imports, is_inside = import_statements(piece), self._broken_width is not None
        for one in piece.definitions:
            if one.name != _BARE and one.node not in imports and not (is_inside and one.kind is Kind.VALUE):
                code.definitions.append(Written(piece, one, block, rows(one.lines)))
        if not is_inside:
            code.statements.extend(Written(piece, one, block, rows(one.lines)) for one in statements_in(piece))
        for imported in self._language.imports.read(piece.root):
            if statement := _at_the_top(imported.node, imports):
                lines = range(statement.start_point.row + 1, statement.end_point.row + 2)
                code.imports.append(WrittenImport(imported, block, rows(lines)))
        return True


def _has_a_fence(piece: SourceFile) -> bool:
    """Return whether a fence was read as code, as it can be where backticks open a string."""
    starts = {found.end() - 3 for found in re.finditer(rb"(?m)^[ \t]*```", piece.code)}
    return bool(starts) and any(token.start_byte in starts for token in tokens_in(piece.root, piece.syntax))


def is_same_path(path: str, written: str) -> bool:
    return f"/{path}".endswith(f"/{written}") or written.endswith(f"/{path}")


def _at_the_top(node: Node | None, statements: set[Node]) -> Node | None:
    """Return the statement of an import, unless it is under a condition and so is a part of a loose statement."""
    while node and node not in statements:
        node = node.parent
    return node if node and node.parent and not node.parent.parent else None
