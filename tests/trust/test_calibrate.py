import pytest

from tests.support.model_server import ModelServer, call, material
from tests.support.world import PROJECT


def result(world, *args, code):
    return world.json("calibrate", "ok", *args, code=code)["gates"][0]


# The lint gate is calibrated in its lane's test, which mounts a linter. Those that run tests are in tests/live.
ELSEWHERE = {"lint", "tests", "tests-go", "tests-node"}


@pytest.mark.parametrize("gate", sorted({path.stem for path in PROJECT.glob("gates/*.yaml")} - ELSEWHERE))
def test_every_shipped_gate_is_live_from_its_shipped_samples(world, gate):
    assert [one["live"] for one in world.json("calibrate", gate, "-C", PROJECT, code=None)["gates"]] == [True]


@pytest.mark.parametrize(
    ("command", "field", "named"),
    [("true", "misses", "bad/1"), ("false", "false_alarms", "good/0"), ("no-such-program", "errors", "bad/1")],
)
def test_a_gate_that_cannot_tell_good_from_bad_is_not_live(world, command, field, named):
    world.live_gate()
    world.gate("ok", command)
    assert named in result(world, code=1)[field]


def test_a_flaky_gate_is_exposed(world):
    world.live_gate()
    world.write({f"gates/ok/good/more{n}/output.txt": "fine" for n in range(20)})
    world.gate("ok", '! grep -q BAD "$HARNESS_OUTPUT" && test $(od -An -N1 -tu1 /dev/urandom) -lt 128')
    assert result(world, code=1)["flaky"]


@pytest.mark.parametrize(("good", "flagged", "code"), [(4, 0, 1), (5, 0, 0), (19, 1, 0), (18, 1, 1)])
def test_the_thresholds(world, good, flagged, code):
    world.gate("ok", check="json_schema", schema="s.json")
    samples = {f"good/{n}/output.json": "{}" if n < good else "[]" for n in range(good + flagged)}
    world.write(
        {
            f"gates/ok/{name}": text
            for name, text in {**samples, "bad/1/output.json": "[]", "s.json": '{"type": "object"}'}.items()
        }
    )
    assert result(world, code=code)["good"] == good + flagged


def test_a_schedule_needs_the_gate_live_for_its_present_content(world, notes):
    world.live_gate()
    world.transform(notes, schedule="@daily")
    assert "harness calibrate ok" in world.run("refused", "--scheduled")["reason"]
    world.cli("calibrate")
    world.write({"gates/ok/helper": "new"})
    world.run("refused", "--scheduled")
    world.cli("calibrate")
    assert world.run("proposed", "--scheduled")["trigger"] == "scheduled"


def test_accepted_outputs_are_known_good_and_a_bad_one_can_be_derived(world, model):
    world.gate("ok", check="preserves")
    world.transform(world.repo({f"{n}.md": f"item {n}\n" for n in range(5)}))
    model.script(lambda request: material(request).upper())
    proposal = world.propose()
    assert result(world, code=1)["good"] == 0
    world.cli("accept", proposal["id"])
    assert (result(world, code=1)["good"], result(world, "--derive", code=0)["bad"]) == (5, 1)
    assert result(world, "--samples-only", code=1)["good"] == 0


def test_recent_commits_are_known_good_for_a_test_suite(world, code):
    for n in range(4):
        code.commit({"src/more.py": f"n = {n}\n"})
    world.gate("ok", ["python3", "src/app.py"])
    world.agent(code)
    assert result(world, code=1)["good"] == 5
    world.cli("calibrate", "ok", "--derive")
    assert "src/app.py" in (world.root / "gates/ok/bad/derived/change.patch").read_text()


def test_a_runs_output_can_be_saved_as_a_sample(world, model, notes):
    world.live_gate()
    world.transform(notes)
    model.script(lambda request: "BAD" if material(request) == "alpha" else "Poor, but it passes.")
    run = world.run("proposed")
    assert result(world, "--save", run["run"], "--as", "bad", code=0)["bad"] == 2
    [miss] = result(world, "--save", run["proposals"][0], "--as", "bad", "--item", "b.md", code=1)["misses"]
    assert (world.root / "gates/ok" / miss / "input.md").read_text() == "beta\n"


def test_replay_compares_another_model_on_the_recorded_inputs_and_lands_nothing(world, model, notes):
    other = ModelServer()
    world.configure(models={"small": {"url": other.url, "model": "tiny"}})
    world.live_gate()
    world.transform(notes)
    world.cli("replay", "lane", code=1)
    model.script(lambda request: material(request).upper())
    world.cli("accept", world.propose()["id"])
    notes.commit({"a.md": "changed since\n"})
    other.script(lambda request: "ALPHA" if material(request) == "alpha" else "BAD")
    scores = world.json("replay", "lane", "--model", "small")
    other.close()
    assert [
        (one["models"], one["cases"], one["passed"], one["agreed"]) for one in (scores["recorded"], scores["replayed"])
    ] == [
        (["qwen"], 2, 2, 2),
        (["tiny"], 2, 1, 1),
    ]
    assert (notes.branches(), len(world.json("queue", "--all"))) == ([], 1)


def test_replay_of_an_agent_compares_its_patch(world, model, code):
    world.agent(code)
    edit = call("edit_file", path="src/app.py", old="41", new="42")
    model.script(edit, "done", edit, "done in other words")
    world.cli("accept", world.propose()["id"])
    assert "1 of 1 (100%)" in world.cli("replay", "lane").stdout
    assert world.json("log")[0]["mode"] == "replay"
