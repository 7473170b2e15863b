"""Get the most variety from a few of many values, and the same few each time."""

import random
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, zip_longest
from typing import TypeVar

from harness.code.writing.parameters import Arguments

T = TypeVar("T")
_MOST_VALUES, _MOST_SEEDS, _MOST_MIXTURES = 12, 8, 200


def in_turn(*groups: Iterable[T]) -> Iterator[T]:
    """Yield the first of each group, then the second of each, and so on."""
    return (one for one in chain.from_iterable(zip_longest(*groups)) if one is not None)


def varied(values: Iterable[str]) -> list[str]:
    """Return a few values, as unlike each other in form as can be."""
    by_form: dict[str, list[str]] = {}
    for value in sorted(dict.fromkeys(values), key=lambda one: '""' in one or "''" in one):  # It is often refused.
        form = re.sub(r"[1-9]\d*", "1", re.sub(r"[^\W\d]+", "a", value))
        by_form.setdefault(form, []).append(value)
    return list(islice(in_turn(*by_form.values()), _MOST_VALUES))


def variations(
    seeds: Sequence[Arguments], choices: Mapping[str, Sequence[str]], needed: Collection[str]
) -> Iterator[Arguments]:
    """Yield the arguments of some calls, and the same with one or two changed, unless a needed one has no value."""
    if not all(choices[name] for name in needed):
        return
    first = {name: choices[name][0] for name in needed}
    seeds = [{**first, **seed} for seed in seeds[:: len(seeds) // _MOST_SEEDS + 1]] or [first]
    names, chance = [name for name, values in choices.items() if values], random.Random(0)

    def mixed() -> Arguments:
        return {**chance.choice(seeds), **{name: chance.choice(choices[name]) for name in chance.sample(names, 2)}}

    singles = ([{**seeds[0], name: value} for value in choices[name]] for name in names)
    yield from in_turn(in_turn(seeds, *singles), (mixed() for _ in range(_MOST_MIXTURES) if len(names) > 1))
