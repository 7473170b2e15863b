"""Learn which planted faults the tests catch, and remember it for as long as their code stays the same."""

import asyncio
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
        self._at_a_time = asyncio.Semaphore(lab.tests.area.most_commands)
        """If all shared the cores, none would be ready for the model until the last was."""

    def holds(self, target: Target, fault: Mutant) -> bool:
        """Return whether a test that is still there has caught this fault, in this version of the function."""
        return self._catchers.get(_key(target, fault)) in self._lab.results

    async def surviving(self, target: Target, faults: Sequence[Mutant], may_give_up: bool) -> list[Mutant] | None:
        """Try the faults on the tests that run their lines, the likeliest to get past them first, until enough have.

        A quick trial misses what a fault does as its module loads, so one that gets past it still has a run of its own.
        Return None if it `may_give_up`, and many runs have found none.
        """
        async with self._at_a_time:
            return await self._surviving(target, faults, may_give_up)

    async def _surviving(self, target: Target, faults: Sequence[Mutant], may_give_up: bool) -> list[Mutant] | None:
        lab, surviving, misses = self._lab, list[Mutant](), 0
        quick = await lab.first_catchers(faults := [one for one in faults if not self.holds(target, one)])
        for fault in sorted(faults, key=lambda one: -target.faults.chance_to_survive(one)):
            tests, catcher = lab.reach.tests_of(fault.path, fault.line), next(iter(quick.get(fault, ())), None)
            if tests and fault not in quick and surviving and len(surviving) + misses >= _ENOUGH_TRIALS:
                continue
            if may_give_up and not surviving and misses >= _ENOUGH_TRIALS:
                lab.memory.keep(_NAME, self._catchers)
                return None
            if catcher is None and (catcher := await lab.catcher([fault], tests, is_hasty=True)):
                misses += 1
            if catcher:
                self._catchers[_key(target, fault)] = catcher
            else:
                surviving.append(fault)
        surviving.sort(key=lambda one: one.line)
        lab.memory.keep(_NAME, self._catchers)
        return surviving


def _key(target: Target, fault: Mutant) -> str:
    return digest([target.meaning, fault.place, fault.after])[-20:]
