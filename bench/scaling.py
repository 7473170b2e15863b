"""How the harness's own cost grows with items, files, runs and lanes."""

import asyncio
import itertools
import json
import time
from collections.abc import Callable, Iterator
from dataclasses import replace as replace_field
from functools import partial
from typing import Any
from unittest.mock import patch

from msgspec.structs import replace

from bench.timing import Cost, Row, fresh_world, harness, medians, ratio
from harness.errors import Outcome
from harness.formats.duration import DAY
from harness.host.state import State
from harness.ledger import proposals, store
from harness.ledger.events import Decision, ProposedItem, Report, RunEnded, RunStarted
from harness.policy.states import ProposalState, RunState, Topic
from tests.support.model_server import Reply, call, material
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
    """Time a run of a lane with a new name, for which every item is due."""
    world.transform(repo, name := next(_NEW_NAMES), **keys)
    return harness(world, "run", name, expecting="proposed")


def _share_of_the_limit(measure: str, limit: float, taken: Cost) -> Row:
    share = limit / taken.seconds
    return Row(measure, f"{share:.1%} ({taken.seconds:.2f} s)", f"88% of the limit of {limit:g} s", share >= 0.88)


def _hundred_items(gate: str, scope: str) -> Cost:
    with fresh_world() as (world, model):
        repo = _repo(world, "repo", {f"{n}.md": f"note {n}\n" for n in range(100)})
        world.gate("ok", gate, scope=scope)
        model.script(Reply("new", delay=0.5))
        [taken] = medians(partial(_first_run, world, repo, budget={"items": 100}), rounds=3)
    return taken


def slots() -> Iterator[Row]:
    title = "100 items, 0.5 s a reply, 4 slots, "
    yield _share_of_the_limit(title + "a command gate each", 12.5, _hundred_items('test -s "$HARNESS_OUTPUT"', "item"))
    yield _share_of_the_limit(title + "a gate of 0.2 s", 12.5, _hundred_items("sleep 0.2", "tree"))
    twice = _hundred_items('sleep 0.2; grep -q new "$HARNESS_OUTPUT"', "item")
    row = _share_of_the_limit(title + "a gate of 0.2 s that reads its item", 12.5, twice)
    yield Row(row.measure, row.result)


def agent_slots() -> Iterator[Row]:
    def reply(request: dict[str, Any]) -> Reply:
        is_done = request["messages"][-1]["role"] == "tool"
        return replace_field(
            Reply("Done.") if is_done else call("write_file", path=material(request), content="new"), delay=1
        )

    def first_run() -> Cost:
        world.agent(
            repo, name := next(_NEW_NAMES), inputs=["*.md"], writes=["{files}"], max_pending=40, budget={"items": 40}
        )
        return harness(world, "run", name, expecting="proposed")

    with fresh_world() as (world, model):
        repo = _repo(world, "repo", {f"{n}.md": f"note {n}\n" for n in range(40)})
        world.configure(review={"max_pending": 1000})
        world.gate("ok", "sleep 0.2", scope="tree")
        model.script(reply)
        [taken] = medians(first_run, rounds=3)
    yield _share_of_the_limit("40 agent items, two replies of 1 s each, 4 slots, a gate of 0.2 s", 20, taken)


def item_memory() -> Iterator[Row]:
    with fresh_world() as (world, _):
        few, many = (
            _first_run(
                world, _repo(world, str(size), {f"{n}.md": f"note {n}\n" for n in range(size)}), budget={"items": size}
            )
            for size in (100, 1000)
        )
    growth = many.megabytes / few.megabytes
    result = f"{growth:.2f}x ({many.megabytes:.0f} MB against {few.megabytes:.0f} MB)"
    yield Row("Peak memory, 1,000 items against 100", result, "at most 2x", growth <= 2)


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
    """Record three years of runs, of which every tenth made a report that was then accepted."""
    world.state.mkdir()
    async with store.connect(State(world.state)) as ledger:
        start = time.time() - 1095 * DAY
        report = Report(digest="", lane_kind="transform", items=[ProposedItem("a", "b", "a", "c", "0")])
        steps = {
            ProposalState.LANDING: report,
            ProposalState.PENDING: Decision({}),
            ProposalState.ACCEPTED: Decision({"a": ProposalState.ACCEPTED}),
        }
        for n in range(runs):
            run, lane = f"r{n:011x}", f"lane{n // 10 % lanes}"
            with patch("time.time", lambda n=n: start + 1095 * DAY * n / runs):
                ledger.append(RunStarted("scheduled", "normal"), run, lane, run, (Topic.RUN, RunState.RUNNING))
                for step, event in steps.items() if n % 10 == 0 else ():
                    ledger.append(event, f"p{n:07x}", lane, run, (Topic.PROPOSAL, step))
                ledger.append(RunEnded("nothing is due.", 0, 1), run, lane, run, (Topic.RUN, Outcome.NO_CHANGE))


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
        first = proposals.get_change(ledger, proposal_id)
        for copy in map("q{:07x}".format, range(copies)):
            repo.git("branch", branch := f"harness/lane/{copy}", first.content.commit)
            landing = replace(first.content, branch=branch)
            ledger.append(landing, copy, "lane", first.run, (Topic.PROPOSAL, ProposalState.LANDING))
            ledger.append(Decision({}), copy, "lane", first.run, (Topic.PROPOSAL, ProposalState.PENDING))


def long_backlog() -> Iterator[Row]:
    with fresh_world() as (world, _):
        lines = (json.dumps({"id": n, "text": f"Task {n}", "files": [f"src/{n}.py"]}) for n in range(10_000))
        world.agent(
            _repo(world, "repo", {"backlog": "\n".join(lines)}), each={"command": "cat backlog"}, writes=["{files}"]
        )
        [taken] = medians(partial(harness, world, "items", "lane", expecting="Task 9999"), rounds=3)
    yield Row("`items` on a backlog of 10,000", f"{taken.seconds:.2f} s")


def quiet_folder() -> Iterator[Row]:
    with fresh_world() as (world, model):
        tidy = "---\ntitle: Note {}\ntags: [note]\n---\nA note.\n"
        write(folder := world.folder / "vault", {f"{n % 100}/{n}.md": tidy.format(n) for n in range(10_000)})
        world.write({"note.json": json.dumps({"properties": {"title": {"type": "string"}}})})
        world.transform(None, folder=str(folder), format="frontmatter", schema="note.json")
        time.sleep(2)  # A file that is younger than this is read again.
        world.run("no_change")
        [taken] = medians(partial(harness, world, "run", "lane", expecting="no_change"))
    yield Row(
        "A plain folder of 10,000 notes with nothing new", f"{taken.seconds:.2f} s, {len(model.requests)} model calls"
    )


MEASURES = (
    slots,
    agent_slots,
    item_memory,
    repo_size,
    quiet_night,
    quiet_folder,
    long_backlog,
    ledger_size,
    lane_count,
    long_queue,
)
