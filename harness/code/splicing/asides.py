"""Tell what a reply means for the file from what only makes it look complete: stubs, stand-ins and examples."""

import re

from harness.code.definitions import Definition
from harness.code.names import Names
from harness.code.parts import Statement
from harness.code.prose import mentions
from harness.code.reply import Block, ReplyCode, Written
from harness.code.source import SourceFile
from harness.code.splicing.likeness import body_lines, likeness, shape_of
from harness.languages.syntax import Kind, Syntax
from harness.languages.trees import is_comment, is_loose_string, line_end, text_of, walk

_NEARLY_A_COPY = 0.9
_SLIGHT = 0.75
# A model writes these in any language.
_PLACEHOLDER = re.compile(r"pass|\.\.\.|(todo|unimplemented)!\(\);?|")
_EMPTY_TYPE = re.compile(r"\{\s*\}$|\bstruct \w+;$")
_DEMONSTRATION = re.compile(
    r"print|assert|console\.|fmt\.Print|if __name__|if \(require\.main|(main|describe|it|test)\("
)
_ADMISSION = re.compile(
    r"stand-?in|placeholder|\bstub|dummy|\bmock|\bassum|simplified|for (demo|illustr)|replace (this )?with|example",
    re.IGNORECASE,
)


def is_stub(code: Definition | Statement) -> bool:
    if isinstance(code, Statement):
        return bool(_PLACEHOLDER.fullmatch(text_of(code.node)))
    if not code.body:
        return code.kind is Kind.FUNCTION or (code.kind is Kind.CLASS and bool(_EMPTY_TYPE.search(text_of(code.node))))
    statements = (one for one in code.body.named_children if not (is_comment(one) or is_loose_string(one)))
    is_block = code.kind is Kind.CLASS or code.body.type.endswith("block")
    return is_block and all(_PLACEHOLDER.fullmatch(text_of(one)) for one in statements)


def is_demonstration(code: Definition | Statement) -> bool:
    if isinstance(code, Statement):
        return bool(_DEMONSTRATION.match(text_of(code.node)))
    return code.name == "main" and not code.scope


def is_example(file: SourceFile, old: Definition | Statement, new: Written[Definition | Statement]) -> bool:
    """Return whether the reply says that some code is only an example, or it is an entry point that it made up."""
    if new.block.is_example:
        return True
    lines = body_lines(file, old)
    if 2 * len(lines & body_lines(new.piece, new.part)) > len(lines):
        return False
    above = new.part.comments if isinstance(new.part, Definition) else []
    comments = [text_of(node) for node in (*above, *walk(new.part.node)) if is_comment(node)]
    comments.append(new.piece.text(new.part.end, line_end(new.piece.code, new.part.end)))
    admits = any(_ADMISSION.search(text) and text.strip().encode() not in file.code for text in comments)
    is_a_copy = likeness(shape_of(file, old), shape_of(new.piece, new.part)) >= _NEARLY_A_COPY
    return admits or (is_demonstration(old) and not is_a_copy)


def is_stand_in(file: SourceFile, old: Definition | Statement, new: Written[Definition | Statement]) -> bool:
    """Return whether a definition is far too slight to be a version of its namesake."""
    if not (isinstance(old, Definition) and isinstance(new.part, Definition)) or old.kind is Kind.VALUE:
        return False
    before, after = body_lines(file, old), body_lines(new.piece, new.part)
    if old.kind is Kind.CLASS:
        return (is_stub(new.part) and not is_stub(old)) or (not old.body and 2 * len(after) < len(before))
    has_lost_substance = _uses_others(old.names, file.syntax) or len(before) > 2 * len(after)
    return has_lost_substance and before.isdisjoint(after) and not _uses_others(new.names, file.syntax)


def is_quotation(old: Definition | Statement, new: Written[Definition | Statement]) -> bool:
    """Return whether a definition is only the first statements of its namesake."""
    if not (isinstance(old, Definition) and isinstance(new.part, Definition)):
        return False
    before, after = _tokens(old), _tokens(new.part)
    return 0 < len(after) < len(before) and before[: len(after)] == after


def is_made_up(file: SourceFile, old: Definition | Statement, new: Written[Definition | Statement], prose: str) -> bool:
    """Return whether a function is much shorter than its namesake, has no line of it, and comes with no reason."""
    if not (isinstance(old, Definition) and isinstance(new.part, Definition) and old.function):
        return False
    is_explained = any(mentions(line, old.name) and not _ADMISSION.search(line) for line in prose.split("\n"))
    is_slight = len(_tokens(new.part)) < _SLIGHT * len(_tokens(old))
    lines = body_lines(file, old)  # Any fix to a function of one line keeps none.
    return is_slight and not is_explained and len(lines) > 1 and lines.isdisjoint(body_lines(new.piece, new.part))


def only_shows_use(code: ReplyCode) -> set[Block]:
    """Return the blocks that print or assert something, define no function or class, and name no file."""
    showing = {one.block for one in code.statements if is_demonstration(one.part) and not one.block.path}
    return showing - {one.block for one in code.definitions if one.part.kind is not Kind.VALUE}


def _tokens(one: Definition) -> list[str]:
    """Return the tokens of a body, without its docs or the brace that closes it."""
    statements = one.body.named_children if one.body else ()
    return [word for node in statements if not one.syntax.is_filler(node) for word in one.syntax.normal_form(node)]


def _uses_others(names: Names, syntax: Syntax) -> bool:
    return bool(names.members or names.free.difference(syntax.given_names))
