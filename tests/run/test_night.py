"""Lanes that share one model, one queue and one night."""

import os
import pty
import subprocess
import threading
import time
from datetime import UTC, datetime
from datetime import time as time_of_day
from zoneinfo import ZoneInfo

import pytest

from harness.host import deadline
from harness.policy.backpressure import Claim, weight
from harness.policy.slots import end_of_night
from tests.support.model_server import Reply, material
from tests.support.projects import states
from tests.support.world import BIN, wait_for

NIGHTLY = "0 3 * * *"


def lane_of(world, name, items, **keys):
    repo = world.repo({f"{n:02}.md": f"{name} {n}\n" for n in range(items)}, name)
    world.transform(repo, name, **keys)
    return repo


def lanes_asked(model):
    return [material(request).split()[0] for request in model.requests]


def progress_of(world, lane):
    return next((run["progress"] for run in world.json("log") if run["lane"] == lane), None) or {}


def at(hour, minute=0, second=0, day=10):
    return datetime(2031, 3, day, hour, minute, second, tzinfo=UTC).timestamp()


def held_until(model, go):
    model.script(lambda request: go.wait(60) and Reply(material(request).upper(), delay=0.1))


@pytest.mark.parametrize("parallel_runs", [1, 3])
def test_an_urgent_lane_goes_first_and_the_long_one_loses_no_time_by_it(world, model, parallel_runs):
    world.configure({"concurrency": 1}, parallel_runs=parallel_runs, max_wait="0s")
    lane_of(world, "long", 6)
    lane_of(world, "urgent", 4, priority=5)
    held_until(model, go := threading.Event())
    runs = [world.start("run", "long")]
    wait_for(lambda: model.requests)
    runs.append(world.start("run", "urgent"))
    wait_for(lambda: progress_of(world, "urgent").get("waiting_for") == "the model")
    assert "waiting" in world.cli("log").stdout and "waiting for the model" in world.cli("status").stdout
    go.set()
    assert [run.wait() for run in runs] == [0, 0] and model.most_in_flight == 1
    order = lanes_asked(model)
    # Its next item may not be ready when a place comes free, and the model does not stand idle for that.
    assert order[:3] == ["long", "urgent", "urgent"] and order[-2:] == ["long"] * 2
    assert sorted(len(one["files"]) for one in world.json("queue")) == [4, 6]


def test_equals_take_turns_between_items_where_only_one_may_run(world, model):
    world.configure({"concurrency": 1}, parallel_runs=1)
    lane_of(world, "long", 8)
    lane_of(world, "short", 1)
    held_until(model, go := threading.Event())
    runs = [world.start("run", "long")]
    wait_for(lambda: model.requests)
    runs.append(world.start("run", "short"))
    wait_for(lambda: progress_of(world, "short").get("waiting_for") == "its turn")
    go.set()
    assert [run.wait() for run in runs] == [0, 0]
    assert lanes_asked(model).index("short") == 2 and len(model.requests) == 9


def test_a_lanes_clock_stands_still_while_another_has_the_model(world, model):
    world.configure({"concurrency": 1})
    lane_of(world, "first", 1)
    lane_of(world, "second", 1, budget={"time": "3s"})
    held_until(model, go := threading.Event())
    runs = [world.start("run", "first")]
    wait_for(lambda: model.requests)
    runs.append(world.start("run", "second"))
    wait_for(lambda: progress_of(world, "second").get("waiting_for") == "the model")
    time.sleep(3)
    go.set()
    assert [run.wait() for run in runs] == [0, 0]


def test_scripts_wait_for_a_place_in_the_order_of_their_priority(world):
    world.configure(parallel_runs=1)
    world.script("touch begun; until [ -e go ]; do sleep 0.05; done; echo first >> order", name="first")
    runs = [world.start("run", "first")]
    wait_for((world.root / "begun").exists)
    for name, priority in (("low", -1), ("high", 1)):
        world.script(f"echo {name} >> order", name=name, priority=priority)
        runs.append(world.start("run", name))
        wait_for(lambda name=name: progress_of(world, name).get("waiting_for"))
    world.write({"go": ""})
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert (world.root / "order").read_text().split() == ["first", "high", "low"]


@pytest.mark.parametrize(
    ("schedule", "now", "end"),
    [
        ("0 3 * * *", "2031-03-10 03:00", "2031-03-10 07:00"),
        ("0 23 * * *", "2031-03-10 23:00", "2031-03-11 07:00"),
        ("0 3 * * *", "2031-03-10 09:00", "2031-03-10 07:00"),
        ("0 3 * * 0", "2031-03-12 03:00", "2031-03-12 07:00"),
        ("0 1 * * *", "2031-03-30 01:00", "2031-03-30 07:00"),
    ],
)
def test_the_night_that_a_run_belongs_to(schedule, now, end):
    zone = ZoneInfo("Europe/Berlin")
    now, end = (datetime.fromisoformat(text).replace(tzinfo=zone).timestamp() for text in (now, end))
    assert end_of_night(schedule, time_of_day(7), zone, now) == end


def test_the_night_ends_with_what_has_passed_in_the_queue(world, model):
    world.configure(night_ends="07:00")
    lane_of(world, "lane", 3, schedule=NIGHTLY)
    world.live_gate()
    world.cli("calibrate", "ok")
    model.script(lambda request: Reply("new", delay=60 * material(request).endswith("2")))
    run = world.run("proposed", "--scheduled", now=at(6, 59, 48))
    assert datetime.fromisoformat(run["started_at"]).timestamp() + run["duration_s"] < at(7)
    assert "the night ended at 07:00" in run["reason"]
    assert world.proposal(run["proposals"][0])["files"] == ["00.md", "01.md"]
    model.script("new")
    assert "the night ended" in world.run("skipped", "--scheduled", now=at(9, day=11))["reason"]
    assert not model.requests
    assert world.propose(now=at(9, day=11))["files"] == ["02.md"], "a run by hand has no night"


def test_the_night_ends_while_the_machine_is_suspended(monkeypatch):
    monkeypatch.setattr(deadline, "time", lambda: at(3))
    limit = deadline.Deadline(3600, curfew=at(7))
    assert limit.left > 3000
    monkeypatch.setattr(deadline, "time", lambda: at(9))
    assert limit.left < 0 and limit.is_set_by_the_curfew


@pytest.mark.parametrize("value", ["7", "24:00", "07:00 am", 420])
def test_night_ends_is_a_time_of_day(world, value):
    world.configure(night_ends=value)
    world.script("true")
    refusal = world.cli("check", code=None)
    assert refusal.returncode and "a time of day" in refusal.stdout + refusal.stderr


def test_an_item_that_always_meets_the_deadline_gives_way_and_is_parked(world, model):
    world.configure({"concurrency": 1})
    lane_of(world, "lane", 3, budget={"time": "4s"})
    model.script(lambda request: Reply("new", delay=60 * material(request).endswith("0")))
    for _ in range(3):
        world.cli("run", "lane", code=None)
    # On a busy machine, a run's time may be gone before the item has had its chance.
    wait_for(lambda: states(world, "lane")["00.md"] == "parked" or not world.cli("run", "lane", code=None), 120)
    assert "it was not finished in" in world.cli("items", "lane").stdout
    assert states(world, "lane") == {"00.md": "parked", "01.md": "pending", "02.md": "pending"}


def test_places_go_in_proportion_to_what_is_accepted_and_none_is_shut_out_for_good():
    good, poor = weight(9, 0, 0), weight(0, 9, 0)
    assert Claim(good, 0, 0, wanted=50).places_before(Claim(poor, 0, 0)) in (9, 10)
    assert Claim(poor, 0, 0, wanted=50).places_before(Claim(good, 0, 2)) == 0
    assert Claim(good, 0, 0).places_before(Claim(good, 0, 0)) == 0
    assert Claim(good, 1, 0).places_before(Claim(good, 0, 0)) == 1
    assert Claim(good, 0, 0).places_before(Claim(weight(0, 9, 10), 0, 0)) == 0


def test_the_last_place_is_kept_for_a_later_lane_whose_work_is_accepted(world, model):
    world.configure(review={"max_pending": 1}, night_ends="07:00")
    world.live_gate()
    world.cli("calibrate", "ok")
    for name, hour, decision in (("poor", 1, "reject"), ("good", 3, "accept")):
        lane_of(world, name, 4, schedule=f"0 {hour} * * *", budget={"items": 1})
        world.cli(decision, world.propose("--scheduled", lane=name, now=at(hour))["id"], now=at(hour, 30))
    assert "kept for good" in world.run("skipped", "--scheduled", lane="poor", now=at(1, day=11))["reason"]
    world.cli("accept", world.propose("--scheduled", lane="good", now=at(3, day=11))["id"], now=at(3, 30, day=11))
    world.run("proposed", lane="poor", now=at(1, day=12))


def test_a_run_at_work_shows_true_figures(world, model):
    lane_of(world, "lane", 3)
    model.script(lambda request: Reply("new", delay=60 * material(request).endswith("2")))
    world.start("run", "lane")
    wait_for(lambda: progress_of(world, "lane").get("finished") == 2)
    [run] = world.json("log")
    figures = run["progress"]
    assert (figures["items"], figures["passed"], figures["tries"], figures["waiting_for"]) == (3, 2, 2, None)
    assert run["duration_s"] > 0 and run["tokens"] == figures["tokens"] > 0 and 0 <= figures["seconds_left"] < 600
    for command in (["status"], ["show", run["run"]]):
        assert f"2 of 3 items, 2 passed, 2 tries, {run['tokens']:,} tokens, a" in world.cli(*command).stdout


def test_a_terminal_gets_a_bar_and_a_name_cannot_act_on_it(world, model):
    world.transform(world.repo({"[red]a.md": "a\n", "b.md": "b\n"}))
    model.script(lambda request: Reply("new", delay=1.5 * (material(request) == "b")))
    ours, theirs = pty.openpty()
    env = {**world.env, "TERM": "xterm", "COLUMNS": "120"}
    run = subprocess.Popen([BIN / "harness", "run", "lane"], cwd=world.root, env=env, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen = b""
    with pytest.raises(OSError, match="Input/output"), open(ours, "rb", buffering=0) as terminal:
        while True:
            screen += terminal.read(4096)
    assert run.wait() == 0
    assert all(text in screen.decode() for text in ("━", "1 of 2 items", "tokens", "left", "[red]a.md: passed"))


def test_status_shows_a_run_at_work_after_a_second_start_was_skipped(world, model):
    lane_of(world, "lane", 1)
    model.script(Reply("new", delay=60))
    world.start("run", "lane")
    wait_for(lambda: model.requests)
    world.run("skipped")
    assert "0 of 1 item" in world.cli("status").stdout


def test_a_less_urgent_run_does_not_make_a_script_miss_its_turn(world, model):
    world.configure(parallel_runs=1, max_wait="0s")
    lane_of(world, "long", 1)
    world.script("true", name="urgent", priority=5)
    held_until(model, go := threading.Event())
    runs = [world.start("run", "long")]
    wait_for(lambda: model.requests)
    runs.append(world.start("run", "urgent"))
    wait_for(lambda: progress_of(world, "urgent").get("waiting_for") or runs[1].poll())
    go.set()
    assert [run.wait() for run in runs] == [0, 0]


@pytest.fixture
def nights(world):
    world.configure(night_ends="07:00")
    world.live_gate()
    world.cli("calibrate", "ok")


def test_a_repo_that_the_night_did_not_reach_goes_first_in_the_next(world, model, nights):
    large = world.repo({"a.md": "large\n", "b.md": "slow\n"}, "large")
    world.transform([large, world.repo({"a.md": "slow too\n"}, "small")], schedule=NIGHTLY)
    model.script(lambda request: Reply("new", delay=60 * ("slow" in material(request))))
    world.run("proposed", "--scheduled", now=at(6, 59, 48))
    model.script("new")
    world.run("proposed", "--scheduled", now=at(3, day=11))
    assert list(map(material, model.requests)) == ["slow too", "slow"]


def test_time_is_kept_to_judge_together_what_a_slow_gate_has_passed(world, model, nights):
    world.gate("ok", '! grep -q BAD "$HARNESS_OUTPUT" && { ! grep -q LANE "$HARNESS_OUTPUT" || sleep 2; }')
    world.cli("calibrate", "ok")
    lane_of(world, "lane", 200, schedule=NIGHTLY, budget={"items": 200})
    model.script(lambda request: material(request).upper())
    run = world.run("proposed", "--scheduled", now=at(6, 59, 36))
    assert "not together" not in run["reason"] and len(world.proposal(run["proposals"][0])["files"]) > 1


def test_catching_up_goes_by_priority_and_past_the_end_of_the_night(world, model, nights):
    lane_of(world, "docs", 1, schedule=NIGHTLY)
    lane_of(world, "urgent", 1, schedule=NIGHTLY, priority=5)
    world.script("true", name="backup", schedule=NIGHTLY, repeatable=True)
    world.cli("pause")
    for lane in ("docs", "urgent", "backup"):
        world.run("skipped", "--scheduled", lane=lane, now=at(3))
    world.cli("resume")
    model.script(Reply("new", delay=60))
    world.cli("catch-up", now=at(6, 59, 51), code=None)
    caught_up = [(run["lane"], run["outcome"]) for run in reversed(world.json("log")[:3])]
    assert caught_up == [("urgent", "stopped"), ("backup", "succeeded"), ("docs", "skipped")]


@pytest.mark.parametrize("was_interrupted", [False, True])
def test_a_weekly_slot_that_came_up_after_the_night_is_made_up_in_the_next(world, model, nights, was_interrupted):
    lane_of(world, "lane", 1, schedule="0 3 * * 1")
    if was_interrupted:
        model.script(Reply("new", delay=60))
        running = world.start("run", "lane", "--scheduled", now=at(3))
        wait_for(lambda: model.requests)
        running.kill()
        running.wait()
    world.run("skipped", "--scheduled", now=at(9))
    model.script("new")
    assert world.json("run", "lane", "--scheduled", "--if-due", now=at(15))["run"] is None
    world.run("proposed", "--scheduled", "--if-due", now=at(3, day=11))


def test_only_one_place_is_kept_for_an_idle_lane_that_once_met_a_full_queue(world, model, nights):
    world.configure(night_ends="07:00", review={"max_pending": 3})
    reports = {"reversibility": "R0", "landing": "inbox", "inputs": None}
    tasks = world.repo({"TODO.md": "".join(f"- [ ] Task {n}\n" for n in range(6))})
    world.transform(tasks, "idle", each={"asked": True}, schedule=NIGHTLY, **reports)
    world.transform(tasks, "busy", each={"checklist": "TODO.md"}, schedule="0 1 * * *", **reports)
    model.script(material)
    world.run("no_change", "--scheduled", lane="idle", now=at(3, day=9))
    first = world.run("proposed", "--scheduled", lane="busy", now=at(1))["proposals"]
    world.run("skipped", "--scheduled", lane="idle", now=at(3))
    world.cli("accept", *first, now=at(8))
    assert len(world.run("proposed", "--scheduled", lane="busy", now=at(1, day=11))["proposals"]) == 2
