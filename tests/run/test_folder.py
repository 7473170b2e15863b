"""A plain folder in place of a repo."""

import os
import shutil
import subprocess
import threading
from itertools import count

import pytest

from harness.policy import strays
from tests.support.model_server import call, material
from tests.support.world import processes_with, wait_for, write

LONG = "top\n1\n2\n3\n4\n5\nend\n"


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def stored(world):
    """List the files whose contents the folders' histories hold. No copy of a history may be kept for the sandbox."""
    assert not list(world.state.glob("history/*/*"))
    command = ["git", "cat-file", "--batch-all-objects", "--batch-check"]
    listings = [
        subprocess.check_output(command, cwd=head.parent, text=True) for head in world.state.glob("folders/*/HEAD")
    ]
    assert listings and not list(world.state.glob("folders/*/unpacked"))
    return [row for listing in listings for row in listing.splitlines() if " blob " in row]


@pytest.fixture
def vault(world, model):
    folder = world.folder / "vault"
    write(folder, {"a.md": LONG, "deep/b.md": "top\n", ".trash/c.md": "top\n"})
    world.transform(None, folder=str(folder))
    model.script(lambda request: material(request).replace("top", "TOP"))
    return folder


def test_a_folder_is_left_alone_until_accept_and_undo_puts_it_back(world, model, vault):
    (vault / "a.md").chmod(0o600)
    before = contents(vault)
    proposal = world.propose()
    assert (proposal["files"], contents(vault)) == (["a.md", "deep/b.md"], before)
    world.cli("accept", proposal["id"])
    assert contents(vault) == {**before, "a.md": LONG.replace("top", "TOP"), "deep/b.md": "TOP\n"}
    assert (vault / "a.md").stat().st_mode & 0o777 == 0o600
    world.run("no_change")
    world.cli("undo", proposal["id"])
    assert (contents(vault), len(model.requests)) == (before, 2)
    world.cli("verify")


def test_accept_merges_with_what_was_typed_since_or_leaves_that_item_alone(world, vault):
    proposal = world.propose()
    write(vault, {"a.md": LONG + "typed\n", "deep/b.md": "top, typed\n"})
    assert "deep/b.md" in world.cli("accept", proposal["id"]).stdout
    assert (contents(vault)["a.md"], contents(vault)["deep/b.md"]) == (
        LONG.replace("top", "TOP") + "typed\n",
        "top, typed\n",
    )
    assert world.propose()["files"] == ["deep/b.md"]


def test_attachments_are_never_opened_and_what_cannot_be_kept_is_named(world, vault):
    write(vault, {"huge.md": "x" * 1_000_001, "photo.JPG": "pixels"})
    (vault / "link.md").symlink_to("/etc/passwd")
    os.mkfifo(vault / "pipe.txt")
    with (vault / "film.unknown").open("wb") as film:
        film.truncate(50 << 30)
    world.gate("ok", "! test -e photo.JPG && ! test -e film.unknown && test -e deep/b.md")
    reason = world.run("proposed")["reason"]
    assert "huge.md (it is larger than 1 MB)" in reason and "link.md" in reason


def test_an_output_never_replaces_a_file_that_the_history_does_not_hold(world, vault):
    world.transform(None, folder=str(vault), inputs=["/a.md"], output=".meta/a.txt")
    proposal = world.propose()
    write(vault, {".meta/a.txt": "mine"})
    assert "nothing was changed" in world.cli("accept", proposal["id"], code=1).stderr
    (vault / ".meta/a.txt").unlink()
    world.cli("accept", proposal["id"])
    world.run("no_change")


def test_a_folder_that_moves_keeps_its_history_and_an_empty_one_concludes_nothing(world, vault):
    proposal = world.propose()
    moved = vault.rename(world.folder / "moved")
    vault.mkdir()
    assert "empty" in world.run("refused")["reason"] and world.proposal(proposal["id"])["state"] == "pending"
    vault.rmdir()
    world.transform(None, folder=str(moved))
    world.cli("accept", proposal["id"])
    assert contents(moved)["deep/b.md"] == "TOP\n"


def test_a_kill_at_any_step_of_an_accept_loses_nothing(world, vault):
    proposal, before = world.propose(), contents(vault)
    after = {**before, "a.md": LONG.replace("top", "TOP"), "deep/b.md": "TOP\n"}
    for folder in (vault, world.state):
        shutil.copytree(folder, folder.with_suffix(".saved"))
    for step in count(1):
        has_died = world.cli("accept", proposal["id"], code=None, die_at=step).returncode == -9
        wait_for(lambda: not processes_with(str(world.folder)))
        assert (world.proposal(proposal["id"])["state"], contents(vault)) in (("pending", before), ("accepted", after))
        if not has_died:
            break
        for folder in (vault, world.state):
            shutil.rmtree(folder)
            shutil.copytree(folder.with_suffix(".saved"), folder)
    assert step > 5 and contents(vault) == after


def test_no_agent_or_gate_can_read_what_the_person_has_deleted(world, model, vault):
    write(vault, {"diary.txt": "secret diary\n", "plans.txt": "open plans\nsecret plans\n", "plans.txt~": "secret\n"})
    write(vault, {"#recycle/old.txt": "secret bin\n", "logseq/bak/old.md": "secret copy\n"})
    blob = subprocess.check_output(["git", "hash-object", vault / "diary.txt"], text=True).strip()
    dig = f"git log --all -p; git cat-file --batch-all-objects --batch; git show {blob}; git show HEAD^; cat *.txt*"
    world.gate("ok", f"({dig}) 2>&1 | grep -a secret; true")
    world.cli("accept", accepted := world.propose()["id"])
    (vault / "diary.txt").unlink()
    write(vault, {"plans.txt": "open plans\n"})
    world.gate("ok", f"! ({dig}) 2>&1 | grep -a -e secret -e diary")
    world.agent(None, "agent", folder=str(vault), writes=["*.txt"])
    model.script(call("execute_code", command=f"{dig}; echo new > new.txt"), "Done.")
    world.run("proposed", lane="agent")
    seen = str(model.requests[-1])
    assert (
        "+open plans" in seen and "secret" not in model.requests[-1]["messages"][-1]["content"] and "diary" not in seen
    )
    assert stored(world) == []
    world.cli("undo", accepted)
    assert (contents(vault)["a.md"], stored(world)) == (LONG, [])


def test_a_replay_and_a_calibration_show_only_what_the_folder_still_has(world, model, vault):
    write(vault, {"gone.md": "top secret\n", "cut.md": "top\nsecret\n", "aside.txt": "secret\n"})
    world.gate("ok", "true")
    run = world.run("proposed")
    world.cli("accept", *run["proposals"])
    for name in ("gone.md", "aside.txt"):
        (vault / name).unlink()
    write(vault, {"cut.md": "TOP\n"})
    world.gate("ok", '! grep -r secret "$HARNESS_INPUT" "$HARNESS_OUTPUT" . && ! git log -p | grep secret')
    model.script(lambda request: material(request).replace("top", "TOP"))
    replayed = world.json("replay", "lane")["replayed"]
    assert (replayed["cases"], replayed["agreed"], len(model.requests)) == (2, 2, 2)
    found = world.json("calibrate", "ok", code=1)["gates"][0]
    assert (found["good"], found["false_alarms"], found["errors"]) == (2, {}, {})
    assert "Added" in world.cli("calibrate", "ok", "--save", run["run"], code=1).stderr


def test_an_output_does_not_bring_back_a_source_that_was_deleted(world, vault):
    world.transform(None, folder=str(vault), output="fr/{path}")
    proposal = world.propose()
    (vault / "a.md").unlink()
    assert "no longer in" in world.cli("accept", proposal["id"], "--only", "fr/a.md", code=1).stderr
    world.cli("accept", proposal["id"])
    assert [name for name in contents(vault) if name.startswith("fr/")] == ["fr/deep/b.md"]


def test_accept_and_undo_follow_a_note_that_was_moved_and_edited_while_others_were_deleted(world, vault):
    write(vault, {"old/x.txt": "x\n", "old/y.txt": "y\n"})
    proposal = world.propose()
    shutil.rmtree(vault / "old")
    (vault / "a.md").unlink()
    write(vault, {"filed/a.md": LONG + "typed\n", "new.txt": "new\n"})
    world.cli("accept", proposal["id"])
    assert contents(vault)["filed/a.md"] == LONG.replace("top", "TOP") + "typed\n"
    (vault / "new.txt").unlink()
    (vault / "filed/a.md").rename(vault / "last.md")
    world.cli("undo", proposal["id"])
    assert (contents(vault)["last.md"], contents(vault)["deep/b.md"]) == (LONG + "typed\n", "top\n")
    for verb, top, state in (("accept", "TOP", "accepted"), ("undo", "top", "undone")):
        world.cli(verb, proposal["id"])
        assert contents(vault)["last.md"] == LONG.replace("top", top) + "typed\n"
        assert [item["state"] for item in world.proposal(proposal["id"])["items"]] == [state] * 2


def test_one_note_that_is_edited_twice_does_not_make_another_pass_for_accepted(world, vault):
    write(vault, {"deep/b.md": f"{LONG}b\n"})
    proposal = world.propose()
    for edits in ({"a.md": f"{LONG}one\n", "deep/b.md": f"{LONG}b\nmine\n"}, {"a.md": f"{LONG}two\n"}):
        write(vault, edits)
        assert [item["state"] for item in world.proposal(proposal["id"])["items"]] == ["pending"] * 2
    world.cli("accept", proposal["id"])
    assert contents(vault)["deep/b.md"] == LONG.replace("top", "TOP") + "b\nmine\n"


def test_undo_takes_back_the_rest_of_a_change_of_which_the_person_had_typed_a_part(world, model, vault):
    world.agent(None, folder=str(vault), writes=["**/*.md"])
    model.script(call("execute_code", command="sed -i s/top/TOP/ a.md deep/b.md"), "Done.")
    proposal, typed = world.propose(), LONG.replace("top", "TOP")
    write(vault, {"a.md": f"{typed}one\n"})
    world.cli("accept", proposal["id"])
    write(vault, {"a.md": f"{typed}two\n"})
    world.cli("undo", proposal["id"])
    assert (contents(vault)["a.md"], contents(vault)["deep/b.md"]) == (f"{typed}two\n", "top\n")


@pytest.mark.parametrize("output", ["fr/{path}", None])
def test_a_revision_shows_the_earlier_answer_unless_it_may_hold_a_deleted_line(world, model, vault, output):
    write(vault, {"a.md": f"{LONG}secret\n"})
    world.transform(None, folder=str(vault), output=output)
    proposal = world.propose()
    write(vault, {"a.md": LONG})
    world.cli("revise", proposal["id"], "Louder.")
    model.script("LOUD\n")
    world.run("proposed")
    assert all("Louder." in str(request) and "secret" not in str(request) for request in model.requests)
    assert sum("TOP" in str(request) for request in model.requests) == (1 if output else 2)


def test_an_agent_that_revises_is_not_shown_its_reply_once_a_file_has_been_deleted(world, model, vault):
    write(vault, {"diary.txt": "secret\n"})
    world.agent(None, folder=str(vault), writes=["*.txt"])
    model.script(call("write_file", path="new.txt", content="one\n"), "The diary says: secret.")
    proposal = world.propose()
    (vault / "diary.txt").unlink()
    world.cli("revise", proposal["id"], "Count on.")
    model.script(call("execute_code", command="git log --all -p; git diff; echo two >> new.txt"), "Done.")
    world.run("proposed")
    assert "+one" in str(model.requests) and "secret" not in str(model.requests)


def test_work_that_a_killed_run_left_is_done_again_once_a_file_has_been_deleted(world, model, vault):
    write(vault, {"diary.txt": "secret\n"})
    world.gate("ok", "true")
    world.agent(None, folder=str(vault), writes=["*.txt"])
    dying = f'#!/bin/sh\ncase "$*" in *unpack-objects*) kill -9 $PPID; exit;; esac\nexec {shutil.which("git")} "$@"\n'
    write(world.home, {"bin/git": dying})
    model.script(call("execute_code", command="cp diary.txt copy.txt"), "Done.")
    world.cli("run", "lane", code=-9, env={"PATH": f"{world.home}/bin:{world.env['PATH']}"})
    assert list(world.state.glob("checkpoints/*/*/*"))
    (vault / "diary.txt").unlink()
    model.script(call("write_file", path="new.txt", content="new\n"), "Done.")
    assert world.propose()["files"] == ["new.txt"]


@pytest.mark.parametrize(("verb", "state"), [("accept", "superseded"), ("undo", "rejected")])
def test_a_change_whose_saved_copy_has_expired_says_so(world, vault, verb, state):
    proposal = world.propose()
    if verb == "undo":
        world.cli("reject", proposal["id"], "--only", "a.md")
    write(vault, {"a.md": "typed\n", "deep/b.md": "typed\n"})
    assert world.proposal(proposal["id"])["state"] == state
    shutil.rmtree(world.state / "proposals" / proposal["id"])
    assert "has expired" in world.cli(verb, proposal["id"], code=1).stderr
    assert world.proposal(proposal["id"])["state"] == state


def test_a_task_stays_done_when_its_file_is_moved_and_is_due_again_when_that_is_deleted(world, model, vault):
    world.agent(
        None, folder=str(vault), writes=["*.txt"], each={"command": """echo '{"id": "a", "text": "Write it."}'"""}
    )
    model.script(call("write_file", path="new.txt", content=LONG), "Done.")
    world.cli("accept", world.propose()["id"])
    for name in ("new.txt", "deep/b.md"):
        (vault / name).unlink()
    write(vault, {"moved.txt": LONG + "typed\n"})
    assert [item["state"] for item in world.json("items", "lane")] == ["accepted"]
    (vault / "moved.txt").unlink()
    assert [item["state"] for item in world.json("items", "lane")] == ["due"]


@pytest.mark.parametrize("gate", [None, "test -e a.md"])
def test_files_that_come_and_go_disturb_neither_a_run_nor_a_decision(world, vault, gate):
    def churn():
        for number in count():
            path = vault / f"scratch{number % 20}"
            path.unlink() if path.exists() else path.write_text(f"{number}\n")
            if stop.wait(0.001):
                return

    if gate:
        world.gate("ok", gate)
    stop = threading.Event()
    (thread := threading.Thread(target=churn)).start()
    try:
        proposal = world.propose()
        world.cli("accept", proposal["id"])
        assert (vault / "deep/b.md").read_text() == "TOP\n"
        world.cli("undo", proposal["id"])
    finally:
        stop.set()
        thread.join()
    assert contents(vault)["a.md"] == LONG


@pytest.mark.parametrize("is_a_repo", [False, True])
def test_a_sync_conflict_is_named_and_left_out(world, vault, is_a_repo):
    notes = {"Beds.sync-conflict-20260101-101010-ABCDEFG.md": "top\n", "Gaza (conflict).md": "top\n"}
    if is_a_repo:
        world.transform(world.repo(notes))
    else:
        write(vault, {**notes, "~$Beds.md": "top\n", "~syncthing~Beds.md": "top\n"})
    run = world.run("proposed")
    assert "ABCDEFG.md (it is a copy that a sync conflict left)" in run["reason"]
    assert set(world.proposal(run["proposals"][0])["files"]) - {"a.md", "deep/b.md"} == {"Gaza (conflict).md"}


@pytest.mark.parametrize(
    ("name", "is_stray"),
    [
        *[(f"Beds{mark}.md", True) for mark in (" (Al's conflicted copy 2026-01-01)", " (Case Conflict)")],
        *[(f"Beds{mark}.md", True) for mark in (" (Conflicted copy phone 202601011200)", "_conflict-20260101-093612")],
        *[(f"Beds{mark}.md", True) for mark in (" (SFConflict al 2026-01-01)", "_pc_Jan-01-101010-2026_Conflict")],
        *[(f"Beds.md{mark}", True) for mark in (".conflict1", "~", ".tmp", ".tmp.41.1767", "___jb_tmp___", ".crswap")],
        *[(name, True) for name in ("a/#Beds.md#", "4913", "$RECYCLE.BIN/a.md")],
        *[(name, False) for name in ("Conflict.md", "a.temp.md", "tmp/a.md", "a.template", "14913", "Part 1.md")],
    ],
)
def test_strays_are_told_by_their_names(name, is_stray):
    assert (strays.is_litter(name) or strays.is_sync_conflict(name)) == is_stray


def test_a_translations_links_reach_the_folders_attachments(world, model):
    page = "# Beds\n\nSee ![a bed](img/bed.png), [the plan](plan.pdf) and ![[bed.png]]. %%A comment%%\n"
    write(vault := world.folder / "vault", {"a.md": page, "img/bed.png": "", "plan.pdf": "", ".obsidian/app.json": ""})
    world.transform(None, folder=str(vault), format="markdown", output="fr/{path}")
    model.script(lambda request: material(request).replace("See", "Voir"))
    world.cli("accept", world.propose()["id"])
    expected = page.replace("See", "Voir").replace("(img", "(../img").replace("(plan", "(../plan")
    assert (vault / "fr/a.md").read_text() == expected and "comment" not in str(model.requests)
