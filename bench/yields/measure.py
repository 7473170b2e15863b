"""Prove that each side can score, give each the same model, tasks and time, and judge what it hands back."""

import argparse
import difflib
import random
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from time import monotonic
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx

from bench.environments import installed
from bench.yields import packages
from bench.yields.confined import metered
from bench.yields.programs import programs
from bench.yields.sides import OURS, SIDES
from bench.yields.tasks import Task
from bench.yields.trial import Model, Trial
from tests.support.model_server import ModelServer

_PROOF_SECONDS = 90
_TASKS = {
    "unseen": lambda seed: [*programs(unseen=True), *packages.planted(seed)],
    "programs": lambda _: list(programs(unseen=True)),
    "packages": lambda seed: list(packages.planted(seed)),
    "tuned": lambda _: list(programs(unseen=False)),
}


class Score(NamedTuple):
    right: list[Task]
    wrong: list[Task]
    """They pass their tests, and fail the held-out ones."""
    seconds: float
    replies: int
    tokens: int


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("with --yield")
    group.add_argument("--rounds", type=int, default=3, help="each has its own order and its own planted faults")
    group.add_argument("--seed", type=int, default=1, help="of the first round")
    group.add_argument("--tasks", choices=_TASKS, default="unseen", help="unseen is both programs and packages")


def add_model_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--url", help="such as http://127.0.0.1:8000/v1, with no key")
    parser.add_argument("--model", help="its name on that server")
    parser.add_argument("--slots", type=int, default=1, help="requests that the server takes at once")
    parser.add_argument("--seconds", type=int, default=300, help="for one side, in one round or on one bug")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the workspaces, logs and diffs")


def score(side: str, tasks: Sequence[Task], url: str, model: Model, seconds: int, folder: Path) -> Score:
    folder.mkdir(parents=True)
    server = urlsplit(url)
    with tempfile.TemporaryDirectory() as sockets, metered(server.hostname, server.port or 80, Path(sockets)) as meter:
        began = monotonic()
        repairs = SIDES[side].mend(Trial(tasks, model, meter, seconds, folder))
        taken = monotonic() - began
    passing = [task for task in tasks if task.name in repairs and not task.failure(repairs[task.name])]
    wrong = [task for task in passing if task.failure(repairs[task.name], task.held_out)]
    (folder / "repairs.diff").write_text("".join(line for one in passing for line in _diff(one, repairs[one.name])))
    return Score([task for task in passing if task not in wrong], wrong, taken, meter.replies, meter.tokens)


def _diff(task: Task, changed: dict[str, str]) -> Iterator[str]:
    yield f"# {task.name}: line {task.line} should be {task.right.splitlines()[task.line - 1].strip()}\n"
    for path, text in changed.items():
        old = task.sources.get(path, "")
        yield from difflib.unified_diff(old.splitlines(True), text.splitlines(True), path, path)


def prove(side: str, task: Task, model: Model, folder: Path) -> None:
    """A side that is wired up wrongly would score nothing, and look merely weak."""
    server = ModelServer()
    server.script(*SIDES[side].answer(task, model))
    result = score(side, [task], server.url, model._replace(slots=1), _PROOF_SECONDS, folder)
    server.close()
    if not (result.right and result.tokens):
        sys.exit(f"{side} does not score on {task.name}, though it is given the answer. Use --keep to see its logs.")


def wait_until_idle(url: str, model: Model) -> None:
    """A server may go on reading the last side's prompt for minutes after that side has gone."""
    request = {"model": model.name, "messages": [{"role": "user", "content": "Hello."}], "max_tokens": 1}
    httpx.post(f"{url}/chat/completions", json=request, timeout=600, trust_env=False).raise_for_status()


def run(options: argparse.Namespace) -> None:
    model = Model(options.model, options.slots, options.tool_calls)
    rounds = {seed: _TASKS[options.tasks](seed) for seed in range(options.seed, options.seed + options.rounds)}
    scores: dict[str, list[Score]] = {side: [] for side in options.sides or SIDES}
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        one_of_each_sort = {task.is_planted: task for task in rounds[options.seed]}.values()
        for side in scores:
            if requirement := SIDES[side].requirement:
                installed(requirement)
            for task in one_of_each_sort:
                prove(side, task, model, folder / f"proof-{side}-{task.name}")
        for seed, tasks in rounds.items():
            random.Random(seed).shuffle(tasks)
            for side, its in scores.items():
                wait_until_idle(options.url, model)
                its.append(score(side, tasks, options.url, model, options.seconds, folder / f"{side}-{seed}"))
                print(f"Round {seed}, {len(tasks)} tasks: {_row(side, its[-1:])}", file=sys.stderr, flush=True)
    print("| Side | Mended, by round | In packages | Wrong | An hour | A million tokens | Replies | Ours to it |")
    print("|---" * 8 + "|")
    for side, its in scores.items():
        is_comparable = OURS in scores and side != OURS and _hourly(its)
        print(_row(side, its), f"{_hourly(scores[OURS]) / _hourly(its):.1f}x |" if is_comparable else "|")


def _hourly(scores: Sequence[Score]) -> float:
    return 3600 * sum(len(one.right) for one in scores) / sum(one.seconds for one in scores)


def _row(side: str, scores: Sequence[Score]) -> str:
    right = [task for one in scores for task in one.right]
    cells = (
        side,
        ", ".join(str(len(one.right)) for one in scores),
        sum(task.is_planted for task in right),
        sum(len(one.wrong) for one in scores),
        f"{_hourly(scores):.0f}",
        f"{1e6 * len(right) / max(sum(one.tokens for one in scores), 1):,.0f}",
        sum(one.replies for one in scores),
    )
    return "| " + " | ".join(map(str, cells)) + " |"
