"""Put the code of a reply in the place of the parts that a model was shown, and keep all other bytes.

What lands is what the model meant, and only where it was asked. If that is in doubt, the reply is turned down.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, pairwise

from harness.code.definitions import Definition
from harness.code.flaws import Flaw, Unspliceable
from harness.code.names import names_in
from harness.code.parts import ClassHead, ImportBlock, Part, Statement, Target, part_at, parts_of
from harness.code.reply import Block, ReplyCode, code_in
from harness.code.source import SourceFile
from harness.code.splicing import asides, decorators, diffs
from harness.code.splicing.additions import Additions, Use
from harness.code.splicing.importing import with_changed_imports, with_needed_imports
from harness.code.splicing.pairing import New, Pair, outermost, pair_up
from harness.code.splicing.placing import insertions
from harness.code.splicing.replacing import EditForms, polish, replacement
from harness.code.splicing.shown import Options, ShownParts
from harness.code.splicing.windows import Refill, refills
from harness.languages.imports import Import
from harness.languages.syntax import Kind
from harness.languages.trees import Edit, Node


def splice_parts(
    parts: Sequence[Part], reply: str, *, is_cut_off: bool = False, may_add: Collection[str] = ()
) -> list[SourceFile]:
    """Return the files that a repair changes. `parts` are all that the model was shown and may replace."""
    files = {part.file.path: part.file for part in parts}
    by_language: dict[tuple[str, ...], list[Part]] = defaultdict(list)
    for file, target in parts:
        by_language[file.language.suffixes].append(Part(files[file.path], target))
    changed, flaws = [], [Unspliceable(Flaw.NO_DEFINITION)]
    for some in by_language.values():
        try:
            changed += _spliced(
                ShownParts(some, list(dict.fromkeys(part.file for part in some))),
                reply,
                Options(may_add=may_add),
                is_cut_off,
            )
        except Unspliceable as error:
            if error.flaw not in (Flaw.NO_DEFINITION, Flaw.NO_CHANGE):
                raise
            flaws.append(error)
    if not changed:
        raise flaws[-1]
    return changed


def splice(
    file: SourceFile,
    reply: str,
    target: Target | None = None,
    *,
    is_repair: bool = True,
    is_cut_off: bool = False,
    may_add: Collection[str] = (),
    may_drop: Collection[str] = (),
) -> SourceFile:
    """Return one file with the reply's code in it. The keywords are those of `Options`.

    With no target, the model was asked for any of the file's functions and classes, and the constants in `may_add`.
    """
    parts = [Part(file, one) for one in ([target] if target else _definitions(file, may_add))]
    [result] = _spliced(ShownParts(parts, [file]), reply, Options(is_repair, may_add, may_drop), is_cut_off)
    return result


def require_sound(before: SourceFile, after: SourceFile) -> None:
    # A file may use syntax that the parser lacks. Then each new piece has parsed alone, and the tests must do the rest.
    if not after.syntax.is_valid(after.code) and before.syntax.is_valid(before.code):
        raise Unspliceable(Flaw.BAD_SYNTAX)
    try:
        after.saved()
    except UnicodeEncodeError:
        raise Unspliceable(Flaw.BAD_CHARACTER) from None


def _definitions(file: SourceFile, named: Collection[str]) -> list[Definition]:
    definitions = (one for one in parts_of(file) if isinstance(one, Definition))
    return [one for one in definitions if one.kind is not Kind.VALUE or one.name in named]


def _spliced(shown: ShownParts, reply: str, options: Options, is_cut_off: bool) -> list[SourceFile]:
    reply, hunks = diffs.split_off(reply, shown.files, is_cut_off)
    code = code_in(reply, shown.files, is_cut_off)
    for block in asides.only_shows_use(code):
        block.is_example = True
    pairs = pair_up(shown, code)
    changes = outermost([pair for pair in pairs if pair.differs or not options.is_repair])
    windows = list(refills(shown, code, pairs))
    refilled = {(one.file, one.window): one for one in windows if one.text != Part(one.file, one.window).text}
    uses = [Use(pair.file, pair.new.names, pair.new.text, pair.old.start, pair.old.scope) for pair in changes]
    uses += (_use_of(one.file, one.text, one.window.start) for one in refilled.values())
    patches = [one for one in diffs.edits_for(hunks, shown, reply) if _is_open(*one, changes, options)]
    uses += (_use_of(file, edit.text, edit.start) for file, edit in patches)
    additions = Additions(shown, code, pairs, options).chosen(uses, _spare(code, pairs, changes, windows))
    homes = _homes(pairs, windows)
    results = []
    for file in shown.files:
        its_pairs = [pair for pair in pairs if pair.file is file]
        edits = insertions(file, [one for one in additions if one.file is file], its_pairs)
        forms = [EditForms(edit, edit) for edit in edits]
        forms += [one for pair in changes if pair.file is file for one in replacement(pair, options)]
        for one in (one for one in refilled.values() if one.file is file):
            forms.append(polish(file, Edit(one.window.start, one.window.end, one.text), options))
        for edit in (edit for one, edit in patches if one is file):
            forms.append(polish(file, edit, options, is_about_layout=True) if edit.text else EditForms(edit, edit))
        result, users = _rewritten(file, forms)
        result = _with_imports(shown, code, homes, file, result, users, options)
        if result.code != file.code and not (options.is_repair and result.does_the_same_as(file)):
            require_sound(file, result)
            decorators.require_kept(file, result, options.may_drop)
            results.append(result)
    if not results:
        has_imports = code.imports and any(isinstance(part.target, ImportBlock) for part in shown.parts)
        raise Unspliceable(Flaw.NO_CHANGE if pairs or windows or patches or has_imports else Flaw.NO_DEFINITION)
    return results


def _use_of(file: SourceFile, lines: str, offset: int) -> Use:
    names = names_in(file.syntax.parse(lines.encode(errors="replace")), file.syntax)
    part = part_at(file, file.line_at(offset))
    return Use(file, names, lines, offset, part.scope if part else ())


def _is_open(file: SourceFile, edit: Edit, changes: Sequence[Pair], options: Options) -> bool:
    """Return whether a diff may change some lines: the reply has no version of them in full, and they are not docs."""
    closed = [(pair.old.start, pair.old.end) for pair in changes if pair.file is file and pair.is_whole]
    if options.is_repair:
        closed += [(one.docstring.start_byte, one.docstring.end_byte) for one in file.definitions if one.docstring]
    return not any(file.line_start(start) <= edit.start < end and edit.end <= end + 1 for start, end in closed)


def _spare(code: ReplyCode, pairs: Sequence[Pair], changes: Sequence[Pair], windows: Sequence[Refill]) -> list[New]:
    """Return what a reply has besides its versions of the shown parts."""
    paired = {pair.new for pair in pairs}
    used = {(pair.new.block, row) for pair in changes if pair.is_whole for row in pair.new.rows}
    used |= {(one.block, row) for one in windows for row in one.rows}
    return [new for new in code.in_order if new not in paired and (new.block, new.rows.start) not in used]


def _homes(pairs: Sequence[Pair], windows: Sequence[Refill]) -> dict[Block, set[str]]:
    """Return the files whose code each block has."""
    homes = defaultdict(set)
    for block, file in [*((pair.new.block, pair.file) for pair in pairs), *((one.block, one.file) for one in windows)]:
        homes[block].add(file.path)
    return homes


def _rewritten(file: SourceFile, forms: Sequence[EditForms]) -> tuple[SourceFile, list[Node]]:
    """Return the edited file, and the nodes in it that hold the new code."""
    edits = [one.plain for one in forms]
    for one, following in pairwise(sorted(edits)):
        if one.end > following.start:
            raise Unspliceable(Flaw.AMBIGUOUS, following.text.strip().partition("\n")[0])
    result = file.edited(edits)
    if (polished := [one.polished for one in forms]) != edits:
        finer = file.edited(polished)
        if finer.does_the_same_as(result) and (file.syntax.is_valid(finer.code) or not file.syntax.is_valid(file.code)):
            result, edits = finer, polished
    return result, list(_nodes_at(result, _lines_written(file, edits))) if edits else []


def _lines_written(file: SourceFile, edits: Sequence[Edit]) -> set[int]:
    edits = sorted(edits)
    growth = accumulate((one.text.count("\n") - file.code.count(b"\n", one.start, one.end) for one in edits), initial=0)
    return {
        file.line_at(edit.start) + shift + row
        for edit, shift in zip(edits, growth, strict=False)
        for row, line in enumerate(edit.text.split("\n"))
        if line.strip()
    }


def _nodes_at(file: SourceFile, lines: set[int]) -> Iterator[Node]:
    for part in parts_of(file):
        if not lines.isdisjoint(part.lines):
            if isinstance(part, Statement):
                yield part.node
            elif isinstance(part, Definition | ClassHead):
                definition = part.owner if isinstance(part, ClassHead) else part
                yield from (definition.outer, *definition.decorators)


def _with_imports(
    shown: ShownParts,
    code: ReplyCode,
    homes: dict[Block, set[str]],
    before: SourceFile,
    file: SourceFile,
    users: Sequence[Node],
    options: Options,
) -> SourceFile:
    def is_for(block: Block, one: Import) -> bool:
        paths = {block.path} if block.path else homes.get(block) or _importers(shown, code, block)
        return not block.is_example and before.path in paths and (len(paths) == 1 or one.name in before.global_names)

    own = [one.imported for one in code.imports if is_for(one.block, one.imported)]
    if own and (blocks := [one for one in shown.targets(before) if isinstance(one, ImportBlock)]):
        file = with_changed_imports(before, file, blocks, own, options)
    if not users and not own:
        return file
    return with_needed_imports(before, file, [*(one.imported for one in code.imports if users), *own], users)


def _importers(shown: ShownParts, code: ReplyCode, block: Block) -> set[str]:
    """Return the file for a block that has only imports and names none: the one that knows most of their names."""
    names = {one.imported.name for one in code.imports if one.block is block}
    modules = {one.imported.module for one in code.imports if one.block is block}

    def known(file: SourceFile) -> int:
        used = names & names_in(file.root, file.syntax).plain
        return len(used) + len(used - file.global_names) + len(modules & {one.module for one in file.imports})

    scores = {file.path: known(file) for file in shown.files}
    return {path for path, score in scores.items() if score == max(scores.values())}
