"""Work that has passed outlasts its run, and is never asked for twice."""

import signal
import time

import pytest

from harness.formats.duration import DAY
from tests.support.cart import CALLS, project
from tests.support.model_server import Reply, call, material
from tests.support.world import wait_for

FILES = {"a.md": "alpha\n", "b.md": "beta\n", "last.md": "last\n"}


def shout(request):
    return material(request).upper()


def asked(model):
    return sorted(map(material, model.requests))


def checkpoints(world):
    return list(world.state.glob("checkpoints/*/*/[!.]*"))


def cut_short(world, model, how=signal.SIGKILL, reply=shout, **keys):
    repo = world.repo(FILES)
    world.transform(repo, **keys)
    model.script(lambda request: Reply("late", delay=60) if material(request) == "last" else reply(request))
    running = world.start("run", "lane")
    wait_for(lambda: sum(run["progress"]["finished"] for run in world.json("log")) == 2)
    running.send_signal(how)
    running.wait()
    model.script(shout)
    return repo


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_the_next_run_lands_what_had_passed_on_the_base_as_it_is_then(world, model, how):
    repo = cut_short(world, model, how)
    head = repo.commit({"other.txt": "moved\n"})
    assert world.json("log")[0]["tokens"] > 0
    proposal = world.propose()
    assert asked(model) == ["last"] and proposal["files"] == list(FILES)
    assert repo.blob(proposal["branch"], "a.md") == b"ALPHA\n"
    assert repo.git("rev-parse", f"{proposal['branch']}^") == head
    assert not checkpoints(world)


def test_it_lands_with_the_server_down_and_names_the_model_that_made_it(world, model):
    cut_short(world, model)
    world.configure({"url": "http://127.0.0.1:9/v1"})
    proposal = world.propose()
    assert (proposal["files"], proposal["model"]) == (["a.md", "b.md"], "qwen")


def test_it_is_judged_again_and_dropped_if_its_input_has_changed(world, model):
    repo = cut_short(world, model)
    repo.commit({"b.md": "better\n"})
    world.gate("ok", '! grep -q ALPHA "$HARNESS_OUTPUT"')
    model.script(lambda request: f"{material(request)}!")
    branch = world.propose()["branch"]
    assert [repo.blob(branch, name) for name in FILES] == [b"alpha!\n", b"better!\n", b"last!\n"]
    assert not checkpoints(world)


def test_a_new_prompt_or_redo_asks_again_and_a_dry_run_uses_nothing_up(world, model):
    repo = cut_short(world, model)
    world.run("no_change", "--dry-run")
    assert len(checkpoints(world)) == 2
    world.transform(repo, prompt="Shout it.")
    model.script(shout)
    world.propose()
    assert asked(model) == ["alpha", "beta", "last"] and not checkpoints(world)


def test_it_is_deleted_only_when_its_lane_has_not_run_for_a_month(world, model):
    cut_short(world, model)
    world.run("no_change", "--dry-run", now=time.time() + 40 * DAY)
    assert len(checkpoints(world)) == 2
    world.cli("prune", now=time.time() + 80 * DAY)
    assert not checkpoints(world)


def test_an_item_that_needed_no_change_is_not_asked_about_again(world, model):
    cut_short(world, model, reply=material)
    assert world.propose()["files"] == ["last.md"] and asked(model) == ["last"]


def test_an_agents_work_that_was_killed_on_its_way_to_the_queue(world, model, code):
    world.agent(code, each={"asked": True})
    world.cli("ask", "lane", "Make it 42.")
    for step in range(1, 30):
        model.script(call("edit_file", path="src/app.py", old="41", new="42"), "It is 42.")
        world.cli("run", "lane", code=-9, die_at=step)
        if checkpoints(world):
            break
    model.script("Nothing.")
    proposal = world.propose()
    assert not model.requests and b"42" in code.blob(proposal["branch"], "src/app.py")
    assert "It is 42." in world.cli("show", proposal["id"]).stdout


def test_new_tests_are_proved_and_landed_by_the_next_run(world, model):
    project(world)
    model.script(CALLS)
    running = world.start("run", "add-tests")
    wait_for(lambda: checkpoints(world), 120)
    running.kill()
    running.wait()
    model.script("")
    proposal = world.propose(lane="add-tests")
    assert len(proposal["items"]) == 3
    assert not any("def shipping" in material(request) for request in model.requests)
