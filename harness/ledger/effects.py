"""Effects and their retractions, as the ledger tells them."""

from dataclasses import dataclass
from typing import Any

from harness.ledger.store import Ledger

TOPICS = ("effect", "retraction")


@dataclass(frozen=True)
class Sending:
    topic: str
    id: str
    lane: str
    run: str
    state: str
    plan: dict[str, Any]
    result: dict[str, Any]

    def move(self, ledger: Ledger, state: str, **data: Any) -> None:
        ledger.append(f"{self.topic}.{state}", self.id, self.lane, self.run, state, **data)


def select(ledger: Ledger, topic: str, condition: str, *parameters: object) -> list[Sending]:
    return [
        Sending(topic, first.subject, first.lane, first.run, str(last.state), first.data, last.data)
        for first, last in ledger.heads(topic, condition, *parameters)
    ]


def in_state(ledger: Ledger, state: str) -> list[Sending]:
    return [sending for topic in TOPICS for sending in select(ledger, topic, "h.state = ?", state)]


def of_run(ledger: Ledger, run_id: str) -> list[Sending]:
    of_it = "h.subject IN (SELECT subject FROM events WHERE run = ?) ORDER BY +h.first"
    return [sending for topic in TOPICS for sending in select(ledger, topic, of_it, run_id)]


def confirmed(ledger: Ledger, lane: str) -> list[Sending]:
    return select(ledger, "effect", "h.lane = ? AND +h.state = 'confirmed'", lane)
