"""The demo's project for `add-tests`: its tests pass, they miss a good deal, and one function has a bug."""

LANE = "add-tests"
_SHOP = '''\
def total(prices: list) -> int:
    return sum(prices)


def shipping(weight: int) -> int:
    if weight > 20:
        return 15
    return 5


def plural(word: str) -> str:
    if word.endswith("s"):
        return word + "es"
    return word + "s"


def with_tax(price: int) -> int:
    """Add a fifth to a price.

    >>> with_tax(100)
    120
    """
    return price + price // 5


def boxes_for(bottles: int) -> int:
    """Return how many boxes of six are needed.

    >>> boxes_for(7)
    2
    """
    return bottles // 6
'''
_TESTS = """\
import unittest

from shop import total


class TotalTests(unittest.TestCase):
    def test_adds_the_prices(self):
        self.assertEqual(total([1, 2]), 3)
"""
FILES = {"src/shop.py": _SHOP, "tests/test_shop.py": _TESTS}
FUNCTIONS = [f"src/shop.py::{name}" for name in ("total", "shipping", "plural", "with_tax", "boxes_for")]
