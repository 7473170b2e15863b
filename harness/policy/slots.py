"""When a scheduled slot may be run."""

from collections.abc import Sequence
from datetime import time, tzinfo

from harness.declaration.lane import Lane
from harness.errors import Outcome
from harness.formats import cron
from harness.formats.duration import DAY

LEAVES_IT_FREE = (Outcome.REFUSED, Outcome.SKIPPED)


def is_daily(schedule: str) -> bool:
    """Return whether a schedule of five fields leaves no day out."""
    return schedule.split()[2:] == ["*", "*", "*"]


def latest_hour(schedule: str, zone: tzinfo, now: float) -> float:
    """Return when the schedule's time of day last came, on whichever day."""
    return cron.latest_slot(" ".join([*schedule.split()[:2], "* * *"]), zone, now)


def end_of_night(schedule: str, night_ends: time, zone: tzinfo, now: float) -> float:
    """Return the end of the night that a scheduled run belongs to. For one that starts late, that may have passed."""
    # A slot that is made up on a later day belongs to that day's night.
    its_hour = latest_hour(schedule, zone, now)
    return next(cron.slots_after(f"{night_ends.minute} {night_ends.hour} * * *", zone, its_hour))


def why_taken(lane: Lane, claims: Sequence[str], had_effect: bool, age: float) -> str | None:
    """Return why the slot may not be run, or None if it may.

    `claims` are the outcomes of the runs that worked in the slot, and `age` is the seconds since the last began.
    """
    if not claims:
        return None
    if list(claims) != [Outcome.INTERRUPTED]:
        return "has already run"
    if had_effect:
        return "was interrupted after its effect began, so it is not run again"
    if not lane.repeatable:
        return "was interrupted, and the script does not say `repeatable: true`"
    return "was interrupted more than a day ago" if age > DAY else None
