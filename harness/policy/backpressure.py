"""When the queue has no room: the person's attention is the scarce thing."""

from collections.abc import Iterable
from itertools import takewhile
from math import ceil

from harness.formats.duration import DAY

REJECTIONS_TO_PAUSE = 5
PACE_DAYS = 14
PACE_WINDOW = PACE_DAYS * DAY


def is_distrusted(decisions: Iterable[tuple[int, int]]) -> bool:
    """`decisions` are the items accepted and the items rejected by each decision, newest first. Each counts once."""
    all_refusals = takewhile(lambda decision: not decision[0], decisions)
    return sum(bool(rejected) for _, rejected in all_refusals) >= REJECTIONS_TO_PAUSE


def nightly_allowance(cleared: int, first_landed: float, oldest_pending: float, now: float) -> int | None:
    """Twice the person's daily pace, so that it can grow. None until there is a history and a backlog."""
    if now - first_landed < PACE_WINDOW or now - oldest_pending < DAY:
        return None
    return max(1, ceil(2 * cleared / PACE_DAYS))
