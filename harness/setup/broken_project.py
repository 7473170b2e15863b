"""The demo's project for `repair-code`: three small faults, each with a test that fails."""

LANE = "repair-code"
_TESTS = """\
import unittest

from {name} import {name}


class Tests(unittest.TestCase):
    def test_{name}(self):
{checks}"""
# Each has its code, and what it should give for some arguments.
_PROGRAMS: dict[str, tuple[str, dict[str, object]]] = {
    "is_even": (
        'def is_even(n):\n    """Return True if n is even."""\n    return n % 2 == 1\n',
        {"4": True, "7": False, "0": True},
    ),
    "factorial": (
        'def factorial(n):\n    """Return the factorial of n."""\n'
        "    if n == 0:\n        return 0\n    return n * factorial(n - 1)\n",
        {"5": 120, "0": 1, "3": 6},
    ),
    "average": (
        'def average(numbers):\n    """Return the mean of a list of numbers."""\n'
        "    return sum(numbers) / (len(numbers) + 1)\n",
        {"[2, 4]": 3, "[1, 2, 3, 4]": 2.5, "[7]": 7},
    ),
}
TEST_FILES = [f"tests/test_{name}.py" for name in _PROGRAMS]


def files() -> dict[str, str]:
    found: dict[str, str] = {}
    for name, (code, examples) in _PROGRAMS.items():
        checks = "".join(f"        self.assertEqual({name}({given}), {right})\n" for given, right in examples.items())
        found |= {f"src/{name}.py": code, f"tests/test_{name}.py": _TESTS.format(name=name, checks=checks)}
    return found
