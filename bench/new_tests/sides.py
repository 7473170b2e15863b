"""`add-tests`, and its peers set up as well as we know how. Each writes tests into a copy of the package."""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from math import ceil
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from bench.environments import installed
from bench.new_tests.subject import Subject
from bench.yields.confined import URL_INSIDE, Meter, confined
from bench.yields.lanes import run_lane
from bench.yields.trial import Model
from tests.support.world import World, write

COVERUP, PYNGUIN = "coverup==0.6.3", "pynguin==0.48.0"
_MAX_TOKENS = 600
_SHARE_FOR_SEARCH = 0.7
"""Pynguin needs the rest of a module's time to start, and to write assertions."""
# CoverUp refuses a model that has no price, and sets no limit for one that never stops.
_START_COVERUP = """\
import functools, sys, litellm
from coverup import coverup
from coverup.prompt.gpt_v2_ablated import GptV2AblatedPrompter

facts = dict(litellm_provider="openai", mode="chat", supports_function_calling=True)
facts.update(input_cost_per_token=0, output_cost_per_token=0)
litellm.register_model({sys.argv[sys.argv.index("--model") + 1]: facts})
litellm.completion_cost = lambda response: 0
litellm.acreate = functools.partial(litellm.acreate, max_tokens=MAX_TOKENS)
coverup.prompter_registry["no-tools"] = lambda cmd_args: GptV2AblatedPrompter(cmd_args, with_get_info=False)
sys.exit(coverup.main())
"""


class Job(NamedTuple):
    subject: Subject
    model: Model
    meter: Meter
    seconds: int
    folder: Path

    @property
    def repo(self) -> Path:
        return self.folder / "repo"


class Side(NamedTuple):
    write_tests: Callable[[Job], float]
    """It returns the seconds that it worked."""
    requirement: str | None = None
    needs_a_model: bool = True


def _run_peer(job: Job, command: Sequence[str | Path], env: Mapping[str, str], deadline: float) -> None:
    """Run a peer in its own environment, with the package's dependencies behind its own."""
    subject, home = job.subject, job.repo / ".home"
    write(home, {"sitecustomize.py": f"import sys\nsys.path.append({str(subject.site_packages)!r})\n"})
    paths = {"HOME": str(home), "PYTHONPATH": f"{job.repo / subject.import_root}:{job.repo}:{home}"}
    env = {**subject.env(subject.published.failing), **paths, **env}
    with (job.folder / "log").open("a") as log, suppress(subprocess.TimeoutExpired):
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        subprocess.run(confined(job.repo, command, job.meter), env=env, timeout=deadline - monotonic(), **streams)


def by_coverup(job: Job) -> float:
    subject, model = job.subject, job.model
    tops = {Path(path).relative_to(subject.import_root).parts[0] for path in subject.sources}
    package = subject.import_root / min(tops)
    is_one_package = len(tops) == 1 and (job.repo / package).is_dir()
    command = [
        *(installed(COVERUP) / "python", "-c", _START_COVERUP.replace("MAX_TOKENS", str(_MAX_TOKENS))),
        *("--model", f"openai/{model.name}", "--prompt", "gpt-v2" if model.has_tool_calls else "no-tools"),
        *("--max-concurrency", str(model.slots), "--no-isolate-tests", "--tests-dir", subject.tests_folder),
        *(("--package-dir", package) if is_one_package else ()),
        *subject.modules.values(),
    ]
    began = monotonic()
    env = {"OPENAI_API_BASE": URL_INSIDE, "OPENAI_API_KEY": "none", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    _run_peer(job, command, env, began + job.seconds)
    for unproved in job.repo.rglob("tmp_test_*.py"):
        unproved.unlink()
    return monotonic() - began


def by_pynguin(job: Job) -> float:
    """Give each module an equal share of the time, with one module on each core."""
    subject, cores = job.subject, os.cpu_count() or 1
    modules = [name for name, path in subject.modules.items() if b"def " in subject.sources[path]]
    runs = modules * max(cores // len(modules), 1)  # Spare cores take the same modules with other seeds.
    share, began = job.seconds / ceil(len(runs) / cores), monotonic()

    def search(seed: int, module: str) -> None:
        output = job.repo / f".home/{seed}"
        command = [
            *(installed(PYNGUIN) / "pynguin", "--project-path", subject.import_root, "--module-name", module),
            *("--output-path", output, "--report-dir", output, "--seed", str(seed)),
            *("--maximum-search-time", str(ceil(share * _SHARE_FOR_SEARCH))),
            *("--maximum-module-execution-timeout", str(job.seconds)),  # To instrument a long module is slow.
            *("--assertion-generation", "SIMPLE", "--no-xfail", "True"),
        ]
        _run_peer(job, command, {"PYNGUIN_DANGER_AWARE": "1"}, began + job.seconds)
        for tests in output.glob("test_*.py"):
            tests.rename(job.repo / subject.tests_folder / f"test_pynguin_{seed}.py")

    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(search, range(len(runs)), runs))
    return monotonic() - began


def by_lane(job: Job) -> float:
    """`init`, one run, and an accept of every change. Only the run is on the clock."""
    world = World(job.folder, job.meter.url)
    repo = world.repo({})
    repo.git("add", "--all", "--force")
    repo.git("commit", "-q", "-m", "As published")
    run = run_lane(world, repo, OURS, job.model, job.seconds, path=job.subject.env()["PATH"])
    said = [run["reason"]]
    for proposal in world.json("queue"):
        accepted = world.cli("accept", proposal["id"], code=None)
        said.append(accepted.stdout + accepted.stderr)
    (job.folder / "log").write_text("\n".join(said))
    return run["duration_s"]


OURS = "add-tests"
SIDES = {
    OURS: Side(by_lane),
    "coverup": Side(by_coverup, COVERUP),
    "pynguin": Side(by_pynguin, PYNGUIN, needs_a_model=False),
}
