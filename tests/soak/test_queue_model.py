"""Runs, decisions, plain git and crashes in any order, against a simple model of the queue."""

import random
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from harness.formats.duration import DAY
from tests.support.model_server import ModelServer, material
from tests.support.soak import size
from tests.support.world import World, processes_with, wait_for

CAP = 3
PICK = st.integers(0, 9)


class Queue:
    """What the contract says should be true, and the real thing beside it."""

    def __init__(self, world, model, notes):
        self.world, self.edits = world, 0
        self.texts = {f"{n:02}.md": f"note {n}\n" for n in range(notes)}
        self.repo = world.repo(self.texts)
        self.proposals = {}  # Each id's state, path, and the text that it was made from.
        model.script(lambda request: material(request).upper())
        world.configure(review={"adaptive": False})
        world.transform(self.repo, budget={"items": 1}, max_pending=CAP, schedule="0 3 * * *")

    def having(self, *states):
        return [key for key, (state, _, _) in self.proposals.items() if state in states]

    def due(self):
        held = {self.proposals[key][1:] for key in self.having("pending", "accepted", "rejected", "undone")}
        return sorted(path for path, text in self.texts.items() if text.islower() and (path, text) not in held)

    def run(self, *args, die_at=None, **options):
        if die_at:
            self.world.cli("run", "lane", code=None, die_at=die_at)
            wait_for(lambda: not processes_with(str(self.world.folder)))
            landed = [one["id"] for one in self.world.json("queue") if one["id"] not in self.proposals]
        else:
            outcome = "skipped" if len(self.having("pending")) >= CAP else "proposed" if self.due() else "no_change"
            landed = self.world.run(outcome, *args, **options)["proposals"]
        for key in landed:
            self.proposals[key] = ("pending", path := self.due()[0], self.texts[path])

    def decide(self, key, how):
        _, path, text = self.proposals[key]
        branch = f"harness/lane/{key}"
        if how in ("accept", "reject"):
            self.world.cli(how, key)
        elif how == "squash":
            self.repo.git("merge", "--squash", branch)
            self.repo.git("commit", "-qm", "Squash")
        else:
            self.repo.git(*{"merge": ["merge", "--no-edit"], "delete": ["branch", "-D"]}[how], branch)
        is_taken = how not in ("reject", "delete")
        self.proposals[key] = ("accepted" if is_taken else "rejected", path, text)
        self.texts[path] = text.upper() if is_taken else self.texts[path]

    def undo(self, key):
        state, path, text = self.proposals[key]
        if state == "rejected":
            self.world.cli("undo", key)
            self.proposals[key] = ("pending" if self.texts[path] == text else "superseded", path, text)
        elif self.world.cli("undo", key, code=int(self.texts[path] != text.upper())).returncode == 0:
            self.proposals[key], self.texts[path] = ("undone", path, text), text

    def edit(self, path):
        self.edits += 1
        self.texts[path] = f"edit {self.edits}\n"
        self.repo.commit({path: self.texts[path]})
        for key in self.having("pending"):
            if self.proposals[key][1] == path:
                self.proposals[key] = ("superseded", *self.proposals[key][1:])

    def check(self):
        real = {one["id"]: (one["state"], *one["files"]) for one in self.world.json("queue", "--all")}
        assert real == {key: (state, path) for key, (state, path, _) in self.proposals.items()}
        assert {f"harness/lane/{key}" for key in self.having("pending")} <= set(self.repo.branches())
        assert {path: self.repo.read(path) for path in self.texts} == self.texts


WAYS = ("accept", "reject", "merge", "squash", "delete")


class Mornings(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.model = tempfile.TemporaryDirectory(), ModelServer()
        self.queue = Queue(World(Path(self.folder.name), self.model.url), self.model, notes=4)
        self.queue.run()

    @rule(die_at=st.none() | st.integers(1, 9))
    def run(self, die_at):
        self.queue.run(die_at=die_at)

    @precondition(lambda self: self.queue.having("pending"))
    @rule(pick=PICK, how=st.sampled_from(WAYS))
    def decide(self, pick, how):
        pending = self.queue.having("pending")
        self.queue.decide(pending[pick % len(pending)], how)

    @precondition(lambda self: self.queue.having("accepted", "rejected"))
    @rule(pick=PICK)
    def undo(self, pick):
        decided = self.queue.having("accepted", "rejected")
        self.queue.undo(decided[pick % len(decided)])

    @rule(pick=PICK)
    def edit(self, pick):
        self.queue.edit(f"{pick % 4:02}.md")

    @rule()
    def prune(self):
        self.queue.world.cli("prune")
        self.queue.repo.git("gc", "-q", "--prune=now")

    @invariant()
    def agrees(self):
        self.queue.check()

    def teardown(self):
        self.queue.world.cli("verify")
        self.model.close()
        self.folder.cleanup()


TestMornings = Mornings.TestCase
TestMornings.settings = settings(max_examples=size(3, 20), stateful_step_count=size(12, 25))


def test_thirty_nights_with_a_mixed_reviewer_a_holiday_and_a_moving_base(world, model):
    queue, chance = Queue(world, model, notes=12), random.Random(30)
    world.live_gate()
    world.cli("calibrate")
    first = datetime(2027, 3, 1, 3, tzinfo=UTC).timestamp()
    for night in range(30):
        queue.run("--scheduled", now=first + night * DAY)
        assert len(queue.having("pending")) <= CAP
        if night not in range(8, 16):
            for key in queue.having("pending"):
                if night > 25 or chance.random() < 0.7:
                    queue.decide(key, chance.choice(WAYS))
        if night < 24 and night % 3 == 0:
            queue.edit(chance.choice(sorted(queue.texts)))
        queue.check()
    assert queue.due() == [] and queue.having("accepted") and queue.having("rejected")
    assert "skipped" in {run["outcome"] for run in world.json("log")}
    world.cli("verify")
