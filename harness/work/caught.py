"""Remember which planted faults the tests catch, so that code which has not changed is not tried again."""

from harness.code.writing.targets import Target
from harness.gates.lab import Lab
from harness.languages.mutation import Mutant
from harness.policy.digest import digest

_NAME = "caught"


class Caught:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._catchers = lab.memory.load(_NAME, dict[str, str]) or {}

    def holds(self, target: Target, fault: Mutant) -> bool:
        """Return whether a test that is still there has caught this fault, in this version of the function."""
        return self._catchers.get(_key(target, fault)) in self._lab.results

    def add(self, target: Target, fault: Mutant, catcher: str) -> None:
        self._catchers[_key(target, fault)] = catcher

    def save(self) -> None:
        self._lab.memory.keep(_NAME, self._catchers)


def _key(target: Target, fault: Mutant) -> str:
    return digest([target.meaning, fault.place, fault.after])[-20:]
