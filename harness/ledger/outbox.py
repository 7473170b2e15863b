"""The asks that are still owed to peers."""

from typing import NamedTuple

from harness.ledger.events import AskClosed, AskDelayed, AskOwed
from harness.ledger.store import Ledger


class Owed(NamedTuple):
    id: str
    since: float
    ask: AskOwed
    reason: str
    """Why the latest try did not deliver it."""


def owed(ledger: Ledger) -> list[Owed]:
    """Return them oldest first."""
    closed = {row.subject for row, _ in ledger.every(AskClosed)}
    reasons = {row.subject: delay.reason for row, delay in ledger.every(AskDelayed)}
    return [
        Owed(row.subject, row.at, ask, reasons.get(row.subject, ""))
        for row, ask in ledger.every(AskOwed)
        if row.subject not in closed
    ]
