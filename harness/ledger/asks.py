"""The tasks that were queued with `ask`, by the person or through a grant."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from harness.ledger.events import ContentReturned, ItemFinished, TaskAsked, TaskWithdrawn
from harness.ledger.places import Moves
from harness.ledger.store import Ledger, Row
from harness.policy.items import Limits
from harness.policy.origin import is_grant

_SINCE_BY_ORIGIN = "type = ? AND at > ? AND json_extract(data, '$.origin') = ?"


class Turn(NamedTuple):
    """What one run made of an ask."""

    run: str
    result: ItemFinished


class Ask(NamedTuple):
    row: Row
    task: TaskAsked
    is_withdrawn: bool
    turns: Sequence[Turn]
    """They are looked up only for an ask that came by a grant."""

    @property
    def id(self) -> str:
        return self.row.subject

    @property
    def left(self) -> Limits | None:
        """Return what it may still use, if it has limits of its own."""
        if not (limits := self.task.limits):
            return None
        tokens, seconds = (
            sum(turn.result.tokens for turn in self.turns),
            sum(turn.result.seconds for turn in self.turns),
        )
        return Limits(limits.tokens - tokens, limits.time - seconds)

    def document(self) -> dict[str, object]:
        task = self.task
        return {
            "id": self.id,
            "lane": self.row.lane,
            "origin": task.origin,
            "text": task.text,
            "repo": task.repo,
            "withdrawn": self.is_withdrawn,
        }

    @property
    def is_spent(self) -> bool:
        return self.left is not None and min(self.left) <= 0


def of_lane(ledger: Ledger, lane: str) -> list[Ask]:
    """Return all that were ever asked of the lane, oldest first."""
    tasks, withdrawn = ledger.every(TaskAsked, lane), {row.subject for row, _ in ledger.every(TaskWithdrawn, lane)}
    turns = defaultdict[str, list[Turn]](list)
    for origin in {task.origin for _, task in tasks if is_grant(task.origin)}:
        condition = "type = ? AND lane = ? AND json_extract(data, '$.origin') = ? ORDER BY seq"
        for row in ledger.rows(condition, ItemFinished.TYPE, lane, origin):
            result = row.read(ItemFinished)
            turns[result.id].append(Turn(row.run, result))
    return [Ask(row, task, row.subject in withdrawn, turns[row.subject]) for row, task in tasks]


def standing(ledger: Ledger, lane: str, repo: str | None) -> list[Ask]:
    """Return those for this repo that have not been withdrawn."""
    moves = Moves(ledger)
    return [
        ask
        for ask in of_lane(ledger, lane)
        if not ask.is_withdrawn and (ask.task.repo is None or moves.repo(ask.row.seq, ask.task.repo) == repo)
    ]


def find(ledger: Ledger, ask_id: str) -> Ask | None:
    lanes = (row.lane for row in ledger.rows("subject = ? AND +type = ?", ask_id, TaskAsked.TYPE))
    return next((ask for lane in lanes for ask in of_lane(ledger, lane) if ask.id == ask_id), None)


def made_since(ledger: Ledger, origin: str, since: float) -> int:
    return len(ledger.rows(_SINCE_BY_ORIGIN, TaskAsked.TYPE, since, origin))


def bytes_returned_since(ledger: Ledger, origin: str, since: float) -> int:
    return sum(
        row.read(ContentReturned).size for row in ledger.rows(_SINCE_BY_ORIGIN, ContentReturned.TYPE, since, origin)
    )
