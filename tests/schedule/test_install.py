"""Installing, and slots. A real systemd and a real cron fire the result in tests/live."""

import subprocess
from datetime import UTC, datetime

import pytest

from harness.formats.duration import DAY
from tests.support.model_server import Reply
from tests.support.world import wait_for, write

NOON = datetime(2027, 6, 1, 12, tzinfo=UTC).timestamp()
CRONTAB = """#!/bin/sh
[ -e ~/broken ] && { echo "crontab: cannot open the spool" >&2; exit 1; }
case $1 in -l) cat ~/table 2>/dev/null || { echo "no crontab for you" >&2; exit 1; } ;; *) cat > ~/table ;; esac
"""


@pytest.fixture
def table(world):
    """A crontab that is only a file, so that the machine's own is never touched."""
    write(world.home, {"bin/crontab": CRONTAB})
    world.env["PATH"] = f"{world.home}/bin:{world.env['PATH']}"
    return world.home / "table"


def test_units_are_valid_pinned_and_escaped(world):
    world.root = world.root.rename(world.folder / 'odd %n $HOME "dir')
    world.configure(timezone="Europe/Berlin", serve={"start": "on_demand"}, secrets={"key": {"credential": "key"}})
    world.script("true", schedule="0 3 1 * 1", secrets={"K": "key"})
    world.transform("repo", name="tidy", schedule="@daily")
    world.script("true", name="by-hand")
    done = world.cli("install", "--out", out := world.folder / "units")
    assert "next: " in done.stdout and "gate ok is not live" in done.stderr and "enable-linger" in done.stderr
    assert sorted(path.name for path in out.glob("harness-*")) == [
        f"harness-home-{lane}.{kind}" for lane in ("lane", "tidy") for kind in ("service", "timer")
    ]
    service = (out / "harness-home-lane.service").read_text()
    assert f"HARNESS_STATE_DIR={world.state}" in service and 'odd %%n $$HOME \\"dir"' in service
    assert "LoadCredential=key" in service and "Wants=" not in service
    assert "Wants=harness.home.model.service" in (out / "harness-home-tidy.service").read_text()
    verify = ["systemd-analyze", "--user", "--recursive-errors=no", "verify", *out.iterdir()]
    subprocess.run(verify, env={**world.env, "XDG_RUNTIME_DIR": str(world.home)}, check=True)


def test_install_passes_the_launch_gate_first(world):
    world.script("true", schedule="0 3 30 2 *")
    assert "never fires" in world.cli("install", "--out", world.folder / "units", code=78).stderr
    assert not (world.folder / "units").exists()


def test_install_removes_its_orphans_and_leaves_another_workspaces_units(world):
    out = world.folder / "units"
    world.script("true", schedule="@daily")
    world.cli("install", "--out", out)
    (world.root / "lanes/lane.yaml").rename(world.root / "lanes/renamed.yaml")
    world.cli("install", "--out", out)
    assert [path.name for path in out.glob("*.timer")] == ["harness-home-renamed.timer"]
    world.write(
        {
            "../twin/harness.yaml": "name: home",
            "../twin/lanes/renamed.yaml": "{kind: script, command: x, schedule: '@daily'}",
        }
    )
    world.env["HARNESS_STATE_DIR"] += "-twin"
    assert "another name" in world.cli("install", "-C", world.folder / "twin", "--out", out, code=78).stderr


def test_the_crontab_is_never_wiped_and_gets_no_duplicates_or_orphans(world, table):
    world.script("true", schedule="15 1 * * *")
    world.cli("install", "--cron")
    table.write_text(f"MAILTO=me\n{table.read_text()}0 0 * * * mine\n")
    (world.root / "lanes/lane.yaml").rename(world.root / "lanes/renamed.yaml")
    for _ in range(2):
        world.cli("install", "--cron")
    text = table.read_text()
    assert text.count(" --scheduled") == text.count("run renamed --scheduled") == 1
    (world.home / "broken").touch()
    assert "left as it is" in world.cli("install", "--cron", code=1).stderr
    assert table.read_text() == text
    (world.home / "broken").unlink()
    world.cli("uninstall")
    assert table.read_text() == "MAILTO=me\n0 0 * * * mine\n"


def test_cron_in_another_zone_runs_at_the_workspaces_time(world, table):
    world.configure(timezone="Europe/Berlin")
    world.script("true", schedule="30 3 * * *")
    world.cli("install", "--cron", now=NOON)
    assert "\n30 * * * * " in table.read_text()
    for hour in (12, 13, 14):
        world.cli("run", "lane", "--scheduled", "--if-due", now=NOON + hour * 3600 + 1800)
    assert [run["started_at"][:16] for run in world.json("log")] == ["2027-06-02T01:30"]


def test_gaps_are_shown_and_downtime_costs_one_catch_up_run(world, table):
    world.script("echo ran >> log", schedule="0 3 * * *")
    world.cli("install", "--cron", now=NOON)
    world.cli("status", "--check", now=NOON + 3600)
    later = NOON + 3 * DAY - 3600
    [lane] = world.json("status", "--check", code=1, now=later)["lanes"]
    assert (len(lane["missed"]), lane["nights"][-4:]) == (3, [None, "missed", "missed", "missed"])
    for _ in range(2):
        world.cli("catch-up", now=later)
    assert "has already run" in world.run("skipped", "--scheduled", now=later + 60)["reason"]
    assert (world.root / "log").read_text() == "ran\n"
    assert "2 slots missed" in world.cli("status", "--check", now=later + 120).stdout
    world.script("true", schedule="0 4 * * *")
    assert "changed since it was installed" in world.cli("status", now=later + 120).stdout


def test_a_clock_that_jumps_repeats_no_slot_and_blocks_none(world):
    world.script("true", schedule="@daily")
    for days, outcome in ((0, "succeeded"), (400, "succeeded"), (0, "skipped"), (1, "succeeded")):
        assert world.run(outcome, "--scheduled", now=NOON + days * DAY)["duration_s"] >= 0
    world.cli("status", now=NOON)
    world.cli("verify")


def test_a_slot_fired_twice_at_once_runs_once(world):
    world.script("true", schedule="@yearly")
    assert sorted(run.wait() for run in [world.start("run", "lane", "--scheduled") for _ in range(2)]) == [0, 75]


@pytest.mark.parametrize(
    ("repeatable", "delay", "reruns"),
    [(False, 60, 0), (True, 60, 1), (True, 2 * DAY, 0)],
    ids=["unsafe", "safe", "stale"],
)
def test_an_interrupted_slot_runs_again_once_within_a_day(world, table, repeatable, delay, reruns):
    world.script("echo ran >> log; kill -9 $PPID", schedule="@yearly", repeatable=repeatable)
    world.cli("install", "--cron", now=NOON)
    world.cli("run", "lane", "--scheduled", code=-9, now=NOON)
    for _ in range(3):
        world.cli("catch-up", code=None, now=NOON + delay)
    assert (world.root / "log").read_text().count("ran") == 1 + reruns


def test_twelve_lanes_fired_at_once_share_the_model(world, model, notes):
    world.configure({"concurrency": 2}, parallel_runs=4)
    world.live_gate()
    for n in range(12):
        world.transform(notes, name=f"lane{n}", output=f"out{n}/{{stem}}.txt", schedule="@daily")
    world.cli("calibrate")
    model.script(Reply("new", delay=0.2))
    assert world.at_once([("run", f"lane{n}", "--scheduled") for n in range(12)]) == [0] * 10 + [75] * 2
    assert all("queue is full" in run["reason"] for run in world.json("log") if run["outcome"] == "skipped")
    assert model.most_in_flight == 2


def test_stop_closes_a_models_request(world, model, notes):
    def endless():
        try:
            while True:
                yield b": waiting\n"
        finally:
            closed.append(True)

    closed = []
    world.transform(notes, inputs=["a.md"])
    model.script(lambda _: Reply(chunks=endless()))
    running = world.start("run", "lane")
    wait_for(lambda: model.requests)
    assert [run["outcome"] for run in world.json("stop", "--all")] == ["stopped"]
    assert running.wait() == 143
    wait_for(lambda: closed)


def test_a_rare_lanes_missed_slot_is_not_forgotten(world, table):
    world.script("true", schedule="@monthly")
    world.cli("install", "--cron", now=NOON)
    assert "2 slots missed" in world.cli("status", "--check", code=1, now=NOON + 85 * DAY).stdout


def test_a_slot_in_which_one_of_several_repos_was_worked_on_is_taken(world, notes):
    world.live_gate()
    world.transform([notes, world.repo({"c.md": "c\n"}, "other")], max_pending=1, schedule="@yearly")
    world.cli("calibrate")
    world.cli("accept", *world.run("proposed", "--scheduled")["proposals"])
    assert "has already run" in world.run("skipped", "--scheduled")["reason"]


def test_gaps_are_shown_for_a_timer_that_the_person_set_up(world):
    world.script("true", schedule="0 3 * * *")
    world.cli("status", "--check", now=NOON)
    world.run("succeeded", "--scheduled", now=NOON)
    assert "3 slots missed" in world.cli("status", "--check", code=1, now=NOON + 3 * DAY).stdout


def test_a_rare_lanes_skipped_slot_is_shown_until_it_is_made_up(world, model, notes, table):
    def owed(now):
        return [one["urgent"] for one in world.json("status", now=now)["notices"] if one["kind"] == "owed"]

    first_of_july = NOON + 29.5 * DAY
    world.live_gate()
    world.transform(notes, schedule="@monthly")
    world.cli("install", "--cron", now=NOON)
    [second_chance] = [line for line in table.read_text().splitlines() if line.startswith("0 0 * * * ")]
    assert second_chance.endswith(" catch-up --fired >/dev/null")
    ready, model.listing = model.listing, Reply(status=503, body={})
    world.cli("catch-up", "--fired", now=first_of_july)  # It leaves a new slot to the lane's own line.
    world.run("skipped", "--scheduled", now=first_of_july)
    assert [owed(first_of_july + days * DAY) for days in (0.5, 20)] == [[False], [True]]
    model.listing = ready
    world.cli("run", "lane", "--scheduled", "--if-due", now=first_of_july + 3600)
    for days in (21, 22):
        world.cli("catch-up", "--fired", now=first_of_july + days * DAY)
    assert [run["outcome"] for run in world.json("log")] == ["proposed", "skipped"]
    assert owed(first_of_july + 23 * DAY) == []


@pytest.mark.parametrize(("by_hand", "repeatable", "runs"), [(False, True, 2), (True, True, 2), (False, False, 1)])
def test_a_skipped_slot_is_not_made_up_twice_or_unsafely(world, by_hand, repeatable, runs):
    world.script("test -e tried || { touch tried; exit 75; }", schedule="@yearly", repeatable=repeatable)
    world.run("skipped", "--scheduled", now=NOON)
    if by_hand:
        world.run("succeeded", now=NOON + 60)
    world.cli("catch-up", now=NOON + DAY)
    assert len(world.json("log")) == runs


def test_install_clears_the_jobs_of_a_workspace_that_was_renamed(world, table):
    world.write({"harness.yaml": "{}"})
    world.script("true", schedule="@weekly")
    for name in ("renamed", "again"):
        world.root = world.root.rename(world.folder / name)
        world.cli("install", "--cron")
        world.cli("install", "--systemd", "--out", out := world.folder / "units")
    assert "renamed" not in table.read_text() and "again" in table.read_text()
    assert sorted(path.name for path in out.glob("*.timer")) == [
        "harness-again-lane.timer",
        "harness.again.catch-up.timer",
    ]
