"""What every side is given, and what it hands back."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic
from typing import NamedTuple

from bench.yields.confined import Meter
from bench.yields.tasks import Files, Task

Repairs = dict[str, Files]
"""For each task that a side takes to be mended, the files that it changed."""


class Model(NamedTuple):
    name: str
    slots: int
    has_tool_calls: bool


@dataclass(frozen=True)
class Trial:
    tasks: Sequence[Task]
    model: Model
    meter: Meter
    seconds: int
    folder: Path


def until_time_is_up(trial: Trial, tasks: Sequence[Task], attempt: Callable[[Task, float], Files | None]) -> Repairs:
    """Take the tasks in order, one in each slot, and start again on those that are left. `attempt` has a deadline."""
    deadline, repairs = monotonic() + trial.seconds, Repairs()
    waiting: SimpleQueue[Task] = SimpleQueue()
    for task in tasks:
        waiting.put(task)

    def next_tasks() -> Iterator[Task]:
        while monotonic() < deadline:
            try:
                yield waiting.get_nowait()
            except Empty:
                return

    def work(_: int) -> None:
        for task in next_tasks():
            if changed := attempt(task, deadline):
                repairs[task.name] = changed
            else:
                waiting.put(task)

    with ThreadPoolExecutor(trial.model.slots) as pool:
        list(pool.map(work, range(trial.model.slots)))
    return repairs
