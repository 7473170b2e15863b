"""Run what is owed: after downtime, after a crash, or after a night on which a lane was skipped."""

from collections.abc import AsyncIterator, Iterator
from enum import Enum, auto
from time import time

from harness.errors import Cause, Outcome
from harness.formats import cron
from harness.formats.duration import DAY
from harness.ledger import installs, runs
from harness.ledger.store import Ledger
from harness.policy import launch, slots
from harness.policy.launch import Cleared
from harness.run.admission import skipped_slot, why_slot_is_taken
from harness.run.context import Options
from harness.run.lifecycle import run_lane
from harness.schedule import systemd
from harness.workspace import Workspace


class _Debt(Enum):
    MISSED = auto()
    """Nothing fired."""
    INTERRUPTED = auto()
    SKIPPED = auto()


def _debt(workspace: Workspace, ledger: Ledger, name: str, now: float) -> _Debt | None:
    """What became of the lane's latest slot, if it may still be run."""
    cleared = launch.clear(workspace.lane(name))
    if not isinstance(cleared, Cleared) or not cleared.lane.schedule:
        return _Debt.MISSED  # The run will record why it is refused.
    if skipped_slot(ledger, cleared, now) is not None:
        return _Debt.SKIPPED
    slot = cron.latest_slot(cleared.lane.schedule, cleared.config.zone, now)
    if claims := runs.claims(ledger, name, slot):
        may_run = claims[-1].outcome is Outcome.INTERRUPTED and not why_slot_is_taken(ledger, cleared, slot, now)
        return _Debt.INTERRUPTED if may_run else None
    is_missed = slot > installs.current(ledger).since.get(name, 0) and not runs.firings(ledger, name, slot)
    return _Debt.MISSED if is_missed else None


def is_due(workspace: Workspace, ledger: Ledger, name: str, now: float) -> bool:
    """For a cron line that asks every hour. A skipped slot is tried again a day later, and so at its own hour."""
    debt = _debt(workspace, ledger, name, now)
    if debt is _Debt.SKIPPED:
        return not runs.firings(ledger, name, _tried_again_unless_fired_since(workspace, ledger, name, now))
    return debt is not None


def _tried_again_unless_fired_since(workspace: Workspace, ledger: Ledger, name: str, now: float) -> float:
    """A run that came after the end of the night would do so again a day later, so the lane's own hour is taken."""
    cleared, [last] = launch.clear(workspace.lane(name)), runs.newest(ledger, name, 1)
    if last.end.cause is Cause.NIGHT_OVER and isinstance(cleared, Cleared) and cleared.lane.schedule:
        return slots.latest_hour(cleared.lane.schedule, cleared.config.zone, now)
    return now - DAY + 1800


def _priority(workspace: Workspace, name: str) -> int:
    cleared = launch.clear(workspace.lane(name))
    return cleared.lane.priority if isinstance(cleared, Cleared) else 0


def _owing(workspace: Workspace, ledger: Ledger, missed_too: bool) -> Iterator[str]:
    """Each is judged only when its turn comes, since the runs before it take time."""
    installed = installs.current(ledger).schedules
    for name in sorted(dict.fromkeys([*installed, *workspace.lane_files]), key=lambda one: -_priority(workspace, one)):
        debt = _debt(workspace, ledger, name, time())
        # A slot that was skipped has a timer behind it, though it may be one that the person set up.
        if debt is _Debt.SKIPPED or (name in installed and debt and (missed_too or debt is not _Debt.MISSED)):
            yield name


async def run_each(workspace: Workspace, ledger: Ledger, missed_too: bool) -> AsyncIterator[runs.Run]:
    for name in _owing(workspace, ledger, missed_too):
        yield (run := await run_lane(workspace, ledger, name, Options(scheduled=True)))
        if run.outcome is Outcome.STOPPED and run.end.cause is not Cause.NIGHT_OVER:
            return


async def start_units(workspace: Workspace, ledger: Ledger) -> AsyncIterator[str]:
    """A lane's unit brings its model and its credentials, and its timer sees to missed slots."""
    for name in _owing(workspace, ledger, missed_too=False):
        await systemd.systemctl("start", "--no-block", f"{systemd.unit_name(workspace, name)}.service")
        yield name
