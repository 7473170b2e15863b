"""Five-field cron schedules, and the slots at which they fire."""

from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from itertools import takewhile

from cronsim import CronSim, CronSimError

from harness.errors import Unreadable

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def normalise(schedule: str) -> str:
    """The five fields of a schedule that cron takes and that fires."""
    fields = _NICKNAMES.get(schedule.strip().lower(), schedule).split()
    expression = " ".join(fields)
    if len(fields) != 5 or any(mark in "".join(fields[2::2]).upper() for mark in "L#") or not expression.isascii():
        raise Unreadable(f'"{schedule}" is not a schedule. Give five cron fields, as in "30 3 * * *", or @daily.')
    try:
        next(CronSim(expression, datetime(2000, 1, 1, tzinfo=UTC)))
    except (CronSimError, StopIteration, ValueError) as error:
        raise Unreadable(f'"{schedule}" never fires ({str(error).lower() or "no such day"}). Correct it.') from None
    return expression


def slots_after(expression: str, zone: tzinfo, moment: float) -> Iterator[float]:
    slots = (slot.timestamp() for slot in CronSim(expression, datetime.fromtimestamp(moment, zone)))
    # In the repeated hour of autumn, a local time that is still ahead can name an instant that has passed.
    return (slot for slot in slots if slot > moment)


def latest_slot(expression: str, zone: tzinfo, now: float) -> float:
    """The last firing at or before `now`."""
    # Searching forward over a growing span keeps one reading of the clock changes for every question.
    span = 60.0
    while not (due := list(takewhile(lambda slot: slot <= now, slots_after(expression, zone, now - span)))):
        span *= 4
    return due[-1]
