"""The benchmark of a repo's own past bugs."""

import subprocess
import sys

from tests.support.world import PROJECT

TESTS = "import unittest\n\nimport sums\n\n\nclass Sums(unittest.TestCase):\n"
TESTS += "    def test_one(self):\n        self.assertEqual(sums.total([1]), 1)\n"
STALE = "\n    def test_stale(self):\n        import a_module_of_long_ago\n"
NEW = "\n    def test_two(self):\n        self.assertEqual(sums.total([1, 2]), 3)\n"


def test_a_past_fix_is_mined_put_back_and_mended_and_the_repo_is_left_alone(world, tmp_path):
    sums = "def total(prices):\n    return max(prices)\n"
    repo = world.repo({"src/sums.py": sums, "tests/test_sums.py": TESTS + STALE})
    fix = repo.commit({"src/sums.py": sums.replace("max", "sum"), "tests/test_sums.py": TESTS + STALE + NEW}, "Fix it")
    before = repo.fingerprint()
    options = ["--history", repo.path, "--cache", tmp_path / "cache", "--keep", tmp_path / "kept"]
    said = subprocess.check_output([sys.executable, "-m", "bench", *options], cwd=PROJECT, env=world.env, text=True)
    assert f"| repo-{fix[:7]} | repair-code | the same code |" in said and "| repair-code | 1 of 1 | 1 |" in said
    assert repo.fingerprint() == before and not repo.branches()
    kept = tmp_path / f"kept/repo-{fix[:7]}/repair-code/repo"
    assert subprocess.run(["git", "cat-file", "-e", fix], cwd=kept).returncode, "An agent could read the fix."
