"""What each step of a repair has cost and mended."""

from harness.ledger.events import StepTried
from harness.ledger.store import Ledger
from harness.policy.ladder import REMEMBERED, Tried


def latest(ledger: Ledger, lane: str, model: str) -> list[Tried]:
    """Return a model's latest tries in a lane, oldest first."""
    condition = "type = ? AND lane = ? AND json_extract(data, '$.model') = ? ORDER BY seq DESC LIMIT ?"
    events = [row.read(StepTried) for row in ledger.rows(condition, StepTried.TYPE, lane, model, REMEMBERED)]
    return [Tried(one.step, one.seconds, one.has_passed) for one in reversed(events)]
