"""A lane's yield agrees with what the model was asked, what landed and what the person took."""

from itertools import count

import pytest

from tests.support.model_server import Reply, material
from tests.support.world import wait_for


def funnel(world):
    found = world.json("status")["lanes"][0]["funnel"]
    return [found[key] for key in ("items", "tries", "passed", "accepted", "loss")]


def remedy(world):
    return world.json("status")["lanes"][0]["funnel"]["remedy"]


@pytest.fixture
def alpha_is_bad(world, model):
    world.live_gate()
    model.script(lambda request: "BAD" if material(request) == "alpha" else "fine")


def test_an_item_counts_once_however_many_runs_it_takes(world, model, notes, alpha_is_bad):
    world.transform(notes, budget={"attempts": 1})
    world.run("proposed")
    world.run("gate_failed")
    assert funnel(world) == [2, 3, 1, 0, "the gate ok"]
    model.script("mended")
    world.run("proposed")
    assert funnel(world) == [2, 4, 2, 0, "the gate ok"]


def test_a_revision_is_no_new_item(world, model, notes):
    numbers = count()
    model.script(lambda _: f"version {next(numbers)}")
    world.transform(notes, inputs=["a.md"])
    proposal = world.propose()["id"]
    world.cli("revise", proposal, "Shorter.")
    world.run("proposed")
    world.cli("accept", proposal)
    assert funnel(world) == [1, 2, 1, 1, None]


def test_an_item_that_is_done_again_to_no_avail_is_no_new_item(world, notes):
    world.transform(notes)
    world.run("proposed")
    world.run("no_change", "--redo")
    assert funnel(world) == [2, 4, 2, 0, None]


def test_idle_runs_and_dry_runs_leave_it_as_it_is(world, notes):
    world.transform(notes)
    world.run("no_change", "--dry-run")
    world.run("proposed")
    for _ in range(14):
        world.run("no_change")
    assert funnel(world) == [2, 2, 2, 0, None]


def test_what_fails_with_the_rest_has_not_passed(world, notes):
    world.gate("ok", 'test "$(ls out | wc -l)" = 1', scope="tree")
    world.transform(notes, output="out/{stem}.txt")
    world.run("proposed")
    assert funnel(world) == [2, 2, 1, 0, "work that passed and did not land"]


def test_what_a_stop_has_put_off_is_not_yet_passed_and_is_no_loss(world, model, notes):
    model.script(lambda request: Reply("new", delay=0 if material(request) == "alpha" else 60))
    world.transform(notes)
    running = world.start("run", "lane")
    wait_for(lambda: funnel(world)[1])
    assert funnel(world) == [1, 1, 0, 0, None]
    world.cli("stop", "lane")
    assert running.wait() == 143
    assert "1 item had passed and not yet landed" in world.json("log")[0]["reason"]
    assert funnel(world) == [1, 1, 0, 0, None]


@pytest.mark.parametrize(
    ("command", "loss"), [("sleep 60", "a gate that did not finish"), (["no-such-program"], "an error in a gate")]
)
def test_an_item_that_a_gate_could_not_judge_is_counted(world, notes, command, loss):
    world.gate("ok", command, timeout="1s")
    world.transform(notes, inputs=["a.md"])
    assert "not finished: a.md" in world.run("failed")["reason"]
    assert funnel(world) == [1, 1, 0, 0, loss]
    assert 'the gate "ok" had an error' in world.json("items", "lane")[0]["reason"]


def test_tries_count_when_the_queue_fills_before_the_item_is_done(world, model, code):
    code.commit({"TODO.md": "- [ ] First\n- [ ] Second\n- [ ] Third\n"})
    world.configure({"concurrency": 1})
    world.live_gate()
    model.script(lambda request: "BAD" if "First" in material(request) else material(request))
    budget = {"tries": 50, "attempts": 1}
    world.transform(code, each={"checklist": "TODO.md"}, inputs=None, landing="inbox", max_pending=2, budget=budget)
    world.run("proposed")
    assert funnel(world) == [3, len(model.requests), 2, 0, "the gate ok"]


def test_a_gate_may_share_its_name_with_a_step_of_the_harness(world, notes):
    world.gate("format", "false")
    world.transform(notes, gates=["format"])
    world.run("gate_failed")
    assert funnel(world)[-1] == "the gate format"


def test_advice_that_was_followed_is_not_given_again(world, notes, alpha_is_bad):
    world.transform(notes)
    world.run("proposed")
    assert "budget.tries" in remedy(world)
    world.gate("ok", "true")
    world.run("proposed")
    assert remedy(world) is None


def test_more_tries_are_no_remedy_when_the_time_ran_out(world, model, notes):
    world.live_gate()
    model.script("BAD", "BAD", Reply("late", delay=60))
    world.transform(notes, inputs=["a.md"], budget={"tries": 9, "attempts": 1, "time": "3s"})
    world.run("timed_out")
    assert "budget.time" in remedy(world)


def test_a_script_is_not_told_to_try_more_often(world, code):
    world.gate("ok", "false")
    world.script("touch src/new.py", repo=code, writes=["src/**"], gates=["ok"])
    run = world.run("gate_failed")
    assert remedy(world).endswith(f"harness show {run['run']}")
