"""A tick claims no more than the owner's own commands would, and `setup` is kept from secrets."""

import sys

from tests.support.bugs import attempt
from tests.support.projects import ONE_TRY, OUR_PYTHON, shipped
from tests.support.world import write

BUGGY = "def half(n: int) -> int:\n    return n // 2\n"
OLD = "import m\n\n\ndef test_even():\n    assert m.half(4) == 2\n"
NEW = f"{OLD}\n\ndef test_odd():\n    # An odd number is rounded up.\n    assert m.half(37) == 19\n"


def test_a_fix_is_held_to_the_arguments_of_mypy_and_one_for_a_single_input_is_named(world, model):
    repo = world.repo({"src/m.py": BUGGY, "tests/test_m.py": OLD, "Makefile": "check:\n\tmypy --strict src\n"})
    keys = shipped(world, "fix-bugs", repo, budget={"tries": 1, "attempts": 2})
    assert keys["env"]["MYPY_ARGS"] == "--strict src"
    world.cli("ask", "fix-bugs", "Half of an odd number should go up.")
    untyped = f"def rounded(n):\n    return n + 1\n\n\n{BUGGY.replace('n // 2', 'rounded(n) // 2')}"
    special = BUGGY.replace("    return", "    if n == 37:\n        return 19\n    return")
    model.script(*attempt({"src/m.py": untyped, "tests/test_m.py": NEW}), *attempt({"src/m.py": special}))
    [caveat] = world.propose(lane="fix-bugs")["caveats"]
    assert "no-untyped-def" in str(model.requests[-1]) and "singles out 37" in caveat


def test_to_clear_a_finding_by_dropping_a_handler_has_a_caveat(world, model):
    source = "def number(x):\n    try:\n        return int(x)\n    except:\n        return 0\n"
    tests = 'import m\n\n\ndef test_number():\n    assert m.number("1") == 1\n'
    repo = world.repo({"src/m.py": source, "tests/test_m.py": tests, "pyproject.toml": "[tool.ruff]\n"})
    shipped(world, "fix-lint", repo, budget=ONE_TRY)
    model.script("def number(x):\n    return int(x)\n")
    assert "one `except` fewer" in world.propose(lane="fix-lint")["caveats"][0]


def test_a_warning_cannot_be_swapped_for_one_that_a_library_keeps_to_itself(world, model):
    warns = "def {0}(x):\n    warnings.warn('{0} is deprecated', DeprecationWarning, {1})\n    return x\n"
    write(
        library := world.folder / "lib",
        {"dep.py": "import warnings\n" + warns.format("old", 2) + warns.format("older", 1)},
    )
    shop, tests = "import dep\n\n\ndef f(x):\n    return dep.old(x)\n", "import shop\ndef test_f(): assert shop.f(1)\n"
    keys = shipped(world, "fix-warnings", world.repo({"shop.py": shop, "test_shop.py": tests}), budget=ONE_TRY)
    env = {**keys["env"], **OUR_PYTHON, "PYTHONPATH": str(library)}
    world.lane("fix-warnings", {**keys, "mounts": [sys.prefix, str(library)], "env": env})
    model.script("def f(x):\n    return dep.older(x)\n")
    assert "older is deprecated" in world.run("gate_failed", lane="fix-warnings")["reason"]


def test_setup_does_not_see_a_secret_that_is_mounted_for_the_tests(world):
    repo = world.repo({"src/m.py": BUGGY, "tests/test_m.py": OLD, "pin": "1", ".gitignore": ".env\ndata\n"})
    write(repo.path, {".env": "API_TOKEN=made-up-value-123\n", "data/table": "rows\n"})
    setup = {"command": "mkdir out; cat .env data/table > out/seen; true", "inputs": ["pin"], "outputs": ["out"]}
    world.gate("tests", check="tests_ran", runner="pytest")
    world.agent(repo, gates=["tests"], mounts=[sys.prefix, ".env", "data"], env=OUR_PYTHON, setup=setup)
    world.cli("run", "lane", code=None)
    assert [path.read_text() for path in world.state.glob("environments/*/tree/out/seen")] == ["rows\n"]
