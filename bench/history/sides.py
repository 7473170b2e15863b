"""`repair-code` and mini-swe-agent, each on a repo with one bug in it."""

import json
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from bench.environments import installed
from bench.history.mining import Bug
from bench.history.project import LANE, Files, Project, git, listed
from bench.yields import agents
from bench.yields.confined import Meter, confined
from bench.yields.trial import Model
from harness.formats.text import clip
from harness.languages import is_test_path
from tests.support.world import World

_FAILURES_SHOWN, _LONGEST_FAILURE = 3, 1500
_MOST_STEPS = 50


class Job(NamedTuple):
    project: Project
    bug: Bug
    model: Model
    meter: Meter
    seconds: int
    tries: int | None
    folder: Path

    @property
    def repo(self) -> Path:
        return self.folder / "repo"


class Handed(NamedTuple):
    repairs: Sequence[Files]
    remark: str = ""


class Side(NamedTuple):
    mend: Callable[[Job], Handed]
    requirement: str | None = None


def by_lane(job: Job) -> Handed:
    """Only the lane's time and tries are not as `init` leaves them."""
    world, model = World(job.folder, job.meter.url), job.model
    tool_calls = "native" if model.has_tool_calls else "json"
    world.configure({"model": model.name, "concurrency": model.slots, "tool_calls": tool_calls})

    def harness(*arguments: str | Path) -> str:
        said, complained = world.start(*arguments, env=job.project.env(job.repo)).communicate()
        with (job.folder / "log").open("a") as log:
            log.write(f"$ harness {' '.join(map(str, arguments))}\n{said}{complained}\n")
        return said

    harness("init", "--lane", LANE, "--repo", job.repo, "--no-tests")
    lane = yaml.safe_load((world.root / f"lanes/{LANE}.yaml").read_text())
    limits = {"time": f"{job.seconds}s", **({"tries": job.tries} if job.tries else {})}
    world.lane(LANE, {**lane, "budget": lane["budget"] | limits})
    run = json.loads(harness("run", LANE, "--json", *(f"--item={file}" for file in job.bug.failing)))
    if "run" not in run:
        return Handed([], json.dumps(run))
    events = json.loads(harness("show", run["run"], "--json"))["events"]
    steps = [event.get("data", event) for event in events if event["type"] == "run.step"]
    branches = git(job.repo, "branch", "--list", "--format=%(refname)", "harness/*").decode().split()
    story = ", ".join(step["step"] for step in steps) if len(steps) < 6 else f"{len(steps)} tries"
    base = git(job.repo, "rev-parse", "main").decode().strip()
    repairs = [_changes(job.repo, base, branch) for branch in branches]
    if len(repairs) > 1:  # It may take them all to mend the bug.
        harness("accept", *run["proposals"])
        repairs.append(_changes(job.repo, base, "main"))
    return Handed(repairs, story if repairs else run["reason"])


def _changes(repo: Path, base: str, branch: str) -> Files:
    removed = listed(git(repo, "diff", "-z", "--name-only", "--no-renames", "--diff-filter=D", base, branch))
    changed = listed(git(repo, "diff", "-z", "--name-only", "--no-renames", "--diff-filter=d", base, branch))
    return dict.fromkeys(removed) | {path: git(repo, "show", f"{branch}:{path}") for path in changed}


def by_mini(job: Job) -> Handed:
    """It is told what the lane learns by itself: the failures, and how to run the tests."""
    project, repo, home = job.project, job.repo, job.repo / ".git/home"
    tracked = [path for path in listed(git(repo, "ls-files", "-z")) if not is_test_path(path)]
    before = {path: (repo / path).read_bytes() for path in tracked if (repo / path).is_file()}
    failures = [one for one in (project.test(repo, job.bug.failing) or {}).values() if one.failures]
    task = [
        f"Tests fail in {', '.join(job.bug.failing)}. Mend the code, and leave the tests alone.",
        *(f"{one.name} fails:\n{clip(one.text, _LONGEST_FAILURE)}" for one in failures[:_FAILURES_SHOWN]),
        f"Run the tests with: {project.runner(repo).by_hand()}",
    ]
    longest_reply = 4000 if job.model.has_tool_calls else 500  # A small model may never stop.
    command = agents.mini_on("\n\n".join(task), job.model, home, _MOST_STEPS, longest_reply)
    with (job.folder / "log").open("w") as log, suppress(subprocess.TimeoutExpired):
        subprocess.run(
            confined(repo, command, job.meter, [*project.outside, installed(agents.MINI).parent]),
            env=project.env(repo) | agents.ENV,
            timeout=job.seconds,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    # The repo's git settings are the agent's by now, so its files are read without git.
    after = {path: (repo / path).read_bytes() if (repo / path).is_file() else None for path in before}
    changed = {path: data for path, data in after.items() if data != before[path]}
    return Handed([changed] if changed else [])


SIDES = {LANE: Side(by_lane), "mini-swe-agent": Side(by_mini, agents.MINI)}
