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


def first_firing_by_other_means(ledger: Ledger, lane: str) -> float | None:
    """When a scheduler that the person set up themselves, as from `install --out`, first ran the lane."""
    since = event.seq if (event := ledger.latest("workspace.installed")) else 0
    slots = ledger.events("type = 'run.slot' AND lane = ? AND seq > ? ORDER BY seq LIMIT 1", lane, since)
    return slots[0].at if slots else None


def record(ledger: Ledger, scheduler: str | None, zone: str, schedules: Mapping[str, str], now: float) -> None:
    before = current(ledger)
    kept = {
        lane for lane, schedule in before.schedules.items() if (schedule, before.zone) == (schedules.get(lane), zone)
    }
    since = {lane: before.since[lane] if lane in kept else now for lane in schedules}
    ledger.append("workspace.installed", **asdict(Installed(scheduler, zone, schedules, since)))
