"""One edit by an agent: the harness, Hermes and mini-swe-agent, each against the same scripted model."""

import itertools
import json
import subprocess
import sys
from collections.abc import Callable, Iterator

import yaml

from bench.environments import installed
from bench.timing import Cost, Row, cost, fresh_world, harness, medians
from tests.support.model_server import ModelServer, Reply, call
from tests.support.world import PROJECT, Repo, World, write

PEERS = {"Hermes": "hermes-agent==0.19.0", "mini-swe-agent": "mini-swe-agent==2.4.6"}
PROMPT = "In src/answer.txt, replace 41 with 42."
# Plain text: after an edit to a Python file, Hermes spends seconds trying to install a language server.
BEFORE = "The answer is 41.\n"
Results = dict[str, tuple[Cost, int]]


def _one_edit(model: ModelServer, edit: Reply, finish: Reply | str = "Done.") -> None:
    def reply(request: dict) -> Reply | str:
        has_edited = any(message["role"] == "tool" for message in request.get("messages", ()))
        return finish if has_edited or not request.get("tools") else edit

    model.script(reply)


def _trials(
    world: World, model: ModelServer, repo: Repo, names: list[str], sizes: dict[str, int]
) -> list[Callable[[], Cost]]:
    lanes = map("lane{}".format, itertools.count())
    settings = {
        "provider": "custom",
        "base_url": model.url,
        "default": "qwen",
        "api_key": "none",
        "context_length": 131072,
    }
    write(world.home, {".hermes/config.yaml": yaml.safe_dump({"model": settings})})

    def ours() -> Cost:
        world.agent(
            repo, lane := next(lanes), prompt=PROMPT, tools=["read_file", "search", "edit_file", "execute_code"]
        )
        _one_edit(model, call("edit_file", path="src/answer.txt", old="41", new="42"))
        taken = harness(world, "run", lane, expecting="proposed")
        (world.root / f"lanes/{lane}.yaml").unlink()
        return taken

    def hermes() -> Cost:
        _one_edit(
            model,
            call("patch", mode="replace", path=str(repo.path / "src/answer.txt"), old_string="41", new_string="42"),
        )
        return cost([installed(PEERS["Hermes"]) / "hermes", "-z", PROMPT, "-t", "file"], world.env, repo.path)

    def mini() -> Cost:
        _one_edit(
            model,
            call("bash", command="sed -i s/41/42/ src/answer.txt"),
            call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),
        )
        env = {
            "OPENAI_API_BASE": model.url,
            "OPENAI_API_KEY": "none",
            "MSWEA_CONFIGURED": "1",
            "MSWEA_COST_TRACKING": "ignore_errors",
        }
        command = [
            installed(PEERS["mini-swe-agent"]) / "mini",
            "-y",
            "--exit-immediately",
            "-m",
            "openai/qwen",
            "-t",
            PROMPT,
        ]
        return cost(command, {**world.env, **env, "LITELLM_LOCAL_MODEL_COST_MAP": "True"}, repo.path)

    def checked(name: str, trial: Callable[[], Cost]) -> Callable[[], Cost]:
        def run() -> Cost:
            taken = trial()
            assert name == "harness" or "42" in repo.read("src/answer.txt"), f"{name} made no edit"
            write(repo.path, {"src/answer.txt": BEFORE})
            first, *later = (request for request in model.requests if request.get("tools"))
            assert len(later) <= 3, f"{name} took {len(later) + 1} turns, so the script does not suit it"
            sizes[name] = len(json.dumps([first["messages"], first["tools"]]))
            return taken

        return run

    return [checked(name, {"harness": ours, "Hermes": hermes, "mini-swe-agent": mini}[name]) for name in names]


def _measure(names: list[str]) -> Results:
    with fresh_world() as (world, model):
        world.configure(review={"max_pending": 100})
        world.gate("ok", "grep -q 42 src/answer.txt", scope="tree")
        sizes: dict[str, int] = {}
        costs = medians(*_trials(world, model, world.repo({"src/answer.txt": BEFORE}), names, sizes))
    return {name: (taken, sizes[name]) for name, taken in zip(names, costs, strict=True)}


def _rows(results: Results) -> Iterator[Row]:
    for name, (taken, size) in results.items():
        yield Row(
            f"One edit by {name}: time, peak memory, first request",
            f"{taken.seconds:.2f} s, {taken.megabytes:.0f} MB, {size:,} bytes",
        )
    ours, size = results["harness"]
    if "Hermes" in results:
        speed, memory = results["Hermes"][0].seconds / ours.seconds, ours.megabytes / results["Hermes"][0].megabytes
        yield Row("Speed against Hermes, with a worktree and a gate", f"{speed:.1f}x", "at least 5x", speed >= 5)
        yield Row("Peak memory against Hermes", f"{memory:.2f}x", "at most 0.5x", memory <= 0.5)
    yield Row("The first request", f"{size:,} bytes", "at most 2,500", size <= 2500)


def alone() -> Iterator[Row]:
    yield from _rows(_measure(["harness"]))


def against_peers() -> Iterator[Row]:
    for requirement in PEERS.values():
        installed(requirement)
    # The peers look things up online, so everything runs where there is only loopback.
    offline = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--unshare-net",
        "--die-with-parent",
        sys.executable,
        "-m",
        "bench.peers",
    ]
    measured = json.loads(subprocess.check_output(offline, cwd=PROJECT))
    yield from _rows({name: (Cost(*taken), size) for name, (taken, size) in measured.items()})


if __name__ == "__main__":
    print(json.dumps(_measure(["harness", *PEERS])))
