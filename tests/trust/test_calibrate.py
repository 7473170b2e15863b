import shutil

import pytest

from tests.support.model_server import ModelServer, call, material
from tests.support.projects import ONE_TRY, add_lane
from tests.support.world import PROJECT, write

TEST = "import unittest, {0}\nclass Sums(unittest.TestCase):\n    def test_one(self): self.assertEqual({0}.ONE, 1)\n"


def result(world, *args, code):
    return world.json("calibrate", "ok", *args, code=code)["gates"][0]


# The lint gate is calibrated in its lane's test, which mounts a linter. Those that run tests are in tests/live.
ELSEWHERE = {"lint", "tests", "tests-go", "tests-node", "tests-rust"}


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


def test_the_code_to_damage_is_found_in_any_language_and_among_many_documents(world):
    repo = world.repo({f"{n}.md": "text\n" for n in range(30)} | {"lib/main.odd": "fine\n"})
    for n in range(4):
        repo.commit({"0.md": f"{n}\n"})
    world.gate("ok", 'test "$(head -1 lib/main.odd)" = fine')
    world.agent(repo)
    world.cli("calibrate", "ok", "--derive")
    repo.commit({"lib/main.odd": "fine\nand moved on\n"})
    assert result(world, code=0)["misses"] == []


@pytest.mark.parametrize(
    ("command", "bad"),
    [
        ('! grep -q BAD "$HARNESS_OUTPUT"', None),
        (["./check"], None),
        ('test -s "$HARNESS_OUTPUT" && python3 src/app.py', None),
        ('python3 src/app.py && cat "$HARNESS_INPUT"', None),
        ('python3 src/app.py && ! grep -q BAD "$HARNESS_OUTPUT"', "BAD"),
    ],
)
def test_commits_do_not_make_a_gate_live_that_reads_its_item(world, code, command, bad):
    for n in range(5):
        code.commit({"check": f'#!/bin/sh\n# {n}\n! grep -q BAD "$HARNESS_OUTPUT"\n'})
    world.gate("ok", command)
    world.write({"gates/ok/bad/1/output.txt": bad} if bad else {})
    world.agent(code)
    assert result(world, code=1)["good"] == 0
    assert "scope: tree" in world.cli("calibrate", "ok", "--derive", code=1).stderr


def forget_history(repo):
    repo.git("checkout", "-q", "--orphan", "fresh")
    repo.git("commit", "-qm", "Start again")
    repo.git("branch", "-M", "main")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")


@pytest.mark.parametrize("kind", ["agent", "transform", "binary"])
def test_a_saved_sample_outlasts_its_accept_and_the_history(world, model, kind):
    encoding = "utf-16" if kind == "binary" else None
    repo = world.repo({"src/a.md": "old\n".encode(encoding or "utf-8"), "src/gone": "x\n"})
    base, old = repo.git("rev-parse", "HEAD", "HEAD:src/a.md").split()
    each = {"command": """echo '{"id": "12e34", "text": "Renew it.", "files": ["src/a.md"]}'"""}
    is_on_the_old_file = f'test "$(git rev-parse HEAD:src/a.md)" = {old}'
    world.gate("ok", f'test "$HARNESS_ITEM" = 12e34 && {is_on_the_old_file} && grep -q n src/a.md', scope="tree")
    if kind == "agent":
        world.agent(repo, each=each)
        model.script(call("execute_code", command="echo new > src/a.md; echo y > src/added; rm src/gone"), "Done.")
    else:
        world.transform(repo, each=each, inputs=["src/*.md"], encoding=encoding)
        model.script("new")
    run = world.run("proposed")

    def check(*args):
        found = result(world, "--samples-only", *args, code=1)
        assert (found["good"], found["false_alarms"], found["errors"]) == (1, {}, {})

    check("--save", run["run"])
    world.cli("accept", *run["proposals"])
    check()
    forget_history(repo)
    assert repo.git("cat-file", "-t", base, check=False) == ""
    check()


def test_a_saved_note_keeps_the_path_that_its_tag_came_from(world, model):
    world.gate("ok", check="grounded", fields=["tags"])
    write(folder := world.folder / "vault", {"recipes/soup.md": "Boil it.\n"})
    world.transform(None, folder=str(folder), inputs=["**/*.md"])
    model.script("---\ntags: [recipes]\n---\nBoil it.\n")
    found = result(world, "--save", world.run("proposed")["run"], code=1)
    assert (found["good"], found["false_alarms"], found["errors"]) == (1, {}, {})


@pytest.fixture
def red(world):
    """A backlog's repo with two failing test files. The gate has no samples."""
    files = {f"src/{name}.py": "ONE = 2\n" for name in ("cart", "till")}
    repo = world.repo(files | {f"tests/test_{name}.py": TEST.format(name) for name in ("cart", "till")})
    budget = {**ONE_TRY, "items": 1}
    add_lane(world, "fix-failing-tests", repo, mounts=[], env={"PATH": "/usr/bin:/bin"}, budget=budget)
    for kind in ("good", "bad"):
        shutil.rmtree(world.root / "gates/tests" / kind, ignore_errors=True)
    return repo


def test_a_sample_is_held_to_the_goal_that_it_states_or_else_to_its_lanes(world, red):
    mends = "--- a/src/cart.py\n+++ b/src/cart.py\n@@ -1 +1 @@\n-ONE = 2\n+ONE = 1\n"
    goal = "goal: {{kind: mend, file: tests/test_{0}.py, tests: ['tests/test_{0}.py::Sums::test_one']}}"
    stated = {"good/mend": goal.format("cart"), "bad/other": goal.format("till"), "bad/all": "goal: all_pass"}
    write(world.root / "gates/tests", {f"{name}/change.patch": mends for name in (*stated, "good/plain")})
    write(world.root / "gates/tests", {f"{name}/sample.yaml": text for name, text in stated.items()})
    [found] = world.json("calibrate", "tests", "--samples-only", code=1)["gates"]
    assert (found["good"], found["bad"], found["false_alarms"], found["misses"], found["errors"]) == (2, 2, {}, [], {})


def test_a_saved_change_that_mends_nothing_is_known_bad_by_its_items_goal(world, model, red):
    model.script(call("edit_file", path="src/cart.py", old="2", new="3"), "Done.")
    run = world.run("gate_failed", lane="fix-failing-tests")
    [found] = world.json("calibrate", "tests", "--samples-only", "--save", run["run"], "--as", "bad", code=1)["gates"]
    assert (found["bad"], found["misses"], found["errors"]) == (1, [], {})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("item: a\ngaol: all_pass", 'sample.yaml:2: "gaol" is not a known key. Did you mean'),
        ("item: 12", "sample.yaml:1: item must be an item's id, in quotes"),
        ("item: a\ngoal: green", "sample.yaml:2: goal is not valid"),
        ("goal: mend", "{kind: mend, file: ..., tests: ...}"),
        ("goal: {kind: keep_green, file: a}", "Unknown field `file`"),
        ("base: main", "base must be a commit's id"),
    ],
)
def test_a_mistake_in_a_samples_file_is_named(world, text, words):
    world.live_gate()
    world.write({"gates/ok/good/0/sample.yaml": text})
    assert words in result(world, code=1)["errors"]["ok"]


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
