"""What an agent and a script share: their result is whatever their checkout holds."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from harness.errors import HarnessError, Loss
from harness.formats import patch
from harness.gates.candidate import Candidate, shown
from harness.gates.checkout import Checkout
from harness.gates.judge import FENCE
from harness.gates.verdict import TurnedDown
from harness.host.worktree import Unfit
from harness.policy.digest import digest
from harness.policy.fence import Diff
from harness.policy.items import WorkItem
from harness.work import kept
from harness.work.workers.protocol import Assignment, WorkerContext, proposed


async def diff_of(context: WorkerContext, item: WorkItem, checkout: Checkout) -> Diff:
    """Under `landing: inbox` the checkout is scratch paper: nothing in it lands, so nothing in it is judged."""
    lane, area = context.site.lane, context.site.area
    base = area.base.commit
    tree = await checkout.snapshot() if lane.makes_changes else base
    if tree == base:
        return Diff(base)
    diff = await area.private.normalised(base, await area.private.diff_within(base, tree, lane.budget.changed_bytes))
    kept.keep_patch(context.journal, area.repo_name, item.id, diff.patch)
    return diff


async def candidate_of(
    context: WorkerContext, item: WorkItem, checkout: Checkout, seen: Sequence[str], output: bytes
) -> Candidate | TurnedDown:
    site, source = context.site, "\n".join(seen).replace("\0", "\n").encode(errors="replace")
    try:
        diff = await diff_of(context, item, checkout)
    except Unfit as error:
        kept.keep_sides(context.journal, site.area.repo_name, item.id, source, output)
        return TurnedDown(FENCE, str(error), loss=Loss.FENCE)
    its = proposed(item, result=digest(patch.essence(diff.patch) or output.strip()))
    candidate = Candidate(site.area.base.commit, diff, [shown(site.lane, its, source, output, site.context)])
    kept.keep(context.journal, site.area.repo_name, candidate)
    return candidate


async def keep_unfinished(context: WorkerContext, item: WorkItem, checkout: Checkout) -> None:
    """So that `show` can say how far a failed run got."""
    with suppress(HarnessError, TimeoutError):
        async with asyncio.timeout(0.5):  # The deadline may have passed.
            await diff_of(context, item, checkout)


@asynccontextmanager
async def checked_out(context: WorkerContext, assignment: Assignment) -> AsyncIterator[Checkout]:
    """The base, or the change that is being revised."""
    with context.site.area.checkout(assignment.revising.tree if assignment.revising else None) as checkout:
        try:
            yield checkout
        except (HarnessError, asyncio.CancelledError) as error:
            is_a_stop = isinstance(error, asyncio.CancelledError) and context.site.judge.deadline.left > 0
            if not is_a_stop:
                await keep_unfinished(context, assignment.item, checkout)
            raise
