"""The table of events: appended to, hash-chained, and held to the state machines."""

import builtins
import hashlib
import json
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from enum import StrEnum
from functools import cache
from typing import Any, NamedTuple, TypeVar

import msgspec

from harness.errors import HarnessError
from harness.host import locks
from harness.host.state import State
from harness.ledger import migrations
from harness.ledger.events import Event
from harness.policy.states import MOVES, Topic

_BUSY_SECONDS = 30

E = TypeVar("E", bound=Event)


class LedgerError(HarnessError):
    pass


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)


class Row(NamedTuple):
    seq: int
    at: float
    type: str
    subject: str
    lane: str
    run: str
    state: str | None
    data: str
    """JSON, which is parsed only when it is read."""

    def read(self, kind: builtins.type[E]) -> E:
        with suppress(msgspec.DecodeError, UnicodeError):
            event: E = _decoder(kind).decode(self.data)
            return event
        # msgspec's parser refuses the lone surrogates that stand for a file name's stray bytes.
        with self._explained():
            return msgspec.convert(self.fields(), kind)

    def fields(self) -> dict[str, Any]:
        with self._explained():
            return msgspec.convert(json.loads(self.data), dict[str, Any])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (msgspec.ValidationError, ValueError) as error:
            raise LedgerError(f"event {self.seq} of the ledger is damaged: {error}. Run `harness verify`.") from None


class Head(NamedTuple):
    """A run, proposal or effect: the event that opened it, and the one that gave it its present state."""

    first: Row
    last: Row


def link(previous: str, row: Sequence[Any]) -> str:
    return hashlib.sha256(json.dumps([previous, *row]).encode()).hexdigest()


def _columns(table: str) -> str:
    return ", ".join(f"{table}.{field}" for field in Row._fields)


class Ledger:
    """`query`, `rows` and `heads` take SQL, and are for this package alone."""

    def __init__(self, state: State, connection: sqlite3.Connection) -> None:
        self.state = state
        self._connection = connection

    def query(self, query: str, *parameters: object) -> Iterator[Any]:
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

    def rows(self, condition: str, *parameters: object, tables: str = "events") -> list[Row]:
        with _explained(self.state):
            query = f"SELECT {_columns('events')} FROM {tables} WHERE {condition}"
            return list(map(Row._make, self.query(query, *parameters)))

    def latest_row(self, kind: type[Event], lane: str = "") -> Row | None:
        return next(iter(self.rows("type = ? AND lane = ? ORDER BY seq DESC LIMIT 1", kind.TYPE, lane)), None)

    def latest(self, kind: type[E], lane: str = "") -> E | None:
        return row.read(kind) if (row := self.latest_row(kind, lane)) else None

    def every(self, kind: type[E], lane: str = "") -> list[tuple[Row, E]]:
        return [(row, row.read(kind)) for row in self.rows("type = ? AND lane = ? ORDER BY seq", kind.TYPE, lane)]

    def heads(self, topic: Topic, condition: str, *parameters: object) -> list[Head]:
        """`condition` speaks of the table `heads` as `h`."""
        query = (
            f"SELECT {_columns('a')}, {_columns('z')} FROM heads h "
            f"CROSS JOIN events a ON a.seq = h.first CROSS JOIN events z ON z.seq = h.last "
            f"WHERE h.topic = ? AND {condition}"
        )
        with _explained(self.state):
            return [Head(Row._make(both[:8]), Row._make(both[8:])) for both in self.query(query, topic, *parameters)]

    def state_of(self, subject: str) -> str | None:
        found = list(self.query("SELECT state FROM heads WHERE subject = ?", subject))
        return str(found[0][0]) if found else None

    def starting_with(self, prefix: str) -> list[tuple[Topic, str, str]]:
        """The topic, id and state of each subject whose id starts so."""
        query = "SELECT topic, subject, state FROM heads WHERE subject >= ? AND subject < ? LIMIT 50"
        return [(Topic(topic), subject, state) for topic, subject, state in self.query(query, prefix, prefix + "~")]

    def append(
        self, event: Event, subject: str = "", lane: str = "", run: str = "", move: tuple[Topic, StrEnum] | None = None
    ) -> None:
        """A `move` must be one that the subject's state machine allows."""
        name, state = event.TYPE or ".".join(move or ()), move[1] if move else None
        with _explained(self.state):
            self._connection.execute(f"PRAGMA synchronous = {'NORMAL' if event.IS_DETAIL else 'FULL'}")
            self._connection.execute("BEGIN IMMEDIATE")
            with self._connection:
                if move and state not in MOVES[move[0]].get(now := self.state_of(subject), ()):
                    raise HarnessError(f"{subject} is {now}, so it cannot become {state}.")
                [(count,)] = self.query("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'events'")
                last = list(self.query("SELECT hash FROM events ORDER BY seq DESC LIMIT 1"))
                row = (count + 1, time.time(), name, subject, lane, run, state, json.dumps(msgspec.to_builtins(event)))
                sealed = (*row, link(last[0][0] if last else "", row))
                self._connection.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", sealed)


@contextmanager
def _explained(state: State) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        advice = "Check the disk's free space, and the permissions of that file and its folder."
        raise LedgerError(f"the ledger {state.ledger} cannot be used: {error}. {advice}") from None
    except sqlite3.Error as error:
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
