"""Tests that must fail, one for each kind of assertion that a Python test file uses."""

from harness.languages.planted import PLANTED, used_in

# For each assertion, arguments that make it fail.
_UNITTEST = {
    "assertEqual assertEquals assertIs assertAlmostEqual assertGreater assertGreaterEqual": "1, 2",
    "assertNotEqual assertIsNot assertNotAlmostEqual assertLess": "1, 1",
    "assertLessEqual": "2, 1",
    "assertTrue": "False",
    "assertFalse assertIsNone fail": "True",
    "assertIsNotNone": "None",
    "assertIn": "1, []",
    "assertNotIn": "1, [1]",
    "assertIsInstance": "1, str",
    "assertListEqual assertSequenceEqual assertCountEqual": "[1], [2]",
    "assertTupleEqual": "(1,), (2,)",
    "assertSetEqual": "{1}, {2}",
    "assertDictEqual": "{1: 1}, {}",
    "assertRegex assertMultiLineEqual": "'a', 'b'",
    "assertRaises": "KeyError, int",
    "assertRaisesRegex": "KeyError, 'a', int",
    "assertWarns": "UserWarning, int",
}
_PYTEST = {
    "raises": "with __import__('pytest').raises(KeyError): pass",
    "approx": "assert 1 == __import__('pytest').approx(2)",
}


def failing_tests(text: str) -> str:
    bodies = {name: f"self.{name}({arguments})" for name, arguments in used_in(_UNITTEST, text).items()}
    bodies |= {"assert": "assert 1 == int('2')", **(used_in(_PYTEST, text) if "pytest" in text else {})}
    tests = "".join(f"    def test_{name}(self):\n        {body}\n" for name, body in bodies.items())
    # The name sorts last, so that these run after the code under test has.
    return f"\n\nclass zz_{PLANTED}(__import__('unittest').TestCase):\n{tests}"
