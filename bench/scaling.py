"""How the harness's own cost grows with items, files, runs and lanes."""

import asyncio
import itertools
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from unittest.mock import patch

from bench.timing import Cost, Row, fresh_world, harness, medians, ratio
from harness.formats.duration import DAY
from harness.host.state import State
from harness.ledger import store
from harness.ledger.proposals import Offer, Part
from tests.support.model_server import Reply
from tests.support.world import Repo, World, write

_NEW_NAMES = map("lane{}".format, itertools.count())


def _repo(world: World, name: str, files: dict[str, str]) -> Repo:
    repo = world.repo({}, name)
    write(repo.path, files)
    repo.git("add", ".")
    repo.git("-c", "gc.auto=0", "commit", "-qm", "All")
    repo.git("gc", "-q")
    return repo


def _first_run(world: World, repo: Repo, **keys: object) -> Cost:
    """A lane of a new name has every item due."""
    world.transform(repo, name := next(_NEW_NAMES), **keys)
    return harness(world, "run", name, expecting="proposed")


def slots() -> Iterator[Row]:
    with fresh_world() as (world, model):
        repo = _repo(world, "repo", {f"{n}.md": f"note {n}\n" for n in range(100)})
        world.gate("ok", 'test -s "$HARNESS_OUTPUT"')
        model.script(Reply("new", delay=0.5))
        [taken] = medians(partial(_first_run, world, repo, budget={"items": 100}), rounds=3)
    share = 12.5 / taken.seconds
    yield Row(
        "100 items, 0.5 s a reply, 4 slots, a command gate each",
        f"{share:.0%} ({taken.seconds:.2f} s)",
        "90% of the limit of 12.5 s",
        share >= 0.9,
    )


def repo_size() -> Iterator[Row]:
    with fresh_world() as (world, _):
        world.configure(review={"max_pending": 100})
        notes = {f"notes/{n}.md": f"note {n}\n" for n in range(10)}
        repos = [
            _repo(world, str(size), notes | {f"src/{n % 100}/{n}.txt": f"{n}\n" for n in range(size - 10)})
            for size in (200, 20_000)
        ]
        time.sleep(1)  # Git reads a file again if it is as young as the index.
        for repo in repos:
            repo.git("status")
        small, large = (partial(_first_run, world, repo) for repo in repos)
        yield ratio("A transform with built-in checks, 20,000 files against 200", small, large, 1.5)


def quiet_night() -> Iterator[Row]:
    def night(world: World, size: int) -> Callable[[], Cost]:
        repo = _repo(world, str(size), {f"{n % 100}/{n}.md": f"note {n}\n" for n in range(size)})
        world.transform(repo, f"lane{size}", budget={"items": size, "tokens": 10**9, "time": "1h"})
        world.cli("accept", *world.run("proposed", lane=f"lane{size}")["proposals"])
        time.sleep(1)
        repo.git("status")
        return partial(harness, world, "run", f"lane{size}", expecting="no_change")

    with fresh_world() as (world, model):
        small, large = night(world, 100), night(world, 10_000)
        model.script("unasked")
        row = ratio("A night with nothing new, 10,000 inputs against 100", small, large, 3)
        yield row._replace(
            result=f"{row.result}, {len(model.requests)} model calls", is_met=row.is_met and not model.requests
        )


async def _record_history(world: World, runs: int, lanes: int) -> None:
    """Three years of runs, of which every tenth made a report that was then accepted."""
    world.state.mkdir()
    async with store.connect(State(world.state)) as ledger:
        start, offer = (
            time.time() - 1095 * DAY,
            asdict(Offer("report", "", lane_kind="transform", parts=[Part("a", "b", "a", "c")])),
        )
        for n in range(runs):
            run, lane = f"r{n:011x}", f"lane{n // 10 % lanes}"
            with patch("time.time", lambda n=n: start + 1095 * DAY * n / runs):
                ledger.append("run.started", run, lane, run, "running", trigger="scheduled", mode="normal")
                for step in ("landing", "pending", "accepted") if n % 10 == 0 else ():
                    ledger.append(
                        f"proposal.{step}", f"p{n:07x}", lane, run, step, **(offer if step == "landing" else {})
                    )
                ledger.append(
                    "run.ended", run, lane, run, "no_change", reason="nothing is due.", exit_code=0, duration_s=1
                )


def ledger_size() -> Iterator[Row]:
    with fresh_world() as (empty, _), fresh_world() as (full, _):
        for world in (empty, full):
            repo = world.repo({"other.txt": ""})
            for n in range(20):
                world.transform(repo, f"lane{n}", landing="inbox")
        asyncio.run(_record_history(full, 100_000, 20))
        for args in (("status",), ("queue",), ("log",), ("run", "lane0")):
            small, large = (partial(harness, world, *args) for world in (empty, full))
            yield ratio(f"`{args[0]}` with 100,000 runs on record, against none", small, large, 2)


def lane_count() -> Iterator[Row]:
    with fresh_world() as (few, _), fresh_world() as (many, _):
        for world, lanes in ((few, 10), (many, 1000)):
            for n in range(lanes):
                world.agent("repo", f"lane{n}", schedule=f"{n % 60} {n % 24} * * *", budget={"time": "5m"})
        small, large = (partial(harness, world, "check", expecting="clean") for world in (few, many))
        yield ratio("`check` on 1,000 lanes against 10", small, large, 10)


def long_queue() -> Iterator[Row]:
    with fresh_world() as (world, _):
        repo = _repo(world, "repo", {f"{n}.md": f"note {n}\n" for n in range(1000)})
        world.configure(review={"max_pending": 1000})
        world.transform(repo, budget={"items": 1})
        first = world.propose()
        asyncio.run(_copy_proposal(world, repo, first["id"], 999))
        repo.commit({"other.txt": "The base moves.\n"})
        commands = (("status",), ("queue",), ("show", first["id"]))
        taken = medians(*(partial(harness, world, *args) for args in commands), rounds=3)
        assert len(json.loads(world.cli("queue", "--json").stdout)) == 1000
    yield Row(
        "`status`, `queue` and `show` with 1,000 changes pending", ", ".join(f"{one.seconds:.2f} s" for one in taken)
    )


async def _copy_proposal(world: World, repo: Repo, proposal_id: str, copies: int) -> None:
    async with store.connect(State(world.state)) as ledger:
        [landing, _] = ledger.events("subject = ?", proposal_id)
        for copy in map("q{:07x}".format, range(copies)):
            repo.git("branch", branch := f"harness/lane/{copy}", landing.data["commit"])
            ledger.append(
                "proposal.landing", copy, "lane", landing.run, "landing", **{**landing.data, "branch": branch}
            )
            ledger.append("proposal.pending", copy, "lane", landing.run, "pending")


MEASURES = (slots, repo_size, quiet_night, ledger_size, lane_count, long_queue)
