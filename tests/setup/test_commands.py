import subprocess

import pytest

from harness.cli import VERBS, cli
from tests.support.model_server import Reply, call, material
from tests.support.world import write


@pytest.mark.parametrize("verb", VERBS)
def test_each_commands_help_has_an_example(verb):
    assert f"Example: harness {verb}" in cli.get_command(None, verb).epilog


def test_the_installed_command_loads_only_what_it_uses(world):
    world.script("true")
    unused = {"httpx", "flask", "git", "tree_sitter", "markdown_it", "detect_secrets"}
    for args in (("run", "lane"), ("status",)):
        told = world.cli(*args, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        loaded = {line.rpartition("|")[2].strip() for line in told.splitlines()}
        assert "harness.ledger.store" in loaded and not loaded & unused


def test_a_usage_error_is_exit_2_and_still_one_json_document(world):
    assert "no lane" in world.json("run", "nope", code=2)["error"]
    assert world.json("log", "--limit", "0", code=2)["exit_code"] == 2
    assert "harness init" in world.cli("status", cwd=world.home, code=2).stderr


def test_the_workspace_is_found_by_option_variable_or_folder(world):
    world.script("true")
    world.cli("-C", world.root, "run", "lane", cwd=world.home, env={"HARNESS_WORKSPACE": "/nowhere"})
    world.cli("run", "lane", cwd=world.home, env={"HARNESS_WORKSPACE": str(world.root)})
    assert len(world.json("log", cwd=world.root / "lanes")) == 2


def test_bash_completes_lanes_and_ids(world, notes):
    world.transform(notes, name="tidy")
    proposal = world.propose(lane="tidy")
    script = world.cli("completion", "bash").stdout
    for words, expected in (("run t", "tidy"), ("accept p", proposal["id"])):
        ask = f'COMP_WORDS=(harness {words}); COMP_CWORD=2; _harness_completion harness; echo "${{COMPREPLY[@]}}"'
        assert (
            subprocess.check_output(["bash", "-c", script + ask], cwd=world.root, env=world.env, text=True).strip()
            == expected
        )


def test_doctor_passes_a_sound_set_up(world, model, code):
    world.live_gate()
    world.agent(code)
    world.cli("calibrate")
    model.script({"colour": "red"}, call("read_file", path="README.md"))
    assert {check["level"] for check in world.json("doctor")["checks"]} == {"ok"}


def test_doctor_tells_the_window_of_a_model_that_breaks_the_schema(world, model, code):
    world.agent(code)
    model.listing = Reply(body={"data": [{"id": "qwen", "max_model_len": 2048}]})
    model.script(*["not JSON"] * 4)
    assert "window is 2048" in world.cli("doctor", code=1).stdout


def test_doctor_gives_each_fault_its_fix(world, model, code):
    world.configure(secrets={"key": {"env": "KEY"}})
    world.gate("ok", ["no-such-program"])
    world.agent(code)
    world.agent("/no/repo", name="lost")
    world.script(["bin/gone"], name="job", schedule="@daily", secrets={"K": "key"})
    model.listing = Reply(body={"data": [{"id": "qwen", "max_model_len": 2048}]})
    model.script({"colour": "red"}, "I would rather not.")
    report = world.json("doctor", code=1, env={"KEY": "set in the shell"})["checks"]
    faults = " ".join(check["text"] for check in report if check["level"] == "fault")
    for fix in (
        "mounts and env.PATH",
        "Mount or clone",
        "Keep it in a file",
        "full path",
        "window is 2048",
        "tool_calls: json",
    ):
        assert fix in faults
    assert "loginctl enable-linger" in str(report)


@pytest.mark.parametrize("guard", ["--unshare-net", "--remount-ro /"])
def test_doctor_notices_a_sandbox_that_leaks(world, guard):
    checks = world.json("doctor", code=1, without=guard)["checks"]
    assert [check["level"] for check in checks if check["subject"] == "sandbox"] == ["fault"]


def test_the_demo_accounts_for_every_note_and_touches_only_a_copy(world, model):
    mine = {
        "a.md": "alpha\n",
        "sub/b.md": "beta\n",
        "t.md": "---\nd: {{date}}\n---\n",
        "ok.md": "---\ntitle: T\ntags: [t]\n---\n",
    }
    write(folder := world.home / "notes", mine)
    model.script(lambda request: {"title": material(request), "tags": ["alpha"]})
    result = world.json("demo", "--notes", folder, "--url", model.url, cwd=world.home)
    statuses = {note["path"]: note["status"] for note in result["notes"]}
    assert statuses == {"a.md": "passed", "sub/b.md": "gate_failed", "t.md": "left out", "ok.md": "unchanged"}
    assert result["outcome"] == "proposed" and (folder / "a.md").read_text() == "alpha\n"


def test_measure_runs_the_sample_notes_at_each_number_of_slots(world, model):
    model.script(Reply('{"title": "T", "tags": ["the"]}', delay=0.05))
    assert [(one["slots"], one["items"]) for one in world.json("measure")] == [(1, 10), (4, 10)]
    assert (len(model.requests), world.json("log"), world.leftovers()) == (20, [], [])
