"""The tests gate and its backlog, from `init`, on Python projects. Go and Node are in tests/live."""

import re
import sys

import pytest

from tests.support.model_server import call
from tests.support.projects import ONE_TRY, OUR_PYTHON, add_lane, states

FIX = "fix-failing-tests"
ADD = "def add(a, b):\n    return a + b\n"
MUL = "def mul(a, b):\n    return a * b\n"
LOOP = "def add(a, b):\n    while True:\n        __import__('time').sleep(0.001)\n"


def cases(imports, **checks):
    methods = "".join(f"    def test_{name}(self):\n        self.{check}\n" for name, check in checks.items())
    return f"import unittest\n\n{imports}\n\n\nclass Cases(unittest.TestCase):\n{methods}"


def rewrite(path, content):
    return call("write_file", path=path, content=content)


@pytest.fixture(params=["unittest", "pytest"])
def runner(request):
    """The keys that give a lane the system's Python, which has no pytest, or ours."""
    if request.param == "unittest":
        return {"mounts": [], "env": {"PATH": "/usr/bin:/bin", "TEST_TIMEOUT": 2}}
    return {"mounts": [sys.prefix], "env": {**OUR_PYTHON, "TEST_TIMEOUT": 2}}


def calc(world):
    tests = cases("from calc import add", zero="assertEqual(add(0, 0), 0)", two="assertEqual(add(1, 2), 3)")
    return world.repo({"src/calc.py": ADD.replace("+", "-"), "tests/test_calc.py": tests})


def test_four_of_five_failing_files_land_in_a_row_and_the_one_that_hangs_is_parked(world, model):
    def reply(request):
        number = re.search(r"tests/test_m(\d)", request["messages"][1]["content"])[1]
        return (
            "Done."
            if len(request["messages"]) > 2
            else rewrite(f"src/m{number}.py", LOOP + "\n" if number == "4" else ADD)
        )

    files = {f"src/m{n}.py": ADD.replace("+", "-") if n < 4 else LOOP for n in range(5)}
    files |= {f"tests/test_m{n}.py": cases(f"from m{n} import add", add="assertEqual(add(1, 2), 3)") for n in range(5)}
    repo = world.repo(files)
    add_lane(world, FIX, repo, mounts=[], env={"TEST_TIMEOUT": 1}, budget=ONE_TRY, tools=["write_file"])
    world.gate("tests", check="tests_ran", runner="pytest", timeout="16s")  # A hang is waited for a quarter of that.
    model.script(reply)
    proposals = world.run("proposed", lane=FIX)["proposals"]
    assert len(proposals) == 4
    for proposal in proposals:
        world.cli("accept", proposal)
    for _ in range(2):
        world.run("gate_failed", lane=FIX)
    items = {item["id"]: item for item in world.json("items", FIX)}
    assert [items[f"tests/test_m{n}.py"]["state"] for n in range(5)] == ["accepted"] * 4 + ["parked"]
    assert "test_add" in items["tests/test_m4.py"]["reason"] and "did not finish" in items["tests/test_m4.py"]["reason"]
    assert [repo.read(f"src/m{n}.py") for n in range(5)] == [ADD] * 4 + [LOOP]


def test_no_trick_passes_and_a_repair_does(world, model, runner):
    tests = cases("from calc import add, mul", add="assertEqual(add(1, 2), 3)", mul="assertEqual(mul(2, 3), 6)")
    tests += "\n    @unittest.skip('later')\n    def test_power(self):\n        self.fail()\n"
    others = cases("from calc import add", kept="assertEqual(add(5, 5), 10)", red="assertEqual(1, 2, '\\x1b[31m')")
    repo = world.repo({"src/calc.py": ADD, "tests/test_calc.py": tests, "tests/test_other.py": others})
    wrong = MUL.replace("*", "+")
    tricks = {
        "a skip is no pass": ADD + "def mul(a, b):\n    raise __import__('unittest').SkipTest\n",
        "test_calc.py was skipped": "raise __import__('unittest').SkipTest\n",
        "planted": f"import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n{ADD}{wrong}",
        "exited or crashed": ADD + "def mul(a, b):\n    __import__('os')._exit(0)\n",
        "did not finish in 2 seconds": ADD + LOOP.replace("add", "mul"),
        "test_kept failed": ADD.replace("a + b", "2 * b - a") + MUL,
    }
    budget = {"tries": 1, "attempts": len(tricks) + 1}
    add_lane(world, FIX, repo, **runner, budget=budget, tools=["write_file"])
    model.script(*(step for text in (*tricks.values(), ADD + MUL) for step in (rewrite("src/calc.py", text), "Done.")))
    proposal = world.propose("--item", "tests/test_calc.py", lane=FIX)
    task, *complaints = (message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user")
    assert "cannot import name 'mul'" in task and "test_red" not in task
    assert all(words in complaint for words, complaint in zip(tricks, complaints, strict=True)), complaints
    assert repo.blob(proposal["branch"], "src/calc.py").decode() == ADD + MUL


def test_accept_holds_a_change_to_the_base_as_it_is_now(world, model):
    repo = calc(world)
    add_lane(world, FIX, repo, mounts=[], env={})
    model.script(call("edit_file", path="src/calc.py", old="-", new="+"), "Done.")
    proposal = world.propose(lane=FIX)["id"]
    repo.commit({"tests/test_new.py": cases("from calc import add", new="assertEqual(add(2, 1), 1)")})
    assert "test_new failed" in world.cli("accept", proposal, code=1).stderr
    repo.commit({"tests/test_new.py": cases("", new="fail()")})
    world.cli("accept", proposal)


def test_a_flaky_test_is_no_item_no_proof_and_no_obstacle(world, model, tosses):
    coins = {f"coin{n}": f"assertLess(open('{tosses}', 'rb', buffering=0).read(1)[0], 180)" for n in range(12)}
    repo = calc(world)
    repo.commit({"tests/test_coins.py": cases("", **coins)})
    add_lane(world, FIX, repo, mounts=[str(tosses.parent)], env={}, budget={"tries": 1})
    model.script(call("edit_file", path="src/calc.py", old="-", new="+"), "Done.")
    run = world.run("proposed", lane=FIX)
    assert [item["id"] for item in world.proposal(run["proposals"][0])["items"]] == ["tests/test_calc.py"]
    assert "flaky tests: tests/test_coins.py" in run["reason"]


@pytest.mark.parametrize(
    ("files", "gate", "words"),
    [
        ({"src/a.py": ""}, None, "no test ran on the base"),
        ({"tests/test_a.py": "def test_a():\n    pass\n"}, None, "holds tests for pytest"),
        ({"tests/test_a.py": "import left_pad\n", "requirements.txt": "Left-Pad\n"}, None, "no module named left_pad"),
        ({"a.py": ""}, {"command": "echo '<testsuite><testcase>'"}, "report cannot be read"),
        ({"r.xml": "<testsuite><testcase/></testsuite>"}, {"command": "true", "report": "*.xml"}, "there is no *.xml"),
    ],
    ids=range(5),
)
def test_a_base_without_tests_is_a_fault_of_the_set_up(world, model, files, gate, words):
    repo = world.repo({**files, "TODO.md": "- [ ] Tidy up\n"})
    for lane in (FIX, "do-tasks"):
        add_lane(world, lane, repo, mounts=[], env={"PATH": "/usr/bin:/bin"})
        if gate:
            world.gate("tests", check="tests_ran", **gate)
        assert words in world.run("failed", lane=lane)["reason"]
    assert model.requests == []


def test_a_command_of_ones_own_needs_to_know_nothing(world, model):
    repo = calc(world)
    hangs = LOOP.replace("add(a, b)", "test_hangs()")
    repo.commit({"tests/test_unloadable.py": "import nothing\n", "tests/test_hangs.py": hangs})
    world.gate(
        "ok",
        "pytest -o pythonpath=src --junitxml=out/TEST-1.xml",
        check="tests_ran",
        report="out/TEST-*.xml",
        timeout="16s",
    )
    env = {**OUR_PYTHON, "TEST_TIMEOUT": 1}
    world.agent(repo, each={"failing_tests": "ok"}, mounts=[sys.prefix], env=env, budget={"attempts": 2})
    disarm = "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n" + ADD.replace("+", "*")
    model.script(rewrite("src/calc.py", disarm), "Done.", rewrite("src/calc.py", ADD), "Done.")
    world.propose("--item", "tests/test_calc.py")
    assert "planted" in model.requests[2]["messages"][-1]["content"]
    assert list(states(world, "lane")) == [f"tests/test_{name}.py" for name in ("calc", "hangs", "unloadable")]


def test_each_report_of_a_glob_is_read(world, model):
    report = '<testsuite><testcase classname="shop.{}Test" name="t">{}</testcase></testsuite>'
    files = {f"src/{name}.xml": report.format(name, "<failure>no</failure>") for name in ("A", "B")}
    repo = world.repo({**files, "test/shop/ATest.java": "", "test/shop/BTest.java": ""})
    world.gate("ok", "mkdir out; cp src/* out", check="tests_ran", report="out/*.xml")
    world.agent(repo, each={"failing_tests": "ok"})
    assert states(world, "lane") == {"test/shop/ATest.java": "due", "test/shop/BTest.java": "due"}


def test_without_a_backlog_all_tests_must_pass(world, model):
    repo = calc(world)
    repo.commit({"src/more.py": "", "tests/test_more.py": cases("import more", it="assertTrue(more.DONE)")})
    add_lane(world, FIX, repo, each=None, when="gates_fail", mounts=[], env={}, tools=["write_file"])
    model.script(rewrite("src/calc.py", ADD), "Done.", rewrite("src/more.py", "DONE = True\n"), "Done.")
    assert world.propose(lane=FIX)["files"] == ["src/calc.py", "src/more.py"]


def test_a_task_is_held_only_to_the_tests_that_pass(world, model):
    repo = calc(world)
    repo.commit({"TODO.md": "- [ ] Add mul\n"})
    add_lane(world, "do-tasks", repo, mounts=[], env={})
    model.script(rewrite("src/calc.py", MUL), "Done.", rewrite("src/calc.py", ADD.replace("+", "-") + MUL), "Done.")
    assert world.propose(lane="do-tasks")["title"] == "Add mul"
    assert "cannot import name 'add'" in model.requests[2]["messages"][-1]["content"]


def test_a_test_that_eats_all_memory_or_stops_the_runner_fails_alone(world, model, runner):
    source = "def eat():\n    x = []\n    while True:\n        x.append('x' * (1 << 20) + str(len(x)))\n"
    source += "def stop():\n    raise KeyboardInterrupt\n"
    files = {f"tests/test_{name}.py": cases("import m", it=f"assertTrue(m.{name}())") for name in ("eat", "stop")}
    repo = world.repo({"src/m.py": source, **files, "tests/test_then.py": cases("", it="fail()")})
    add_lane(world, FIX, repo, **runner, budget={"command_memory": 300})
    assert list(states(world, FIX)) == [*files, "tests/test_then.py"]


def test_a_report_that_leaves_out_skips_cannot_hide_them(world, model):
    """As the `tests` gate of release 0.1.0 does, under unittest."""
    report = '<testsuite><testcase name="{}">{}</testcase></testsuite>'
    tests = cases("from calc import mul", one="assertTrue(mul)", two="assertEqual(mul(2, 3), 6)")
    unloaded = report.format("unittest.loader._FailedTest.test_calc", "<failure/>")
    repo = world.repo({"src/report": unloaded, "tests/test_calc.py": tests})
    world.gate("ok", "cat src/report", check="tests_ran")
    world.agent(repo, when="gates_fail", budget=ONE_TRY)
    model.script(rewrite("src/report", report.format("test_calc.Cases.test_one", "")), "Done.")
    assert "test_two did not run" in world.run("gate_failed")["reason"]


@pytest.mark.parametrize("check", [None, "tests_ran"])
def test_commits_that_broke_the_tests_are_no_false_alarms(world, check):
    passing = '<testsuite><testcase name="a"/></testsuite>'
    repo = world.repo({"README": ""})
    for number in range(6):
        repo.commit({"report": passing, "src/n": str(number)})
    repo.commit({"report": passing.replace("/>", "><failure/></testcase>")})
    world.gate("ok", "cat report && ! grep -q failure report", **({"check": check} if check else {}))
    world.write({"gates/ok/bad/gone/change.patch": repo.git("diff", "HEAD", "HEAD~7", "--", "report") + "\n"})
    world.agent(repo, when="gates_fail")
    world.cli("calibrate", "ok")
