"""A `base` that is a glob: each branch has its own history and proposals, and accept goes to it."""

import pytest

from tests.support.model_server import call
from tests.support.world import Repo

A, B = "renovate/a", "renovate/deep/b"


@pytest.fixture
def theirs(world):
    repo = world.repo({"a.md": "alpha\n", "pins.txt": "0\n"}, "theirs")
    for name in (A, B):
        repo.git("switch", "-qc", name, "main")
        repo.commit({"pins.txt": f"{name}\n"})
    repo.git("switch", "-q", "main")
    return repo


@pytest.fixture
def clone(world, theirs):
    theirs.git("clone", "-q", "--single-branch", ".", world.folder / "clone")
    return Repo(world.folder / "clone", world.env, {})


def pending(world):
    return {one["base"]: one for one in world.json("queue")}


def states(world):
    return {item["base"]: item["state"] for item in world.json("items", "lane")}


def test_each_branch_has_its_own_history_and_accept_goes_to_it(world, model, theirs):
    world.transform(theirs, base="renovate/*")
    model.script("Alpha.")
    assert f"{B}: " in world.run("proposed")["reason"]
    queue = pending(world)
    assert list(queue) == [A, B]
    assert all(B in world.cli(*command).stdout for command in (["queue"], ["status"], ["items", "lane"]))
    world.cli("reject", queue[A]["id"])
    world.cli("revise", queue[B]["id"], "Shout.")
    model.script("ALPHA!")
    world.run("proposed")
    assert len(model.requests) == 1
    world.cli("accept", queue[B]["id"])
    assert [theirs.blob(name, "a.md").strip() for name in ("main", A, B)] == [b"alpha", b"alpha", b"ALPHA!"]
    assert states(world) == {A: "rejected", B: "accepted"}
    theirs.git("branch", "-D", A)
    assert world.cli("replay", "lane").returncode == 0


def test_an_item_is_parked_only_on_the_branch_where_it_fails(world, model, theirs):
    world.gate("ok", f"! grep -q {A} pins.txt")
    world.transform(theirs, base=f"{A}*", budget={"attempts": 1})
    model.script("Alpha.")
    for _ in range(3):
        world.run("gate_failed")
    assert f"a.md on {A}" in world.cli("status", code=None).stdout
    world.transform(theirs, base="renovate/*")
    assert states(world) == {A: "parked", B: "due"}


def test_a_branch_that_goes_takes_its_proposals_and_one_that_is_renamed_keeps_them(world, model, theirs):
    world.transform(theirs, base="renovate/*")
    model.script("Alpha.")
    world.run("proposed")
    gone = pending(world)[A]
    theirs.git("branch", "-D", A)
    theirs.git("branch", "-m", B, "renovate/c")
    assert list(pending(world)) == ["renovate/c"]
    assert gone["branch"] not in theirs.branches()
    assert f"left the queue, since {A} is gone" in world.cli("status").stdout
    assert "is gone" in world.cli("accept", gone["id"], code=1).stderr
    world.cli("verify")
    world.transform(theirs, base="fix/*", fetch=True)
    assert world.run("no_change")["reason"] == "no branch matches fix/*."


def test_each_branch_has_its_environment_and_a_bad_one_stops_no_other(world, model, theirs):
    setup = {"command": f"! grep {A} pins.txt && cp pins.txt built", "inputs": ["pins.txt"], "outputs": ["built"]}
    world.gate("ok", "cmp pins.txt built")
    world.agent(theirs, base="*", setup=setup, each={"command": """echo '{"id": "x", "text": "Do it."}'"""})
    model.script(
        lambda request: "done" if len(request["messages"]) > 2 else call("write_file", path="src/x", content="x")
    )
    assert f"{A}: setup on {A} exited 1" in world.run("failed")["reason"]
    # The glob would match the proposals' own branches too.
    assert states(world) == {"main": "pending", A: "left_out", B: "pending"}


def test_a_remotes_branches_are_fetched_pushed_to_and_pruned(world, model, theirs, clone):
    world.transform(clone, base="origin/renovate/*", fetch=True)
    model.script("Alpha.")
    world.run("proposed")
    first, second = (pending(world)[f"origin/{name}"]["id"] for name in (A, B))
    assert f"Accept pushes this to origin/{A}" in world.cli("show", first).stdout
    world.configure(effects={"*": "deny"})
    assert "forbids a push" in world.cli("accept", first, code=None).stderr
    world.configure()

    theirs.git("switch", "-q", A)
    theirs.git("commit", "-q", "--amend", "-m", "Rebased")
    rebased = theirs.git("rev-parse", "HEAD")
    theirs.git("switch", "-q", "main")
    assert f"pushed to origin/{A}" in world.cli("accept", first).stdout
    assert (theirs.blob(A, "a.md").strip(), theirs.git("rev-parse", f"{A}^")) == (b"Alpha.", rebased)
    world.cli("undo", first)
    assert theirs.blob(A, "a.md") == b"alpha\n"

    theirs.git("branch", "-D", B)
    world.transform(clone, base="origin/renovate/*")
    assert "has moved or gone" in world.cli("accept", second, code=1).stderr
    assert (theirs.git("branch", "--list", B), world.proposal(second)["state"]) == ("", "pending")
    world.transform(clone, base="origin/renovate/*", fetch=True)
    world.run("no_change")
    assert (pending(world), clone.branches()) == ({}, [])


@pytest.mark.parametrize("base", ["harness/*", "fix/{a,b}*", "refs/heads/fix/*", "my branch"])
def test_check_refuses_a_base_that_no_run_could_use(world, theirs, base):
    world.transform(theirs, base=base)
    assert len(world.json("check", code=1)["violations"]) == 1
