"""Rank suspects with no run of the tests."""

from harness.code.clues import Clues
from harness.code.suspects import Ranking, failing_tests


def find_suspects(codebase, test_path, outputs):
    tests = failing_tests(codebase, test_path, outputs)
    return Ranking(tests, Clues()).suspects() if tests else []
