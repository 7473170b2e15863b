"""Write the edits that put a new version of some code in the place of the old."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.code.definitions import Definition
from harness.code.flaws import Flaw, Unspliceable
from harness.code.layout import reindent, unit_of
from harness.code.source import SourceFile
from harness.code.splicing import decorators
from harness.code.splicing.elisions import filled, is_elision
from harness.code.splicing.pairing import Pair
from harness.code.splicing.remarks import keep_remarks
from harness.code.splicing.shown import Options
from harness.languages.syntax import Kind
from harness.languages.trees import Edit, Node, is_comment, line_end, text_of

_LEAST_TABLE = 4
"""Rows."""


class EditForms(NamedTuple):
    """An edit in two forms, which should do the same. The plain one is used if they turn out not to."""

    plain: Edit
    polished: Edit


def polish(file: SourceFile, edit: Edit, options: Options, is_about_layout: bool = False) -> EditForms:
    """Polish an edit: it gets the old comments and layout. If those are what it changes, it gets only directives."""

    def is_kept(comment: str) -> bool:
        if directive := file.syntax.directives.search(comment):
            return options.is_repair or set(re.findall(r"\w+", directive[0])).isdisjoint(options.may_drop)
        return not is_about_layout

    indent = file.indent_at(edit.start) if edit.start > file.line_start(edit.start) else ""
    old = indent + file.text(edit.start, edit.end)
    text = keep_remarks(old, indent + edit.text, file.syntax, is_kept, keeps_layout=not is_about_layout)
    return EditForms(edit, edit._replace(text=text.removeprefix(indent)))


def replacement(pair: Pair, options: Options) -> Iterator[EditForms]:
    file, old, new, piece = pair.file, pair.old, pair.new.part, pair.new.piece
    if not (isinstance(old, Definition) and isinstance(new, Definition) and old.kind is new.kind):
        if pair.is_whole:
            start = new.node.start_byte if isinstance(old, Definition) and old.is_exported else new.start
            old_start = old.node.start_byte if isinstance(old, Definition) else old.start
            yield polish(file, _edit(pair, (old_start, old.end), (start, new.end)), options)
        return
    if not options.is_repair and (docs := _comments_above(file, old, piece, new)):
        yield EditForms(docs, docs)
    if prefix := _decorators(file, old, piece, new, options):
        yield polish(file, prefix, options)
    if not pair.is_whole:
        if new.has_bases:
            yield polish(file, _edit(pair, (old.name_start, old.head_end), (new.name_start, new.head_end)), options)
        return
    _require_whole_table(old, new)
    edit = _edit(pair, *_extents(old, new))
    if old.docstring and (options.is_repair or not new.docstring):
        edit = edit._replace(text=_with_docstring(file, old, edit.text))
    indent = file.indent_at(edit.start)
    written = indent + edit.text + _mark_below(pair)
    text = filled(indent + file.text(edit.start, edit.end), written, file.syntax, old.name)
    has_same_docs = not new.docstring or text_of(new.docstring).split() == text_of(old.docstring).split()
    is_about_layout = not options.is_repair and not pair.differs and has_same_docs
    yield polish(file, edit._replace(text=text.removeprefix(indent)), options, is_about_layout)


def placed(file: SourceFile, piece: SourceFile, start: int, end: int, indent: str, unit: str = "") -> str:
    """Return part of a reply in the file's indentation, but for its first line, which goes where the old began."""
    text = piece.indent_at(start) + piece.text(start, end)
    return reindent(text, file.syntax, indent, unit or file.indent_unit).lstrip(" \t")


def _edit(pair: Pair, old: tuple[int, int], new: tuple[int, int]) -> Edit:
    file, indent = pair.file, pair.file.indent_at(old[0])
    before = indent + file.text(*old)
    unit = "" if file.syntax.indent_is_fixed else unit_of(before, file.syntax)
    text = placed(file, pair.new.piece, *new, indent, unit)
    if not isinstance(pair.old, Definition):
        text = filled(before, indent + text, file.syntax, pair.old.name).removeprefix(indent)
    return Edit(*old, text)


def _mark_below(pair: Pair) -> str:
    """Return a mark for the rest of a function that is not indented, and so was not read as a part of it."""
    syntax, below = pair.file.syntax, "".join(pair.new.block.lines[pair.new.rows.stop :][:1])
    is_its_own = not (syntax.marks_ends or re.search(r"(?i)file|module|class|other|s\W*$", below))
    return f"\n{below}" if is_its_own and is_elision(below, syntax) else ""


def _extents(old: Definition, new: Definition) -> tuple[tuple[int, int], tuple[int, int]]:
    """Return the bytes to replace, and those to put there. What a file exports, and how, is not the model's choice."""
    forms = {old.node.type, new.node.type}
    if len(forms) > 1 and not forms.issubset(old.syntax.interchangeable):
        # A method came back as a function, say, or one of a group alone. It must still fit where it stands.
        if old.body and new.body:
            return _extent(old.body), _extent(new.body)
        if old.name_start == old.declared.start_byte:
            return _extent(old.declared), (new.name_start, new.declared.end_byte)
        return (old.name_start, old.declared.end_byte), (new.name_start, new.declared.end_byte)
    start = old.head_start
    if (marker := _visibility(old)) and not _visibility(new) and marker.next_sibling:
        start = marker.next_sibling.start_byte
    return (start, old.node.end_byte), (new.head_start, new.node.end_byte)


def _extent(node: Node) -> tuple[int, int]:
    return node.start_byte, node.end_byte


def _visibility(one: Definition) -> Node | None:
    return next((word for word in one.node.children[:1] if word.type in one.syntax.exports), None)


def _require_whole_table(old: Definition, new: Definition) -> None:
    """Turn down a table with only a few of its rows. They are those that changed, or those of an example."""
    if old.kind is not Kind.FUNCTION:
        before, after = _widest(old.declared), _widest(new.declared)
        rows, new_rows = (sum(not is_comment(one) for one in node.named_children) for node in (before, after))
        has_mark = any(is_elision(line, old.syntax) for line in text_of(after).split("\n"))
        if before.type == after.type and rows >= _LEAST_TABLE and 3 * new_rows < 2 * rows and not has_mark:
            raise Unspliceable(Flaw.ELIDED, old.name)


def _widest(node: Node) -> Node:
    """Return the list at the end of a definition: its rows, fields or arguments."""
    while node.named_children and node.children[-1].is_named:
        node = node.children[-1]
    return node


def _decorators(file: SourceFile, old: Definition, piece: SourceFile, new: Definition, options: Options) -> Edit | None:
    nodes, form = decorators.merged(old, new, options.may_drop), file.syntax.normal_form
    if list(map(form, nodes)) == list(map(form, old.decorators)):
        return None
    indent = file.indent_at(old.start)
    texts = [
        file.text(*_extent(node)) if node in old.decorators else placed(file, piece, *_extent(node), indent)
        for node in nodes
    ]
    if not old.decorators:
        return Edit(old.start, old.start, "".join(f"{text}\n{indent}" for text in texts))
    start, end = old.decorators[0].start_byte, old.decorators[-1].end_byte
    gap = 0 if texts else len(file.code[end:]) - len(file.code[end:].lstrip())
    return Edit(start, end + gap, f"\n{indent}".join(texts))


def _comments_above(file: SourceFile, old: Definition, piece: SourceFile, new: Definition) -> Edit | None:
    """Return the edit that gives a definition the reply's docs, in a language that has them above it."""
    comments = [one for one in new.comments if not is_elision(text_of(one), file.syntax)]
    if not (comments and file.syntax.opener.match(text_of(comments[0]))):
        return None
    indent, start = file.indent_at(old.start), old.comments[0].start_byte if old.comments else old.start
    text = placed(file, piece, comments[0].start_byte, comments[-1].end_byte, indent).rstrip()
    directives = [text_of(one).rstrip() for one in old.comments if file.syntax.directives.search(text_of(one))]
    lost = [one for one in directives if "\n" not in one and one not in text]
    return Edit(start, old.start, "".join(f"{line}\n{indent}" for line in (text, *lost)))


def _with_docstring(file: SourceFile, old: Definition, text: str) -> str:
    piece = SourceFile("", file.language, (file.indent_at(old.start) + text).encode())
    new = next(iter(piece.definitions), None)
    if not (new and new.body and old.docstring):
        return text
    docs = file.text(old.docstring.start_byte, old.docstring.end_byte)
    if new.docstring:
        edit = Edit(new.docstring.start_byte, new.docstring.end_byte, docs)
    else:
        head = new.node.children[: new.node.children.index(new.body)]
        head_end = next(child for child in reversed(head) if not is_comment(child))
        indent = file.indent_at(old.start) + file.indent_unit
        if new.body.start_point.row == head_end.start_point.row:
            edit = Edit(head_end.end_byte, new.body.start_byte, f"\n{indent}{docs}\n{indent}")
        else:
            has_gap = re.match(rb"[ \t\r]*\n[ \t\r]*\n", file.code[old.docstring.end_byte : old.end])
            end = line_end(piece.code, head_end.end_byte)
            gap = "\n" if has_gap and not piece.code.startswith(b"\n\n", end) else ""
            edit = Edit(end, end, f"\n{indent}{docs}{gap}")
    return piece.edited([edit]).text().lstrip(" \t")
