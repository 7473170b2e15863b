"""The shipped `fix-warnings`, on Python."""

import pytest

from harness.policy.fence import Changed
from harness.policy.warning_rules import silencing
from tests.support.projects import shipped, states

OLD = """\
import warnings


def new(text):
    return text.upper()


def old(text):
    warnings.warn("old is deprecated. Use new.", DeprecationWarning, stacklevel=2)
    return new(text)


def blunt():
    warnings.warn("blunt is deprecated.", FutureWarning)


def shout(text):
    old("warm up")
    return text + "!"


def legacy():
    return old("a")
"""
TEST = """\
import unittest

import shop


class Shop(unittest.TestCase):
    def test_shout(self):
        shop.blunt(), shop.legacy(), shop.old("a")
        self.assertEqual(shop.shout("a"), "a!")

    def test_legacy_warns(self):
        with self.assertWarns(DeprecationWarning):
            shop.legacy()
"""


def shout(*lines):
    return "\n    ".join(["def shout(text):", *lines, 'return text + "!"'])


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_a_warning_is_mended_and_one_that_is_meant_or_expected_is_no_item(world, model, runner):
    repo = world.repo({"shop.py": OLD, "test_shop.py": TEST})
    shipped(world, "fix-warnings", repo)
    world.gate("tests", check="tests_ran", runner=runner)
    assert states(world, "fix-warnings") == {"shop.py:DeprecationWarning": "due"}
    model.script(shout('new("warm up")') if runner == "pytest" else '```python\nnew("warm up")\n```')
    proposal = world.propose(lane="fix-warnings")["id"]
    world.cli("accept", proposal)
    assert repo.read("shop.py") == OLD.replace('old("warm', 'new("warm') and len(model.requests) == 1
    assert states(world, "fix-warnings") == {"shop.py:DeprecationWarning": "accepted"}


def test_a_function_that_warns_on_purpose_must_stay_whole():
    after = OLD.replace('warnings.warn("blunt is deprecated.", FutureWarning)', "pass")
    [complaint] = silencing(Changed("shop.py", OLD.encode(), after.encode()), [])
    assert "on purpose" in complaint


def test_no_way_of_hiding_a_warning_passes(world, model):
    tricks = [
        (shout("with warnings.catch_warnings():", '    warnings.simplefilter("ignore")', '    old("warm up")'), "hide"),
        (shout('old("warm up")') + "\n\n\ndef old(text):\n    return new(text)\n", "same code as before"),
        (shout('old("warmer")'), "leaves this finding"),
        (shout(), "no longer run"),
        (shout("if not text:", '    old("warm up")'), "no longer run"),
        (shout('return text + "!"', 'old("warm up")'), "no longer run"),
    ]
    shipped(world, "fix-warnings", world.repo({"shop.py": OLD, "test_shop.py": TEST}), budget={"attempts": 7})
    model.script(*(reply for reply, _ in tricks), shout('new("warm up")'))
    world.propose(lane="fix-warnings")
    told = [request["messages"][-1]["content"] for request in model.requests[1:]]
    assert all(words in complaint for (_, words), complaint in zip(tricks, told, strict=True)), told
