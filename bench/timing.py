import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.support.model_server import ModelServer
from tests.support.world import BIN, World

ROUNDS = 21
"""A command is so short that one noisy moment is much of it."""


class Row(NamedTuple):
    measure: str
    result: str
    target: str = ""
    is_met: bool | None = None


class Cost(NamedTuple):
    seconds: float
    megabytes: float


@contextmanager
def fresh_world() -> Iterator[tuple[World, ModelServer]]:
    model = ModelServer()
    with tempfile.TemporaryDirectory() as folder:
        yield World(Path(folder), model.url), model
    model.close()


def cost(command: Sequence[str | Path], env: dict[str, str], cwd: Path, expecting: str = "") -> Cost:
    """Start to exit, and the peak memory of the largest process."""
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        child = subprocess.Popen(command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        output.seek(0)
        if child.returncode or expecting not in output.read():
            output.seek(0)
            raise SystemExit(f"{command} did not do its work:\n{output.read()[-3000:]}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def harness(world: World, *args: str, expecting: str = "") -> Cost:
    return cost([BIN / "harness", *args], world.env, world.root, expecting)


def medians(*trials: Callable[[], Cost], rounds: int = ROUNDS) -> list[Cost]:
    """Trials take turns, so that a noisy moment falls on all alike. The first round only warms the caches."""
    taken = [[trial() for trial in trials] for _ in range(rounds + 1)][1:]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*taken, strict=True)]


def ratio(measure: str, small: Callable[[], Cost], large: Callable[[], Cost], at_most: float) -> Row:
    base, grown = (one.seconds for one in medians(small, large))
    return Row(
        measure,
        f"{grown / base:.2f}x ({grown:.2f} s against {base:.2f} s)",
        f"at most {at_most}x",
        grown <= at_most * base,
    )
