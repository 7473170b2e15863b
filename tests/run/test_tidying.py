"""A project's own checks on every code lane, with the real ruff and mypy."""

import pytest

from harness.formats import line_changes
from tests.support.model_server import call
from tests.support.projects import shipped, states

TEST = "from cart import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
CART = "import sys\n\n\ndef total(prices: list[int]) -> int:\n    return len(prices) + len(sys.argv[:0])\n"
RUFF = '[tool.ruff.lint]\nselect = ["F", "I"]\n[tool.ruff.format]\n'
UNTIDY = "import sys, os\nimport math\n\nA=[ 1,2 ]\nB=2\n\n\ndef total(prices):\n    return 0\nC=( 3 )\n"


def project(world, lane, files, **keys):
    repo = world.repo({"test_cart.py": TEST, **files})
    return repo, shipped(world, lane, repo, **keys)


def test_a_repair_is_formatted_and_fixed_but_may_not_fail_the_type_checker(world, model):
    files = {"cart.py": CART, "pyproject.toml": f"{RUFF}[tool.mypy]\nfiles = 'cart.py'\n"}
    repo, lane = project(world, "repair-code", files, budget={"tries": 1, "attempts": 2})
    assert (lane["gates"], lane["env"]["LINTERS"]) == (["tests", "lint", "no-secrets"], "ruff mypy ruff-format")
    model.script(
        "def total(prices: list[int]) -> int:\n    return sum(prices)/1",
        "import math\ndef total(prices: list[int]) -> int:\n    return int( math.fsum(prices) )",
    )
    world.cli("accept", world.propose(lane="repair-code")["id"])
    assert "Incompatible return value" in model.requests[1]["messages"][-1]["content"]
    tidy = "import math\n\n\ndef total(prices: list[int]) -> int:\n    return int(math.fsum(prices))\n"
    assert (repo.path / "cart.py").read_text() == tidy


def test_an_agent_keeps_old_faults_of_layout_and_may_remove_code_and_add_a_file(world, model):
    files = {"cart.py": UNTIDY, "old.py": "def a(): ...\n", "pyproject.toml": RUFF}
    repo, _ = project(world, "fix-failing-tests", files, tools=["write_file"])
    model.script(
        call("write_file", path="cart.py", content=UNTIDY.replace("return 0", "return sum( prices )")),
        call("write_file", path="new.py", content="\ufeffA='é';import re\r\nB = {1:2}\r\n"),
        call("write_file", path="old.py", content="A = 1\n"),
        "Done.",
    )
    world.cli("accept", world.propose(lane="fix-failing-tests")["id"])
    assert (repo.path / "cart.py").read_text() == UNTIDY.replace("return 0", "return sum(prices)")
    assert (repo.path / "new.py").read_text(encoding="utf-8-sig") == 'A = "é"\nB = {1: 2}\n'


def test_new_lines_keep_the_layout_of_a_file_that_the_formatter_would_mostly_change(world, model):
    cart = "".join(f"A{number} = 'a'\n" for number in range(30)) + "\n\ndef total(prices):\n\treturn 0\n"
    repo, _ = project(world, "repair-code", {"cart.py": cart, "pyproject.toml": RUFF})
    model.script("def total(prices):\n\treturn sum(prices) + len('')")
    world.cli("accept", world.propose(lane="repair-code")["id"])
    assert repo.read("cart.py") == cart.replace("return 0", "return sum(prices) + len('')")


def test_an_old_line_that_has_one_finding_twice_is_left_alone(world, model):
    cart = "A = [f'a', f'b']\n\n\ndef total(prices):\n    return 0\n"
    repo, _ = project(world, "repair-code", {"cart.py": cart, "ruff.toml": "lint.select = ['F']\n"})
    model.script("def total(prices):\n    return sum(prices)")
    world.cli("accept", world.propose(lane="repair-code")["id"])
    assert repo.read("cart.py") == cart.replace("return 0", "return sum(prices)")


def test_a_second_finding_on_a_line_is_a_new_one(world, model):
    cart = "def total(prices):\n    if prices == None:\n        return 0\n    return 0\n"
    project(world, "repair-code", {"cart.py": cart, "ruff.toml": "lint.select = ['E711']\n"})
    model.script(cart.replace("None:", "None or prices[0] == None:").removesuffix("0\n") + "sum(prices)")
    assert "E711" in world.run("gate_failed", lane="repair-code")["reason"]


def test_a_repair_of_syntax_is_not_blamed_for_the_findings_that_it_brings_to_light(world, model):
    cart = "A: int = 'a'\n\n\ndef total(prices):\n    return sum(prices\n"
    project(world, "fix-failing-tests", {"cart.py": cart, "mypy.ini": "[mypy]\n"}, tools=["write_file"])
    model.script(call("write_file", path="cart.py", content=cart.replace("(prices\n", "(prices)\n")), "Done.")
    assert "the changed lines add none" in world.cli("show", world.propose(lane="fix-failing-tests")["id"]).stdout


@pytest.mark.parametrize(
    ("files", "checkers"),
    [
        ({"pyproject.toml": '[dependency-groups]\ndev = ["mypy", "ruff"]\n'}, None),
        ({"ruff.toml": "", "other.py": "A=1\n"}, "ruff"),
        ({"ruff.toml": ""}, "ruff ruff-format"),
        ({"Makefile": "lint:\n\tmypy cart.py\n\truff format --check .\n"}, "mypy ruff-format"),
    ],
)
def test_init_takes_only_the_checkers_that_a_project_is_set_up_for(world, files, checkers):
    _, lane = project(world, "do-tasks", {"cart.py": CART, **files})
    assert (lane["env"].get("LINTERS"), "lint" in lane["gates"]) == (checkers, bool(checkers))


def test_init_leaves_out_a_checker_that_cannot_check_the_base(world):
    repo = world.repo({"cart.py": CART, "test_cart.py": TEST, "ruff.toml": "lint.select = ['NOPE']\n"})
    said = world.cli("init", "--lane", "repair-code", "--repo", repo.path).stderr
    assert "ruff was left out of env.LINTERS" in said and "NOPE" in said
    assert states(world, "repair-code") == {"test_cart.py": "due"}
    assert "gates: [tests, no-secrets]" in (world.root / "lanes/repair-code.yaml").read_text()
    assert not list(world.root.glob("gates/lint*"))  # It could not be calibrated.


def test_a_line_beside_one_that_is_split_keeps_its_layout():
    code, formatted = b"a=1\r\nf(b,c)\r\nd=2\r\n", b"a = 1\nf(\n    b,\n    c,\n)\nd = 2\n"
    assert line_changes.formatted_only_at({2}, code, formatted) == b"a=1\r\nf(\r\n    b,\r\n    c,\r\n)\r\nd=2\r\n"
