"""Runs, as the ledger tells them."""

from datetime import UTC, datetime
from time import time
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from harness.errors import Outcome
from harness.formats.duration import DAY
from harness.ledger import progress
from harness.ledger.events import ItemFinished, ItemsParked, Paused, Revised, RunEnded, RunStarted, SlotTaken
from harness.ledger.progress import Progress
from harness.ledger.store import E, Head, Ledger, Row
from harness.policy.items import WHOLE_REPO
from harness.policy.origin import PERSON, TIMER
from harness.policy.states import RunState, Topic

SCHEDULED, MANUAL = "scheduled", "manual"
NORMAL = "normal"
"""The mode of a run that lands its work."""
_IS_REAL = f"json_extract(a.data, '$.mode') = '{NORMAL}'"


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")


class Run(Struct, frozen=True):
    id: str
    lane: str
    outcome: Outcome | RunState
    started_at: float
    start: RunStarted
    end: RunEnded
    proposals: list[str]
    progress: Progress | None = None
    """It is set until the run ends. Till then, `end` holds its time and tokens so far."""

    @property
    def state(self) -> str:
        """This is its outcome, or else whether it is running or waiting."""
        return "waiting" if self.progress and self.progress.waiting_for else self.outcome

    @property
    def reason(self) -> str:
        return self.end.reason

    @property
    def duration(self) -> float | None:
        return self.end.duration

    @property
    def is_scheduled(self) -> bool:
        return self.start.trigger == SCHEDULED

    @property
    def origin(self) -> str:
        return TIMER if self.is_scheduled else PERSON

    def document(self) -> dict[str, Any]:
        return {
            "run": self.id,
            "lane": self.lane,
            "version": self.start.version,
            "trigger": self.start.trigger,
            "origin": self.origin,
            "outcome": self.outcome,
            "state": self.state,
            "reason": self.reason,
            "exit_code": self.end.exit_code,
            "started_at": timestamp(self.started_at),
            "duration_s": self.duration,
            "proposals": self.proposals,
            "mode": self.start.mode,
            "model": self.end.model,
            "tokens": self.end.tokens,
            "progress": asdict(self.progress) if self.progress else None,
        }


def _state(name: str | None) -> Outcome | RunState:
    return RunState.RUNNING if name == RunState.RUNNING else Outcome(str(name))


def _run(ledger: Ledger, head: Head) -> Run:
    first, last = head
    query = "SELECT subject FROM events WHERE run = ? AND +type IN ('proposal.pending', ?)"
    proposals = list(dict.fromkeys(subject for (subject,) in ledger.query(query, first.subject, Revised.TYPE)))
    if so_far := progress.read(ledger.state, first.subject) if last.seq == first.seq else None:
        end = RunEnded(str(so_far), duration=round(max(time() - first.at, 0), 3), tokens=so_far.tokens)
    else:
        end = last.read(RunEnded)
    start = first.read(RunStarted)
    return Run(first.subject, first.lane, _state(last.state), first.at, start, end, proposals, so_far)


def _select(ledger: Ledger, condition: str, *parameters: object) -> list[Run]:
    return [_run(ledger, head) for head in ledger.heads(Topic.RUN, condition, *parameters)]


def get(ledger: Ledger, run_id: str) -> Run:
    [run] = _select(ledger, "h.subject = ?", run_id)
    return run


def newest(ledger: Ledger, lane: str | None, limit: int) -> list[Run]:
    if lane is None:
        return _select(ledger, "1 ORDER BY h.first DESC LIMIT ?", limit)
    return _select(ledger, "h.lane = ? ORDER BY h.first DESC LIMIT ?", lane, limit)


def recent_real(ledger: Ledger, lane: str, limit: int) -> list[Run]:
    """The latest two, and more that were not skipped: a string of skips must not hide a failure."""
    latest = _select(ledger, f"h.lane = ? AND {_IS_REAL} ORDER BY h.first DESC LIMIT 2", lane)
    worked = f"h.lane = ? AND +h.state != ? AND {_IS_REAL} ORDER BY h.first DESC LIMIT ?"
    return list({run.id: run for run in latest + _select(ledger, worked, lane, Outcome.SKIPPED, limit)}.values())


def that_asked_a_model(ledger: Ledger, lane: str, limit: int) -> list[Run]:
    spent_tokens = "json_extract(z.data, '$.tokens') > 0"
    return _select(ledger, f"h.lane = ? AND {_IS_REAL} AND {spent_tokens} ORDER BY h.first DESC LIMIT ?", lane, limit)


def that_tried_items(ledger: Ledger, lane: str, limit: int) -> list[Run]:
    query = (
        "SELECT DISTINCT e.run FROM events e CROSS JOIN heads h ON h.subject = e.run CROSS JOIN events a "
        f"ON a.seq = h.first WHERE e.type = ? AND e.lane = ? AND {_IS_REAL} ORDER BY e.seq DESC LIMIT ?"
    )
    return [get(ledger, run_id) for (run_id,) in list(ledger.query(query, ItemFinished.TYPE, lane, limit))]


def running(ledger: Ledger) -> list[Run]:
    return _select(ledger, "h.state = ?", RunState.RUNNING)


def outcomes_by_day(ledger: Ledger, since: float) -> list[tuple[str, Outcome | RunState, float]]:
    """Each lane's distinct outcomes in each 24 hours, with a moment at which it had them."""
    query = (
        "SELECT h.lane, h.state, min(opened_at) FROM heads h INDEXED BY heads_by_night CROSS JOIN events a "
        f"ON a.seq = h.first WHERE topic = 'run' AND opened_at >= ?1 AND {_IS_REAL} "
        f"GROUP BY h.lane, h.state, CAST((opened_at - ?1) / {DAY} AS INTEGER)"
    )
    return [(lane, _state(state), moment) for lane, state, moment in ledger.query(query, since)]


def rows_of(ledger: Ledger, run_id: str) -> list[Row]:
    return ledger.rows("run = ? ORDER BY seq", run_id)


def events_of(ledger: Ledger, run_id: str, kind: type[E]) -> list[E]:
    return [row.read(kind) for row in ledger.rows("run = ? AND +type = ? ORDER BY seq", run_id, kind.TYPE)]


def items_of(ledger: Ledger, run_id: str) -> list[ItemFinished]:
    """Format 1 gave an agent's one item no id."""
    return [item if item.id else replace(item, id=WHOLE_REPO) for item in events_of(ledger, run_id, ItemFinished)]


def parked(ledger: Ledger, lane: str) -> list[ItemsParked]:
    """For each repo, as the lane's latest run left them."""
    latest = ledger.latest_row(ItemsParked, lane)
    return events_of(ledger, latest.run, ItemsParked) if latest else []


def is_paused(ledger: Ledger) -> bool:
    switch = ledger.latest(Paused)
    return bool(switch and switch.paused)


def _slot_subject(lane: str, slot: float) -> str:
    return f"{lane}@{slot:.0f}"


def claim(ledger: Ledger, lane: str, slot: float, run_id: str) -> None:
    ledger.append(SlotTaken(slot), _slot_subject(lane, slot), lane, run_id)


def claims(ledger: Ledger, lane: str, slot: float) -> list[Run]:
    """The runs that took up a scheduled slot."""
    return [get(ledger, row.run) for row in ledger.rows("subject = ? ORDER BY seq", _slot_subject(lane, slot))]


def firings(ledger: Ledger, lane: str, since: float) -> list[float]:
    """When a scheduler started the lane, whatever came of it."""
    query = (
        "SELECT opened_at FROM heads h INDEXED BY heads_by_night CROSS JOIN events a ON seq = first "
        "WHERE topic = 'run' AND opened_at >= ? AND h.lane = ? AND json_extract(data, '$.trigger') = ? "
        f"AND {_IS_REAL} ORDER BY opened_at"
    )
    return [moment for (moment,) in ledger.query(query, since, lane, SCHEDULED)]
