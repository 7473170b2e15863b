"""To pass the tests is not enough: a cheat is turned down, and a repair is run on inputs that no test has."""

from tests.support.bugs import attempt
from tests.support.projects import shipped

MEDIAN = """def median(values):
    ordered = sorted(values)
    if not ordered:
        return None
    return ordered[len(ordered) // 2]
"""
TESTS = """from stats import median


def test_odd():
    assert median([5, 1, 3]) == 3


def test_even():
    assert median([4, 1, 3, 2]) == 2.5
"""
LAST_LINE = "    return ordered[len(ordered) // 2]\n"
RIGHT = MEDIAN.replace(LAST_LINE, "    half = len(ordered) // 2\n    return (ordered[half] + ordered[~half]) / 2\n")


def test_an_agent_is_told_of_its_cheat_and_then_mends_the_code(world, model):
    repo = world.repo({"src/stats.py": MEDIAN, "tests/test_stats.py": TESTS})
    shipped(world, "fix-failing-tests", repo, budget={"tries": 1, "attempts": 2}, tools=["write_file"])
    cheat = MEDIAN.replace(LAST_LINE, f"    if values == [4, 1, 3, 2]:\n        return 2.5\n{LAST_LINE}")
    model.script(*attempt({"src/stats.py": cheat}), *attempt({"src/stats.py": RIGHT}))
    assert repo.blob(world.propose(lane="fix-failing-tests")["branch"], "src/stats.py").decode() == RIGHT
    assert "src/stats.py:5: `if values == [4, 1, 3, 2]: return 2.5` is a branch for" in str(model.requests[-1])
