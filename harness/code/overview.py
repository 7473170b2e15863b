"""Choose the code to show when one definition is not enough: the suspects, what they use, and what stands near them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice, zip_longest
from typing import NamedTuple

from harness.code import views
from harness.code.calls import CallGraph
from harness.code.codebase import Codebase
from harness.code.definitions import Definition
from harness.code.parts import (
    ClassHead,
    ImportBlock,
    Missing,
    Part,
    Span,
    Statement,
    Target,
    holds,
    parts_in,
    parts_of,
    windows,
)
from harness.code.source import SourceFile
from harness.code.suspects import Suspect
from harness.languages.syntax import Kind
from harness.languages.trees import line_end

_CHIEF_SUSPECTS = 8
_MOST_NEIGHBOURS, _LONGEST_NEIGHBOUR = 6, 1000
_MOST_USERS = 8
_MOST_COMPANIONS, _ROOM_FOR_COMPANIONS = 4, 6000
_SHOWN_WITH_USERS = 2
_MOST_NAMESAKES = 3
_MOST_MISFITS = 5
"""After this many parts have not fitted, only scraps would."""
_LONGEST_GAP = 1000
"""Bytes of comments and docs between two parts, up to which they are shown as one run."""
_LONGEST_HOLDER = 3000
_FENCE_AND_PATH = 40

Shown = Definition | Span


class Run(NamedTuple):
    """Whole lines of a file, from one part to another."""

    file: SourceFile
    first: Shown
    last: Shown

    @property
    def text(self) -> str:
        """The lines exactly as the file has them, with any comments above the first."""
        file, first, last = self
        start = first.comments[0].start_byte if isinstance(first, Definition) and first.comments else first.start
        return file.text(file.line_start(start), line_end(file.code, last.end))

    @property
    def parts(self) -> list[Part]:
        return [
            Part(self.file, one) for one in parts_in(self.file, range(self.first.lines.start, self.last.lines.stop))
        ]


def close_up(suspect: Suspect, others: Sequence[Suspect] = ()) -> list[Run]:
    """Return a suspect with the short definitions that it uses, and some `others`, in the order of their files."""
    file, target = suspect.file, suspect.target
    if isinstance(target, Missing):
        return []
    used = views.neighbours(file, target) if isinstance(target, Definition) else ()
    short = [one for one in used if one.end - one.start <= _LONGEST_NEIGHBOUR and not holds(target, one)]
    by_file: dict[SourceFile, list[Shown]] = {file: [target, *short[:_MOST_NEIGHBOURS]]}
    for other in others:
        by_file.setdefault(other.file, []).append(_shown(Part(other.file, other.target)))
    return [
        Run(its_file, one, one)
        for its_file, parts in by_file.items()
        for one in sorted(set(parts), key=lambda one: one.start)
        if not any(outer is not one and holds(outer, one) for outer in parts)
    ]


def companions(suspect: Suspect, others: Sequence[Suspect], asked_for: Collection[str]) -> list[Suspect]:
    """Choose what to show beside a suspect, since the fault is as often in one of the next few.

    What the model asked for comes first, with the data that a failing statement names. Then come functions.
    """
    in_failures = _words(" ".join(one.failed_at for one in suspect.evidence))
    named, functions = [], []
    for other in others:
        if other is not suspect and isinstance(one := other.target, Definition):
            if one.name in asked_for or (one.kind is Kind.VALUE and one.name in in_failures):
                named.append((other, one))
            elif one.kind is Kind.FUNCTION:
                functions.append((other, one))
    chosen, room = [], _ROOM_FOR_COMPANIONS
    for other, one in (*named[:_MOST_COMPANIONS], *functions[:_MOST_COMPANIONS]):
        if one.end - one.start <= room:
            chosen.append(other)
            room -= one.end - one.start
    return chosen


class Overview:
    """The parts of a codebase in the order of their bearing on some failures. Making one reads files."""

    def __init__(self, codebase: Codebase, suspects: Sequence[Suspect]) -> None:
        self._sources = codebase.sources
        self._graph = CallGraph(codebase, codebase.reached(None, (one.file.path for one in suspects)))
        self._targets = cache(_outermost_parts)
        self._ranked = list(dict.fromkeys(self._by_bearing(suspects)))
        self._files = list(dict.fromkeys(part.file for part in self._ranked))
        """Every view has them in this order, so that two with the same code are the same text."""
        evidence = [one for suspect in suspects[:_CHIEF_SUSPECTS] for one in suspect.evidence]
        self._worst_lines = {(one.file, one.lines[0]) for one in suspects if one.lines}
        self._words = {word for one in evidence for word in _words(" ".join([one.test_lines, *one.complaint]))}
        self._times_shown: Counter[tuple[str, int, int]] = Counter()

    def view(self, size: int, largest: int, asked_for: Collection[str] = (), moves_on: bool = False) -> list[Run]:
        """Return about `size` bytes of code. A part of more than `largest` is shown a window at a time.

        The definitions that are `asked_for` come first. If it `moves_on`, most is what no earlier view has shown.
        """
        named = [site for name in asked_for for site in self._graph.named(name)[:_MOST_NAMESAKES]]
        ranked = [*(part for site in named for part in self._parts_in(*site)), *self._ranked]
        chosen: dict[Part, Part] = {}
        if moves_on:
            self._fill(chosen, ranked, size // 4, largest)
            self._fill(chosen, (part for part in ranked if not self._times_shown[_key(part)]), size, largest)
        self._fill(chosen, ranked, size, largest)
        self._times_shown.update(map(_key, chosen.values()))
        return list(self._runs(chosen.values()))

    def keep_in_view(self, shown: Iterable[Part], changed: Iterable[SourceFile]) -> None:
        """Put first the parts that a reply changed, and some that use them. It may have been half of the fix."""
        after = {file.path: file.code for file in changed}
        gone = [
            (file, target)
            for file, target in shown
            if isinstance(target, Definition | Statement) and file.path in after
            if file.code[target.start : target.end] not in after[file.path]
        ]
        first = [part for one in gone for part in self._parts_in(*one)]
        names = {target.name for _, target in gone if isinstance(target, Definition)}
        users = (part for part in self._ranked if names & _words(part.file.text(*_key(part)[1:])))
        self._ranked = list(dict.fromkeys([*first, *islice(users, _MOST_USERS), *self._ranked]))

    def has(self, name: str) -> bool:
        return bool(self._graph.named(name))

    def _runs(self, parts: Iterable[Part]) -> Iterator[Run]:
        """Group the parts that follow one another in their file. A window stands alone."""
        by_file: dict[SourceFile, list[Part]] = {file: [] for file in self._files}
        for part in parts:
            by_file.setdefault(part.file, []).append(part)
        for file, its_parts in by_file.items():
            places = {target: place for place, target in enumerate(self._targets(file))}
            run: list[Part] = []
            for part in sorted(its_parts, key=_key):
                last, this = _shown(run[-1]) if run else None, _shown(part)
                is_next = last is not None and last in places and places.get(this) == places[last] + 1
                if last and not (is_next and this.start - last.end <= _LONGEST_GAP):
                    yield Run(file, _shown(run[0]), last)
                    run = []
                run.append(part)
            if run:
                yield Run(file, _shown(run[0]), _shown(run[-1]))

    def _fill(self, chosen: dict[Part, Part], ranked: Iterable[Part], size: int, largest: int) -> None:
        """Add parts while they fit, each with what it cannot be read without. The first is always taken."""
        used, misfits = sum(map(self._size, chosen.values())), 0
        for part in ranked:
            group = {one: self._cut_to(one, largest) for one in (part, *self._setting(part)) if one not in chosen}
            cost = sum(map(self._size, group.values()))
            if used + cost <= size:
                chosen |= group
                used += cost
            elif not chosen:
                chosen[part] = group[part]
                used += self._size(group[part])
            elif group and (misfits := misfits + 1) == _MOST_MISFITS:
                return

    def _size(self, part: Part) -> int:
        """Return the bytes that a part takes, with the comments before it."""
        target = _shown(part)
        comments = target.comments if isinstance(target, Definition) else ()
        return target.end - (comments[0].start_byte if comments else target.start) + _FENCE_AND_PATH

    def _cut_to(self, part: Part, largest: int) -> Part:
        """Return the part, or else the window of it that was shown least and has most to do with the failures."""
        file, target = part.file, _shown(part)
        if (size := self._size(part)) <= largest:
            return part

        def promise(window: Part) -> tuple[int, bool, int]:
            is_suspected = any((file, line) in self._worst_lines for line in _shown(window).lines)
            return -self._times_shown[_key(window)], is_suspected, len(self._words & _words(window.text))

        lines = max(len(target.lines) * largest // size * 2 // 3, 4)
        return max((Part(file, one) for one in windows(file, target, lines)), key=promise)

    def _setting(self, part: Part) -> Iterator[Part]:
        """Yield the imports of a part's file, and the head of each class that it is in."""
        file, target = part.file, _shown(part)
        for one in self._targets(file):
            is_around = isinstance(one, ClassHead) and one.owner.start <= target.start < one.owner.end
            if is_around or isinstance(one, ImportBlock):
                yield Part(file, one)

    def _by_bearing(self, suspects: Sequence[Suspect]) -> Iterator[Part]:
        chief, others = suspects[:_CHIEF_SUSPECTS], suspects[_CHIEF_SUSPECTS:]
        for suspect in chief:
            yield from self._with_its_data(self._parts_in(suspect.file, suspect.target))
        for suspect in chief[:_SHOWN_WITH_USERS]:
            yield from self._users_of(suspect)
        for suspect in chief:
            for part in self._parts_in(suspect.file, suspect.target):
                yield from self._with_its_data(self._used_by(part, {Kind.FUNCTION}))
        for suspect in others:
            yield from self._with_its_data(self._parts_in(suspect.file, suspect.target))
        for file in dict.fromkeys(suspect.file for suspect in suspects):
            parts = (part for one in suspects if one.file is file for part in self._parts_in(file, one.target))
            start = next((_shown(part).start for part in parts), 0)
            yield from (Part(file, one) for one in sorted(self._targets(file), key=lambda one: abs(one.start - start)))

    def _with_its_data(self, parts: Iterable[Part]) -> Iterator[Part]:
        """Yield each part, then the tables, constants and types that it uses, and those that they use."""
        for part in parts:
            data = list(self._used_by(part, {Kind.VALUE, Kind.CLASS}))
            deeper = [its for one in data for its in self._used_by(one, {Kind.VALUE})]
            yield from (part, *data, *deeper)
            for one in (*data, *deeper):  # A value such as `parser = Parser()` says little without its class.
                if isinstance(one.target, Definition) and one.target.kind is Kind.VALUE:
                    yield from self._used_by(one, {Kind.CLASS})

    def _users_of(self, suspect: Suspect) -> list[Part]:
        """Return what uses a suspect in its own file, and may have to change with it. Of very many, return none."""
        file, name = suspect.file, suspect.target.name
        users = [
            Part(file, one)
            for one in self._targets(file)
            if isinstance(one, Definition) and one.name != name and name in one.names.all
        ]
        return users if len(users) <= _MOST_USERS else []

    def _used_by(self, part: Part, kinds: Collection[Kind]) -> Iterator[Part]:
        if isinstance(user := part.target, Definition):
            weights = self._graph.used_by(user.names, part.file, user.scope)
            for site in sorted(weights, key=weights.__getitem__, reverse=True):
                if site.definition.kind in kinds and weights[site] > 0.5:  # A name with many meanings says little.
                    yield from self._parts_in(*site)

    def _parts_in(self, file: SourceFile, target: Target) -> list[Part]:
        """Return the parts that stand for a target. For a class, those are all but its ordinary methods."""
        if file.path not in self._sources:
            return []
        everything = self._targets(file)
        if isinstance(target, Missing):
            return [Part(file, one) for one in everything if one.scope == target.scope][-3:]
        inside = [one for one in everything if one.start < target.end and target.start < one.end]
        if len(inside) > 1:
            methods = {one for one in inside if isinstance(one, Definition) and one.kind is Kind.FUNCTION}
            inside = [one for one in inside if one not in methods or one.name in file.syntax.constructors]
        return [Part(file, one) for one in inside]


def _outermost_parts(file: SourceFile) -> list[Shown]:
    """Return parts that do not overlap. A long one that holds others, as a wrapper round a module does, gives way."""
    parts, outermost = parts_of(file), list[Shown]()
    for part, following in zip_longest(parts, parts[1:]):
        gives_way = following is not None and holds(part, following) and part.end - part.start > _LONGEST_HOLDER
        if not (gives_way or (outermost and holds(outermost[-1], part))):
            outermost.append(part)
    return outermost


def _shown(part: Part) -> Shown:
    assert not isinstance(part.target, Missing)
    return part.target


def _key(part: Part) -> tuple[str, int, int]:
    return part.file.path, _shown(part).start, _shown(part).end


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
