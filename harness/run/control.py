"""Stop runs, and pause or resume them."""

import asyncio
import signal
from time import monotonic

from harness.host import process_table
from harness.host.process_table import Process
from harness.ledger import runs
from harness.ledger.events import LaneResumed, Paused, StopAsked
from harness.ledger.runs import Run
from harness.ledger.store import Ledger
from harness.policy.origin import PERSON
from harness.run.recovery import recover

# A run gives its children 1.5 s. One that has not ended soon after is killed.
_PATIENCE = 2.1


def _process_of(run: Run) -> Process | None:
    found = process_table.find(run.start.pid) if run.start.boot == process_table.boot_id() else None
    return found if found and found.started == run.start.ticks else None


async def stop(ledger: Ledger, lane: str | None, origin: str = PERSON) -> list[Run]:
    # Newest first, so that a run that is waiting does not get the turn of one that has just been stopped.
    targets = sorted((run for run in runs.running(ledger) if lane in (None, run.lane)), key=lambda run: -run.started_at)
    for run in targets:
        ledger.append(StopAsked(origin), run.id, run.lane, run.id)
    process_table.send(filter(None, map(_process_of, targets)), signal.SIGTERM)
    give_up = monotonic() + _PATIENCE
    while (left := [run for run in targets if ledger.state.is_alive(run.id)]) and monotonic() < give_up:
        await asyncio.sleep(0.02)
    stuck = {(process.pid, process.started) for process in filter(None, map(_process_of, left))}
    await process_table.end(lambda process: (process.pid, process.started) in stuck, grace=0)
    await recover(ledger)
    return [runs.get(ledger, run.id) for run in targets]


def set_paused(ledger: Ledger, paused: bool) -> None:
    ledger.append(Paused(paused))


def resume_lane(ledger: Ledger, lane: str) -> None:
    """Forgive a lane its run of rejections."""
    ledger.append(LaneResumed(), lane=lane)
