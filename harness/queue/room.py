"""Is there room in the queue? Asked before any model call, and reserved until the run lands."""

from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from time import time

from harness.declaration.config import Config
from harness.declaration.lane import Lane
from harness.errors import Skipped
from harness.formats.duration import DAY
from harness.formats.text import count
from harness.host import locks
from harness.ledger import proposals
from harness.ledger.proposals import Proposal
from harness.ledger.store import Ledger
from harness.policy import backpressure
from harness.queue.reconcile import settled_queue


@asynccontextmanager
async def reserved(ledger: Ledger, lane: Lane, config: Config, run_id: str, scheduled: bool) -> AsyncIterator[None]:
    folder = ledger.state.lock("reserved", lane.proposal_kind)
    with ExitStack() as stack:
        async with settled_queue(ledger):
            pending, others = proposals.pending(ledger), len(locks.living_claims(folder))
            alike = [proposal for proposal in pending if proposal.offer.kind == lane.proposal_kind]
            reason = full(lane, config, pending, others) or distrust(ledger, lane.name, config)
            if reason := reason or (over_pace(ledger, config, alike, time(), others) if scheduled else None):
                raise Skipped(reason)
            stack.enter_context(locks.claim(folder / run_id))
        yield


def full(lane: Lane, config: Config, pending: Sequence[Proposal], reserved_by_others: int = 0) -> str | None:
    alike = [proposal for proposal in pending if proposal.offer.kind == lane.proposal_kind]
    own = sum(proposal.lane == lane.name for proposal in alike)
    advice = "Clear some with `harness review`, or raise"
    if own >= lane.max_pending:
        return f"its queue is full, with {count(own, 'proposal')} pending. {advice} its max_pending."
    if len(alike) + reserved_by_others >= config.max_pending:
        making = f" and {reserved_by_others} being made" if reserved_by_others else ""
        waiting = count(len(alike), lane.proposal_kind)
        return f"the queue is full, with {waiting} pending{making}. {advice} review.max_pending."
    return None


def distrust(ledger: Ledger, lane: str, config: Config) -> str | None:
    resumed = ledger.latest("lane.resumed", lane)
    latest = proposals.select(
        ledger,
        "h.lane = ? AND h.first > ? AND +h.state IN ('accepted', 'rejected', 'undone') ORDER BY h.first DESC LIMIT 50",
        lane,
        resumed.seq if resumed else 0,
    )
    if config.adaptive and backpressure.is_distrusted([one.state for one in latest if one.offer.kind != "memory"]):
        return (
            f"it is paused: its last five proposals were all rejected. See why with `harness distill {lane}`, "
            f"then run `harness resume {lane}`."
        )
    return None


def over_pace(ledger: Ledger, config: Config, pending: Sequence[Proposal], now: float, coming: int = 0) -> str | None:
    if not (config.adaptive and pending):
        return None
    tally = "SELECT count(*) FROM heads WHERE topic = 'proposal' AND "
    [(first,)] = ledger.rows("SELECT min(opened_at) FROM heads WHERE topic = 'proposal'")
    [(cleared,)] = ledger.rows(
        tally + "state IN ('accepted', 'rejected', 'undone') AND moved_at > ?", now - backpressure.PACE_WINDOW
    )
    # A little under a day, so that last night's runs do not count against tonight's.
    [(tonight,)] = ledger.rows(tally + "+state != 'dropped' AND opened_at > ?", now - 0.75 * DAY)
    allowance = backpressure.nightly_allowance(cleared, first, pending[0].landed_at, now)
    if allowance is None or tonight + coming < allowance:
        return None
    return (
        f"you cleared {count(cleared, 'proposal')} in two weeks and some still wait, "
        f"so a night adds at most {allowance}. Clear the queue, run the lane by hand, or set review.adaptive: false."
    )
