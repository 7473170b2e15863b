"""What `install` last handed to a scheduler."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

from harness.ledger.store import Ledger


@dataclass(frozen=True)
class Installed:
    scheduler: str | None = None
    zone: str = ""
    schedules: Mapping[str, str] = field(default_factory=dict)
    since: Mapping[str, float] = field(default_factory=dict)
    """When each lane got its present schedule. Missed slots are counted from then."""


def current(ledger: Ledger) -> Installed:
    event = ledger.latest("workspace.installed")
    return Installed(**event.data) if event else Installed()


def record(ledger: Ledger, scheduler: str | None, zone: str, schedules: Mapping[str, str], now: float) -> None:
    before = current(ledger)
    kept = {
        lane for lane, schedule in before.schedules.items() if (schedule, before.zone) == (schedules.get(lane), zone)
    }
    since = {lane: before.since[lane] if lane in kept else now for lane in schedules}
    ledger.append("workspace.installed", **asdict(Installed(scheduler, zone, schedules, since)))
