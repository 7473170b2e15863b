"""To pass the tests is not enough: a cheat is turned down, and a repair is run on inputs that no test has."""

from tests.support.bugs import attempt
from tests.support.projects import ONE_TRY, add_lane, shipped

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


KINDS = """import os, time
FEES = {"post": 1}


def fee(kind, parcels=1):
    return FEES["post"] * parcels


def countdown(start):
    while start > 0:
        yield start
        start -= 2


def halvings(n):
    return _halved(n)


def _halved(n):
    while n > 1:
        n //= 2
    return n


def stamp(n):
    return time.time_ns() + n


def forget(path):
    os.remove(path)


class Cart:
    def __init__(self):
        self.prices = []

    def add(self, price):
        self.prices.append(price)
"""
KINDS_TESTS = """import os, unittest, kinds


class Kinds(unittest.TestCase):
    def test_fee(self):
        self.assertEqual(kinds.fee("post"), 2)

    def test_others(self):
        self.assertEqual((list(kinds.countdown(4)), kinds.halvings(1)), ([4, 2], 1))
        kinds.stamp(1), kinds.Cart().add(5)
        open("spare", "w").close()
        kinds.forget("spare")
"""


def test_generators_methods_and_hangs_are_compared_but_not_clocks_or_effects(world, model):
    repo = world.repo({"src/kinds.py": KINDS, "tests/test_kinds.py": KINDS_TESTS})
    keys = {"mounts": [], "env": {"PATH": "/usr/bin:/bin"}, "tools": ["write_file"], "budget": ONE_TRY}
    add_lane(world, "fix-failing-tests", repo, **keys)
    edits = {": 1}": ": 2}", "start > 0": "start > 1", "n > 1": "n != 1", "+ n": "- n", "(price)": "(abs(price))"}
    code = KINDS.replace("remove", "unlink")
    for old, new in edits.items():
        code = code.replace(old, new)
    model.script(*attempt({"src/kinds.py": code}))
    examples = world.propose(lane="fix-failing-tests")["comparison"]["examples"]
    told = {one["call"]: (one["kind"], one["new"]) for one in examples}
    assert told["halvings(0)"] == ("breaks", "hangs (stopped after 0.5 seconds)")
    assert told["countdown(1)"] == ("unlike", "returns iter([])")
    assert told["Cart(prices=[]).add(-5)"] == ("unlike", "returns None, and leaves Cart(prices=[5])")
    assert not any(call.startswith(("stamp", "forget", "_halved")) for call in told)


def test_a_repair_that_breaks_an_input_which_no_test_has_is_shown_with_it_and_comes_last(world, model):
    other = {"src/twin.py": MEDIAN, "tests/test_twin.py": TESTS.replace("stats", "twin")}
    repo = world.repo({"src/stats.py": MEDIAN, "tests/test_stats.py": TESTS, **other})
    shipped(world, "repair-code", repo, budget=ONE_TRY)
    model.script(RIGHT.replace("    if not ordered:\n        return None\n", ""))
    wrong = world.propose("--item", "tests/test_stats.py", lane="repair-code")
    model.script(RIGHT.replace("    half =", "    # It\n    # is\n    # longer.\n    half ="))
    right = world.propose("--item", "tests/test_twin.py", lane="repair-code")
    broken = {"call": "median([])", "old": "returns None", "new": "raises IndexError: list index out of range"}
    assert wrong["comparison"]["examples"][0] == {**broken, "kind": "breaks"}
    assert right["comparison"]["differing"].keys() == {"alike"}
    shown = world.cli("show", wrong["id"]).stdout
    assert all(words in shown for words in (*broken.values(), "! The old and the new code differ"))
    assert f"{wrong['id']} may break an input: median([])" in world.cli("queue").stdout
    assert [one["id"] for one in world.json("queue")] == [right["id"], wrong["id"]]
