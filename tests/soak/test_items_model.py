"""Item decisions, revisions, edits, a moving base and crashes in any order, against a simple model of one proposal.

A note's first line is what the lane changes. The person changes that too, which conflicts, or the last, which does not.
"""

import itertools
import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from tests.support.model_server import ModelServer, material
from tests.support.soak import size
from tests.support.world import World, processes_with, wait_for

PATHS = [f"{name}.md" for name in "abcde"]
PICK = st.integers(0, 59)
CRASH = st.none() | st.integers(1, 9)


class Item(NamedTuple):
    state: str
    offer: str
    """The first line that the proposal has for it."""
    first: str = "original"
    last: str = "end"
    """Its lines on the base."""
    decided: int = 0
    merges: tuple[str, ...] = ()

    def text(self, first):
        return "\n".join([first, *"-" * 8, self.last, ""])

    def accepted(self, when):
        return self._replace(state="accepted", first=self.offer, decided=when, merges=(*self.merges, self.offer))

    def reopened(self):
        return self._replace(state="pending" if self.first == "original" else "superseded")


def some_are(*states):
    return precondition(lambda self: self.having(*states))


class Items(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.model, self.clock = tempfile.TemporaryDirectory(), ModelServer(), itertools.count(1)
        self.world = World(Path(self.folder.name), self.model.url)
        self.items = dict.fromkeys(PATHS, Item("pending", "offer 0"))
        self.repo = self.world.repo({path: item.text(item.first) for path, item in self.items.items()})
        self.world.configure(review={"adaptive": False})
        self.world.live_gate()
        self.world.transform(self.repo, max_pending=1, budget={"attempts": 1})
        self.answer("offer 0")
        self.id = self.world.propose()["id"]
        self.branch = f"harness/lane/{self.id}"

    def having(self, *states):
        return [path for path, item in self.items.items() if item.state in states]

    def one(self, pick, *states):
        return (paths := self.having(*states))[pick % len(paths)]

    def answer(self, first):
        self.model.script(lambda request: first + "\n" + material(request).partition("\n")[2])

    def real(self):
        states = {item["id"]: item["state"] for item in self.world.json("show", self.id)["items"]}
        offers = {path: self.repo.blob(self.branch, path) for path in states if states[path] == "pending"}
        return {
            path: (state, self.repo.read(path), offers.get(path, b"").decode().partition("\n")[0])
            for path, state in states.items()
        }

    def settle(self, changes, may_not_have_happened=False):
        """A step happens whole or not at all. No item is lost, and the base holds just what was accepted."""

        def expected(items):
            return {
                path: (item.state, item.text(item.first), item.offer if item.state == "pending" else "")
                for path, item in items.items()
            }

        real, after = self.real(), {**self.items, **changes}
        if not (may_not_have_happened and real == expected(self.items)):
            assert real == expected(after)
            self.items = after

    def command(self, *args, die_at, changes, code=0, **options):
        crash = {"die_at": die_at} if die_at else {}
        ended = self.world.cli(*args, code=None, **crash, **options)
        assert ended.returncode in (code, -9), ended.stdout + ended.stderr
        wait_for(lambda: not processes_with(str(self.world.folder)))
        self.settle(changes, may_not_have_happened=ended.returncode == -9)
        # Whether a git that was under way got through is chance, and the rules that follow must not depend on it.
        if self.items != {**self.items, **changes}:
            self.command(*args, die_at=None, changes=changes, code=code, **options)

    @some_are("pending", "undone")
    @rule(pick=PICK, keep=st.sampled_from([True, True, True, False]), die_at=CRASH)
    def accept(self, pick, keep, die_at):
        path, now = self.one(pick, "pending", "undone"), next(self.clock)
        rest = [] if keep else self.having("pending")
        changes = {other: self.items[other]._replace(state="rejected", decided=now) for other in rest}
        changes[path] = self.items[path].accepted(now)
        conflicts = self.items[path].first != "original"
        args = ("accept", self.id, "--only", path, *["--keep"] * keep)
        self.command(*args, die_at=die_at, changes={} if conflicts else changes, code=int(conflicts))

    @some_are("rejected", "accepted", "superseded")
    @rule(pick=PICK)
    def accept_what_is_closed(self, pick):
        path = self.one(pick, "rejected", "accepted", "superseded")
        self.command("accept", self.id, "--only", path, "--keep", die_at=None, changes={}, code=1)

    @some_are("pending")
    @rule(pick=PICK, die_at=CRASH)
    def reject(self, pick, die_at):
        path = self.one(pick, "pending")
        changes = {path: self.items[path]._replace(state="rejected", decided=next(self.clock))}
        self.command("reject", self.id, "--only", path, die_at=die_at, changes=changes)

    @some_are("accepted", "rejected")
    @rule(die_at=CRASH)
    def undo(self, die_at):
        standing = {path: self.items[path] for path in self.having("accepted", "rejected")}
        latest = max((item.decided, item.state == "accepted") for item in standing.values())
        chosen = {path: item for path, item in standing.items() if (item.decided, item.state == "accepted") == latest}
        conflicts = latest[1] and any(item.first != item.offer for item in chosen.values())
        changes = {
            path: item._replace(state="undone", first="original") if latest[1] else item.reopened()
            for path, item in chosen.items()
        }
        self.command("undo", self.id, die_at=die_at, changes={} if conflicts else changes, code=int(conflicts))

    @some_are("pending")
    @rule(pick=PICK, passes=st.booleans(), die_at=st.none() | st.integers(1, 16))
    def revise(self, pick, passes, die_at):
        path, offer = self.one(pick, "pending"), f"offer {next(self.clock)}" if passes else "BAD"
        self.world.cli("revise", self.id, "Again.", "--only", path)
        self.answer(offer)
        changes = {path: self.items[path]._replace(offer=offer)} if passes else {}
        self.command("run", "lane", die_at=die_at, changes=changes, code=int(not passes))
        if self.world.proposal(self.id)["revise"]:  # The note outlasts a crash.
            self.command("run", "lane", die_at=None, changes=changes, code=int(not passes))

    @some_are("pending")
    @rule(pick=PICK, die_at=CRASH)
    def edit(self, pick, die_at):
        path, offer = self.one(pick, "pending"), f"offer {next(self.clock)}"
        changes, editor = {path: self.items[path]._replace(offer=offer)}, {"EDITOR": f"sed -i '1c{offer}'"}
        self.command("edit", self.id, path, env=editor, die_at=die_at, changes=changes)

    @rule(path=st.sampled_from(PATHS), line=st.sampled_from(["last", "last", "first"]))
    def commit_on_the_base(self, path, line):
        item = self.items[path]._replace(**{line: f"mine {next(self.clock)}"})
        self.repo.commit({path: item.text(item.first)})
        self.settle({path: item.reopened() if item.state == "pending" else item})

    @precondition(lambda self: 0 < len(self.having("pending")) < 3)
    @rule()
    def merge_by_hand(self):
        self.repo.git("merge", "--no-edit", self.branch)
        now = next(self.clock)
        self.settle({path: self.items[path].accepted(now) for path in self.having("pending")})

    def teardown(self):
        try:
            for path, item in self.items.items():
                log = self.repo.git("log", "--first-parent", "--patch", "--format=", "--", path)
                assert Counter(re.findall(r"^\+(offer \d+)$", log, re.MULTILINE)) == Counter(item.merges)
            self.world.cli("verify")
        finally:
            self.model.close()
            self.folder.cleanup()


TestItems = Items.TestCase
TestItems.settings = settings(max_examples=size(3, 30), stateful_step_count=size(10, 25))
