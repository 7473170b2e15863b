"""SIGKILL at every step, and at random moments. After each, recovery must leave a true record and lose nothing."""

import random
import shutil
import time
from itertools import count

import pytest

from tests.support.model_server import material
from tests.support.soak import size
from tests.support.world import processes_with, wait_for, write

ACTS = (
    "run",
    "accept",
    "accept-two",
    "reject",
    "undo-accept",
    "undo-reject",
    "effect",
    "deliver-change",
    "deliver-report",
    "retract",
)


class Scene:
    """A world that is brought to the moment before one act, and can be put back there."""

    def __init__(self, world, model, act):
        self.world, self.act = world, act
        self.repo = world.repo({"a.md": "alpha\n", "b.md": "beta\n", "bad.md": "bad\n", "mine.txt": "mine\n"})
        write(self.repo.path, {"mine.txt": "uncommitted\n"})
        world.gate("ok", check="citations", at_least=0)
        model.script(lambda request: "See made/up.py." if material(request) == "bad" else material(request).upper())
        world.transform(self.repo, budget={"attempts": 1})
        self.command = ["run", "lane"]
        if act == "effect":
            effect = {"command": "cat >> sent"}
            world.transform(self.repo, budget={"attempts": 1}, reversibility="R2", landing="inbox", effect=effect)
            world.write({"sent": ""})
            world.cli("approve", "lane", "--yes")
        elif act in ("deliver-change", "deliver-report", "retract"):
            on_accept = {"command": "echo sent >> sent", "retract": "echo retracted >> sent"}
            landing = "proposal" if act == "deliver-change" else "inbox"
            world.transform(self.repo, budget={"attempts": 1}, landing=landing, on_accept=on_accept)
            world.write({"sent": ""})
            self.command = ["accept", world.propose()["id"]]
            if act == "retract":
                world.cli(*self.command)
                self.command[0] = "undo"
        elif act == "accept-two":
            world.transform(self.repo, budget={"items": 1})
            self.command = ["accept", world.propose()["id"], world.propose()["id"]]
        elif act != "run":
            proposal_id = world.propose()["id"]
            self.repo.commit({"moved.txt": "moved\n"})
            if act.startswith("undo"):
                world.cli(act.removeprefix("undo-"), proposal_id)
            self.command = [act.partition("-")[0], proposal_id]
        self.head = self.repo.git("rev-parse", "main")
        world.cli("log")
        for folder in self.folders():
            shutil.copytree(folder, folder.with_suffix(".saved"))

    def folders(self):
        return self.world.root, self.world.state, self.repo.path

    def put_back(self):
        for folder in self.folders():
            shutil.rmtree(folder)
            shutil.copytree(folder.with_suffix(".saved"), folder)
        self.repo.git("update-index", "-q", "--refresh", check=False)

    def check(self):
        world, repo = self.world, self.repo
        # A git that was under way finishes by itself, as it would while a person typed the next command.
        wait_for(lambda: not processes_with(str(world.folder)))
        assert world.json("verify", code=None)["findings"] == []
        assert world.leftovers() == []
        assert repo.git("status", "--porcelain") == "M mine.txt" and repo.read("mine.txt") == "uncommitted\n"
        assert all(repo.blob(branch, "bad.md") == b"bad\n" for branch in [*repo.branches(), "main"])
        if self.act == "effect":
            return self.check_effect()
        if self.act.startswith(("deliver", "retract")):
            return self.check_delivery()
        states = [proposal["state"] for proposal in world.json("queue", "--all")]
        if self.act == "accept-two":
            return self.check_both(states)
        assert (repo.read("a.md") == "ALPHA\n") == (states == ["accepted"])
        assert repo.git("rev-parse", "main") == self.head or self.act in ("accept", "undo-accept")
        world.cli(*self.command, code=None)
        [proposal] = world.json("queue", "--all")
        final = {"accept": "accepted", "reject": "rejected", "undo-accept": "undone"}.get(self.act, "pending")
        assert (proposal["state"], proposal["files"]) == (final, ["a.md", "b.md"])
        return None

    def check_both(self, states):
        seen = (states, self.repo.read("a.md") + self.repo.read("b.md"))
        assert seen in ((["pending"] * 2, "alpha\nbeta\n"), (["accepted"] * 2, "ALPHA\nBETA\n"))
        self.world.cli(*self.command, code=0 if "pending" in states else 1)
        self.world.cli("undo", self.command[1])
        assert self.repo.read("a.md") + self.repo.read("b.md") == "alpha\nBETA\n"

    def check_delivery(self):
        world, sent, proposal_id = self.world, self.world.root / "sent", self.command[1]
        words = ["sent", "retracted"] if self.act == "retract" else ["sent"]
        if "harness settle" in world.cli(*self.command, code=None).stderr:
            world.cli("settle", proposal_id, "confirmed" if words[-1] in sent.read_text() else "failed")
            world.cli(*self.command, code=None)
        assert sent.read_text().split() == words
        assert world.proposal(proposal_id)["state"] == ("undone" if self.act == "retract" else "accepted")

    def check_effect(self):
        world, sent = self.world, self.world.root / "sent"
        for run in world.json("log"):
            assert run["outcome"] != "running"
            if run["outcome"] == "unknown":
                [payload] = [
                    one["payload"] for one in world.json("show", run["run"])["effects"] if one["state"] == "unknown"
                ]
                world.run("skipped")
                world.cli("settle", run["run"], "confirmed" if payload in sent.read_text() else "failed")
        world.cli("run", "lane", code=None)
        assert sorted(sent.read_text().split()) == ["ALPHA", "BETA"]


@pytest.mark.parametrize("act", ACTS)
def test_a_crash_at_every_step(world, model, act):
    scene = Scene(world, model, act)
    for step in count(1):
        scene.put_back()
        has_died = world.cli(*scene.command, code=None, die_at=step, every_step=size(False, True)).returncode == -9
        scene.check()
        if not has_died:
            break
    print(f"{act}: killed at each of {step - 1} steps")
    assert step > 2


@pytest.mark.parametrize("act", ACTS)
def test_a_crash_at_random_moments(world, model, act):
    scene, chance, kills = Scene(world, model, act), random.Random(act), 0
    while kills < size(2, 167):
        scene.put_back()
        running = world.start(*scene.command)
        # Most of a short command's life is Python starting up, which has nothing to lose.
        while running.poll() is None and not (world.state / "ledger.db-wal").exists():
            time.sleep(0.001)
        time.sleep(chance.random() ** 2 * (0.3 if scene.command[0] == "run" else 0.12))
        running.kill()
        running.communicate()
        kills += running.returncode == -9
        scene.check()
    print(f"{act}: killed at {kills} random moments")
