"""The judge: the fence, then each gate in order. Only what it has passed can land."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.declaration.lane import Lane
from harness.errors import HarnessError
from harness.formats import patch
from harness.formats.text import one_line
from harness.gates.chain import Candidate, GateRunner, Verdict
from harness.gates.yard import Yard
from harness.host.secrets import Vault
from harness.policy import globs
from harness.policy.fence import Fence

FENCE = "fence"


class GateError(HarnessError):
    pass


@dataclass(frozen=True)
class Passed:
    candidate: Candidate
    verdicts: Sequence[Verdict]


@dataclass(frozen=True)
class TurnedDown:
    gate: str
    words: str

    def __str__(self) -> str:
        # A checker's first words say what is wrong, and a test runner's last.
        words = one_line(self.words, 1_000_000)
        return f"{self.gate}: {words if len(words) <= 300 else f'{words[:150]} … {words[-150:]}'}"


def fence_for(lane: Lane, repo: Path | None, walled: Collection[Path]) -> Fence:
    inside = {
        "/".join(path.relative_to(repo).parts).casefold() for path in walled if repo and path.is_relative_to(repo)
    }
    # The harness chooses a transform's outputs, so it has no `writes`.
    writable = globs.matcher(["*"] if lane.kind == "transform" else lane.writes)
    return Fence(writable, inside, lane.budget)


class Judge:
    def __init__(
        self,
        lane: Lane,
        yard: Yard,
        fence: Fence,
        vault: Vault,
        deadline: float,
        report: Callable[[str, Verdict], None],
    ) -> None:
        self.fence = fence
        self._gates = lane.gates
        self._yard = yard
        self._vault = vault
        self._runner = GateRunner(yard, deadline)
        self._report = report
        self._one_at_a_time = asyncio.Lock()

    async def __call__(self, candidate: Candidate, label: str = "") -> Passed | TurnedDown:
        async with self._one_at_a_time:
            if faults := await self._fence_faults(candidate):
                return self.turn_down(FENCE, "\n".join(faults[:20]), label)
            verdicts = []
            for gate in self._gates:
                verdicts.append(verdict := await self._runner.verdict(gate, candidate))
                self._report(label, verdict)
                if verdict.status == "fail":
                    return TurnedDown(gate.name, self._vault.mask(verdict.words))
                if verdict.status == "error":
                    raise GateError(f'the gate "{gate.name}" had an error: {verdict.words}')
            return Passed(candidate, verdicts)

    def turn_down(self, gate: str, words: str, label: str = "") -> TurnedDown:
        """For output that cannot even be made into a candidate."""
        self._report(label, Verdict(gate, "fail", words))
        return TurnedDown(gate, words)

    async def _fence_faults(self, candidate: Candidate) -> list[str]:
        change = candidate.change
        faults = list(self.fence.faults(change, await self._yard.private.filtered(candidate.head, change.paths)))
        if self._vault.finds(patch.added_text(change.patch)) or self._vault.finds(candidate.subject.output):
            faults.append("It holds the value of one of the workspace's secrets. Remove that.")
        return faults
