"""Find the place in a file for each new definition and statement."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.code.definitions import Definition, start_of
from harness.code.parts import Statement
from harness.code.source import SourceFile
from harness.code.splicing.additions import Addition
from harness.code.splicing.elisions import is_elision
from harness.code.splicing.pairing import New, Pair
from harness.code.splicing.replacing import placed
from harness.languages.syntax import Kind
from harness.languages.trees import Edit, Node, line_end, text_of


class _Spot(NamedTuple):
    offset: int
    indent: str
    is_after: bool
    """Whether it is at the end of a line of code, and not at the start of one."""


def insertions(file: SourceFile, additions: Sequence[Addition], pairs: Sequence[Pair]) -> Iterator[Edit]:
    """Yield an edit for each addition to one file. Those that land at one place keep the reply's order."""
    spots: dict[str, _Spot] = {}
    blocks: set[Node] = set()
    for addition in additions:
        new = addition.new
        spot = (_in_class if addition.scope else _at_top_level)(file, addition, pairs)
        if spot is None:  # Its type has no block of methods to take it.
            container = new.part.container if isinstance(new.part, Definition) and new.scope else None
            if container not in blocks:
                blocks.update(filter(None, [container]))
                yield _inserted(file, _end_of_code(file), _in_a_block(file, addition, container), is_tight=False)
            continue
        if not (addition.scope or _is_function(new)):
            spot = _after_its_needs(file, new, spot, spots)
        spots[new.part.name] = spot
        text = _text(file, new, spot.indent)
        if addition.is_public and not (addition.scope or new.is_property):
            comments = text[: len(text) - len(_text(file, new, spot.indent, has_comments=False))]
            text = comments + file.language.imports.exported(text.removeprefix(comments), new.part.name, file.code)
        before = _neighbours(addition, pairs)[0]
        is_beside = before is not None and spot.offset == line_end(file.code, before.end)
        touches = bool("".join(new.block.lines[: new.rows.start][-1:]).strip())
        yield _inserted(file, spot, text, is_tight=is_beside and touches and not _is_function(new))


def _at_top_level(file: SourceFile, addition: Addition, pairs: Sequence[Pair]) -> _Spot:
    before, after = _neighbours(addition, pairs)
    is_in_time = before and (addition.user is None or before.end <= addition.user)
    if before and is_in_time and (after or isinstance(addition.new.part, Statement)):
        return _after(file, _outermost(file, before.start))
    offsets = [offset for offset in (addition.user, after.start if after and before else None) if offset is not None]
    if not offsets:
        return _end_of_code(file)
    node = _outermost(file, min(offsets))
    start = file.line_start(start_of(node, file.syntax))
    return _Spot(start, file.indent_at(start), is_after=False)


def _in_class(file: SourceFile, addition: Addition, pairs: Sequence[Pair]) -> _Spot | None:
    """A member goes where the reply has it, since the order of fields counts. A method may go after all the others."""
    new, scope = addition.new, addition.scope
    members = [one for one in file.definitions if one.scope == scope and _can_stand_beside(one, new)]
    owner = next((one for one in file.definitions if (*one.scope, one.name) == scope and one.body), None)
    if owner and owner.body and not file.syntax.methods_stand_apart:
        body = owner.body.named_children
        indent = file.indent_at(body[0].start_byte) if body else file.indent_at(owner.start) + file.indent_unit
        last = body[-1].end_byte if body else owner.body.start_byte
        before, after = _neighbours(addition, pairs)
        if before and after:
            last = before.end
        elif not _is_function(new):
            first_method = next((one for one in members if one.function), None)
            uses_methods = any(one.function and one.name in new.names.free for one in members)
            if before:
                last = before.end
            elif (following := after or first_method) and not uses_methods:
                node = following.outer if isinstance(following, Definition) else following.node
                return _Spot(file.line_start(start_of(node, file.syntax)), indent, is_after=False)
        return _Spot(line_end(file.code, last), indent, is_after=True)
    if members:
        return _Spot(line_end(file.code, members[-1].end), file.indent_at(members[-1].start), is_after=True)
    return None if file.syntax.containers else _end_of_code(file)


def _neighbours(
    addition: Addition, pairs: Sequence[Pair]
) -> tuple[Definition | Statement | None, Definition | Statement | None]:
    """Return the old parts between whose versions the reply has something new."""
    new, depth = addition.new, len(addition.scope)
    beside = [pair for pair in pairs if pair.new.block is new.block and pair.old.scope[:depth] == addition.scope]
    beside.sort(key=lambda pair: pair.new.rows.start)
    before = [pair.old for pair in beside if pair.new.rows.stop <= new.rows.start]
    after = [pair.old for pair in beside if pair.new.rows.start >= new.rows.stop]
    return before[-1] if before else None, after[0] if after else None


def _outermost(file: SourceFile, offset: int) -> Node:
    """Return the statement that holds an offset, at the top of its file, inline module or wrapper."""
    holder = next((one for one in file.definitions if one.start <= offset < one.end), None)
    if holder and holder.container:
        return holder.container if holder.scope else holder.outer
    if holder and holder.outer.parent and holder.outer.parent.type == "statement_block":
        return holder.outer
    offset = holder.outer.start_byte if holder else offset
    return next((node for node in file.root.named_children if offset < node.end_byte), file.root.named_children[-1])


def _after(file: SourceFile, node: Node) -> _Spot:
    return _Spot(line_end(file.code, node.end_byte), file.indent_at(node.start_byte), is_after=True)


def _after_its_needs(file: SourceFile, new: New, spot: _Spot, added: dict[str, _Spot]) -> _Spot:
    """Code that runs as its module loads must come after all that it uses then."""
    eager = new.names.free
    if isinstance(new.part, Definition) and new.part.kind is Kind.CLASS:
        eager &= set(re.findall(r"\w+", new.piece.text(new.part.start, new.part.head_end)))
    later = [one for one in file.definitions if not one.scope and one.name in eager and one.end > spot.offset]
    spots = [_after(file, _outermost(file, one.start)) for one in later] + [added[name] for name in eager & set(added)]
    if isinstance(new.part, Statement) and not later and spots and spot == _end_of_code(file):
        return max(spots)  # It fills a new table.
    return max([spot, *spots])


def _can_stand_beside(member: Definition, new: New) -> bool:
    """Return whether a member's class, or its block of methods, can take a new one. A block may be for one trait."""
    if not member.container:
        return member.parent is not None or member.syntax.has_receivers
    container = new.part.container if isinstance(new.part, Definition) else None
    return member.syntax.role(member.container) == (member.syntax.role(container) if container else "")


def _in_a_block(file: SourceFile, addition: Addition, container: Node | None) -> str:
    if container:
        return placed(file, addition.new.piece, start_of(container, file.syntax), container.end_byte, "")
    return file.syntax.forms(_text(file, addition.new, ""), addition.scope[-1])[-1]


def _end_of_code(file: SourceFile) -> _Spot:
    """Return where a file's code ends, before any tests or entry point that close it."""
    end = len(file.code)
    for node in reversed(file.root.named_children):
        if node.start_byte < end:
            if not (file.syntax.is_test_code(node) or text_of(node).startswith("if __name__")):
                break
            end = start_of(node, file.syntax)
    return _Spot(len(file.code[:end].rstrip()), "", is_after=True)


def _text(file: SourceFile, new: New, indent: str, has_comments: bool = True) -> str:
    one = new.part
    if isinstance(one, Statement):
        return placed(file, new.piece, one.start, one.end, indent)
    text = placed(file, new.piece, one.node.start_byte if one.is_exported else one.start, one.node.end_byte, indent)
    comments = [text_of(node) for node in one.comments if has_comments]
    if not comments or any(is_elision(comment, file.syntax) for comment in comments):
        return text
    above = placed(file, new.piece, one.comments[0].start_byte, one.comments[-1].end_byte, indent)
    return f"{above.rstrip()}\n{indent}{text}"


def _inserted(file: SourceFile, spot: _Spot, text: str, is_tight: bool) -> Edit:
    gap = "\n" if is_tight else "\n\n" if spot.indent else file.syntax.gap
    if not spot.is_after:
        return Edit(spot.offset, spot.offset, spot.indent + text + gap)
    return Edit(spot.offset, spot.offset, gap + spot.indent + text if spot.offset else text + "\n")


def _is_function(new: New) -> bool:
    return isinstance(new.part, Definition) and new.part.kind is Kind.FUNCTION
