"""How far a run at work has got. It changes too often for the ledger, so it lies in the run's scratch folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from math import inf
from pathlib import Path
from time import monotonic, time

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.formats.duration import spell
from harness.formats.text import count
from harness.host.deadline import Deadline
from harness.host.state import State


class Wait(StrEnum):
    """What other runs can keep a run waiting for."""

    TURN = "its turn"
    MODEL = "the model"
    ROOM = "room in the queue"


class Progress(Struct, frozen=True):
    waiting_for: Wait | None = None
    items: int = 0
    finished: int = 0
    passed: int = 0
    tries: int = 0
    tokens: int = 0
    seconds_left: float | None = None
    """It is an estimate from the finished items. Without one that still holds, it is all the time that there is."""
    most_seconds_left: float | None = None

    def __str__(self) -> str:
        parts = [f"waiting for {self.waiting_for}"] if self.waiting_for else []
        if self.items:
            tries = "1 try" if self.tries == 1 else f"{self.tries} tries"
            parts += [f"{self.finished} of {count(self.items, 'item')}", f"{self.passed} passed", tries]
        if self.items or self.tokens:
            parts.append(f"{self.tokens:,} tokens")
        if self.seconds_left is not None:
            is_estimate = self.seconds_left != self.most_seconds_left
            parts.append(f"{'about' if is_estimate else 'at most'} {spell(round(self.seconds_left))} left")
        return ", ".join(parts)


class _Saved(Struct):
    progress: Progress
    at: float


def _path(state: State, run_id: str) -> Path:
    return state.work(run_id) / "progress.json"


def read(state: State, run_id: str) -> Progress:
    try:
        saved = msgspec.json.decode(_path(state, run_id).read_bytes(), type=_Saved)
    except (FileNotFoundError, msgspec.DecodeError):  # A power cut may have emptied it.
        return Progress()
    return aged(saved.progress, time() - saved.at)


def aged(progress: Progress, seconds: float) -> Progress:
    """Return the progress as it stands some seconds later, if nothing has happened."""
    if progress.seconds_left is None or progress.most_seconds_left is None or progress.waiting_for:
        return progress
    return _with_time_left(progress, progress.seconds_left - seconds, progress.most_seconds_left - seconds)


def _with_time_left(progress: Progress, estimate: float, most: float) -> Progress:
    most = round(max(most, 0), 1)
    return replace(progress, seconds_left=round(estimate, 1) if 0 < estimate < most else most, most_seconds_left=most)


class Meter:
    """It counts a run's work, and keeps the run's own clock, which stands still while others keep it waiting."""

    def __init__(self, state: State, run_id: str, watch: Callable[[Progress], None]) -> None:
        self.now = Progress()
        self._path, self._watch = _path(state, run_id), watch
        self._waited, self._waiting_since = 0.0, 0.0
        self._deadline = Deadline()
        self._items_began, self._finished_before = 0.0, 0

    def clock(self) -> float:
        return (self._waiting_since if self.now.waiting_for else monotonic()) - self._waited

    @property
    def seconds_on_items(self) -> float:
        """This is how long it has worked on the items of the present base."""
        return self.clock() - self._items_began

    def set_waiting(self, what: Wait | None) -> None:
        if what is self.now.waiting_for:
            return
        if self.now.waiting_for:
            self._waited += monotonic() - self._waiting_since
        self._waiting_since = monotonic()
        self._publish(replace(self.now, waiting_for=what))

    @contextmanager
    def waiting_for(self, what: Wait) -> Iterator[None]:
        self.set_waiting(what)
        try:
            yield
        finally:
            self.set_waiting(None)

    def begin(self, items: int, deadline: Deadline) -> None:
        """Note the items of one more base. Those that an earlier base left unfinished no longer count."""
        self._deadline, self._items_began, self._finished_before = deadline, self.clock(), self.now.finished
        self._publish(replace(self.now, items=self.now.finished + items))

    def add(self, **counts: int) -> None:
        self._publish(replace(self.now, **{name: getattr(self.now, name) + more for name, more in counts.items()}))

    def _publish(self, progress: Progress) -> None:
        self.now = progress
        if progress.items:
            self.now = _with_time_left(progress, self._estimate(), self._deadline.left)
        self._watch(self.now)
        draft = self._path.with_suffix(".new")
        with suppress(OSError):  # The work matters more than the news of it.
            draft.write_bytes(msgspec.json.encode(_Saved(self.now, time())))
            draft.replace(self._path)

    def _estimate(self) -> float:
        finished, to_do = self.now.finished - self._finished_before, self.now.items - self.now.finished
        # With nothing left to do, it is only landing.
        return max(self.seconds_on_items / finished * to_do, 1) if finished else inf
