"""The parts of a file that a model can be shown, and that its reply can replace."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from harness.code.definitions import Definition, with_decorators
from harness.code.layout import reindent
from harness.code.source import SourceFile
from harness.languages.syntax import Kind
from harness.languages.trees import Node, is_comment, last_row, line_end

_LONGEST_NAME = 40


@dataclass(frozen=True)
class Missing:
    """A definition that a file should have, and lacks."""

    name: str
    scope: tuple[str, ...] = ()

    @property
    def full_name(self) -> str:
        return ".".join((*self.scope, self.name))


@dataclass(frozen=True)
class Span:
    """Some code that is not one whole definition."""

    name: str
    scope: tuple[str, ...]
    start: int
    end: int
    lines: range

    @property
    def full_name(self) -> str:
        return ".".join((*self.scope, self.name))


@dataclass(frozen=True)
class ImportBlock(Span):
    """Imports that follow each other at the top level of a file."""


@dataclass(frozen=True)
class Statement(Span):
    """A loose statement in a module or a class, such as a call or an `if`. It may hold definitions."""

    node: Node


@dataclass(frozen=True)
class ClassHead(Span):
    """What comes before the body of a class: its decorators, its name and its bases."""

    owner: Definition


@dataclass(frozen=True)
class Window(Span):
    """Some whole lines of code that is too long to show."""

    owner: Definition | Span


Target = Definition | Missing | Span


class Part(NamedTuple):
    file: SourceFile
    target: Target

    @property
    def text(self) -> str:
        """The code to show. Only a window keeps its indentation, since it may end less deep than it begins."""
        file, target = self
        if isinstance(target, Missing):
            return ""
        text = file.text(target.start, target.end)
        return text if isinstance(target, Window) else reindent(file.indent_at(target.start) + text, file.syntax, "")


def parts_of(file: SourceFile) -> list[Definition | Span]:
    """Return all of a file's code as parts, in order and outer before inner. A class is its head and its members."""
    parts: list[Definition | Span] = [*_import_blocks(file), *statements_in(file)]
    imports = {one.node for one in file.imports}
    owners = {one.parent for one in file.definitions if one.kind is Kind.FUNCTION}
    for one in file.definitions:
        if not one.is_local and one.node not in imports:
            parts.append(_head_of(file, one) if one.kind is Kind.CLASS and one in owners else one)
    return sorted(parts, key=lambda part: (part.start, -part.end))


def part_at(file: SourceFile, line: int) -> Definition | Span | None:
    """Return the innermost part that holds a line."""
    return next((part for part in reversed(parts_of(file)) if line in part.lines), None)


def parts_in(file: SourceFile, lines: range) -> list[Definition | Span]:
    """Return what some lines show: the parts inside them, and a window on each innermost part that they cut."""
    touched = [part for part in parts_of(file) if part.lines.start < lines.stop and lines.start < part.lines.stop]
    whole = [part for part in touched if part.lines[0] in lines and part.lines[-1] in lines]
    cut = [part for part in touched if part not in whole]
    innermost = [part for part in cut if not any(one is not part and holds(part, one) for one in touched)]
    return [*whole, *(_window_on(file, part, lines) for part in innermost)]


def window(file: SourceFile, owner: Definition | Span, line: int, size: int) -> Window:
    """Return `size` lines of a part, with `line` as near to their middle as can be."""
    first = max(owner.lines.start, min(line - size // 2, owner.lines.stop - size))
    return _window_on(file, owner, range(first, first + size))


def windows(file: SourceFile, owner: Definition | Span, size: int) -> list[Window]:
    """Return windows that cover a part. They overlap, so that a fault of a few lines lies whole in one."""
    middles = owner.lines[:: max(1, size * 3 // 4)]
    return list(dict.fromkeys(window(file, owner, line + size // 2, size) for line in middles))


def holds(outer: Definition | Span, inner: Definition | Span) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def statements_in(file: SourceFile) -> Iterator[Statement]:
    """Yield the loose statements of a file's top level, and of its classes."""
    syntax = file.syntax
    named = {one.outer for one in file.all_definitions} | import_statements(file)
    owners = {one.parent for one in file.definitions if one.kind is Kind.FUNCTION}
    classes = [one for one in file.definitions if one.kind is Kind.CLASS and not one.is_local]
    classes = [one for one in classes if one in owners or syntax.classes_hold_values]
    for body, scope in [(file.root, ()), *((one.body, (*one.scope, one.name)) for one in classes)]:
        for node in body.named_children if body else ():
            is_aside = is_comment(node) or syntax.is_filler(node) or node.type in (*syntax.decorators, *syntax.headers)
            if not (is_aside or node in named or node.type in syntax.containers or syntax.is_test_code(node)):
                first = with_decorators(node, syntax)
                name = file.text(node.start_byte, node.end_byte).partition("\n")[0][:_LONGEST_NAME]
                yield Statement(name, scope, first.start_byte, node.end_byte, _lines(first, node), node)


def import_statements(file: SourceFile) -> set[Node]:
    statements = set()
    for node in (one.node for one in file.imports if one.node):
        while node.parent and node.parent.type.startswith("import_"):
            node = node.parent
        statements.add(node)
    return statements


def _import_blocks(file: SourceFile) -> Iterator[ImportBlock]:
    statements = import_statements(file)
    code = [node for node in file.root.named_children if not (is_comment(node) or node.type in file.syntax.decorators)]
    for is_import, run in groupby(code, statements.__contains__):
        if is_import:
            nodes = list(run)
            first, last = with_decorators(nodes[0], file.syntax), nodes[-1]
            yield ImportBlock("imports", (), first.start_byte, last.end_byte, _lines(first, last))


def _head_of(file: SourceFile, owner: Definition) -> ClassHead:
    end = owner.head_end
    lines = range(owner.lines.start, owner.lines.start + file.code.count(b"\n", owner.start, end) + 1)
    return ClassHead(owner.name, owner.scope, owner.start, end, lines, owner)


def _window_on(file: SourceFile, owner: Definition | Span, lines: range) -> Window:
    lines = range(max(lines.start, owner.lines.start), min(lines.stop, owner.lines.stop))
    start, end = file.line_starts[lines[0] - 1], line_end(file.code, file.line_starts[lines[-1] - 1])
    return Window(owner.name, owner.scope, start, max(start, end), lines, owner)


def _lines(first: Node, last: Node) -> range:
    return range(first.start_point.row + 1, last_row(last) + 2)
