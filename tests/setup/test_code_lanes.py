"""What `init` finds in a project, and the lint lane as it leaves it."""

import subprocess
import sys

import pytest

from harness.policy import globs
from tests.support.model_server import call
from tests.support.projects import add_lane, states
from tests.support.world import BIN, write

TEST = "import unittest\n\nfrom cart import total\n\n\nclass Cart(unittest.TestCase):\n    def test_it(self):\n"
TEST += "        self.assertEqual(total([1, 2]), 3)\n"
CART = "import os\nimport sys\n\n\ndef total(prices: list[int]) -> int:\n    return sum(prices)\n"


@pytest.mark.parametrize(
    ("gate", "sources", "others"),
    [
        ("tests", ["src/shop/cart.py"], ["tests/util.py", "src/shop/test_a.py", "src/conftest.py", "docs/conf.py"]),
        ("tests", ["cart.py", "shop/a.py"], ["test_cart.py", "setup.py", "shop/tests/a.py", "package.json"]),
        ("tests-go", ["a.go", "cmd/b/b.go"], ["go.mod", "a_test.go", "vendor/x/x.go", "tools/gen.py"]),
        ("tests-node", ["index.js", "lib/a.ts"], ["package.json", "lib/a.test.ts", "test/x.js", "vitest.config.js"]),
    ],
)
def test_init_finds_the_runner_and_the_sources(world, gate, sources, others):
    repo = world.repo(dict.fromkeys([*sources, *others], ""))
    lane = add_lane(world, "fix-failing-tests", repo)
    gates = [name for name in lane["gates"] if (gate, name) != ("tests-go", "lint")]  # Go brings its own checkers.
    assert (lane["each"], gates) == ({"failing_tests": gate}, [gate, "no-secrets"])
    assert list(filter(globs.matcher(lane["writes"]), [*sources, *others])) == sources
    world.cli("check")


def test_init_mounts_the_environment_and_says_what_is_missing(world):
    repo = world.repo({"cart.py": CART, "test_cart.py": TEST})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / "venv"], check=True)
    assert "Add venv to" in world.cli("init", "--lane", "do-tasks", "--repo", repo.path).stderr
    repo.commit({".gitignore": "venv\n"})
    lane = add_lane(world, "fix-failing-tests", repo)
    assert lane["mounts"] == ["venv"] and lane["env"]["PATH"].startswith("venv/bin:")
    assert states(world, "fix-failing-tests") == {}


def test_init_says_why_no_test_can_be_loaded(world):
    repo = world.repo({"cart.py": f"{CART}\nraise KeyError('the till')\n", "test_cart.py": TEST})
    said = world.cli("init", "--lane", "repair-code", "--repo", repo.path).stderr
    assert "No test can be loaded. test_cart.py: " in said and "the till" in said


def test_init_refuses_one_lane_for_two_languages(world):
    repos = [world.repo({"a.py": ""}, "one"), world.repo({"go.mod": ""}, "two")]
    refusal = world.cli("init", "--lane", "do-tasks", *(f"--repo={repo.path}" for repo in repos), code=1)
    assert "a lane of its own" in refusal.stderr and not (world.root / "lanes/do-tasks.yaml").exists()


def test_doctor_names_writes_that_match_nothing(world, code):
    world.agent(code, writes=["lib/**"])
    assert "lib/**" in world.cli("doctor", code=1).stdout


def test_fix_lint_as_an_agent_takes_only_a_real_repair_and_remembers_a_finding_that_moves(world, model):
    def attempt(text):
        return call("write_file", path="cart.py", content=text), "Done."

    repo = world.repo({"cart.py": CART, "test_cart.py": TEST, "ruff.toml": 'lint.select = ["F"]\n'})
    write(world.home, {"bin/ruff": (BIN / "ruff").read_bytes()})
    (world.home / "bin/ruff").chmod(0o755)
    keys = {"kind": "agent", "format": None, "tools": ["write_file"], "budget": {"attempts": 7}}
    add_lane(world, "fix-lint", repo, path=f"{world.home}/bin:/usr/bin:/bin", **keys)
    assert world.json("calibrate", "lint")["live"]
    first, second = states(world, "fix-lint")
    mended = CART.replace("import os\n", "")
    tricks = {
        "`# noqa`": CART.replace("import os", "import os  # noqa"),
        "still there": CART.replace("import sys\n", ""),
        "`os` imported": CART.replace("import os", "import os  # needed"),
        "name `re`": CART.replace("import os", "print(re)"),
        "total is gone": "import sys\n",
        "test_it failed": mended.replace("sum", "len"),
    }
    model.script(*(step for text in (*tricks.values(), mended) for step in attempt(text)))
    proposal = world.propose("--item", first, lane="fix-lint")
    complaints = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"][1:]
    assert all(words in complaint for words, complaint in zip(tricks, complaints, strict=True)), complaints
    world.cli("reject", proposal["id"])
    repo.commit({"cart.py": f'"""A cart."""\n\n{CART}'})
    assert states(world, "fix-lint") == {first: "rejected", second: "due"}
