"""Runs, decisions, plain git and crashes in any order, against a simple model of the queue."""

import random
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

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


class SharedLines(RuleBasedStateMachine):
    """The lane changes the first line of a note, people change the others, and the history is rewritten."""

    def __init__(self):
        super().__init__()
        self.folder, self.model = tempfile.TemporaryDirectory(), ModelServer()
        self.world, self.edits = World(Path(self.folder.name), self.model.url), 0
        self.lines = {f"{n}.md": ["todo", f"note {n}", "two", "three"] for n in range(3)}
        self.base = self.world.repo({path: self.text(path) for path in self.lines})
        self.model.script(lambda request: material(request).replace("todo", "done"))
        self.world.configure(review={"adaptive": False})
        self.leaks, self.purged, self.proposals = [], [], {}

    def text(self, path):
        return "".join(f"{line}\n" for line in self.lines[path])

    def edited(self, path, line):
        self.edits += 1
        self.lines[path][line] = f"edit {self.edits}"
        return {path: self.text(path)}

    def having(self, state, pick):
        found = [one for one in self.proposals.values() if one["state"] == state]
        return found[pick % len(found)] if found else None

    def night(self):
        """Run until something is proposed or nothing is due. A note that is done uses up a run when it is edited."""
        asked = len(self.model.requests)
        if not self.world.json("run", "lane")["proposals"] and len(self.model.requests) > asked:
            self.night()

    def leak(self):
        self.edits += 1
        self.leaks.append(self.base.commit({"leak.txt": f"key {self.edits}\n"}))

    def force_push(self):
        self.base.git("reset", "--soft", f"{self.leaks[0]}~")
        self.base.git("rm", "-qf", "leak.txt")
        self.base.git("commit", "-q", "--allow-empty", "-m", "Rewritten")
        self.purged, self.leaks = self.purged + self.leaks, []

    def is_clean(self, repo, revision):
        return set(repo.git("rev-list", revision).split()).isdisjoint(self.purged)

    @rule(pick=PICK, line=st.integers(1, 3))
    def edit(self, pick, line):
        self.base.commit(self.edited(f"{pick % 3}.md", line))

    @rule()
    def leak_or_purge(self):
        self.force_push() if self.leaks else self.leak()

    @invariant()
    def has_every_line_and_no_purged_commit(self):
        self.proposals = {one["id"]: one for one in self.world.json("queue", "--all")}
        assert {path: self.base.read(path) for path in self.lines} == {path: self.text(path) for path in self.lines}
        assert self.is_clean(self.base, "main")

    def teardown(self):
        self.world.cli("verify")
        self.model.close()
        self.folder.cleanup()


class FeatureBranches(SharedLines):
    @initialize()
    def begin(self):
        self.world.transform(self.base, budget={"items": 1}, max_pending=9)
        self.leak()

    @rule(
        pick=PICK,
        how=st.sampled_from(["accept", "merge", "through a feature", "through two features", "squashed feature"]),
        own_line=st.none() | st.integers(1, 3),
        is_undone=st.booleans(),
    )
    def take(self, pick, how, own_line, is_undone):
        self.night()
        if not (pending := self.world.json("queue")):
            return
        key, branch, [path] = map(pending[pick % len(pending)].get, ("id", "branch", "files"))
        git = self.base.git
        how = how if self.is_clean(self.base, branch) else "accept"  # Plain git would bring the leak back.
        is_unmoved = git("show", f"{branch}:{path}").split("\n")[1:] == self.lines[path][1:]
        self.lines[path][0] = "done"
        git("switch", "-q", *([branch] if how in ("accept", "merge") else ["-C", "feature"]))
        if how not in ("accept", "merge"):
            git("merge", "--no-edit", branch)
        if own_line and is_unmoved:
            # A squash that changes the next line cannot be told from a rival change.
            self.base.commit(self.edited(path, 3 if how == "squashed feature" else own_line))
        if how == "through two features":
            git("switch", "-q", "-C", "epic", "main")
            git("merge", "--no-edit", "--no-ff", "feature")
        carrier = git("branch", "--show-current")
        git("switch", "-q", "main")
        if how == "accept":
            self.world.cli("accept", key)
        else:
            git("merge", "--squash" if how == "squashed feature" else "--no-ff", "--no-commit", carrier)
            git("commit", "-qm", "Merge")
        assert self.world.proposal(key)["state"] == "accepted"
        if is_undone:
            self.revert(key, path)

    @precondition(lambda self: self.having("accepted", 0))
    @rule(pick=PICK)
    def undo(self, pick):
        key, [path] = map(self.having("accepted", pick).get, ("id", "files"))
        self.revert(key, path)

    def revert(self, key, path):
        self.world.cli("undo", key)
        self.lines[path][0] = "todo"


class PullRequests(SharedLines):
    """A pull request is a ref of the forge's, and a file that says how it stands."""

    ON_ACCEPT: ClassVar = {
        "command": 'git -C "$HARNESS_REPO" push -qf origin "$HARNESS_COMMIT:refs/pull/$HARNESS_PROPOSAL" '
        '&& echo open > "$HOME/$HARNESS_PROPOSAL"',
        "status": 'cat "$HOME/$HARNESS_PROPOSAL"',
        "retract": 'grep -q merged "$HOME/$HARNESS_PROPOSAL" && exit 69; echo closed > "$HOME/$HARNESS_PROPOSAL"',
    }

    @initialize()
    def begin(self):
        self.leak()
        clone = self.world.repo({}, "clone")
        clone.git("remote", "add", "origin", str(self.base.path))
        clone.git("pull", "-q", "origin", "main")
        keys = {"base": "origin/main", "fetch": True, "on_accept": self.ON_ACCEPT}
        self.world.transform(clone, **keys, budget={"items": 1}, max_pending=9)
        self.open, self.expected = {}, {}
        self.night()

    @rule()
    def run(self):
        self.night()
        real = {one["id"]: one for one in self.world.json("queue", "--all")}
        assert {key: real[key]["state"] for key in self.expected} == self.expected
        held = {item["proposal"] for item in self.world.json("items", "lane") if "delivered" in item["reason"]}
        assert held <= self.open.keys()

    @rule(pick=PICK, ending=st.sampled_from([None, "close", "squash", "squash with an edit", "merge", "undo"]))
    def accept(self, pick, ending):
        if not self.having("pending", pick):
            self.run()
        if not (pending := self.world.json("queue")):
            return
        key, [path] = map(pending[pick % len(pending)].get, ("id", "files"))
        if self.world.cli("accept", key, code=None).returncode != 0:
            assert self.world.proposal(key)["state"] == "superseded"
            return
        assert self.is_clean(self.base, f"refs/pull/{key}")
        self.open[key], self.expected[key] = path, "accepted"
        if ending:
            self.end(len(self.open) - 1, ending)

    @precondition(lambda self: self.open)
    @rule(pick=PICK, how=st.sampled_from(["close", "squash", "squash with an edit", "merge", "undo"]))
    def end(self, pick, how):
        key = list(self.open)[pick % len(self.open)]
        path, head = self.open.pop(key), f"refs/pull/{key}"
        if how == "undo":
            # Another pull request may have brought the same line.
            if self.world.cli("undo", key, code=None if self.lines[path][0] == "done" else 0).returncode == 0:
                assert (self.world.home / key).read_text() == "closed\n"
                self.expected[key] = "undone"
            else:
                self.open[key] = path
            return
        if how == "close" or self.lines[path][0] != "todo":
            (self.world.home / key).write_text("closed\n")
            self.expected[key] = "rejected"
            if self.lines[path][0] == "done":
                del self.expected[key]  # It counts as arrived, if the two can be compared.
        else:
            self.lines[path][0] = "done, and reviewed" if how == "squash with an edit" else "done"
            if how == "merge" and self.is_clean(self.base, head):
                self.base.git("merge", "--no-ff", "--no-commit", "-s", "ours", head)
            self.base.commit({path: self.text(path)})
            (self.world.home / key).write_text("merged\n")
            self.world.cli("undo", key, code=1)
            if self.lines[path][0] == "done":  # What was closed before has now arrived too.
                for other in self.proposals.values():
                    if other["files"] == [path] and self.expected.get(other["id"]) == "rejected":
                        del self.expected[other["id"]]
        self.run()


TestFeatureBranches, TestPullRequests = FeatureBranches.TestCase, PullRequests.TestCase
TestFeatureBranches.settings = settings(max_examples=size(1, 20), stateful_step_count=size(4, 20))
TestPullRequests.settings = TestFeatureBranches.settings


WALKS = {
    FeatureBranches: [
        ("take", 0, "through two features", 1, False),
        ("leak_or_purge",),
        ("take", 0, "accept", 1, True),
        ("edit", 0, 1),
        ("undo", 0),
    ],
    PullRequests: [("leak_or_purge",), ("accept", 0, "close"), ("accept", 0, "squash with an edit")],
}


@pytest.mark.parametrize(
    ("machine", "outcome"), [(FeatureBranches, ["undone", "undone"]), (PullRequests, ["rejected", "accepted"])]
)
def test_one_walk_through_what_a_short_random_one_may_miss(machine, outcome):
    state = machine()
    try:
        for name, *arguments in [("begin",), *WALKS[machine]]:
            getattr(state, name)(*arguments)
            state.has_every_line_and_no_purged_commit()
        assert [one["state"] for one in state.proposals.values()][:2] == outcome
    finally:
        state.teardown()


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
