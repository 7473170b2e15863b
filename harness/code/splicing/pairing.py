"""Pair each definition and statement of a reply with the shown code that it is a version of."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from harness.code.definitions import Definition
from harness.code.flaws import Flaw, Unspliceable
from harness.code.names import bound_at_top
from harness.code.parts import Statement, holds, statements_in
from harness.code.prose import announces_a_correction, mentions
from harness.code.reply import Block, ReplyCode, Written
from harness.code.source import SourceFile
from harness.code.splicing import asides
from harness.code.splicing.likeness import Shape, body_lines, likeness, line_key, shape_of
from harness.code.splicing.shown import ShownParts
from harness.code.splicing.twins import Twin, assign
from harness.languages.syntax import Kind
from harness.languages.trees import text_of

_ALIKE = 0.5
"""How much of a loose statement must remain, for another to be a version of it."""
_MARGIN = 0.1

New = Written[Definition | Statement]


@dataclass(frozen=True, eq=False)
class Pair:
    file: SourceFile
    old: Definition | Statement
    new: New
    is_whole: bool = True
    """If not, it is a class or a statement whose members are paired one by one, since a reply leaves some out."""

    @cached_property
    def differs(self) -> bool:
        """Whether the new version changes what the code does."""
        old, new, form = self.old, self.new.part, self.file.syntax.normal_form
        if self.new.text == self.file.text(old.start, old.end):
            return False
        if isinstance(old, Definition) and isinstance(new, Definition):
            if new.decorators and list(map(form, new.decorators)) != list(map(form, old.decorators)):
                return True
            if not self.is_whole:
                return new.head_form != old.head_form and new.has_bases
        return self.is_whole and form(old.node) != form(new.node)


def pair_up(shown: ShownParts, code: ReplyCode) -> list[Pair]:
    """Return one pair for each shown part that the reply has, changed or not."""
    pairs = list(_by_name(shown, code.definitions))
    pairs += _by_likeness(shown, code.statements, {pair.new.block for pair in pairs if not pair.differs})
    pairs += _by_binding(shown, code, pairs)
    pairs = _latest(_without_asides(pairs, code.prose))
    if stray := next((pair for pair in pairs if _may_be_for_another_class(pair, shown, code.prose)), None):
        raise Unspliceable(Flaw.AMBIGUOUS, stray.old.name)
    return pairs


def outermost(pairs: Sequence[Pair]) -> list[Pair]:
    """Return the pairs that lie in no other which is replaced whole."""
    kept, reach = [], dict[SourceFile, int]()
    for pair in sorted(pairs, key=lambda pair: (pair.old.start, -pair.old.end)):
        if pair.old.end > reach.get(pair.file, -1):
            kept.append(pair)
            if pair.is_whole:
                reach[pair.file] = pair.old.end
    return kept


def _by_name(shown: ShownParts, written: Sequence[Written[Definition]]) -> Iterator[Pair]:
    namesakes: dict[str, list[Twin]] = defaultdict(list)
    owners = {one.parent for file in shown.files for one in file.definitions if one.kind is Kind.FUNCTION}
    for file in shown.files:
        for one in file.definitions:
            is_shown = shown.has_head(file, one) if one.kind is Kind.CLASS else shown.has(file, one)
            namesakes[one.name].append(Twin(file, one, is_shown))
    rewritten = {new.part.name for new in written}
    versions: dict[tuple[Twin, ...], list[Written[Definition]]] = defaultdict(list)
    for new in written:
        if not new.part.is_local and (twins := _candidates(new, namesakes[new.part.name], rewritten)):
            # An empty class may still have a new head.
            is_empty = asides.is_stub(new.part) and not (new.part.kind is Kind.CLASS and new.part.body)
            if not is_empty or any(asides.is_stub(twin.definition) for twin in twins):
                versions[tuple(twins)].append(new)
    for fitting, news in versions.items():
        for new, (file, old, is_shown) in zip(news, assign(news, fitting), strict=True):
            if is_shown and old.kind is Kind.CLASS:
                yield Pair(file, old, new, old not in owners and shown.has(file, old) and _is_in_full(file, old, new))
            elif is_shown and (old.kind is Kind.VALUE or asides.is_stub(old) or not asides.is_stub(new.part)):
                yield Pair(file, old, new)


def _candidates(new: Written[Definition], namesakes: Sequence[Twin], rewritten: set[str]) -> list[Twin]:
    """Return the definitions that agree with all that the reply says of a new one: its kind, class, file and role."""
    is_bare = not new.scope and not new.piece.syntax.has_receivers

    def fits(old: Definition) -> bool:
        if old.is_local and not rewritten.isdisjoint(old.scope[-1:]):
            return False  # The function around it is written again, so this one has been moved out.
        return old.kind is new.part.kind and (is_bare or old.scope == new.scope or _ends_with(old.scope, new.scope))

    twins = [twin for twin in namesakes if fits(twin.definition)]
    if new.block.path:
        twins = [twin for twin in twins if twin.file.path == new.block.path] or [
            twin
            for twin in twins
            if likeness(shape_of(twin.file, twin.definition), shape_of(new.piece, new.part)) > _ALIKE
        ]
    if new.part.role and any(twin.definition.role for twin in twins):
        return [twin for twin in twins if twin.definition.role == new.part.role]
    if is_bare and not new.is_member and new.part.kind is not Kind.FUNCTION:
        return [twin for twin in twins if twin.is_shown and not twin.definition.scope] or twins
    return twins


def _ends_with(scope: tuple[str, ...], end: tuple[str, ...]) -> bool:
    return bool(end) and scope[-len(end) :] == end


def _is_in_full(file: SourceFile, old: Definition, new: Written[Definition]) -> bool:
    """Return whether a reply gives all of a class that has no methods, and not only the fields that it changes."""
    if asides.is_stub(new.part):
        return asides.is_stub(old) and new.part.has_bases
    if not file.syntax.classes_hold_values:
        return True
    before, after = body_lines(file, old), body_lines(new.piece, new.part)
    has_its_bases = new.part.has_bases or not old.has_bases
    return has_its_bases and (old.names.bound <= new.names.bound or 2 * len(before & after) > len(before))


def _by_likeness(shown: ShownParts, written: Sequence[Written[Statement]], copying: set[Block]) -> Iterator[Pair]:
    """Pair loose statements, which have no names: first those that are copied, and then those that are alike.

    `copying` are the blocks that repeat code, and so do not hold only what is new.
    """
    olds = {(file, old): shape_of(file, old) for file in shown.files for old in statements_in(file)} if written else {}
    free = {key: shape for key, shape in olds.items() if shown.has(*key)}
    by_shape = defaultdict(list)
    for key, shape in olds.items():
        by_shape[frozenset(shape.items())].append(key)
    changed: dict[Written[Statement], Shape] = {}
    for new in (one for one in written if not asides.is_stub(one.part)):
        shape = shape_of(new.piece, new.part)
        copied = [key for key in by_shape[frozenset(shape.items())] if _may_stand_for(new, *key)]
        if not copied:
            changed[new] = shape
        elif original := next((key for key in copied if key in free), None):
            del free[original]
            copying.add(new.block)
            yield Pair(*original, new, _is_replaced_whole(*original, new))
    scores = {
        new: {key: likeness(old_shape, shape) for key, old_shape in free.items() if _may_stand_for(new, *key)}
        for new, shape in changed.items()
    }
    is_the_only_question = len(shown.parts) == len(changed) == 1
    for new in sorted(changed, key=lambda new: (new.block.is_example, -max(scores[new].values(), default=0))):
        its = {key: score for key, score in scores[new].items() if key in free}
        is_aside = new.block.is_example or asides.is_demonstration(new.part)
        best = max(its, key=its.__getitem__, default=None)
        if best and (its[best] >= _ALIKE or (is_the_only_question and not is_aside)):
            has_rival = sum(score > its[best] - _MARGIN for score in its.values()) > len(changed)
            may_be_new = _subject(best[1]) != _subject(new.part) and new.block not in copying
            if (has_rival or may_be_new) and not (is_aside or is_the_only_question):
                raise Unspliceable(Flaw.AMBIGUOUS, new.part.name)
            del free[best]
            yield Pair(*best, new, _is_replaced_whole(*best, new))


def _subject(statement: Statement) -> str:
    """Return what an assignment sets, or what a call is first given. One about another thing may be an addition."""
    is_simple = statement.node.type == "expression_statement"
    return re.split(r"[=,{)\n]", line_key(text_of(statement.node)))[0] if is_simple else ""


def _may_stand_for(new: Written[Statement], file: SourceFile, old: Statement) -> bool:
    before, after = bound_at_top(old.node, file.syntax), bound_at_top(new.part.node, file.syntax)
    is_in_place = new.block.path in ("", file.path) and (not new.scope or _ends_with(old.scope, new.scope))
    return is_in_place and not (before and after and before.isdisjoint(after))


def _is_replaced_whole(file: SourceFile, old: Statement, new: Written[Statement]) -> bool:
    """Return whether a statement changes more than the functions in it, and repeats most of what it defines."""
    before = [one for one in file.definitions if holds(old, one) and not one.is_local]
    if not before:
        return True
    after = [one for one in new.piece.definitions if holds(new.part, one) and not one.is_local]
    has_new_stubs = sum(map(asides.is_stub, after)) > sum(map(asides.is_stub, before))
    is_in_full = 2 * len(after) > len(before) and not has_new_stubs
    return is_in_full and _frame(file, old, before) != _frame(new.piece, new.part, after)


def _frame(file: SourceFile, statement: Statement, inside: Sequence[Definition]) -> list[str]:
    """Return a statement's code, with only a name for each of its functions."""
    words, done = [], statement.start
    for one in inside:
        if one.function and one.start >= done:
            words += [*file.text(done, one.start).split(), one.name]
            done = one.end
    return [*words, *file.text(done, statement.end).split()]


def _by_binding(shown: ShownParts, code: ReplyCode, pairs: Sequence[Pair]) -> Iterator[Pair]:
    """Pair what changes its kind, as a constant that becomes a function does, or a field that gets a default."""
    taken: set[object] = {one for pair in pairs for one in (pair.old, pair.new)}
    spare = [new for new in code.in_order if new not in taken and not asides.is_stub(new.part)]
    for file in shown.files if spare else ():
        olds: list[Definition | Statement] = [*file.definitions, *statements_in(file)]
        free = {(old.scope, _bound(file, old)): old for old in olds if old not in taken and shown.has(file, old)}
        for new in spare:
            bound = _bound(new.piece, new.part)
            old = free.get((new.scope, bound)) if bound and new.block.path in ("", file.path) else None
            if old and _kind(old) is not _kind(new.part) and not _is_local(new.part) and not _uses(new, bound):
                yield Pair(file, old, new)


def _bound(file: SourceFile, code: Definition | Statement) -> frozenset[str]:
    return frozenset([code.name] if isinstance(code, Definition) else bound_at_top(code.node, file.syntax))


def _kind(code: Definition | Statement) -> Kind | None:
    return code.kind if isinstance(code, Definition) else None


def _is_local(code: Definition | Statement) -> bool:
    return isinstance(code, Definition) and code.is_local


def _uses(new: New, names: frozenset[str]) -> bool:
    """Return whether an assignment reads the name that it binds, as `total = total(prices)` does in an example."""
    return _kind(new.part) is not Kind.FUNCTION and any(f"{name}(" in text_of(new.part.node) for name in names)


def _may_be_for_another_class(pair: Pair, shown: ShownParts, prose: str) -> bool:
    """Return whether a bare method reads what its namesake's class lacks, and another class may be lacking it."""
    old, new = pair.old, pair.new
    if new.scope or not (isinstance(old, Definition) and old.function and old.parent and pair.differs):
        return False
    owner, own = old.parent, pair.file.syntax.self_names
    unknown = {name for holder, name in new.names.members if holder in own and not mentions(text_of(owner.node), name)}
    keeps_a_line = not body_lines(pair.file, old).isdisjoint(body_lines(new.piece, new.part))
    if not unknown or keeps_a_line or mentions(prose, owner.name):
        return False
    in_view = {one.parent for file in shown.files for one in file.definitions if one.parent and shown.has(file, one)}
    having = {one.parent for file in shown.files for one in file.definitions if one.name == old.name}
    head = pair.file.text(owner.start, owner.head_end)
    others = (one for one in in_view - having if one and one.kind is Kind.CLASS and not mentions(head, one.name))
    return any(
        mentions(prose, one.name) or all(mentions(text_of(one.node), name) for name in unknown) for one in others
    )


def _without_asides(pairs: Sequence[Pair], prose: str) -> list[Pair]:
    """Leave out examples and stand-ins, unless they are all that there is. Then they are the answer.

    An entry point that the reply calls an example never is.
    """
    real = [pair for pair in pairs if not (pair.differs and asides.is_example(pair.file, pair.old, pair.new))]
    if not any(pair.differs or not pair.new.block.is_example for pair in real):
        return [pair for pair in pairs if not (pair.new.block.is_example and asides.is_demonstration(pair.old))]
    in_block, copies = (
        Counter(pair.new.block for pair in real),
        Counter(one.new.block for one in real if not one.differs),
    )
    called = {name for pair in real if pair.differs for name in pair.new.names.all - {pair.old.name}}

    def is_meant(pair: Pair) -> bool:
        """What stands alone under its file's path, or in a copy of the file, is no stand-in."""
        block = pair.new.block
        is_placed = (block.path and in_block[block] == 1) or copies[block] > 1
        is_made_up = pair.old.name in called and asides.is_made_up(pair.file, pair.old, pair.new, prose)
        is_quoted = in_block[block] == 1 and asides.is_quotation(pair.old, pair.new)
        return bool(is_placed) or not (is_made_up or is_quoted or asides.is_stand_in(pair.file, pair.old, pair.new))

    solid = [pair for pair in real if not pair.differs or is_meant(pair)]
    return solid if any(pair.differs for pair in solid) else real


def _latest(pairs: Sequence[Pair]) -> list[Pair]:
    """Of several versions of one part, keep the last that differs, if the reply says that it corrects the others."""
    latest: dict[tuple[SourceFile, Definition | Statement], Pair] = {}
    for pair in pairs:
        earlier = latest.get(key := (pair.file, pair.old))
        if earlier and earlier.differs and pair.differs and not _supersedes(pair.new, earlier.new):
            raise Unspliceable(Flaw.SEVERAL_VERSIONS, pair.old.name)
        if not earlier or pair.differs or not earlier.differs:
            latest[key] = pair
    return list(latest.values())


def _supersedes(new: New, earlier: New) -> bool:
    if shape_of(new.piece, new.part) == shape_of(earlier.piece, earlier.part):
        return True
    is_the_one_placed = bool(new.block.path) and not earlier.block.path
    return new.block is not earlier.block and (is_the_one_placed or announces_a_correction(new.block.lead_in))
