"""What lands was judged whole, at night and at accept."""

import json
import os
import subprocess

import pytest

from tests.support.model_server import call, material
from tests.support.world import BIN, write

KEY = "-----BEGIN RSA " + "PRIVATE KEY-----\n"


@pytest.fixture
def six(world):
    return world.repo({f"{n}.md": f"{n}\n" for n in range(6)})


@pytest.mark.parametrize(
    "gate",
    [
        'test -z "$(cat *.md | sort | uniq -d)"',
        'test "$(cat *.md | grep -cxFf "$HARNESS_OUTPUT")" = 1',
    ],
)
def test_items_that_pass_alone_and_fail_together_do_not_land_together(world, model, six, gate):
    world.gate("ok", gate)
    world.transform(six)
    model.script(lambda request: "twice" if material(request) in "24" else f"new {material(request)}")
    run = world.run("proposed")
    assert world.proposal(run["proposals"][0])["files"] == ["0.md", "1.md", "2.md", "3.md", "5.md"]
    assert "not together with the rest: 4.md (ok:" in run["reason"]
    [left] = [item for item in world.json("items", "lane") if item["state"] == "due"]
    assert left["id"] == "4.md" and "not together" in left["reason"]


@pytest.mark.parametrize(("scope", "code"), [({}, 1), ({"scope": "tree"}, 0), ({"scope": "item"}, 1)])
def test_only_a_gate_that_declares_the_tree_as_its_scope_runs_once_for_it(world, six, scope, code):
    """This one fails if it is run for any item but the first."""
    world.transform(six)
    proposal = world.propose()
    world.gate("ok", 'test "$HARNESS_ITEM" = 0.md', **scope)
    six.commit({"other.txt": "moved\n"})
    world.cli("accept", proposal["id"], code=code)


def test_on_the_whole_tree_the_items_are_judged_side_by_side(world, six, tmp_path):
    """There, the second item's gate waits for a word from the third's."""
    (folder := tmp_path / "line").mkdir()
    os.mkfifo(pipe := folder / "pipe")
    meeting = f'case "$HARNESS_ITEM" in 1.md) read word < {pipe};; 2.md) echo here > {pipe};; esac'
    world.gate("ok", f'test "$(git diff --name-only | wc -l)" = 1 || {meeting}', scope="item", timeout="20s")
    world.transform(six, mounts=[str(folder)], budget={"command_memory": 100})
    assert len(world.propose()["files"]) == 6


@pytest.mark.parametrize(("megabytes", "slots"), [(100, len(os.sched_getaffinity(0))), (100_000_000, 1)])
def test_no_more_gates_run_at_once_than_the_cores_and_the_memory_allow(world, six, tmp_path, megabytes, slots):
    """Each gate holds one of `slots` locks, and fails if none is free."""
    write(locks := tmp_path / "locks", dict.fromkeys(map(str, range(slots)), ""))
    world.gate("ok", f'for lock in {locks}/*; do flock -n "$lock" sleep 0.1 && exit; done; exit 1', scope="item")
    world.transform(six, mounts=[str(locks)], budget={"command_memory": megabytes, "attempts": 1})
    assert len(world.propose()["files"]) == 6


def test_a_key_in_a_new_file_of_the_persons_is_found_at_accept(world, notes):
    world.gate("ok", check="no_secrets")
    world.transform(notes)
    proposal = world.propose()
    notes.git("switch", "-q", proposal["branch"])
    notes.commit({"id_rsa": KEY})
    notes.git("switch", "-q", "main")
    assert "secret" in world.cli("accept", proposal["id"], code=1).stderr


def test_a_gate_is_shown_the_same_at_night_at_accept_and_in_calibration(world, model, notes):
    world.write({"s.json": '{"type": "object"}', "gates/ok/bad/1/output.txt": ""})
    world.gate("ok", 'test "${HARNESS_OUTPUT##*.} ${HARNESS_INPUT##*.}" = "json md" && grep -q a "$HARNESS_OUTPUT"')
    world.transform(notes, format="json", schema="s.json", output="{stem}.meta")
    model.script({"a": 1})
    proposal = world.propose()
    notes.commit({"other.txt": "moved\n"})
    world.cli("accept", proposal["id"])
    [result] = world.json("calibrate", "ok", code=1)["gates"]
    assert (result["good"], result["false_alarms"]) == (2, {})


def test_a_script_of_the_repo_that_reads_the_output_needs_real_samples(world, notes):
    for n in range(5):
        notes.commit({"check": f'#!/bin/sh\n# {n}\n! grep -q BAD "$HARNESS_OUTPUT"\n'})
    world.gate("ok", ["./check"])
    world.write({"gates/ok/bad/1/output.txt": "BAD"})
    world.transform(notes)
    assert world.json("calibrate", "ok", code=1)["gates"][0]["good"] == 0


def test_a_huge_change_is_turned_down_by_its_size_alone(world, model, code):
    world.agent(code, budget={"attempts": 1})
    model.script(call("execute_code", command="seq 4000000 > src/big.txt"), "done")
    run = world.run("gate_failed")
    assert "changed_bytes" in run["reason"] and world.json("show", run["run"])["patch"] == ""


def test_a_failed_dry_run_does_not_mark_the_night(world, notes):
    world.gate("ok", "false")
    world.transform(notes)
    world.run("gate_failed", "--dry-run")
    assert set(world.json("status", "--check")["lanes"][0]["nights"]) == {None}


def test_line_ends_are_stored_as_the_repos_attributes_say(world, model, code):
    code.commit({".gitattributes": "*.bat text eol=crlf\n"})
    world.agent(code)
    model.script(call("execute_code", command=r"printf 'a\r\nb\r\n' > src/run.bat"), "done")
    world.cli("accept", world.propose()["id"])
    (code.path / "src/run.bat").touch()
    assert (code.blob("main", "src/run.bat"), code.git("status", "--porcelain")) == (b"a\nb\n", "")


def test_an_accept_that_would_never_be_clean_changes_nothing(world, model, code):
    world.agent(code)
    model.script(call("execute_code", command=r"printf 'a\r\n' > src/run.bat"), "done")
    proposal = world.propose()
    code.commit({".gitattributes": "*.bat text eol=crlf\n"})
    before = code.fingerprint()
    assert "src/run.bat" in world.cli("accept", proposal["id"], code=1).stderr
    assert (code.fingerprint(), world.proposal(proposal["id"])["state"]) == (before, "pending")


def test_a_deletion_in_a_read_only_folder_changes_nothing(world, code):
    world.script("rm src/app.py; touch new", repo=code, writes=["*"], gates=["ok"])
    proposal, before = world.propose(), code.fingerprint()
    # A mount, since root may write to any folder.
    folder = code.path / "src"
    command = ["bwrap", "--unshare-user", "--dev-bind", "/", "/", "--ro-bind", folder, folder, BIN / "harness"]
    done = subprocess.run([*command, "accept", proposal["id"]], env=world.env, cwd=world.root, capture_output=True)
    assert done.returncode == 1 and b"src/app.py" in done.stderr
    assert (code.fingerprint(), world.proposal(proposal["id"])["state"]) == (before, "pending")


def test_accept_and_undo_sign_as_the_person_does(world, notes):
    signer = '#!/bin/sh\ncat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signed-by-me\n'
    write(world.home, {"sign": signer})
    world.transform(notes)
    proposal, start = world.propose(), notes.git("rev-parse", "main")
    settings = {"commit.gpgsign": "true", "user.name": "Me", "user.email": "me@example.com", "gpg.program": "false"}
    for key, value in settings.items():
        notes.git("config", key, value)
    assert "could not be signed" in world.cli("accept", proposal["id"], code=1).stderr
    notes.git("config", "gpg.program", world.home / "sign")
    for verb in ("accept", "undo"):
        world.cli(verb, proposal["id"])
    commits = [notes.git("cat-file", "commit", commit) for commit in notes.git("rev-list", f"{start}..main").split()]
    assert len(commits) == 2 and all("signed-by-me" in commit and "committer Me" in commit for commit in commits)


@pytest.fixture
def with_submodule(world, notes):
    library = world.repo({"rule": "kept\n"}, "library")
    notes.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "lib")
    notes.git("commit", "-qm", "Add a submodule")
    world.gate("ok", "grep -q kept lib/rule")
    world.transform(notes)
    return notes


def test_a_gate_finds_a_checked_out_submodule_as_the_base_pins_it(world, with_submodule):
    write(with_submodule.path, {"lib/rule": "uncommitted\n"})
    world.run("proposed")


@pytest.mark.parametrize("gate", ["grep -q kept lib/rule", 'cat "$(echo bil | rev)"/rule'])
def test_a_submodule_that_is_not_checked_out_is_named_before_any_call(world, model, with_submodule, gate):
    world.gate("ok", gate)
    world.run("no_change", "--dry-run")
    model.requests.clear()
    with_submodule.git("submodule", "deinit", "-f", "lib")
    reason = world.run("refused")["reason"]
    assert "submodule lib" in reason and model.requests == []


@pytest.mark.parametrize(
    "gate", [{"command": "true"}, {"command": 'test -s "$HARNESS_OUTPUT"'}, {"command": "grep -q done a.md"}]
)
def test_a_submodule_that_no_gate_needs_is_only_remarked_on(world, with_submodule, gate):
    with_submodule.git("submodule", "deinit", "-f", "lib")
    world.gate("ok", **gate)
    world.transform(with_submodule)
    assert "submodule lib" in world.run("proposed")["reason"]


def test_what_a_partial_clone_lacks_is_named_before_any_call(world, model):
    source = world.repo({"a.md": "alpha\n", "far/away.txt": "far\n"}, "source")
    source.git("config", "uploadpack.allowFilter", "true")
    clone = world.folder / "clone"
    source.git("clone", "-q", "--sparse", "--filter=blob:none", f"file://{source.path}", clone)
    world.gate("ok", "true")
    world.transform(str(clone))
    reason = world.run("refused")["reason"]
    assert "far/away.txt" in reason and model.requests == []
    subprocess.run(reason.partition("them: ")[2].rstrip("."), shell=True, cwd=clone, env=world.env, check=True)
    world.run("proposed")


def test_git_in_the_sandbox_follows_a_clone_that_is_deepened(world, notes):
    notes.commit({"a.md": "second\n"})
    clone = world.folder / "clone"
    notes.git("clone", "-q", "--depth=1", f"file://{notes.path}", clone)
    for depth, expected in ((None, 1), ("--unshallow", 2)):
        notes.git("-C", clone, "fetch", "-q", *filter(None, [depth]))
        world.script(f'test "$(git log --oneline | wc -l)" = {expected}', repo=str(clone), writes=["*"], gates=["ok"])
        world.run("no_change")


def test_branches_share_one_copy_of_the_history_and_see_only_their_own(world, notes):
    big = notes.commit({"big": json.dumps([hash((n, 1.5)) for n in range(30_000)])})
    tips = {}
    for name in "abcd":
        notes.git("switch", "-qc", name, big)
        tips[name] = notes.commit({f"{name}.txt": name})
    for name in "abcda":
        others = " ".join(f"! git cat-file -e {tip} &&" for other, tip in tips.items() if other != name)
        world.script(f"{others} git log -p >/dev/null", repo=notes, base=name, writes=["*"], gates=["ok"])
        world.run("no_change")
    assert sum(pack.stat().st_size > 50_000 for pack in world.state.glob("history/*/*.pack")) == 1
    world.cli("prune")
    assert not list(world.state.glob("history/*/*.pack"))


def test_a_gate_that_only_measures_the_output_sees_each_one(world, model, notes):
    world.gate("short", 'test "$(stat -c %s "$HARNESS_OUTPUT")" -lt 50')
    world.live_gate()
    world.transform(notes, inputs=["a.md"], landing="inbox", gates=["short", "ok"])
    model.script("BAD", "long " * 100, "fine")
    assert world.json("show", world.propose()["id"])["text"] == "## a.md\n\nfine\n"


def test_a_gate_that_only_measures_an_agents_words_sees_them_again_for_the_same_change(world, model, code):
    world.gate("ok", 'test "$(stat -c %s "$HARNESS_OUTPUT")" -lt 50')
    world.agent(code)
    model.script(call("edit_file", path="src/app.py", old="41", new="42"), "long " * 100, "Done.")
    assert world.propose()["files"] == ["src/app.py"]


def test_an_item_that_clashes_with_all_the_others_is_the_one_left_out(world, model, six):
    world.gate("ok", "! grep -q new 0.md || test $(grep -l new *.md | wc -l) = 1")
    world.transform(six)
    model.script("new")
    assert world.propose()["files"] == [f"{n}.md" for n in range(1, 6)]


def test_items_that_hang_a_gate_only_together_cost_only_one_of_them(world, notes):
    world.gate("ok", "test $(grep -l done *.md | wc -l) = 1 || sleep 60", timeout="2s")
    world.transform(notes)
    assert world.propose()["files"] == ["a.md"]


def test_an_item_that_hangs_a_gate_on_the_whole_tree_is_waited_for_once(world, six):
    alone = 'test "$(git diff --name-only | wc -l)" = 1'
    world.gate("ok", f'{alone} || test "$HARNESS_ITEM" != 1.md || sleep 60', scope="item", timeout="2s")
    world.transform(six)
    run = world.run("proposed")
    assert len(world.proposal(run["proposals"][0])["files"]) == 5 and "rest: 1.md" in run["reason"]
    assert [event["status"] for event in world.events(run, "run.gate")].count("error") == 1


def test_a_file_that_the_person_adds_is_shown_to_a_gate_of_items(world, notes):
    world.gate("ok", '! grep -l PRIVATE $(cat "$HARNESS_CHANGED")', scope="item")
    world.transform(notes)
    proposal = world.propose()
    notes.git("switch", "-q", proposal["branch"])
    notes.commit({"k.md": "PRIVATE\n"})
    notes.git("switch", "-q", "main")
    assert "k.md" in world.cli("accept", proposal["id"], code=1).stderr


def test_no_more_is_asked_once_the_size_of_the_change_is_spent(world, model):
    world.configure({"concurrency": 1})
    world.transform(world.repo({f"{n}.md": "text\n" for n in range(15)}), budget={"changed_lines": 4})
    assert len(world.propose()["files"]) == 2 and len(model.requests) <= 4


def test_the_mask_of_a_hidden_key_is_never_written_over_the_key(world, model):
    world.transform(world.repo({"a.md": "token: ghp_" + "a1B2" * 9 + "\n"}), budget={"attempts": 1})
    model.script("Token: [secret]")
    assert "hidden from you" in world.run("gate_failed")["reason"]
