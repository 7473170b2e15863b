import os
import signal
import sqlite3

import pytest

from tests.support.world import processes_with, wait_for


@pytest.mark.parametrize(
    ("command", "outcome", "exit_code"),
    [
        ("true", "succeeded", 0),
        ("exit 7", "failed", 7),
        ("exit 75", "skipped", 75),
        ("kill -9 $$", "failed", 137),
        (["nope"], "failed", 127),
    ],
)
def test_the_outcome_follows_the_scripts_own_code(world, command, outcome, exit_code):
    world.script(command)
    run = world.run(outcome)
    assert (run["exit_code"], run["trigger"]) == (exit_code, "manual")
    assert world.json("log") == [run]


def test_a_script_gets_an_allowlisted_environment_and_closed_input(world):
    world.write({"scripts/look": '#!/bin/sh\ncat; env; echo "in $PWD with $1"\n'})
    world.script(["scripts/look", "~/x"], env={"COLOUR": "blue"})
    shown = world.cli("show", world.run("succeeded", env={"PRIVATE": "1"})["run"]).stdout
    assert "COLOUR=blue" in shown and f"in {world.root} with {world.home}/x" in shown
    assert "PRIVATE" not in shown


def test_a_program_that_only_the_shell_can_find_fails_by_hand_too(world):
    world.write({"elsewhere/tool": "#!/bin/sh\n"})
    world.script("tool")
    world.run("failed", env={"PATH": f"{world.root}/elsewhere:{world.env['PATH']}"})


def test_output_is_kept_but_capped(world):
    world.script("echo first; head -c 30000000 /dev/zero | tr '\\0' x; echo; echo last")
    shown = world.cli("show", world.run("succeeded")["run"]).stdout
    assert "first" in shown and "last" in shown and "bytes cut" in shown
    assert sum(path.stat().st_size for path in world.state.rglob("*")) < 1_000_000


def stubborn(world):
    """A script that ignores TERM, and leaves a daemon that does too."""
    marker = f"600.{os.getpid()}{len(str(world.folder))}"
    return f"trap '' TERM; (env -i setsid sleep {marker} &); echo begun; touch begun; sleep {marker}", marker


def test_the_deadline_ends_the_whole_tree(world):
    command, marker = stubborn(world)
    world.script(command, budget={"time": "1s"})
    assert world.run("timed_out")["duration_s"] < 20
    assert processes_with(marker) == []


def test_a_daemon_does_not_outlive_a_script_that_succeeds(world):
    world.script(f"setsid sleep 601.{os.getpid()} &")
    world.run("succeeded")
    assert processes_with(f"601.{os.getpid()}") == []


@pytest.mark.parametrize(("how", "exit_code"), [("stop", 143), ("ctrl-c", 130), ("frozen", -9)])
def test_a_stop_leaves_nothing_running_and_is_never_a_failure(world, how, exit_code):
    command, marker = stubborn(world)
    world.script(command)
    running = world.start("run", "lane")
    wait_for((world.root / "begun").exists)
    assert "already running" in world.run("skipped")["reason"]
    if how != "stop":
        running.send_signal(signal.SIGINT if how == "ctrl-c" else signal.SIGSTOP)
    if how != "ctrl-c":
        assert [run["outcome"] for run in world.json("stop", "lane")] == ["stopped"]
        assert processes_with(marker) == []
    assert running.wait(10) == exit_code
    assert (processes_with(marker), world.leftovers()) == ([], [])
    assert world.json("log")[1]["outcome"] == "stopped"


def test_a_killed_run_is_recorded_once_and_its_processes_are_cleared(world):
    marker = f"602.{os.getpid()}"
    world.script(f"(setsid sleep {marker} &); touch begun; sleep {marker}")
    running = world.start("run", "lane")
    wait_for((world.root / "begun").exists)
    running.kill()
    running.wait()
    readers = [world.start("log") for _ in range(3)]
    assert [reader.wait() for reader in readers] == [0, 0, 0]
    [run] = world.json("log")
    assert (run["outcome"], run["exit_code"]) == ("interrupted", None)
    assert len(world.events(run, "run.ended")) == 1
    assert (processes_with(marker), world.leftovers()) == ([], [])


def test_pause_and_disabled_skip(world):
    world.script("touch ran")
    world.cli("pause")
    assert "paused" in world.run("skipped")["reason"]
    world.cli("resume")
    world.script("touch ran", enabled=False)
    assert "disabled" in world.run("skipped")["reason"]
    assert not (world.root / "ran").exists()
    world.script("touch ran")
    world.run("succeeded")


def test_inside_a_run_only_reading_works(world):
    world.script("true", name="other")
    world.script("harness log && harness status && ! harness run other && ! harness pause && ! harness install --out x")
    world.run("succeeded")
    assert len(world.json("log")) == 1


def test_a_script_with_a_repo_runs_in_the_sandbox_and_proposes(world, code):
    world.write({"scripts/fix": f"#!/bin/sh\nsed -i s/41/42/ src/app.py; touch {world.root}/escaped; true\n"})
    world.script("scripts/fix", repo=code, writes=["src/**"], gates=["ok"])
    assert world.propose()["files"] == ["src/app.py"]
    assert "41" in code.read("src/app.py") and not (world.root / "escaped").exists()
    world.run("no_change")
    world.script("rm tests/*", repo=code, writes=["src/**"], gates=["ok"])
    world.run("gate_failed")


def test_eight_runs_on_a_new_ledger_are_all_recorded(world):
    for n in range(8):
        world.script("true", name=f"lane{n}")
    assert world.at_once([("run", f"lane{n}") for n in range(8)]) == [0] * 8
    assert len(world.json("log")) == 8
    world.cli("verify")


def test_runs_wait_their_turn_in_order_and_a_stop_cancels_the_waiting(world):
    world.configure(parallel_runs=1)
    world.script("touch begun; until [ -e go ]; do sleep 0.05; done", name="first")
    first = world.start("run", "first")
    wait_for((world.root / "begun").exists)
    waiting = {}
    for count, name in enumerate("bcd", 2):
        world.script(f"echo {name} >> order", name=name, budget={"time": "1s"})
        waiting[name] = world.start("run", name)
        wait_for(lambda count=count: len(list(world.state.glob("locks/turns/[!.]*"))) == count)
    world.cli("stop", "c")
    world.configure(parallel_runs=1, max_wait="1s")
    world.script("true")
    assert "turn did not come" in world.run("skipped")["reason"]
    world.write({"go": ""})
    assert [run.wait() for run in (first, *waiting.values())] == [0, 0, 143, 0]
    assert (world.root / "order").read_text() == "b\nd\n"


def test_the_ledger_is_append_only_and_private(world):
    world.script("true")
    world.run("succeeded")
    ledger = sqlite3.connect(world.state / "ledger.db")
    for statement in ("DELETE FROM {}", "UPDATE {} SET lane = 'x'"):
        for table in ("events", "heads"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                ledger.execute(statement.format(table))
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        ledger.execute("INSERT OR REPLACE INTO events SELECT * FROM events LIMIT 1")
    assert world.state.stat().st_mode & 0o077 == 0


def test_two_workspaces_of_one_name_get_their_own_state_and_a_moved_one_keeps_it(world):
    del world.env["HARNESS_STATE_DIR"]
    world.script("true")
    world.run("succeeded")
    world.write({"../twin/harness.yaml": "name: home\n"})
    assert world.json("log", "-C", world.folder / "twin") == []
    world.root = world.root.rename(world.folder / "moved")
    assert len(world.json("log")) == 1
    world.write({"../twin/lanes/lane.yaml": "{kind: script, command: 'false'}"})
    world.cli("run", "lane", "-C", world.folder / "twin", code=1)
    assert len(world.json("log", "-C", (world.folder / "twin").rename(world.folder / "moved-twin"))) == 1
    assert (world.home / ".local/state/harness/home/ledger.db").exists()
