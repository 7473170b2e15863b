"""Choose which of several definitions of one name a new version is for."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from harness.code.definitions import Definition
from harness.code.flaws import Flaw, Unspliceable
from harness.code.reply import Written
from harness.code.source import SourceFile
from harness.code.splicing.likeness import distance, shape_of
from harness.languages.trees import Node

_CLEARLY = 1.5
"""How many times farther the second nearest must be."""


class Twin(NamedTuple):
    file: SourceFile
    definition: Definition
    is_shown: bool


def assign(versions: Sequence[Written[Definition]], twins: Sequence[Twin]) -> list[Twin]:
    """Return the twin that each version is for. Raises `Unspliceable` if that is in doubt."""
    shown = [twin for twin in twins if twin.is_shown]
    if len(versions) <= len(shown):  # A namesake in a class or a file that was not shown cannot be meant.
        homes = {(twin.file, twin.definition.scope) for twin in shown}
        twins = [twin for twin in twins if (twin.file, twin.definition.scope) in homes]
    nearest = [_nearest(new, twins) for new in versions]
    chosen = [near[0] for near in nearest]
    in_order = next((list(some) for some in (twins, shown) if len(some) == len(versions) > 1), None)
    if in_order and all(twin in near for twin, near in zip(in_order, nearest, strict=True)):
        return in_order
    is_in_doubt = [len(near) > 1 or (in_order and chosen.count(near[0]) > 1) for near in nearest]
    for new, twin, doubt in zip(versions, chosen, is_in_doubt, strict=True):
        if doubt and twin.is_shown and shape_of(twin.file, twin.definition) != shape_of(new.piece, new.part):
            raise Unspliceable(Flaw.AMBIGUOUS, new.part.name)
    return chosen


def _nearest(new: Written[Definition], twins: Sequence[Twin]) -> list[Twin]:
    """Return the twins that a version may be for, the likeliest first."""
    if len({(twin.file, twin.definition.scope) for twin in twins}) == 1:
        if new.part.decorators:
            twins = _agreeing(new.part, twins, lambda one: one.decorators)
        twins = _agreeing(new.part, twins, _parameters)
    if len(twins) == 1:
        return list(twins)
    shapes, shape = {twin: shape_of(twin.file, twin.definition) for twin in twins}, shape_of(new.piece, new.part)
    known = shape & reduce(or_, shapes.values())  # What none of them has says nothing of which is meant.
    costs = {twin: distance(known, shapes[twin]) * (1 if twin.is_shown else 2) for twin in twins}
    ranked = sorted(twins, key=lambda twin: (costs[twin], not twin.is_shown))
    best = ranked[0]
    rivals = [twin for twin in ranked[1:] if costs[twin] <= _CLEARLY * costs[best]]
    return [best, *(twin for twin in rivals if twin.is_shown or shapes[twin] == shape)]


def _agreeing(new: Definition, twins: Sequence[Twin], nodes: Callable[[Definition], list[Node]]) -> Sequence[Twin]:
    def form(one: Definition) -> list[list[str]]:
        return [one.syntax.normal_form(node) for node in nodes(one)]

    return [twin for twin in twins if form(twin.definition) == form(new)] or twins


def _parameters(one: Definition) -> list[Node]:
    return one.function.children_by_field_name("parameters") if one.function else []
