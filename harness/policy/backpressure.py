"""When the queue has no room: the person's attention is the scarce thing."""

from collections.abc import Iterable
from itertools import takewhile
from math import ceil
from typing import NamedTuple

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


def weight(accepted: int, rejected: int, nights_shut_out: int) -> float:
    """Return the share of a lane's work that is accepted, from a half. It grows while the lane gets no room."""
    return (accepted + 1) / (accepted + rejected + 2) * (1 + nights_shut_out)


class Claim(NamedTuple):
    """A lane's claim on the queue. Places go in proportion to weight, by the method of highest averages."""

    weight: float
    priority: int
    held: int
    wanted: int = 1

    def places_before(self, other: "Claim") -> int:
        """Return how many of the places that it wants come before the other's next."""
        return sum(self._rank(self.held + more) > other._rank(other.held) for more in range(self.wanted))

    def _rank(self, held: int) -> tuple[float, int]:
        return self.weight / (held + 1), self.priority
