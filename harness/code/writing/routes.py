"""How a caller comes to each function of a file: by which public function, and through what."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from harness.code import views
from harness.code.definitions import Definition
from harness.code.source import SourceFile
from harness.languages.protocol import Kind
from harness.languages.style import Style

Route = tuple[Definition, ...]
"""It starts at a public function. Each step uses the next, and may be a table that holds it."""

_MOST_STEPS = 5


def routes_to(functions: Sequence[Definition], file: SourceFile, style: Style) -> dict[Definition, Route]:
    """Return the route of fewest steps to each function that has one, from the shortest public function."""

    def is_public(one: Definition) -> bool:
        return (not one.parent or is_public(one.parent)) and style.is_public(one.name, one.outer, file.root)

    steps = defaultdict[str, list[Definition]](list)
    parents = {one.parent for one in file.definitions}
    tables = (one for one in file.definitions if one.kind is Kind.VALUE and one not in parents)
    for one in (*functions, *tables):
        is_a_constructor = one.scope and one.name in file.syntax.constructors
        steps[one.scope[-1] if is_a_constructor else one.name].append(one)

    def used_by(caller: Definition) -> Iterator[Definition]:
        for namesakes in (steps[name] for name in sorted(caller.names.all) if name in steps):
            # A class with its own method of that name calls that one, or an heir's.
            has_its_own = caller.scope and any(one.scope == caller.scope for one in namesakes)
            for one in namesakes:
                if not has_its_own or one.scope == caller.scope or inherits(file, one.parent, caller.parent):
                    yield one

    entries = sorted(filter(is_public, functions), key=lambda one: len(one.lines))
    routes: dict[Definition, Route] = {one: (one,) for one in entries}
    for caller in entries:  # It grows meanwhile.
        for one in used_by(caller) if len(routes[caller]) < _MOST_STEPS else ():
            if one not in routes:
                routes[one] = (*routes[caller], one)
                entries.append(one)
    return routes


def bases_of(file: SourceFile, its_class: Definition) -> list[str]:
    words = re.findall(r"\w+", views.head(file, its_class).partition(f" {its_class.name}")[2])
    return [word for word in words if word not in ("object", "extends")] if file.syntax.constructors else []


def inherits(file: SourceFile, heir: Definition | None, ancestor: Definition | None) -> bool:
    if not (heir and ancestor and ancestor.start < heir.start):
        return False
    names = bases_of(file, heir)
    bases = (one for one in file.definitions if one.kind is Kind.CLASS and one.name in names and one.start < heir.start)
    return any(one is ancestor or inherits(file, one, ancestor) for one in bases)
