import time

from harness.formats.duration import DAY
from tests.support.model_server import Reply


def many_notes(world):
    return world.repo({f"{n:02}.md": f"note {n}\n" for n in range(20)})


def test_a_full_lane_is_skipped_before_any_model_call(world, model):
    world.transform(many_notes(world), max_pending=1, budget={"items": 1})
    first = world.propose()
    assert "queue is full" in world.run("skipped")["reason"]
    assert len(model.requests) == 1
    assert "lane full" in world.cli("status").stdout
    world.cli("accept", first["id"])
    world.run("proposed")


def test_the_global_cap_holds_when_lanes_start_together_and_reports_count_apart(world, model, notes):
    world.configure(review={"max_pending": 2}, parallel_runs=6)
    for n in range(5):
        world.transform(notes, name=f"lane{n}", inputs=["a.md"], output=f"out{n}.txt")
    model.script(Reply("new", delay=0.5))
    assert world.at_once([("run", f"lane{n}") for n in range(5)]) == [0, 0, 75, 75, 75]
    assert len(model.requests) == len(notes.branches()) == 2
    world.transform(notes, landing="inbox")
    world.run("proposed")


def test_five_rejections_in_a_row_pause_a_lane_until_it_is_resumed(world):
    world.transform(many_notes(world), budget={"items": 1})
    for _ in range(5):
        world.cli("reject", world.propose()["id"])
    assert "harness resume lane" in world.run("skipped")["reason"]
    assert "5 of 5" in (brief := world.cli("status").stdout) and "harness resume lane" in brief
    world.cli("resume", "lane")
    world.run("proposed")


def test_a_night_is_sized_by_what_the_person_has_cleared(world):
    world.live_gate()
    world.transform(many_notes(world), budget={"items": 1}, max_pending=9, schedule="0 * * * *")
    world.cli("calibrate")
    world.run("proposed")
    later = time.time() + 15 * DAY
    world.run("proposed", "--scheduled", now=later)
    assert "at most 1" in world.run("skipped", "--scheduled", now=later + 3600)["reason"]
    assert "review.adaptive: false" in world.cli("status", now=later + 3600).stdout
    world.run("proposed", now=later + 3600)
    world.configure(review={"adaptive": False})
    world.run("proposed", "--scheduled", now=later + 3600)
