"""A parsed source file, which can be edited and saved with every other byte as it was."""

import codecs
import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from harness.code.definitions import Definition, definitions_in
from harness.code.layout import unit_of
from harness.errors import Unreadable
from harness.languages import BY_SUFFIX, language_of
from harness.languages.imports import Import
from harness.languages.language import Language
from harness.languages.syntax import Kind, Syntax
from harness.languages.trees import Edit, Node

_INDENT = re.compile(rb"[ \t]*")


@dataclass(frozen=True, eq=False)
class SourceFile:
    path: str
    language: Language
    code: bytes
    """As UTF-8, with no byte-order mark, and with the file's own line ends. All offsets are into this."""
    encoding: str = "utf-8"

    @property
    def syntax(self) -> Syntax:
        return self.language.syntax

    @cached_property
    def root(self) -> Node:
        return self.syntax.parse(self.code)

    @cached_property
    def all_definitions(self) -> list[Definition]:
        return list(definitions_in(self.root, self.syntax))

    @cached_property
    def definitions(self) -> list[Definition]:
        """The definitions that a model may be shown and may replace. Test code inside a source is left out."""
        return [one for one in self.all_definitions if not one.is_test]

    @cached_property
    def imports(self) -> list[Import]:
        """The file's imports, with those inside functions."""
        return list(self.language.imports.read(self.root, in_functions=True))

    @cached_property
    def global_names(self) -> set[str]:
        imported = {one.name for one in self.language.imports.read(self.root)}
        return imported | {one.name for one in self.definitions if not one.scope}

    @cached_property
    def indent_unit(self) -> str:
        if self.syntax.indent_is_fixed:
            return self.syntax.indent
        for one in self.definitions:
            if one.kind is not Kind.VALUE and one.body and one.body.named_children:
                outer, inner = self.indent_at(one.start), self.indent_at(one.body.named_children[0].start_byte)
                if unit := inner.removeprefix(outer):
                    return unit
        return unit_of(self.text(), self.syntax) or self.syntax.indent

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(b"\n", self.code))]

    def text(self, start: int = 0, end: int | None = None) -> str:
        return self.code[start:end].decode(errors="replace").replace("\r\n", "\n").removesuffix("\r")

    def line_at(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def line_start(self, offset: int) -> int:
        return self.code.rfind(b"\n", 0, offset) + 1

    def indent_at(self, offset: int) -> str:
        found = _INDENT.match(self.code, self.line_start(offset))
        return found[0].decode() if found else ""

    def at_line(self, line: int) -> Definition | None:
        """The method, or else the outermost definition, that holds a line."""
        return next((one for one in reversed(self.definitions) if line in one.lines and not one.is_local), None)

    def does_the_same_as(self, other: "SourceFile") -> bool:
        return self.code == other.code or self._normal_form == other._normal_form

    @cached_property
    def _normal_form(self) -> list[str]:
        return self.syntax.normal_form(self.root)

    def edited(self, edits: Iterable[Edit]) -> "SourceFile":
        """Edits must not overlap. New lines end as the line that they land on does."""
        parts, done = [], 0
        for start, end, text in sorted(edits, key=lambda edit: (edit.start, edit.end)):
            nearest = max(self.code.find(b"\n", start), self.code.rfind(b"\n", 0, start))
            newline = "\r\n" if nearest > 0 and self.code[nearest - 1] == ord("\r") else "\n"
            parts += [self.code[done:start], text.replace("\n", newline).encode(errors="replace")]
            done = end - (end > start and self.code[end - 1 : end + 1] == b"\r\n")  # A comment's node takes in the CR.
        return replace(self, code=b"".join([*parts, self.code[done:]]))

    def saved(self) -> bytes:
        """Raises UnicodeEncodeError for a character that the file's encoding lacks."""
        return self.code.decode().encode(self.encoding)


def read_source(path: str, data: bytes) -> SourceFile:
    if not (language := language_of(path)):
        raise Unreadable(f"`format: code` reads only files that end in {', '.join(BY_SUFFIX)}.")
    if b"\0" in data:
        raise Unreadable("it is binary, or UTF-16. Save it as UTF-8.")
    first = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else language.syntax.declared_encoding(data) or "utf-8"
    try:
        if (text := data.decode(first)).encode(first) == data:
            return SourceFile(path, language, text.encode(), first)
    except (UnicodeError, LookupError):
        pass
    return SourceFile(path, language, data.decode("latin-1").encode(), "latin-1")  # It keeps any bytes.
