"""The geometry of the history page's charts."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.ledger.runs import Run

BARS = 30
HEIGHT = 40


class Bar(NamedTuple):
    run: Run
    x: int
    height: float


def duration_bars(newest_first: Sequence[Run]) -> list[Bar]:
    """Oldest on the left, scaled to the lane's own longest run."""
    longest = max((run.duration or 0 for run in newest_first), default=0) or 1
    return [
        Bar(run, 10 * (len(newest_first) - 1 - n), max(HEIGHT * (run.duration or 0) / longest, 1.5))
        for n, run in enumerate(newest_first)
    ]
