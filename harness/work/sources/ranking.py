"""Which functions get their tests first: those where a test catches the most, in code that matters."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from harness.code.writing.targets import Target, is_shipped
from harness.formats.text import lossy
from harness.languages.mutation import Mutant
from harness.testing.reach import Reach
from harness.work.site import Site

_RECENT_COMMITS = 50
_LARGEST_LOG = 20_000_000
_MOST_FAULTS, _MOST_USES = 16, 30
_LINES_FOR_A_REQUEST = 30
"""A model reads faster than it writes, so any request costs it as much as this many lines more."""
_PLAIN_FAULT = 0.3
"""A test that only shows that a statement does something is worth less than one that pins a decision."""
_INDIRECT, _HURDLE = 0.6, 0.85
"""The tests of other functions may do for a private one or a constructor. Each thing to set up makes a test longer."""


class Ranking(NamedTuple):
    reach: Reach
    uses: Counter[str]
    """The words of the sources."""
    tested: Collection[str]
    """The words of the tests, which show how an object of a class that they name is made."""
    ages: Mapping[str, int]

    def rank(self, target: Target, faults: Sequence[Mutant]) -> tuple[bool, float]:
        """The highest goes first."""
        return is_shipped(target.file), self._likely_catch(target, faults) * self._weight(target) * self._ease(target)

    def _likely_catch(self, target: Target, faults: Sequence[Mutant]) -> float:
        def worth(fault: Mutant) -> float:
            is_reached = self.reach.is_reached(fault.path, fault.line)
            chance = target.faults.chance_to_survive(fault) / 2 if is_reached else 1
            return chance if target.faults.is_subtle(fault) else chance * _PLAIN_FAULT

        return sum(sorted(map(worth, faults))[-_MOST_FAULTS:])

    def _weight(self, target: Target) -> float:
        """Weigh a function by whether it is public, how often it is used and how lately it changed."""
        lines = target.file.text(target.function.start, target.function.end).split("\n")
        age = min(self.ages.get(line.strip(), math.inf) for line in lines)
        usage = 1 + math.log(self.uses[target.called_as] or 1, _MOST_USES)
        recency = 1 + 1 / (1 + age / 10)
        is_run_by_others = target.function.name in target.file.syntax.constructors or not target.is_public
        return min(usage, 2) * recency * (_INDIRECT if is_run_by_others else 1)

    def _ease(self, target: Target) -> float:
        scope = target.entry.scope
        has_no_example = bool(scope) and scope[-1] not in self.tested
        hurdles = [bool(scope), has_no_example, has_no_example and not target.is_simply_made, not target.is_plain]
        return _HURDLE ** sum(hurdles) / math.sqrt(_LINES_FOR_A_REQUEST + len(target.faults.lines))


async def ages_of_lines(site: Site) -> dict[str, int]:
    """Return how many commits ago each line that the latest commits added came in."""
    options = ("--no-merges", "--min-parents=1", f"-{_RECENT_COMMITS}", "-U0", "--no-ext-diff", "--format=%x00")
    log = await site.area.private.git.attempt("log", *options, site.area.base.commit, keep=_LARGEST_LOG)
    ages: dict[str, int] = {}
    for age, commit in enumerate(lossy(log.stdout).split("\0")[1:]):
        for line in re.findall(r"(?m)^\+\s*(\S.{8,}?)\s*$", commit):
            ages.setdefault(line, age)
    return ages
