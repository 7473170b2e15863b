"""Learn which planted faults the tests catch, and remember it for as long as their code stays the same."""

from collections.abc import Sequence

from harness.code.writing.targets import Target
from harness.gates.lab import Lab
from harness.languages.mutation import Mutant
from harness.policy.digest import digest

_NAME = "caught"
_ENOUGH_TRIALS = 6


class Caught:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._catchers = lab.memory.load(_NAME, dict[str, str]) or {}

    def holds(self, target: Target, fault: Mutant) -> bool:
        """Return whether a test that is still there has caught this fault, in this version of the function."""
        return self._catchers.get(_key(target, fault)) in self._lab.results

    async def surviving(self, target: Target, faults: Sequence[Mutant]) -> list[Mutant]:
        """Try the faults on the tests that run their lines, the likeliest to get past them first, until enough have."""
        lab, misses = self._lab, 0
        quick = await lab.first_catchers(faults)
        surviving = await self._confirmed([fault for fault, catchers in quick.items() if not catchers])
        others = (one for one in faults if one not in surviving)
        for fault in sorted(others, key=lambda one: -target.faults.chance_to_survive(one)):
            tests, catcher = lab.reach.tests_of(fault.path, fault.line), next(iter(quick.get(fault, ())), None)
            if tests and not catcher and surviving and len(surviving) + misses >= _ENOUGH_TRIALS:
                continue
            if catcher is None and (catcher := await lab.catcher([fault], tests, is_hasty=True)):
                misses += 1
            if catcher:
                self._catchers[_key(target, fault)] = catcher
            else:
                surviving.append(fault)
        surviving.sort(key=lambda one: one.line)
        lab.memory.keep(_NAME, self._catchers)
        return surviving

    async def _confirmed(self, faults: list[Mutant]) -> list[Mutant]:
        """A quick trial misses what a fault does as its module loads. If any does something then, none is believed."""
        tests = {name for one in faults for name in self._lab.reach.tests_of(one.path, one.line)}
        return [] if await self._lab.catcher_of_any(faults, tests) else faults


def _key(target: Target, fault: Mutant) -> str:
    return digest([target.meaning, fault.place, fault.after])[-20:]
