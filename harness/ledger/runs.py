"""Runs, as the ledger tells them."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from harness.ledger.store import Event, Head, Ledger


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class Run:
    id: str
    lane: str
    outcome: str
    """`running` until it ends."""
    started_at: float
    start: dict[str, Any]
    end: dict[str, Any]
    proposals: list[str]

    @property
    def reason(self) -> str:
        return str(self.end.get("reason", ""))

    @property
    def duration(self) -> float | None:
        return self.end.get("duration_s")

    def document(self) -> dict[str, Any]:
        return {
            "run": self.id,
            "lane": self.lane,
            "trigger": self.start["trigger"],
            "outcome": self.outcome,
            "reason": self.reason,
            "exit_code": self.end.get("exit_code"),
            "started_at": timestamp(self.started_at),
            "duration_s": self.duration,
            "proposals": self.proposals,
            "mode": self.start["mode"],
            "model": self.end.get("model"),
            "tokens": self.end.get("tokens", 0),
        }


def _run(ledger: Ledger, head: Head) -> Run:
    first, last = head
    landed = ledger.rows("SELECT subject FROM events WHERE run = ? AND +type = 'proposal.pending'", first.subject)
    proposals = list(dict.fromkeys(subject for (subject,) in landed))
    end = last.data if last.seq != first.seq else {}
    return Run(first.subject, first.lane, str(last.state), first.at, first.data, end, proposals)


def select(ledger: Ledger, condition: str, *parameters: object) -> list[Run]:
    return [_run(ledger, head) for head in ledger.heads("run", condition, *parameters)]


def get(ledger: Ledger, run_id: str) -> Run:
    [run] = select(ledger, "h.subject = ?", run_id)
    return run


def newest(ledger: Ledger, lane: str | None, limit: int) -> list[Run]:
    if lane is None:
        return select(ledger, "1 ORDER BY h.first DESC LIMIT ?", limit)
    return select(ledger, "h.lane = ? ORDER BY h.first DESC LIMIT ?", lane, limit)


def running(ledger: Ledger) -> list[Run]:
    return select(ledger, "h.state = 'running'")


def events_of(ledger: Ledger, run_id: str) -> list[Event]:
    return ledger.events("run = ? ORDER BY seq", run_id)


def is_paused(ledger: Ledger) -> bool:
    switch = ledger.latest("workspace.paused")
    return bool(switch and switch.data["paused"])


def slot_subject(lane: str, slot: float) -> str:
    return f"{lane}@{slot:.0f}"


def claims(ledger: Ledger, lane: str, slot: float) -> list[Run]:
    """The runs that took up a scheduled slot."""
    return [get(ledger, event.run) for event in ledger.events("subject = ? ORDER BY seq", slot_subject(lane, slot))]


def firings(ledger: Ledger, lane: str, since: float) -> list[float]:
    """When a scheduler started the lane, whatever came of it."""
    query = (
        "SELECT opened_at FROM heads INDEXED BY heads_by_night CROSS JOIN events ON seq = first WHERE topic = 'run' "
        "AND opened_at >= ? AND heads.lane = ? AND json_extract(data, '$.trigger') = 'scheduled' ORDER BY opened_at"
    )
    return [moment for (moment,) in ledger.rows(query, since, lane)]
