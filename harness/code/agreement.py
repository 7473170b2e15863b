"""Choose among the changes that several samples make, before any of them is tested."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from difflib import SequenceMatcher
from typing import TypeVar

from harness.code.source import SourceFile
from harness.code.versions import Rewrites

T = TypeVar("T")


def most_agreed_first(samples: Iterable[T], rewrites_of: Callable[[T], Rewrites]) -> list[T]:
    """Return one sample for each different change: first the change that most samples make, and then the smallest.

    The first of them to pass is so the best that passes, and the rest need no run of the tests. Size only breaks ties,
    since a small change may be half of the right one.
    """
    alike: defaultdict[Hashable, list[tuple[int, T]]] = defaultdict(list)
    for sample in samples:
        rewrites = rewrites_of(sample)
        meaning = frozenset((after.path, after.language.meaning(after.code)) for _, after in rewrites)
        alike[meaning].append((sum(_lines_changed(*pair) for pair in rewrites), sample))
    smallest = [(-len(group), *min(group, key=lambda one: one[0])) for group in alike.values()]
    return [sample for _, _, sample in sorted(smallest, key=lambda one: one[:2])]


def _lines_changed(before: SourceFile, after: SourceFile) -> int:
    old, new = before.code.splitlines(), after.code.splitlines()
    kept = sum(block.size for block in SequenceMatcher(None, old, new).get_matching_blocks())
    return len(old) + len(new) - 2 * kept
