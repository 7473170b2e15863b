"""A small project that has work for `add-tests`."""

import sys

from harness.code.codebase import Codebase
from harness.code.writing.composer import Composer
from harness.code.writing.homes import Home
from harness.code.writing.targets import targets_in
from harness.code.writing.usage import Usage
from tests.support.projects import OUR_PYTHON, add_lane

SOURCE, TESTS = "src/cart.py", "tests/test_cart.py"
CART = """\
import logging


def total(prices: list, discount: int = 0) -> int:
    logging.debug("%d prices", len(prices) + 1)
    return sum(prices) - discount


def shipping(weight: int) -> int:
    if weight < 0:
        raise ValueError("a weight is never negative")
    if weight > 20:
        return 15
    return 5
"""
OLD = "from cart import total\n\n\ndef test_total():\n    assert total([1, 2], 1) == 2\n"
NOTHING = "def test_sum():\n    assert sum([1]) == 1\n"


def project(world, source=CART, tests=OLD, tries=1, **files):
    repo = world.repo({SOURCE: source, TESTS: tests, **files})
    budget = {"tries": tries, "attempts": 1}
    add_lane(world, "add-tests", repo, mounts=[sys.prefix], env=OUR_PYTHON, gates=["tests"], budget=budget)
    return repo


def composer_for(source, tests=OLD, taken=()):
    codebase = Codebase([SOURCE], {SOURCE: source.encode(), TESTS: tests.encode()}.get)
    *_, target = targets_in(codebase.file(SOURCE))
    usage = Usage(target.file, [codebase.file(TESTS)], codebase)
    return Composer(target, Home(target.file, TESTS, codebase.file(TESTS), codebase, usage), taken.__contains__)


def proposals(world):
    world.run("proposed", lane="add-tests")
    return {one["kind"]: world.proposal(one["id"]) for one in world.json("queue")}


CALLS = 'shipping(3)\nprint(shipping(25))\nshipping(-1)\nshipping("3")\nshipping(4)\nshipping()'
RIGHT = "shipping(1) == 5\nshipping(2) == 5\nshipping(30) == 15"


def names_in_the_change(world):
    return {item["goal"]["test"] for item in proposals(world)["change"]["items"]}
