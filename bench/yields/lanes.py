"""Our side: a shipped lane as `init` leaves it, on one repo that holds every task."""

import json
import os
from collections.abc import Mapping
from typing import Any

import yaml

from bench.yields.trial import Model, Repairs, Trial
from tests.support.world import Repo, World

_WITHOUT_OUR_PYTHON = "/usr/bin:/bin:" + os.environ["PATH"]


def run_lane(
    world: World, repo: Repo, name: str, model: Model, seconds: int, path: str = _WITHOUT_OUR_PYTHON
) -> Mapping[str, Any]:
    """Only its time and the room in the queue are not as shipped."""
    tool_calls = "native" if model.has_tool_calls else "json"
    settings = {"model": model.name, "concurrency": model.slots, "tool_calls": tool_calls}
    world.configure(settings, review={"max_pending": 100})
    world.cli("init", "--lane", name, "--repo", repo.path, env={"PATH": path})
    lane = yaml.safe_load((world.root / f"lanes/{name}.yaml").read_text())
    world.lane(name, {**lane, "max_pending": 100, "budget": {**lane.get("budget", {}), "time": f"{seconds}s"}})
    output, _ = world.start("run", name, "--json").communicate()
    return json.loads(output)


def branches(world: World) -> dict[str, str]:
    """For each item that has one."""
    return {proposal["items"][0]["id"]: proposal["branch"] for proposal in world.json("queue")}


def by_lane(name: str, trial: Trial) -> Repairs:
    # A lane takes its items in the order of their paths.
    tasks = {f"tests/test_{number:02}_{task.name}.py": task for number, task in enumerate(trial.tasks)}
    files = {path: text for task in trial.tasks for path, text in task.sources.items()}
    world = World(trial.folder, trial.meter.url)
    repo = world.repo(files | {path: task.tests for path, task in tasks.items()})
    run_lane(world, repo, name, trial.model, trial.seconds)
    return {
        tasks[item].name: {
            path: repo.blob(branch, path).decode() for path in repo.git("diff", "--name-only", "main", branch).split()
        }
        for item, branch in branches(world).items()
    }
