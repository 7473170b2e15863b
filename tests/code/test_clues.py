"""What running the failing tests again adds to the first request."""

from tests.support.model_server import material
from tests.support.projects import ONE_TRY, OUR_PYTHON, add_lane

LANE = "repair-code"
WITHOUT_PYTEST = {"PATH": "/usr/bin:/bin"}
SHAPES = """def area(kind, size):
    return globals()["_of_" + kind](size)


def _of_square(size):
    return size * size


def _of_cube(size):
    return 5 * size * size
"""
PARAMETRISED = """import pytest

from shapes import area


def doubled(size):
    return 2 * size


@pytest.mark.parametrize(("kind", "expected"), [("square", 4), ("cube", 24)], ids=["flat", "solid"])
def test_area(unit, kind, expected):
    assert area(kind, doubled(unit)) == expected
    assert area(kind, 0) == 0
"""
FIXTURE = "import pytest\n\n\n@pytest.fixture\ndef unit():\n    return 1\n"


def first_request(world, model, repo, env):
    add_lane(world, LANE, repo, mounts=[OUR_PYTHON["PATH"].partition("/bin")[0]], env=env, budget=ONE_TRY)
    world.run("gate_failed", lane=LANE)
    return material(model.requests[0])


def test_coverage_finds_what_no_call_names_and_the_test_comes_with_its_arguments_and_helpers(world, model):
    repo = world.repo({"src/shapes.py": SHAPES, "tests/test_it.py": PARAMETRISED, "tests/conftest.py": FIXTURE})
    shown = first_request(world, model, repo, OUR_PYTHON)
    assert "The fault may be in `_of_cube`" in model.requests[0]["messages"][1]["content"] and "def _of_cube" in shown
    assert "kind = 'cube'\nexpected = 24\nunit = 1" in shown and "assert 20 == 24" in shown
    assert "def unit():" in shown and "def doubled(" in shown and "assert area(kind, 0) == 0" in shown


def test_an_inherited_test_with_no_message_tells_its_values_and_the_change_that_broke_it_comes_first(world, model):
    sums = "LIMIT = 9\n\n\ndef total(prices):\n    return min(sum(prices), LIMIT) if prices else 0\n"
    mixin = "import sums\n\n\nclass Checks:\n    def test_total(self):\n        for prices in [1], [2, 3]:\n"
    mixin += "            self.assertTrue(sums.total(prices) == sum(prices))\n"
    tests = "import unittest\n\nfrom . import Checks\n\n\nclass Sums(Checks, unittest.TestCase):\n    pass\n"
    repo = world.repo({"src/sums.py": sums, "tests/__init__.py": mixin, "tests/test_it.py": tests})
    sums = sums.replace("9", "4")
    for earlier_change in ("", "\n\ndef other():\n    return 1\n"):
        repo.commit({"src/sums.py": sums + earlier_change})
    repo.commit({"src/sums.py": sums + "\n\ndef other():\n    return 2\n"})
    shown = first_request(world, model, repo, WITHOUT_PYTEST)
    assert "```python\nLIMIT = 4\n```" in shown and "In `LIMIT`:\n-LIMIT = 9\n+LIMIT = 4" in shown
    assert "sums.total(prices) = 4\nsum(prices) = 5\n" in shown and shown.count("\nprices = [2, 3]\n") == 1
