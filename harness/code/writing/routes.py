"""How a caller comes to each function of a file: by which public function, and through what."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.code import views
from harness.code.definitions import Definition
from harness.code.source import SourceFile
from harness.languages.style import Style
from harness.languages.syntax import Kind

Route = tuple[Definition, ...]
"""It starts at a public function. Each step uses the next, and may be a table that holds it."""
Scope = tuple[str, ...]

_MOST_STEPS = 4


class Routes:
    """The route of fewest steps to each function that has one, from the shortest public function."""

    def __init__(self, functions: Sequence[Definition], file: SourceFile, style: Style) -> None:
        self._file, self._style, self._ancestors = file, style, _ancestors_in(file)
        self._classes = [one for one in file.definitions if one.kind is Kind.CLASS]
        self._defined = {(one.scope, one.name) for one in file.definitions}
        self._steps = defaultdict[str, list[Definition]](list)
        """By the name that code uses for them."""
        parents = {one.parent for one in file.definitions}
        tables = (one for one in file.definitions if one.kind is Kind.VALUE and one not in parents)
        own_classes = {one.name for one in self._classes}
        foreign_heirs = {one for one in self._classes if not own_classes.issuperset(bases_of(file, one))}
        called = {member for one in file.definitions for _, member in one.names.members} if foreign_heirs else set()
        for one in (*functions, *tables):
            is_a_constructor = one.scope and one.name in file.syntax.constructors
            # A base from another file calls the methods that override its own, so whoever makes the object does.
            is_a_hook = one.parent in foreign_heirs and one.name not in called
            self._steps[one.scope[-1] if is_a_constructor or is_a_hook else one.name].append(one)
        entries = (one for one in functions if self._is_public(one) or self._public_heir(one))
        callers = sorted(entries, key=lambda one: len(one.lines))
        self._routes: dict[Definition, Route] = {one: (one,) for one in callers}
        for caller in callers:  # It grows meanwhile.
            for one in self._used_by(caller) if len(self._routes[caller]) <= _MOST_STEPS else ():
                if one not in self._routes:
                    self._routes[one] = (*self._routes[caller], one)
                    callers.append(one)

    def to(self, function: Definition) -> Route | None:
        return self._routes.get(function)

    def entry_to(self, function: Definition) -> Definition:
        """Return what a test should call. A base's method is called on an heir, if only that leads there."""
        first, owner = self._routes[function][0], function.parent
        heir = None if self._is_public(first) else self._public_heir(first)
        if owner and self._is_public(owner) and self._inherits(function.scope, first):
            heir = owner
        return replace(first, scope=(*heir.scope, heir.name), parent=heir) if heir else first

    def _public_heir(self, method: Definition) -> Definition | None:
        if not (method.parent and self._style.is_public(method.name, method.outer, self._file.root)):
            return None
        heirs = (one for one in self._classes if self._inherits((*one.scope, one.name), method))
        return next(filter(self._is_public, heirs), None)

    def _is_public(self, one: Definition) -> bool:
        is_in_the_open = not one.parent or self._is_public(one.parent)
        return is_in_the_open and self._style.is_public(one.name, one.outer, self._file.root)

    def _used_by(self, caller: Definition) -> Iterator[Definition]:
        for name in sorted(caller.names.free.union(member for _, member in caller.names.members)):
            has_its_own = caller.scope and (caller.scope, name) in self._defined
            for one in self._steps.get(name, ()):
                is_its_own = one.scope in (caller.scope, (*caller.scope, name))
                if not has_its_own or is_its_own or self._inherits(one.scope, caller):
                    yield one

    def _inherits(self, heir: Scope, method: Definition) -> bool:
        return method.scope in self._ancestors.get(heir, ()) and (heir, method.name) not in self._defined


def bases_of(file: SourceFile, its_class: Definition) -> list[str]:
    words = re.findall(r"\w+", views.head(file, its_class).partition(f" {its_class.name}")[2])
    return [word for word in words if word not in ("object", "extends")] if file.syntax.constructors else []


def _ancestors_in(file: SourceFile) -> dict[Scope, set[Scope]]:
    ancestors: dict[Scope, set[Scope]] = {}
    by_name: dict[str, Scope] = {}
    for one in (one for one in file.definitions if one.kind is Kind.CLASS):
        bases = [by_name[name] for name in bases_of(file, one) if name in by_name]
        by_name[one.name] = scope = (*one.scope, one.name)
        ancestors[scope] = {*bases, *(older for base in bases for older in ancestors[base])}
    return ancestors
