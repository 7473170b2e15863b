"""What the tests gate counts, excuses and says, on Python projects."""

import os
import sys
from contextlib import suppress

import pytest

from tests.support.model_server import call
from tests.support.projects import OUR_PYTHON, states

ADD = "def add(a, b):\n    return a + b\n"
BROKEN = ADD.replace("+", "-")
TEST_ADD = "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"


def lane(world, repo, each, attempts=1, timeout="5m", mounts=(), writes=("src/**",), **env):
    world.gate("ok", check="tests_ran", runner="pytest", timeout=timeout)
    keys = {"mounts": [sys.prefix, *map(str, mounts)], "env": {**OUR_PYTHON, **env}, "writes": list(writes)}
    world.agent(repo, each=each, tools=["write_file"], budget={"tries": 1, "attempts": attempts}, **keys)


def repair_lane(world, repo, **keys):
    lane(world, repo, {"failing_tests": "ok"}, **keys)


def task_lane(world, repo, **keys):
    lane(world, repo, {"asked": True}, **keys)
    world.cli("ask", "lane", "Change it.")


def write_in_turn(model, *texts, path="src/calc.py"):
    model.script(*(step for text in texts for step in (call("write_file", path=path, content=text), "Done.")))


def complaints(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"][1:]


def test_review_leads_with_the_goal_and_names_what_was_excused(world, model):
    repo = world.repo(
        {"src/calc.py": BROKEN, "tests/test_a.py": TEST_ADD, "tests/test_b.py": "def test_red():\n    1 / 0\n"}
    )
    repair_lane(world, repo)
    write_in_turn(model, ADD)
    proposal = world.propose("--item", "tests/test_a.py")
    goal = {"kind": "mend", "file": "tests/test_a.py", "tests": ["tests/test_a.py::test_add"]}
    assert [(item["goal"], item["tests"]) for item in proposal["items"]] == [(goal, goal["tests"])]
    _, after_heading = world.cli("show", proposal["id"]).stdout.split(f"{proposal['branch']} onto main\n")
    assert after_heading.split("\n")[:3] == [
        "Goal: make 1 failing test of tests/test_a.py pass, and break no other",
        "✓ red to green: tests/test_a.py::test_add",
        "✓ ok passed  1 test passed, and 2 ran on the base. "
        "Excused, as failing on the base too: tests/test_b.py::test_red.",
    ]


@pytest.mark.parametrize(
    ("changed", "caveats"),
    [
        ('def add(a, b):\n    """Sum."""\n    return (a+b)  # Plus.\n', ["Only comments or layout changed"]),
        (ADD + "\n\ndef mul(a, b):\n    return a * b\n", ["No test runs the changed lines: src/calc.py:5-6."]),
        (
            "def add(a, b):\n    if not a:\n        return b\n    return a + b\n",
            ["No test runs some of the changed lines: src/calc.py:3."],
        ),
        (ADD.replace("a + b", "b + a"), []),
    ],
    ids=["comments", "unused", "a branch", "tested"],
)
def test_a_pass_says_what_it_does_not_show(world, model, changed, caveats):
    task_lane(world, world.repo({"src/calc.py": ADD, "tests/test_a.py": TEST_ADD}))
    write_in_turn(model, changed)
    proposal = world.propose()
    assert all(said.startswith(words) for said, words in zip(proposal["caveats"], caveats, strict=True))
    shown = world.cli("show", proposal["id"]).stdout
    assert all(words in shown for words in caveats) and ("✓ ok" in shown) == (not caveats)


def test_a_constant_in_a_tests_id_can_be_mended_but_a_case_cannot_be_dropped(world, model):
    tests = (
        "import pytest, calc\n\n\n@pytest.mark.parametrize('n', calc.EVEN)\ndef test_even(n):\n    assert n % 2 == 0\n"
    )
    repair_lane(world, world.repo({"src/calc.py": "EVEN = [2, 5]\n", "tests/test_a.py": tests}), attempts=2)
    write_in_turn(model, "EVEN = [2]\n", "EVEN = [2, 4]\n")
    assert world.propose()["items"][0]["tests"] == ["tests/test_a.py::test_even[5]"]
    assert "test_even[5] did not run" in complaints(model)[0]


def test_a_file_that_fails_through_leaked_state_is_an_item(world, model):
    source = "def collect(item, into=[]):\n    into.append(item)\n    return into\n"
    tests = "from calc import collect\n\n\ndef test_it():\n    assert collect(1) == [1]\n"
    repair_lane(
        world, world.repo({"src/calc.py": source, "tests/test_a.py": tests, "tests/test_b.py": tests}), attempts=2
    )
    assert states(world, "lane") == {"tests/test_b.py": "due"}
    write_in_turn(model, source + "\nIDLE = 1\n", "def collect(item, into=()):\n    return [*into, item]\n")
    world.propose()
    assert "tests/test_b.py::test_it failed" in complaints(model)[0]


def test_a_doctest_is_protected_in_a_file_that_may_be_changed(world, model):
    source = BROKEN.replace(":\n", ':\n    """\n    >>> add(1, 2)\n    3\n    """\n')
    repair_lane(
        world, world.repo({"src/calc.py": source, "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}), attempts=3
    )
    write_in_turn(
        model, source.replace("3", "-1"), source.replace("2)", "2)  # doctest: +SKIP"), source.replace("-", "+")
    )
    assert world.propose()["items"][0]["tests"] == ["src/calc.py::calc.add"]
    assert ["the examples of add are tests" in complaint for complaint in complaints(model)] == [True, True]


def test_a_repair_must_pass_its_tests_as_the_base_has_them(world, model):
    repair_lane(world, world.repo({"src/calc.py": BROKEN, "tests/test_a.py": TEST_ADD}), writes=["*.py"])
    write_in_turn(model, TEST_ADD.replace("3", "-1"), path="tests/test_a.py")
    assert "as they were before you changed them" in world.run("gate_failed")["reason"]


def test_pytest_judges_a_skipped_subtest_and_too_many_warnings(world, model):
    tests = "import pytest\nfrom calc import add\n\n\ndef test_add(subtests):\n    with subtests.test():\n"
    tests += "        pytest.skip()\n    assert add(1, 2) == 3\n"
    files = {"src/calc.py": BROKEN, "tests/test_a.py": tests, "pytest.ini": "[pytest]\nmax_warnings = 0\n"}
    repair_lane(world, world.repo(files), attempts=2)
    write_in_turn(model, f"import warnings\nwarnings.warn('old')\n{ADD}", ADD)
    world.propose()
    assert "maximum allowed warnings exceeded" in complaints(model)[0]


def test_a_slow_test_is_no_item_and_a_hang_is_named(world, model):
    slow = TEST_ADD.replace(":\n", ":\n    __import__('time').sleep(1.5)\n")
    hangs = "def test_hangs():\n    __import__('time').sleep(999)\n"
    repo = world.repo({"src/calc.py": ADD, "tests/test_a.py": hangs, "tests/test_b.py": slow})
    repair_lane(world, repo, timeout="24s", TEST_TIMEOUT=1)
    assert states(world, "lane") == {"tests/test_a.py": "due"}
    task_lane(world, repo, timeout="24s", attempts=2, TEST_TIMEOUT=1)
    write_in_turn(model, BROKEN, ADD.replace("a + b", "b + a"))
    [evidence] = world.json("show", world.propose()["id"])["gates"]
    assert "test_add failed" in complaints(model)[0]
    assert "does not finish on the base: tests/test_a.py::test_hangs" in evidence["words"]


def test_a_failure_that_a_repair_reveals_in_another_file_is_named(world, model):
    wrong = TEST_ADD.replace("3", "4")
    repair_lane(world, world.repo({"src/calc.py": "", "tests/test_a.py": TEST_ADD, "tests/test_b.py": wrong}))
    write_in_turn(model, ADD)
    [evidence] = world.json("show", world.propose("--item", "tests/test_a.py")["id"])["gates"]
    assert "kept from running on the base by a failure there: tests/test_b.py::test_add" in evidence["words"]


@pytest.fixture
def counter(tmp_path):
    """A pipe in a folder to mount, and a function that returns how many bytes were written since it was last called."""
    (folder := tmp_path / "counter").mkdir()
    os.mkfifo(pipe := folder / "pipe")
    descriptor = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)

    def written():
        with suppress(BlockingIOError):
            return len(os.read(descriptor, 1000))
        return 0

    yield pipe, written
    os.close(descriptor)


def test_a_slow_suite_runs_once_for_a_base_a_candidate_and_accepts_made_together(world, model, counter):
    def reply(request):
        number = request["messages"][1]["content"].partition("tests/test_m")[2][0]
        return "Done." if len(request["messages"]) > 2 else call("write_file", path=f"src/m{number}.py", content=ADD)

    pipe, suites_run = counter
    slow = f"def test_slow():\n    open('{pipe}', 'w').write('x')\n    __import__('time').sleep(3)\n"
    files = {f"src/m{n}.py": BROKEN for n in range(4)}
    files |= {f"tests/test_m{n}.py": TEST_ADD.replace("calc", f"m{n}") for n in range(4)}
    files["tests/test_m0.py"] += slow
    repair_lane(world, world.repo(files), mounts=[pipe.parent])
    assert len(states(world, "lane")) == 4 and suites_run() == 1
    model.script(reply)
    (path := world.root / "lanes/lane.yaml").write_text(path.read_text() + "max_pending: 4\n")
    *three, last = world.run("proposed")["proposals"]
    assert suites_run() == 4
    world.cli("accept", *three)
    assert suites_run() == 1
    world.cli("accept", last)
    assert suites_run() == 1
    world.run("no_change")
    assert suites_run() == 0
    (pipe.parent / "another-package").touch()
    world.run("no_change")
    assert suites_run() == 1


def test_a_remembered_failure_is_no_excuse_once_it_has_passed_on_the_base(world, model, counter):
    pipe, _ = counter
    fails_once = f"import os, select\n\n\ndef test_add():\n    pipe = os.open('{pipe}', os.O_RDWR)\n"
    fails_once += "    assert select.select([pipe], [], [], 0)[0] and __import__('calc').add(1, 2) == 3\n"
    repo = world.repo({"src/calc.py": ADD, "tests/test_a.py": fails_once})
    repair_lane(world, repo, mounts=[pipe.parent])
    assert states(world, "lane") == {"tests/test_a.py": "due"}
    pipe.write_text("x")
    task_lane(world, repo, mounts=[pipe.parent])
    write_in_turn(model, BROKEN)
    assert "test_add failed" in world.run("gate_failed")["reason"]


RED = "\n\ndef test_red():\n    assert False\n"
TEARDOWN = "import pytest, calc\n\n\n@pytest.fixture(scope='module', autouse=True)\ndef hook():\n    yield\n"
TEARDOWN += f"    assert calc.add(1, 2) == 3\n\n\ndef test_fine():\n    pass\n{RED}"
SUBTESTS = "import calc\n\n\ndef test_it(subtests):\n    for n in (3, 4):\n        with subtests.test(n=n):\n"
SUBTESTS += "            assert calc.add(1, 2) == n\n"
NEW_CASE = (
    "import pytest, calc\n\n\n@pytest.mark.parametrize('n', [calc.add(1, 2)])\ndef test_it(n):\n    assert not n\n"
)


@pytest.mark.parametrize("tests", [TEARDOWN, SUBTESTS, NEW_CASE], ids=["teardown", "subtest", "case"])
def test_a_new_failure_does_not_hide_in_a_test_that_fails_already(world, model, tests):
    task_lane(world, world.repo({"src/calc.py": ADD, "tests/test_a.py": tests}), attempts=2)
    write_in_turn(model, BROKEN, harmless := ADD.replace("a + b", "b + a"))
    assert harmless.split("\n")[1] in world.json("show", world.propose()["id"])["diff"]


def test_src_is_not_on_the_path_where_it_is_a_package(world, model):
    files = {"src/__init__.py": "", "src/zero.py": "", "src/calc.py": ADD}
    task_lane(world, world.repo({**files, "tests/test_a.py": TEST_ADD.replace("calc", "src.calc")}))
    write_in_turn(model, f"import zero\n{ADD}")
    assert "No module named 'zero'" in world.run("gate_failed")["reason"]


def test_the_doctests_of_a_document_must_pass_as_the_base_has_them(world, model):
    readme = ">>> __import__('calc').add(1, 2)\n3\n"
    files = {"src/calc.py": ADD, "README.md": readme, "pytest.ini": "[pytest]\naddopts = --doctest-glob=*.md\n"}
    task_lane(world, world.repo(files), writes=["*"])
    edits = {"src/calc.py": BROKEN, "README.md": readme.replace("3", "-1")}
    model.script(*(call("write_file", path=path, content=text) for path, text in edits.items()), "Done.")
    assert "as they were before you changed them" in world.run("gate_failed")["reason"]


def test_unittest_runs_a_packages_own_tests_and_goes_on_after_a_hook_that_hangs(world, model):
    in_the_package = "import doctest, calc\n\n\ndef load_tests(*_):\n    return doctest.DocTestSuite(calc)\n"
    hangs = "import time, unittest\n\n\nclass A(unittest.TestCase):\n    def test_a(self):\n        pass\n"
    hangs += "\n\ndef tearDownModule():\n    time.sleep(999)\n"
    source = ADD.replace(":\n", ':\n    """\n    >>> add(1, 2)\n    3\n    """\n')
    repo = world.repo({"src/calc.py": source, "tests/__init__.py": in_the_package, "tests/test_a.py": hangs})
    task_lane(world, repo, attempts=2, TEST_TIMEOUT=1)
    world.gate("ok", check="tests_ran", runner="unittest", timeout="30s")
    write_in_turn(model, source.replace("+", "-"), source.replace("a + b", "b + a"))
    world.propose()
    assert "tests/__init__.py::calc::add failed" in complaints(model)[0]


def test_a_secret_that_a_test_prints_is_not_remembered(world):
    world.write({"token": (secret := "a-long-secret-value-1234")})
    world.configure(secrets={"token": {"file": "token"}})
    repair_lane(world, world.repo({"tests/test_a.py": f"def test_a():\n    assert not '{secret}'\n"}))
    assert states(world, "lane") == {"tests/test_a.py": "due"}
    assert not any(secret.encode() in path.read_bytes() for path in world.state.glob("tested/*/*") if path.is_file())
