"""A script in the sandbox, whose changes become a proposal."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from msgspec import Struct

from harness.declaration.lane import Script
from harness.errors import Loss, Outcome
from harness.gates.checkout import Checkout
from harness.gates.verdict import TurnedDown
from harness.host.process import Finished
from harness.policy.items import WorkItem
from harness.policy.states import EXIT_CODES
from harness.work.workers import worktree
from harness.work.workers.protocol import (
    Assignment,
    Failed,
    ItemResult,
    LeftOut,
    Produced,
    Try,
    Unchanged,
    WorkerContext,
)

KEPT_OUTPUT = 100_000


def failure_of(finished: Finished) -> Failed:
    """Describe the failure of a script that did not exit 0, in the sandbox or on the host."""
    reason = f"the script {finished.brief}"
    if finished.code is None:
        return Failed(reason, Loss.SCRIPT, outcome=Outcome.TIMED_OUT if finished.timed_out else Outcome.FAILED)
    if finished.code == EXIT_CODES[Outcome.SKIPPED]:
        return Failed(reason, Loss.SCRIPT, is_its_own_fault=False, outcome=Outcome.SKIPPED)
    return Failed(reason, Loss.SCRIPT, exit_code=finished.code)


class ScriptWorker(Struct, frozen=True):
    lane: Script
    context: WorkerContext
    attempts = width = 1
    asks_again = False

    async def screen(self, items: Sequence[WorkItem], wanted: int) -> Mapping[str, LeftOut | Unchanged]:
        return {}

    @asynccontextmanager
    async def start(self, assignment: Assignment, number: int) -> AsyncIterator["_Try"]:
        async with worktree.checked_out(self.context, assignment) as checkout:
            yield _Try(self.lane, self.context, assignment.item, checkout)


@dataclass
class _Try(Try):
    lane: Script
    context: WorkerContext
    item: WorkItem
    checkout: Checkout

    async def attempt(self, complaint: TurnedDown | None) -> ItemResult:
        site = self.context.site
        finished = await self.checkout.run_own(self.lane.command, site.scripts, None, KEPT_OUTPUT)
        site.tell("output", f"the script {finished.status}", finished.output)
        if finished.code != 0:
            await worktree.keep_unfinished(self.context, self.item, self.checkout)
            return failure_of(finished)
        made = await worktree.candidate_of(self.context, self.item, self.checkout, (), finished.stdout)
        return made if isinstance(made, TurnedDown) else Produced(made)
