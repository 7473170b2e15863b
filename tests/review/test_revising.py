"""Sending work back with a note, and correcting it by hand."""

import pytest

from tests.support.model_server import call, material
from tests.support.world import write

LINES = "".join(f"line {n}\n" for n in range(12))


@pytest.fixture
def proposal(world, model, notes):
    world.live_gate()
    world.transform(notes, max_pending=1, budget={"attempts": 1})
    model.script("first")
    return world.propose()


def edit(world, script, *args, **options):
    """`script` is the editor, and gets the file as $1."""
    write(world.home, {"editor": f"#!/bin/sh\n{script}\n"})
    return world.cli("edit", *args, env={"EDITOR": f"{world.home}/editor"}, **options)


def test_a_revision_passes_a_full_queue_hears_its_note_once_and_shows_what_changed(world, model, notes, proposal):
    its = proposal["id"]
    notes.commit({"c.md": "new work\n"})
    world.cli("revise", its, "Say it twice.", "--only", "b.md")
    world.cli("revise", its, "And louder.", "--only", "b.md")
    assert "sent back" in world.cli("queue").stdout
    model.script("second")
    assert world.run("proposed")["proposals"] == [its]
    [request] = model.requests
    assert all(words in str(request) for words in ("Say it twice.", "And louder.", "first"))
    shown = world.json("show", its)
    [step] = shown["revisions"]
    assert (shown["revision"], shown["revise"], step["note"]) == (2, None, "Say it twice.\nAnd louder.")
    assert "-first\n+second" in step["diff"] and "a.md" not in step["diff"] and "c.md" not in step["diff"]
    assert "What changed since revision 1" in world.cli("show", its).stdout
    world.cli("accept", its)
    assert (notes.read("a.md"), notes.read("b.md")) == ("first\n", "second\n")
    world.run("proposed")
    assert "twice" not in str(model.requests[-1]) and not (world.root / "memory").exists()


def test_an_agent_revises_from_its_own_change(world, model, code):
    world.agent(code)
    model.script(call("write_file", path="src/new.py", content="def f(): ...\n"), "done")
    its = world.propose()["id"]
    world.cli("revise", its, "Call it parse.")
    model.script(call("edit_file", path="src/new.py", old="def f", new="def parse"), "done")
    assert world.propose()["revision"] == 2
    world.cli("accept", its)
    assert code.read("src/new.py") == "def parse(): ...\n"


def test_a_failed_revision_leaves_the_earlier_one_to_accept(world, model, notes, proposal):
    world.cli("revise", proposal["id"], "Worse, please.")
    model.script("BAD")
    world.run("gate_failed")
    assert "note was not met" in world.cli("show", proposal["id"]).stdout
    world.run("skipped")
    world.cli("accept", proposal["id"])
    assert notes.read("a.md") == "first\n"


def test_a_note_ends_with_the_decision_on_its_item(world, model, proposal):
    world.cli("revise", proposal["id"], "Again.", "--only", "a.md")
    world.cli("reject", proposal["id"], "--only", "a.md")
    world.run("skipped")


@pytest.mark.parametrize(
    ("landing", "only"), [("proposal", []), ("proposal", ["--only=b.md"]), ("proposal", ["--only=."]), ("inbox", [])]
)
def test_what_was_sent_back_waits_while_the_rest_is_accepted(world, notes, landing, only):
    world.transform(notes, landing=landing)
    its = world.propose()["id"]
    world.cli("revise", its, "Again.", "--only", "a.md")
    assert "a.md waits for its revision" in world.cli("accept", its, *only).stdout
    assert "--only a.md" in world.cli("accept", its, code=1).stderr
    shown = world.proposal(its)
    assert [item["state"] for item in shown["items"]] == ["pending", "accepted"]
    assert (shown["revise"], notes.read("a.md")) == ("Again.", "alpha\n")


def test_one_file_of_an_agents_change_waits_for_its_revision(world, model, code):
    world.agent(code)
    model.script(call("execute_code", command="touch src/good.py src/poor.py"), "done")
    its = world.propose()["id"]
    world.cli("revise", its, "Fill it.", "--only", "src/poor.py")
    world.cli("accept", its)
    assert (code.path / "src/good.py").exists() and not (code.path / "src/poor.py").exists()
    model.script(call("write_file", path="src/poor.py", content="full = True\n"), "done")
    world.run("proposed")
    world.cli("accept", its)
    assert code.read("src/poor.py") == "full = True\n"


def test_undo_takes_back_the_latest_note(world, proposal):
    its = proposal["id"]
    world.cli("revise", its, "First.", "--only", "a.md")
    world.cli("revise", its, "Second.")
    assert [world.cli("undo", its) and world.proposal(its)["revise"] for _ in range(2)] == ["First.", None]
    world.cli("verify")


def test_one_files_note_is_withdrawn_whatever_was_decided_since(world, notes):
    notes.commit({"c.md": "gamma\n", "d.md": "delta\n"})
    world.transform(notes)
    its = world.propose()["id"]
    for name in ("a.md", "b.md", "c.md"):
        world.cli("revise", its, f"Not {name}.", "--only", name)
    world.cli("undo", its, "--only", "c.md")
    assert world.cli("undo", its) and world.proposal(its)["revise"] == "Not a.md."
    world.cli("accept", its)
    assert "withdrawn" in world.cli("undo", its, "--only", "a.md").stdout
    shown = world.proposal(its)
    assert (shown["revise"], [item["state"] for item in shown["items"]]) == (None, ["pending", *["accepted"] * 3])
    world.cli("undo", its, "--only", "a.md", code=1)
    world.cli("verify")


def test_a_decision_made_while_the_model_revises_stands(world, model, notes, proposal):
    world.cli("revise", proposal["id"], "Again.", "--only", "a.md")
    model.script(lambda _: world.cli("reject", proposal["id"]) and "second")
    assert "changed meanwhile" in world.run("no_change")["reason"]
    assert (world.proposal(proposal["id"])["state"], notes.branches()) == ("rejected", [])


def test_what_no_run_would_revise_is_refused_at_once(world, proposal):
    world.cli("revise", proposal["id"], " ", code=2)
    (world.root / "lanes/lane.yaml").unlink()
    assert "is gone" in world.cli("revise", proposal["id"], "Again.", code=1).stderr


def test_an_edit_is_gated_kept_when_refused_and_on_the_record(world, notes, proposal):
    its = proposal["id"]
    assert "a.md, b.md" in edit(world, "true", its, code=2).stderr
    assert "as it was" in edit(world, "true", its, "a.md", code=1).stderr
    refused = edit(world, 'echo "long thought, BAD word" >> "$1"', its, "a.md", "--accept", code=1).stderr
    assert 'gate "ok" fails your edit' in refused and "is kept in" in refused
    assert world.proposal(its)["revision"] == 1
    edit(world, 'sed -i s/BAD/good/ "$1"', its, "a.md", "--accept")
    assert (notes.read("a.md"), notes.read("b.md")) == ("first\nlong thought, good word\n", "beta\n")
    items = world.proposal(its)["items"]
    assert [(item["state"], item["edited"]) for item in items] == [("accepted", True), ("pending", False)]
    assert not list(world.state.glob("drafts/*"))
    world.cli("accept", its)
    world.run("no_change")
    world.cli("verify")


@pytest.mark.parametrize("landing", ["proposal", "inbox"])
def test_an_edit_can_overrule_a_gate(world, notes, landing):
    world.live_gate()
    world.transform(notes, landing=landing, inputs=["a.md"])
    its = world.propose()["id"]
    edit(world, 'echo BAD > "$1"', its, "--anyway", "--accept")
    shown = world.json("show", its)
    assert (shown["state"], shown["overruled"], shown["edited"]) == ("accepted", ["ok"], True)
    assert "BAD" in shown["diff"] + shown["text"]
    assert ("Harness-Overruled: ok" in notes.git("log", "-1")) == (landing == "proposal")
    assert world.json("calibrate", "ok")["gates"][0]["false_alarms"] == {}


def test_an_edit_never_takes_back_what_the_base_did_meanwhile(world, model):
    repo = world.repo({"$(touch pwned) 'a.md": LINES})
    world.transform(repo)
    model.script(lambda request: material(request).replace("line 0", "theirs"))
    its = world.propose()["id"]
    meanwhile = f"cd {repo.path}; sed -i 's/line 11/base/' ./*.md; git -c user.name=a -c user.email=a@b commit -qam x"
    assert "has changed" in edit(world, f'sed -i s/theirs/mine/ "$1"; {meanwhile}', its, code=1).stderr
    edit(world, 'sed -i s/theirs/mine/ "$1"', its, "--accept")
    assert repo.read("$(touch pwned) 'a.md") == LINES.replace("line 0", "mine").replace("line 11", "base")


@pytest.mark.parametrize("was_rejected", [False, True])
def test_a_revision_does_not_let_a_decided_item_overwrite_the_base(world, notes, proposal, was_rejected):
    its = proposal["id"]
    if was_rejected:
        world.cli("reject", its, "--only", "a.md")
    notes.commit({"a.md": "mine\n"})
    edit(world, 'echo edited > "$1"', its, "b.md")
    if was_rejected:
        world.cli("undo", its)
    world.cli("accept", its, "--only", "a.md", "--keep", code=1)
    assert [item["state"] for item in world.proposal(its)["items"]] == ["superseded", "pending"]
    notes.git("merge", "--no-edit", proposal["branch"])
    assert (notes.read("a.md"), notes.read("b.md")) == ("mine\n", "edited\n")


def test_a_report_is_revised_item_by_item(world, model, notes):
    world.transform(notes, landing="inbox")
    its = world.propose()["id"]
    world.cli("revise", its, "More.", "--only", "b.md")
    model.script("done, and more")
    world.run("proposed")
    shown = world.json("show", its)
    assert shown["text"] == "## a.md\n\ndone\n\n## b.md\n\ndone, and more\n"
    assert "-done\n+done, and more" in shown["revisions"][0]["diff"]
    world.cli("verify")
