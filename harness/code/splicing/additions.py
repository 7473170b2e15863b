"""Choose which of a reply's new definitions and statements to keep, and in which file."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from harness.code.definitions import Definition
from harness.code.flaws import Flaw, Unspliceable
from harness.code.names import Names, bound_at_top, names_in
from harness.code.parts import ImportBlock, Missing, Statement, statements_in
from harness.code.reply import Block, ReplyCode
from harness.code.source import SourceFile
from harness.code.splicing import asides
from harness.code.splicing.pairing import New, Pair
from harness.code.splicing.shown import Options, ShownParts
from harness.languages.imports import Import
from harness.languages.syntax import Kind

_QUOTED = re.compile(r"""["'](\w+)["']""")


class Use(NamedTuple):
    """Some new code, which may need more."""

    file: SourceFile
    names: Names
    text: str
    offset: int | None = None
    """Where it goes in the file, if that is known yet."""
    scope: tuple[str, ...] = ()


class Addition(NamedTuple):
    file: SourceFile
    new: New
    scope: tuple[str, ...]
    user: int | None = None
    """Where the first code that needs it stands in the file."""
    is_public: bool = False


class Additions:
    """New code is kept if it was asked for, or if what is kept needs it. The rest is most often an example."""

    def __init__(self, shown: ShownParts, code: ReplyCode, pairs: Sequence[Pair], options: Options) -> None:
        self._shown, self._code, self._pairs, self._options = shown, code, pairs, options
        self._kept: dict[New, Addition] = {}
        self._pairs_in: dict[Block, list[Pair]] = defaultdict(list)
        for pair in pairs:
            self._pairs_in[pair.new.block].append(pair)
        self._spare: dict[str, list[New]] = defaultdict(list)
        self._present = cache(_present)
        self._used_in = cache(lambda file: names_in(file.root, file.syntax))

    def chosen(self, uses: Sequence[Use], spare: Sequence[New]) -> list[Addition]:
        """Return what to add, in the reply's order. `uses` are the parts that change."""
        spare = [new for new in spare if self._is_fit(new)]
        for new in spare:
            for name in _bound(new):
                self._spare[name].append(new)
        for use in sorted(uses, key=lambda use: use.offset or 0):
            self._keep_needs(use)
        for new in spare:
            for addition in self._asked_for(new, is_all=not uses):
                self._keep(addition)
        kept = [self._kept[new] for new in spare if new in self._kept]
        return [one for one in kept if not any(other is not one and other.new.holds(one.new) for other in kept)]

    def _keep(self, addition: Addition) -> None:
        new = addition.new
        if kept := self._kept.get(new):
            self._kept[new] = kept._replace(is_public=kept.is_public or addition.is_public)
        elif not self._is_there(addition):
            self._kept[new] = addition
            self._keep_needs(Use(addition.file, new.names, new.text, addition.user, addition.scope))

    def _keep_needs(self, use: Use) -> None:
        members, quoted = {member for _, member in use.names.members}, set(_QUOTED.findall(use.text))
        wanted = (use.names.free | members | quoted).intersection(self._spare)
        for name in sorted(name for name in wanted if not self._comes_from_elsewhere(name, use)):
            for new in self._spare[name][::-1]:
                home = self._home(new, use.file, name)
                is_here, is_free = home is use.file, name in use.names.free
                is_bare_member = not is_free and (_is_own(name, use) or (new.is_member and is_here and use.scope))
                if new.is_property:
                    self._keep(Addition(home or use.file, new, (), use.offset if is_here else None))
                elif new.scope or is_bare_member:
                    if name in members | quoted and (scope := new.scope or use.scope):
                        self._keep(Addition(self._home_of_class(scope, home), new, scope))
                elif home and (is_free or (not is_here if name in members else _kind(new) is not Kind.VALUE)):
                    self._keep(Addition(home, new, (), use.offset if is_here else None, is_public=not is_here))

    def _comes_from_elsewhere(self, name: str, use: Use) -> bool:
        """Return whether the old code already used a name that it may inherit, or have from its package."""
        file, old = use.file, self._used_in(use.file)
        if name in use.names.free:
            return name in old.free and (file.syntax.has_receivers or "*" in file.global_names)
        return any(member == name for _, member in use.names.members & old.members)

    def _asked_for(self, new: New, is_all: bool) -> Iterator[Addition]:
        """`is_all` says that the reply changes nothing that is there, so that what it adds must be its answer."""
        part, file = new.part, self._home(new, self._shown.files[0])
        for one, target in self._shown.parts:
            is_bare = not new.scope and not new.piece.syntax.has_receivers
            if isinstance(target, Missing) and target.name == part.name and (is_bare or new.scope == target.scope):
                yield Addition(one, new, target.scope, is_public=True)
        if not file or new.block.is_example or asides.is_demonstration(part) or _is_test(new):
            return
        if isinstance(part, Statement):
            if self._is_wanted_statement(new, file, is_all):
                yield Addition(file, new, new.scope)
        elif new.scope or (new.is_member and self._is_among_methods(new, file)):
            if (scope := new.scope or self._only_class(file)) and self._is_wanted_member(part, scope, file, is_all):
                yield Addition(self._home_of_class(scope, file), new, scope)
        elif (part.role and self._has_shown_kin(part, file)) or (new.is_property and is_all):
            yield Addition(file, new, ())
        elif part.name in self._options.may_add and (part.kind is not Kind.VALUE or part.name.isupper()):
            if new.block.path or not any(part.name in one.global_names for one in self._shown.files):
                yield Addition(file, new, (), is_public=True)
        elif is_all and self._options.is_repair and part.name in self._undefined_in(file):
            users = (one.start for one in file.definitions if part.name in one.names.free)
            yield Addition(file, new, (), next(users, None))

    def _undefined_in(self, file: SourceFile) -> set[str]:
        return self._used_in(file).free.difference(file.syntax.given_names, file.global_names)

    def _is_among_methods(self, new: New, file: SourceFile) -> bool:
        """Return whether something bare stands in a class. A plain function may take `self` too."""
        is_indented = new.block.lines[new.rows.start][:1].isspace()
        beside = [pair.old for pair in self._pairs_in[new.block]]
        shown = [one for one in self._shown.targets(file) if isinstance(one, Definition) and one.function]
        return is_indented or (any(one.scope for one in beside) if beside else all(one.scope for one in shown))

    def _is_wanted_member(self, new: Definition, scope: tuple[str, ...], file: SourceFile, is_all: bool) -> bool:
        file = self._home_of_class(scope, file)
        if any(one.new.part.name == scope[-1] and not one.scope for one in self._kept.values()):
            return True  # Its type is new.
        owners = [one for one in file.definitions if one.kind is Kind.CLASS and one.name == scope[-1]]
        is_open = any(self._shown.has_head(file, owner) for owner in owners)
        is_in_view = any(target.scope == scope for target in self._shown.targets(file))
        is_named = new.name in self._options.may_add and new.name not in file.syntax.constructors
        is_the_answer = self._options.is_repair and (is_open or (is_in_view and is_all))
        return is_the_answer or (is_in_view and is_named) or bool(new.role and self._has_shown_kin(new, file))

    def _has_shown_kin(self, new: Definition, file: SourceFile) -> bool:
        """Return whether it is a setter for a getter that was shown, say, or another case of a generic function."""
        names = {new.name} | {owner for node in new.decorators for owner, _ in names_in(node, file.syntax).members}
        return any(one.name in names and self._shown.has(file, one) for one in file.definitions)

    def _is_wanted_statement(self, new: New, file: SourceFile, is_all: bool) -> bool:
        """Return whether it fills a new table, or is written among the file's own code and uses only that."""
        added = {name for one in self._kept for name in _bound(one)}
        values = {one.part.name for one in self._kept if _kind(one) is Kind.VALUE}
        offered = {one.imported.name for one in self._code.imports}
        definitions = {name for name, some in self._spare.items() if _kind(some[0]) not in (Kind.VALUE, None)}
        unknown = new.names.free - added - offered - definitions - file.global_names - self._used_in(file).plain
        first_word = re.split(r"[^\w.]", new.part.name)[0]
        is_a_call_of_the_fix = any(pair.differs and pair.old.name == first_word for pair in self._pairs)
        if unknown.difference(file.syntax.given_names) or is_a_call_of_the_fix or first_word in added - values:
            return False
        if not values.isdisjoint(new.names.free):
            return True
        targets = self._shown.targets(file)
        if not self._options.is_repair or (len(targets) == 1 and not isinstance(targets[0], Statement | ImportBlock)):
            return False
        beside = [pair for pair in self._pairs_in[new.block] if pair.new.scope == new.scope]
        is_between = len({pair.new.rows.start < new.rows.start for pair in beside}) == 2
        has_kin = bool(first_word) and any(
            isinstance(one, Statement) and one.name.startswith(first_word) for one in targets
        )
        is_field = bool(new.scope and _bound(new))
        return is_all or is_between or has_kin or is_field

    def _is_fit(self, new: New) -> bool:
        part = new.part
        if isinstance(part, Statement):
            return not asides.is_stub(part)
        is_empty = part.kind is Kind.FUNCTION and asides.is_stub(part)
        return not (part.is_local or is_empty)

    def _is_there(self, addition: Addition) -> bool:
        """Return whether a file has the thing already. Then the reply's is a stand-in, or a copy of unshown code."""
        file, new, scope = addition.file, addition.new, addition.scope
        part, form = new.part, file.syntax.normal_form
        if isinstance(part, Statement):
            is_copy = any(form(one.node) == form(part.node) for one in statements_in(file))
            return is_copy or any((scope, name) in self._present(file) for name in _bound(new))
        rivals = [
            one.new
            for one in self._kept.values()
            if (one.file, one.scope, one.new.part.name) == (file, scope, part.name)
        ]
        if any(one.block is new.block and one.text != new.text and _role(one) == part.role for one in rivals):
            raise Unspliceable(Flaw.AMBIGUOUS, part.name)
        # A bare method may stand in for one that its class inherits.
        twins = [
            one
            for home in self._sharing_names(file, scope)
            for one in home.definitions
            if one.name == part.name and (one.scope == scope or (scope and one.scope and not new.scope))
        ]
        roles = [*(one.role for one in twins), *map(_role, rivals)]
        if roles:
            return not part.role or part.role in roles
        has_its_class = not scope or file.syntax.methods_stand_apart or (scope[:-1], scope[-1]) in self._present(file)
        return not has_its_class or (scope, part.name) in self._present(file)

    def _sharing_names(self, file: SourceFile, scope: tuple[str, ...]) -> list[SourceFile]:
        """Return the files in which a name must not be defined twice."""
        if file.syntax.has_receivers or (scope and file.syntax.methods_stand_apart):
            return [one for one in self._shown.files if posixpath.dirname(one.path) == posixpath.dirname(file.path)]
        return [file]

    def _home(self, new: New, user: SourceFile, name: str = "") -> SourceFile | None:
        """Return the file that something new is for, or None if the reply imports it from a file that was not shown."""
        files = self._shown.files
        imports = [one.imported for one in self._code.imports if not one.block.is_example] + user.imports
        if not new.scope and (imported := next((one for one in imports if one.name == name), None)):
            is_offered_back = imported not in user.imports and _is_from(imported, user)
            return user if is_offered_back else next((file for file in files if _is_from(imported, file)), None)
        beside = sorted(self._pairs_in[new.block], key=lambda pair: abs(pair.new.rows.start - new.rows.start))
        named = (file for file in files if file.path == new.block.path)
        return next(named, beside[0].file if beside else user)

    def _home_of_class(self, scope: tuple[str, ...], likely: SourceFile | None) -> SourceFile:
        files = [*filter(None, [likely]), *self._shown.files]
        having = (
            file for file in files if any(scope in (one.scope, (*one.scope, one.name)) for one in file.definitions)
        )
        return next(having, files[0])

    def _only_class(self, file: SourceFile) -> tuple[str, ...]:
        scopes = {pair.old.scope for pair in self._pairs if pair.file is file and pair.old.scope}
        scopes = scopes or {target.scope for target in self._shown.targets(file) if target.scope}
        return scopes.pop() if len(scopes) == 1 else ()


def _present(file: SourceFile) -> set[tuple[tuple[str, ...], str]]:
    defined = {(one.scope, one.name) for one in file.definitions} | {((), one.name) for one in file.imports}
    return defined | {(one.scope, name) for one in statements_in(file) for name in bound_at_top(one.node, file.syntax)}


def _bound(new: New) -> set[str]:
    if isinstance(new.part, Definition):
        return {new.part.name}
    imported = new.piece.language.imports.read(new.part.node)
    return bound_at_top(new.part.node, new.piece.syntax) | {one.name for one in imported}


def _kind(new: New) -> Kind | None:
    return new.part.kind if isinstance(new.part, Definition) else None


def _role(new: New) -> str:
    return new.part.role if isinstance(new.part, Definition) else ""


def _is_own(name: str, use: Use) -> bool:
    """Return whether code reads a name from its own object or class."""
    return any((owner, name) in use.names.members for owner in (*use.file.syntax.self_names, *use.scope))


def _is_from(imported: Import, file: SourceFile) -> bool:
    module = posixpath.basename(file.language.imports.module_of(file.path))
    return module in re.findall(r"[\w-]+", imported.module)[-2:]


def _is_test(new: New) -> bool:
    inside = (one for one in new.piece.definitions if new.part.start <= one.start and one.end <= new.part.end)
    return any(one.function and new.piece.language.cases.is_test_function(one.name, one.node) for one in inside)
