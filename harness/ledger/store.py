"""The table of events: appended to, hash-chained, and held to the state machines."""

import hashlib
import json
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any, NamedTuple

from harness.errors import HarnessError
from harness.host import locks
from harness.host.state import State
from harness.ledger import migrations
from harness.policy.states import MOVES

_BUSY_SECONDS = 30
# These reach the disk with the next event. Any other is there before `append` returns.
_DETAILS = frozenset({"run.tool", "run.gate", "run.item", "run.input", "run.model", "run.plan", "run.parked"})


class LedgerError(HarnessError):
    pass


class Event(NamedTuple):
    seq: int
    at: float
    type: str
    subject: str
    lane: str
    run: str
    state: str | None
    data: dict[str, Any]


class Head(NamedTuple):
    """A run, proposal or effect: the event that opened it, and the one that gave it its present state."""

    first: Event
    last: Event


def link(previous: str, row: Sequence[Any]) -> str:
    return hashlib.sha256(json.dumps([previous, *row]).encode()).hexdigest()


def _columns(table: str) -> str:
    return ", ".join(f"{table}.{field}" for field in Event._fields)


def _event(row: Sequence[Any]) -> Event:
    return Event._make((*row[:7], json.loads(row[7])))


class Ledger:
    def __init__(self, state: State, connection: sqlite3.Connection) -> None:
        self.state = state
        self._connection = connection

    def rows(self, query: str, *parameters: object) -> Iterator[Any]:
        with _explained(self.state):
            yield from self._connection.execute(query, parameters)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads in the block all see one moment, whatever is appended meanwhile."""
        self._connection.execute("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    def events(self, condition: str, *parameters: object) -> list[Event]:
        with _explained(self.state):
            return list(
                map(_event, self.rows(f"SELECT {_columns('events')} FROM events WHERE {condition}", *parameters))
            )

    def latest(self, event_type: str, lane: str = "") -> Event | None:
        return next(iter(self.events("type = ? AND lane = ? ORDER BY seq DESC LIMIT 1", event_type, lane)), None)

    def heads(self, topic: str, condition: str, *parameters: object) -> list[Head]:
        """`condition` speaks of the table `heads` as `h`."""
        query = (
            f"SELECT {_columns('a')}, {_columns('z')} FROM heads h "
            f"CROSS JOIN events a ON a.seq = h.first CROSS JOIN events z ON z.seq = h.last "
            f"WHERE h.topic = ? AND {condition}"
        )
        with _explained(self.state):
            return [Head(_event(row[:8]), _event(row[8:])) for row in self.rows(query, topic, *parameters)]

    def state_of(self, subject: str) -> str | None:
        return next(
            (str(row[0]) for row in list(self.rows("SELECT state FROM heads WHERE subject = ?", subject))), None
        )

    def append(
        self,
        event_type: str,
        subject: str = "",
        lane: str = "",
        run: str = "",
        state: str | None = None,
        /,
        **data: Any,
    ) -> None:
        """A `state` must be a move that the subject's state machine allows."""
        with _explained(self.state):
            self._connection.execute(f"PRAGMA synchronous = {'NORMAL' if event_type in _DETAILS else 'FULL'}")
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                if state and state not in MOVES[event_type.partition(".")[0]].get(now := self.state_of(subject), ()):
                    raise HarnessError(f"{subject} is {now}, so it cannot become {state}.")
                [(count,)] = self.rows("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'events'")
                last = list(self.rows("SELECT hash FROM events ORDER BY seq DESC LIMIT 1"))
                row = (count + 1, time.time(), event_type, subject, lane, run, state, json.dumps(data))
                sealed = (*row, link(last[0][0] if last else "", row))
                self._connection.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", sealed)


@contextmanager
def _explained(state: State) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        advice = "Check the disk's free space, and the permissions of that file and its folder."
        raise LedgerError(f"the ledger {state.ledger} cannot be used: {error}. {advice}") from None
    except (sqlite3.Error, json.JSONDecodeError) as error:
        advice = "Restore it from a backup, or move it aside to start a new one. The branches are not affected."
        raise LedgerError(f"the ledger {state.ledger} is damaged: {error}. {advice}") from None


@asynccontextmanager
async def connect(state: State) -> AsyncIterator[Ledger]:
    with _explained(state):
        # SQLite would take an emptied file for a new ledger, which has forgotten what was sent.
        if (state.root / "runs").exists() and state.ledger.exists() and not state.ledger.stat().st_size:
            raise sqlite3.DatabaseError("it is empty")
        connection = sqlite3.connect(state.ledger, timeout=_BUSY_SECONDS, isolation_level=None)
    try:
        with _explained(state):
            if migrations.version(connection) < len(migrations.MIGRATIONS):
                # SQLite does not wait for its own lock while it changes the journal mode.
                async with locks.held(state.lock("migration")):
                    state.ledger.chmod(0o600)
                    migrations.migrate(connection)
        yield Ledger(state, connection)
    finally:
        connection.close()
