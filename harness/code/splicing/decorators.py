"""Keep the decorators and attributes that a reply forgets. One of them may be all that guards a function."""

import re
from collections import Counter
from collections.abc import Collection

from harness.code.definitions import Definition
from harness.code.flaws import Flaw, Unspliceable
from harness.code.source import SourceFile
from harness.languages.trees import Node, text_of

_RIVALS = re.compile(r"(static|class)method|property|cache")
"""A definition has at most one of these, so a reply that has another has exchanged them."""


def merged(old: Definition, new: Definition, may_drop: Collection[str]) -> list[Node]:
    """Return the reply's decorators, with the old ones that it lacks in their places.

    If it also has one that is new, it may have meant an exchange. Then `require_kept` decides.
    """
    form = old.syntax.normal_form
    places: dict[Node, Node] = {}
    for key in (form, _name_of):
        for node in old.decorators:
            free = (one for one in new.decorators if one not in places.values() and key(one) == key(node))
            if node not in places and (found := next(free, None)):
                places[node] = found
    result = list(new.decorators)
    if len(places) == len(new.decorators):
        position = 0
        for node in old.decorators:
            if node in places:
                position = result.index(places[node]) + 1
            elif _name_of(node) not in may_drop:
                result.insert(position, node)
                position += 1
    return result


def require_kept(before: SourceFile, after: SourceFile, may_drop: Collection[str]) -> None:
    """Raise `Unspliceable` if a definition that is still there, however deep, has lost a decorator."""
    old, new = _decorators_in(before), _decorators_in(after)
    remaining = Counter(one.full_name for one in after.definitions)
    remaining.subtract(one.full_name for one in before.definitions)
    exchanged = {owner for owner, name in new - old if _RIVALS.search(name)}
    for owner, name in old - new:
        if remaining[owner] >= 0 and name not in may_drop and not (owner in exchanged and _RIVALS.search(name)):
            raise Unspliceable(Flaw.LOST_DECORATOR, name)


def _decorators_in(file: SourceFile) -> Counter[tuple[str, str]]:
    return Counter((one.full_name, _name_of(node)) for one in file.definitions for node in one.decorators)


def _name_of(decorator: Node) -> str:
    """Return `route` for `@app.route("/")`."""
    words = re.findall(r"\w+", re.split(r"[(=]", text_of(decorator))[0])
    return words[-1] if words else ""
