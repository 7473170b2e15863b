"""Which lanes owe a run: after downtime, or after a crash."""

from harness.formats import cron
from harness.ledger import installs, runs
from harness.ledger.store import Ledger
from harness.policy import launch
from harness.policy.launch import Cleared
from harness.run.admission import why_slot_is_taken
from harness.workspace import Workspace


def is_due(workspace: Workspace, ledger: Ledger, name: str, now: float, missed_too: bool = True) -> bool:
    """Whether the lane's latest slot was cut short and may run again, or came after the install and never fired."""
    cleared = launch.clear(workspace.lane(name))
    if not isinstance(cleared, Cleared) or not cleared.lane.schedule:
        return missed_too  # The run will record why it is refused.
    slot = cron.latest_slot(cleared.lane.schedule, cleared.config.zone, now)
    if claims := runs.claims(ledger, name, slot):
        return claims[-1].outcome == "interrupted" and not why_slot_is_taken(ledger, cleared, slot, now)
    return missed_too and slot > installs.current(ledger).since.get(name, 0) and not runs.firings(ledger, name, slot)
