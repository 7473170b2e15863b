"""Repos, branches and workspaces keep their history through ordinary life, and done means that the base has it."""

import re
import shutil
from pathlib import Path

import pytest

from tests.support.model_server import call, material


def states(world):
    return [proposal["state"] for proposal in world.json("queue", "--all")]


@pytest.mark.parametrize("kind", ["transform", "script"])
def test_what_was_undone_is_not_proposed_again_and_can_be_accepted_again(world, notes, kind):
    world.transform(notes) if kind == "transform" else world.script(
        "echo done > a.md", repo=notes, writes=["*"], gates=["ok"]
    )
    proposal = world.propose()
    world.cli("accept", proposal["id"])
    world.cli("undo", proposal["id"])
    world.run("no_change")
    world.cli("accept", proposal["id"])
    assert (notes.read("a.md"), states(world)) == ("done\n", ["accepted"])


@pytest.mark.parametrize("output", ["{path}", "{stem}.out"])
def test_an_output_that_the_base_has_lost_is_due_again(world, notes, output):
    world.transform(notes, output=output)
    world.cli("accept", (first := world.propose())["id"])
    notes.git("reset", "--hard", "HEAD~")
    assert world.propose()["files"] == first["files"]


def test_a_merge_that_takes_nothing_is_a_reject(world, notes):
    world.transform(notes)
    notes.git("merge", "-s", "ours", "--no-edit", world.propose()["branch"])
    assert states(world) == states(world) == ["rejected"]


def test_a_merge_whose_conflict_was_resolved_by_hand_is_an_accept(world, notes):
    world.transform(notes)
    proposal = world.propose()
    notes.commit({"a.md": "mine\n"})
    notes.git("merge", proposal["branch"], check=False)
    notes.commit({"a.md": "both\n"})
    assert [item["state"] for item in world.proposal(proposal["id"])["items"]] == ["accepted", "accepted"]
    world.cli("undo", proposal["id"])
    assert (notes.read("a.md"), notes.read("b.md")) == ("mine\n", "beta\n")


@pytest.mark.parametrize("how", ["moved", "cloned afresh"])
def test_history_follows_a_repo(world, model, notes, how):
    model.script(lambda request: material(request).upper())
    world.transform(notes, output="{stem}.out", budget={"items": 1})
    world.cli("accept", world.propose()["id"])
    pending, new = world.propose(), world.folder / "elsewhere"
    if how == "moved":
        notes.path.rename(new)
    else:
        notes.git("clone", "-q", "--single-branch", f"file://{notes.path}", new)
        shutil.rmtree(notes.path)
    notes.path = new
    world.transform(notes, output="{stem}.out")
    world.cli("accept", pending["id"])
    world.run("no_change")
    notes.commit({"a.md": "changed\n"})
    assert world.propose()["files"] == ["a.out"]
    assert {proposal["repo"] for proposal in world.json("queue", "--all")} == {str(new)}
    world.cli("verify")


def test_a_second_clone_has_a_history_of_its_own(world, notes):
    world.transform(notes)
    world.propose()
    notes.git("clone", "-q", notes.path, other := world.folder / "other")
    world.transform([notes, str(other)])
    assert world.propose()["repo"] == str(other)


def test_proposals_follow_a_renamed_base(world, notes):
    world.transform(notes, budget={"items": 1})
    accepted, pending = world.propose(), world.propose()
    world.cli("accept", accepted["id"])
    notes.git("branch", "feature")
    notes.git("branch", "-m", "main", "trunk")
    world.cli("accept", pending["id"])
    notes.git("branch", "-m", "trunk", "stable")
    world.cli("undo", accepted["id"])
    assert (notes.blob("stable", "a.md"), notes.blob("stable", "b.md")) == (b"alpha\n", b"done\n")


def test_undo_works_after_a_rebase_and_a_gc(world, notes):
    notes.commit({"a.md": "second\n"})
    world.transform(notes)
    world.cli("accept", (proposal := world.propose())["id"])
    notes.git("update-ref", "HEAD", notes.git("commit-tree", "HEAD^{tree}", "-m", "All squashed"))
    notes.git("reflog", "expire", "--expire=now", "--all")
    notes.git("gc", "-q", "--prune=now")
    world.cli("undo", proposal["id"])
    assert (notes.read("a.md"), notes.read("b.md")) == ("second\n", "beta\n")


def test_a_renamed_workspace_with_no_name_keeps_its_state(world):
    del world.env["HARNESS_STATE_DIR"]
    world.write({"harness.yaml": ""})
    world.script("true")
    world.run("succeeded")
    world.root = world.root.rename(world.folder / "renamed")
    world.write({"../stranger/harness.yaml": "parallel_runs: 1\n"})
    assert (world.json("log", "-C", world.folder / "stranger"), len(world.json("log"))) == ([], 1)


def test_a_second_workspace_is_refused_the_same_state_folder(world):
    world.cli("log")
    second = shutil.copytree(world.root, world.folder / "second")
    assert str(world.root) in world.cli("log", "-C", second, code=78).stderr
    shutil.rmtree(world.root)
    world.cli("log", cwd=second)


def test_the_repo_that_has_waited_longest_goes_first(world):
    repos = [world.repo({"a.md": f"{n}\n"}, f"repo{n}") for n in range(5)]
    world.transform(repos)
    world.cli("accept", *world.run("proposed")["proposals"])
    [waiting] = [notice["text"] for notice in world.json("status")["notices"] if notice["kind"] == "waiting"]
    assert waiting.endswith(f"{repos[3].path}, {repos[4].path}")
    for repo in repos:
        repo.commit({"a.md": "changed\n"})
    world.run("proposed")
    assert [len(repo.branches()) for repo in repos] == [1, 0, 0, 1, 1]


def test_a_repo_that_is_away_loses_nothing_to_another_clone(world, notes):
    world.transform(notes)
    proposal = world.propose()
    notes.git("clone", "-q", notes.path, other := world.folder / "other")
    world.transform(str(other), "second")
    away = notes.path.rename(world.folder / "away")
    world.run("proposed", lane="second")
    away.rename(notes.path)
    assert world.proposal(proposal["id"])["repo"] == str(notes.path)


def test_a_note_can_be_undone_in_a_workspace_that_has_moved(world, model, code):
    world.agent(code, tools=["propose_memory"])
    model.script(call("propose_memory", text="Be brief."), "done")
    world.cli("accept", (note := world.propose())["id"])
    world.root = world.root.rename(world.folder / "moved")
    world.cli("undo", note["id"])
    assert (world.root / "memory/lane.md").read_text() == ""


def test_a_workspace_that_was_away_is_told_that_its_copy_has_the_record(world):
    del world.env["HARNESS_STATE_DIR"]
    world.script("true")
    world.run("succeeded")
    copy = shutil.copytree(world.root, world.folder / "copy")
    away = world.root.rename(world.folder / "away")
    world.cli("log", cwd=copy)
    away.rename(world.root)
    told = world.cli("log", code=78).stderr
    assert f"went to {copy}" in told
    Path(re.search(r"To take it back, delete (\S+)\.", told)[1]).unlink()
    assert (len(world.json("log")), world.json("log", cwd=copy)) == (1, [])
