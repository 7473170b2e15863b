"""Which functions and faults are work for `add-tests`, and in what order."""

import sys

import pytest

from tests.support.cart import CART, NOTHING, OLD, SOURCE, TESTS, names_in_the_change, project, proposals
from tests.support.projects import OUR_PYTHON, add_lane, states


def test_of_lines_that_tests_run_only_the_faults_that_they_miss_are_work(world, model):
    source = "def fee(weight: int):\n    if weight > 20:\n        return 15\n    if weight == 3:\n        return 3\n"
    tests = "from cart import fee\n\n\ndef test_fee():\n    assert [fee(30), fee(3), fee(4)] == [15, 3, 5]\n"
    project(world, f"{source}    return 5\n", tests)
    model.script("fee(20)")
    caught = [fault["after"] for item in proposals(world)["change"]["items"] for fault in item["goal"]["faults"]]
    assert sorted(caught) == ["if weight > 21:", "if weight >= 20:"]
    assert "these lines run: `if weight > 20:`. " in model.requests[0]["messages"][1]["content"]


def test_a_test_that_fails_only_for_its_order_is_not_taken_to_catch_a_fault(world, model):
    source = "def fee(weight: int):\n    if weight > 20:\n        return 15\n    return 5\n"
    tests = "import time\n\nfrom cart import fee\n\nSEEN = []\n\n\ndef test_slow():\n    time.sleep(0.2)\n"
    tests += "    SEEN.append(fee(30))\n\n\ndef test_next():\n    assert SEEN == [15] and fee(30) + fee(1) == 20\n"
    project(world, source, tests)
    model.script("fee(20)")
    caught = [item["goal"]["faults"][0]["after"] for item in proposals(world)["change"]["items"]]
    assert sorted(caught) == ["if weight > 21:", "if weight >= 20:"]


def test_what_a_failing_test_runs_gets_no_test_that_would_pin_its_bug(world, model):
    caller = "\n\ndef due(weight: int) -> int:\n    return shipping(weight) + 1\n"
    red = "\n\ndef test_heavy():\n    from cart import shipping\n\n    assert shipping(25) == 20\n"
    project(world, CART + caller, OLD + red)
    standing = states(world, "add-tests")
    assert standing == {f"{SOURCE}::total": "due", f"{SOURCE}::shipping": "left_out", f"{SOURCE}::due": "left_out"}


def test_a_function_that_is_defined_only_with_a_missing_package_is_left_out(world):
    source = "try:\n    import absent\nexcept ImportError:\n    pass\nelse:\n    def fee(n):\n        return n + 1\n"
    tests = (
        "try:\n    from cart import fee\nexcept ImportError:\n    pass\n\n\ndef test_sum():\n    assert sum([1]) == 1\n"
    )
    project(world, source, tests)
    assert states(world, "add-tests") == {f"{SOURCE}::fee": "left_out"}


def test_a_line_that_no_test_runs_does_not_keep_the_other_faults_waiting(world, model):
    project(world, tests=OLD.replace("total\n", "shipping, total\n") + "    assert shipping(30) > shipping(1)\n")
    model.script("def test_twenty_is_light():\n    assert shipping(20) == 5")
    assert names_in_the_change(world) == {"test_twenty_is_light"}


def test_tests_that_no_edit_of_the_sources_gets_past_are_an_error_and_catch_nothing(world, model):
    checksum = f"import pathlib\n\nassert len(pathlib.Path({SOURCE!r}).read_text()) == {len(CART)}, 'It was edited.'\n"
    repo = project(world)
    repo.commit({"conftest.py": checksum})
    said = world.cli("items", "add-tests", code=1).stderr
    assert "no fault can be tried" in said and "It was edited." in said


def test_a_benchmark_or_a_script_that_no_test_runs_is_left_out(world):
    others = {
        "src/perf/timing.py": CART,
        "release.py": f"{CART}\nif __name__ == '__main__':\n    pass\n",
        "fee.py": CART,
    }
    repo = world.repo({SOURCE: CART, TESTS: OLD, **others})
    add_lane(world, "add-tests", repo, mounts=[sys.prefix], env=OUR_PYTHON, gates=["tests"], inputs=[SOURCE, *others])
    found = states(world, "add-tests")
    assert [found[f"{path}::shipping"] == "left_out" for path in others] == [True, True, False]


@pytest.mark.parametrize("is_an_old_test", [True, False])
def test_a_fault_that_fails_only_a_subtest_is_caught(world, model, is_an_old_test):
    head = "import unittest\n\nfrom cart import shipping, total\n\n\nclass ShippingTests(unittest.TestCase):\n"
    head += "    def test_total(self):\n        self.assertEqual(total([1, 2], 1), 2)\n\n"
    test = "    def test_by_weight(self):\n        for weight, fee in ((0, 5), (20, 5), (21, 15)):\n"
    test += "            with self.subTest(weight):\n                self.assertEqual(shipping(weight), fee)\n"
    project(world, tests=head + test * is_an_old_test)
    model.script("shipping(-1)" if is_an_old_test else test)
    caught = {item["goal"]["test"]: len(item["goal"]["faults"]) for item in proposals(world)["change"]["items"]}
    assert list(caught.values()) == [1] if is_an_old_test else caught["test_by_weight"] > 4


def test_a_function_with_more_to_catch_goes_first_and_of_two_alike_the_public_one(world):
    body = "(n):\n    if n > 1:\n        return n * 2\n    return n - 3\n\n\n"
    source = f"def _inner{body}def name():\n    return _inner(1)\n\n\ndef outer{body}"
    project(world, source, NOTHING)
    assert [one.partition("::")[2] for one in states(world, "add-tests")] == ["outer", "_inner", "name"]


def test_a_file_that_cannot_be_imported_or_whose_tests_cannot_run_gets_no_request(world):
    fee, skipped = "def fee(n):\n    return n + 1\n", "import pytest\n\npytest.importorskip('absent')\n\n\n"
    files = {"src/cart copy.py": fee, "src/tax.py": fee, "src/till.py": fee, "tests/test_till.py": ""}
    project(world, **files, **{"tests/test_tax.py": f"{skipped}def test_fee():\n    assert 1\n"})
    standing = [states(world, "add-tests")[f"src/{name}.py::fee"] for name in ("cart copy", "tax", "till")]
    assert standing == ["left_out", "left_out", "due"]


def test_two_faults_that_cancel_as_the_module_loads_are_each_seen_to_be_caught(world, model):
    source = "def span(low, high):\n    a = low + 1\n    b = high + 1\n    return a, b\n\n\nA, B = span(1, 5)\n"
    old = "from cart import A, B, span\n\n\ndef test_width():\n    assert B - A == 4\n\n\n"
    project(world, source, f"{old}def test_runs():\n    assert min(span(10, 20)) > 0\n")
    world.run("no_change", lane="add-tests")
    assert not model.requests


def test_a_module_that_no_test_runs_and_that_lacks_its_optional_package_is_not_asked_about(world, model):
    fast = (
        "try:\n    import absent\nexcept ImportError:\n    absent = None\n\n\ndef fee(n):\n    return absent.fee(n)\n"
    )
    project(world, CART.partition("\n\ndef shipping")[0], **{"src/fast.py": fast})
    reasons = [item["words"] for item in world.events(world.run("no_change", lane="add-tests"), "run.item")]
    assert any("No module named 'absent'" in reason for reason in reasons) and not model.requests


def test_a_function_whose_likeliest_faults_are_all_caught_waits_for_the_others(world, model):
    steps = "".join(f"    n = n * {number} + 1\n" for number in range(2, 6))
    source = f"def mix(n):\n{steps}    return n\n\n\nMIXED = mix(1)\n\n\ndef name():\n    return ''.strip()\n"
    old = "from cart import MIXED, mix\n\n\ndef test_runs():\n    mix(1)\n\n\n"
    old += "def test_mixed():\n    assert MIXED == 206\n"
    project(world, source, old, tries=2)
    model.script("def test_it_has_no_name():\n    assert name() == ''")
    items = {item["path"]: item for item in world.events(world.run("proposed", lane="add-tests"), "run.item")}
    mix = items[f"{SOURCE}::mix"]
    assert (mix["tries"], mix["losses"]) == (2, {}) and "catch every fault" in mix["words"]


def test_a_fault_beside_a_lambda_is_tried_on_the_tests_that_never_call_the_lambda(world, model):
    source = "def dearest(prices):\n    return max(prices, key=lambda price: abs(price), default=0)\n"
    project(world, source, "from cart import dearest\n\n\ndef test_none():\n    assert dearest([]) == 0\n")
    world.run("no_change", lane="add-tests")
    assert not model.requests


def test_a_fault_in_a_lambda_is_tried_on_the_test_that_calls_what_another_made(world, model):
    source = "import functools\n\n\n@functools.cache\ndef times(n):\n    return lambda x: x * n + 1\n"
    tests = "from cart import times\n\n\ndef test_a():\n    assert times(3)\n\n\n"
    project(world, source, tests + "def test_b():\n    assert times(3)(2) == 7\n")
    world.run("no_change", lane="add-tests")
    assert not model.requests
