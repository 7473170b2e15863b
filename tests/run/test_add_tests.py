"""`add-tests`: what is proved, what is reported, and deciding on single tests. Other languages are in tests/live."""

import sys

import pytest

from tests.support.cart import CALLS, CART, NOTHING, OLD, SOURCE, TESTS, names_in_the_change, project, proposals
from tests.support.model_server import material
from tests.support.projects import OUR_PYTHON, add_lane, states

NAMES = ["returns_5_for_3", "returns_15_for_25", "raises_value_error_for_negative_weight"]


FIVE, FIFTEEN, REFUSES = (f"{TESTS}::test_shipping_{name}" for name in NAMES)


def test_bare_calls_become_tests_that_are_decided_one_by_one(world, model):
    repo = project(world)
    model.script(CALLS)
    change = proposals(world)["change"]
    request, _control = model.requests  # The tests catch the one fault in `total`, and none is in its logging.
    assert "so that these lines run: `if weight < 0:`" in request["messages"][1]["content"]
    assert {item["id"] for item in change["items"]} == {FIVE.replace("for_3", "for_4"), FIFTEEN, REFUSES}
    assert change["files"] == [TESTS] and "recorded from the code" in change["caveats"][0]
    shown = world.cli("show", change["id"]).stdout
    assert "+    assert shipping(25) == 15\n  catches this fault at src/cart.py:13\n  code   return 15\n" in shown
    assert "+from cart import shipping, total" in shown and "+import pytest" in shown

    (repo.path / TESTS).write_text("# Not committed.\n")
    world.cli("accept", change["id"], "--only", FIFTEEN, code=1)
    assert {item["state"] for item in world.proposal(change["id"])["items"]} == {"pending"}
    repo.git("checkout", TESTS)
    world.cli("reject", change["id"], "--only", REFUSES, "--only", FIFTEEN, "--reason", "Too strict.")
    assert world.json("log", "--search", "strict")
    world.cli("undo", change["id"], "--only", FIFTEEN)
    said = world.cli("accept", change["id"], "--only", FIFTEEN.partition("::")[2], "--keep").stdout
    added = "\n\ndef test_shipping_returns_15_for_25():\n    assert shipping(25) == 15\n"
    assert repo.read(TESTS) == OLD.replace("import total", "import shipping, total") + added
    [kept] = world.json("queue")
    assert f"{kept['id']} holds the 1 other test" in said
    world.cli("accept", kept["id"])
    assert "assert shipping(4) == 5" in repo.read(TESTS) and "pytest" not in repo.read(TESTS)
    assert states(world, "add-tests")[REFUSES] == "rejected"

    model.script("shipping(-2)")
    at_the_bound = {"test_shipping_returns_5_for_20", "test_shipping_returns_15_for_21"}
    assert {item["goal"]["test"] for item in proposals(world)["change"]["items"]} == at_the_bound
    _, faults = material(model.requests[0]).split("No test notices")
    assert "- `raise ValueError" not in faults


def test_what_looks_like_a_bug_is_reported_and_never_pinned(world, model):
    source = CART + (
        '\n\ndef half(n):\n    """Round up.\n\n    >>> half(3)\n    2\n    """\n    return n // 2\n'
        "\n\ndef pages(sides: int):\n    return half(sides) + 1\n"
        '\n\ndef root(n):\n    """\n    >>> root(0)\n    0\n    """\n    raise ValueError(n)\n'
        "\n\ndef tip(bill: int):\n    return bill // 5\n"
        "\n\ndef mean(values: list):\n    return sum(values) / len(values)\n"
    )
    project(world, source)
    wrong = "def test_heavy():\n    assert shipping(20) == 15\n\n\ndef test_light():\n    assert shipping(1) == 5\n"
    replies = {"mean": "mean([])", "pages": "pages(3)", "tip": "tip(50)  # => 5", "shipping": f"{wrong}\nshipping(20)"}
    replies["code"] = "A wrong answer to the control question."
    model.script(lambda request: next(reply for name, reply in replies.items() if f"def {name}" in material(request)))
    landed = proposals(world)
    assert [item["id"] for item in landed["change"]["items"]] == [f"{TESTS}::test_light"]
    assert landed["change"]["caveats"] == []
    suspects = {item["id"].partition("::")[2] for item in landed["report"]["items"]}
    assert suspects == {"half", "root", "mean", "shipping", "tip"}
    report = world.cli("show", landed["report"]["id"]).stdout
    assert all(words in report for words in ("assert half(3) == 2", "mean([])", "ZeroDivisionError", "assert 5 == 15"))
    model.script("half(3)")
    world.run("no_change", lane="add-tests")
    assert model.requests == []


def test_a_test_that_holds_only_on_this_machine_or_day_is_dropped(world, model):
    source = CART.partition("\n\ndef shipping")[0].replace("import logging", "import datetime\nimport logging") + (
        "\n\ndef _year():\n    return datetime.date.today().year\n"
        "\n\ndef age(born: int):\n    return _year() - born\n"
        "\n\nYEAR = datetime.date.today().year\n\n\ndef since(year: int):\n    return YEAR - year\n"
        "\n\ndef hour(seconds: int):\n    return datetime.datetime.fromtimestamp(seconds).hour\n"
    )
    project(world, source)
    model.script(lambda request: "age(2000)" if "def age" in material(request) else "hour(7200)")
    world.run("gate_failed", lane="add-tests")
    reasons = {item["id"]: item["reason"] for item in world.json("items", "add-tests")}
    assert "the machine, through `return datetime.date.today().year`" in reasons[f"{SOURCE}::age"]
    assert f"{SOURCE}::since" not in reasons and world.json("queue") == []


def test_a_module_with_no_tests_gets_a_file_in_the_style_of_the_others(world, model):
    old = "import unittest\n\nimport cart\n\n\nclass TotalTests(unittest.TestCase):\n    def test_sum(self):\n"
    old += "        self.assertEqual(cart.total([1, 2], 1), 2)\n"
    sources = {"src/tax.py": "def vat(net: int):\n    return net // 5\n"}
    sources["src/web.py"] = "import absent\n\n\ndef page():\n    return 1\n"
    repo = project(world, CART.partition("\n\ndef shipping")[0], old, **sources)
    model.script("def test_is_a_fifth():\n    assert vat(10) == 2\n")
    change = proposals(world)["change"]
    assert not any("page" in material(one) for one in model.requests)  # No test could import `web`.
    world.cli("revise", change["id"], "Use a larger sum.")
    model.script("def test_is_a_fifth():\n    assert vat(100) == 20\n")
    world.run("proposed", lane="add-tests")
    world.cli("accept", change["id"])
    assert repo.read("tests/test_tax.py") == (
        "import unittest\n\nfrom tax import vat\n\n\nclass VatTests(unittest.TestCase):\n"
        "    def test_is_a_fifth(self):\n        self.assertEqual(vat(100), 20)\n"
    )


def test_a_test_that_was_sent_back_waits_while_the_others_are_accepted(world, model):
    repo = project(world)
    model.script(CALLS)
    its = proposals(world)["change"]["id"]
    world.cli("revise", its, "A rounder weight.", "--only", FIFTEEN)
    world.cli("accept", its)
    [kept] = world.json("queue")
    assert ([item["id"] for item in kept["items"]], kept["revise"]) == ([FIFTEEN], "A rounder weight.")
    assert "shipping(4)" in repo.read(TESTS) and "shipping(25)" not in repo.read(TESTS)


def test_a_project_whose_one_test_file_pytest_would_not_look_for_gets_tests(world, model):
    repo = world.repo({SOURCE: CART, "tests.py": OLD})
    add_lane(world, "add-tests", repo, mounts=[sys.prefix], env=OUR_PYTHON, gates=["tests"])
    model.script("shipping(25)")
    assert proposals(world)["change"]["files"] == ["tests.py"]


def test_a_rejected_test_is_not_offered_for_another_fault(world, model):
    source = "def total(prices, discount):\n    net = sum(prices) - discount\n    if net > 50:\n        return 50\n"
    repo = project(world, f"{source}    return net\n")
    model.script("total([30, 21], 0)")
    world.cli("reject", proposals(world)["change"]["id"])
    repo.commit({SOURCE: f"{source}    return net\n".replace("return 50", "return int(50)")})
    model.script("total([30,  21], 0)\ntotal([], 0)")
    world.run("gate_failed", lane="add-tests")
    assert model.requests


def test_a_failure_before_the_function_runs_is_no_sign_of_a_bug_in_it(world, model):
    box = "\n\nclass Box:\n    def __init__(self, size):\n        self.size = size\n\n    def __add__(self, other):\n"
    box += "        return Box(self.size + other.size)\n"
    project(
        world,
        "def total(prices, discount):\n    return sum(prices) - discount\n" + box,
        OLD.replace("import total", "import Box, total") + "\n\ndef test_box():\n    assert Box(2).size == 2\n",
    )
    model.script("assert Box(3).size == 4")
    world.run("gate_failed", lane="add-tests")
    assert "def __add__" in model.requests[0]["messages"][1]["content"]
    assert world.json("queue") == []


def test_the_demo_adds_tests_and_reports_the_function_that_contradicts_its_docs(world, model):
    model.script("shipping(25)\nshipping(3)\nplural('bus')\nplural('cat')")
    told = world.cli("demo", "--tests", "--url", model.url, env={"PATH": "/usr/bin:/bin:" + world.env["PATH"]}).stdout
    assert "self.assertEqual(with_tax(100), 120)" in told and "self.assertEqual(shipping(25), 15)" in told
    assert "does not do what its docs show" in told and "boxes_for(" not in told


def test_a_crash_that_the_model_did_not_expect_is_reported_though_the_types_say_little(world, model):
    source = "def drop(cart: 'Stock', names: 'Iterable[str]'):\n    for name in names:\n        del cart[name]\n"
    project(world, source, "def test_a():\n    assert 1\n")
    model.script("def test_absent():\n    cart = {'a': 1}\n    drop(cart, ['b'])\n    assert cart == {'a': 1}")
    assert "KeyError" in world.cli("show", proposals(world)["report"]["id"]).stdout


@pytest.mark.parametrize(("expected", "is_reported"), [("0.3333", False), ("0.3343", True), ("0.33", True)])
def test_a_float_that_the_model_only_rounded_is_no_possible_bug(world, model, expected, is_reported):
    project(world, "def third(n):\n    return n / 3\n", "def test_a():\n    assert 1\n")
    model.script(f"def test_one():\n    assert third(1) == {expected}")
    world.cli("run", "add-tests", code=None)
    assert ("report" in [one["kind"] for one in world.json("queue")]) is is_reported


def test_a_literal_where_an_object_belongs_is_no_crash_to_report(world, model):
    project(world, "def kind_of_first(tokens):\n    return tokens[0].kind\n", "def test_a():\n    assert 1\n")
    model.script('kind_of_first(["a"])')
    world.cli("run", "add-tests", code=None)
    assert model.requests and not world.json("queue")


def test_a_fault_whose_test_was_turned_down_is_still_to_be_caught(world, model):
    repo = world.repo({SOURCE: CART, TESTS: OLD})
    budget, gates = {"tries": 2, "attempts": 1}, ["tests", "no-secrets"]
    add_lane(world, "add-tests", repo, mounts=[sys.prefix], env=OUR_PYTHON, gates=gates, budget=budget)
    sound = "def test_light():\n    assert shipping(1) == 5"
    model.script(f'{sound}, "AKIA{"QW3RT5Y7" * 2}"', "No control.", sound)
    assert names_in_the_change(world) == {"test_light"} and len(model.requests) == 3


def test_a_possible_bug_shows_the_values_that_a_helper_compared(world, model):
    helper = "def assert_same(expected, result):\n    assert expected == result\n"
    project(world, tests=f"from common import assert_same\n{OLD}", **{"tests/common.py": helper})
    model.script("def test_heavy_parcels():\n    result = shipping(25)\n    assert_same(10, result)")
    assert "result = 15" in world.cli("show", proposals(world)["report"]["id"]).stdout


def test_each_fault_of_a_line_is_tried_and_proved(world, model):
    source = "def is_free(total: int):\n    return total > 50\n"
    old = "from cart import is_free\n\n\ndef test_free():\n    assert is_free(99)\n"
    project(world, source, old)
    tests = {"fifty": "not is_free(50)", "more": "is_free(51)"}
    model.script("".join(f"def test_for_{name}():\n    assert {check}\n\n\n" for name, check in tests.items()))
    caught = {item["goal"]["test"]: item["goal"]["faults"][0]["after"] for item in proposals(world)["change"]["items"]}
    assert caught == {"test_for_fifty": "return total >= 50", "test_for_more": "return total > 51"}


def test_a_public_function_that_contradicts_its_docs_is_reported_though_its_helper_is_too(world, model):
    source = 'def half(n):\n    """\n    >>> half(3)\n    2\n    """\n    return _share(n)\n\n\n'
    project(world, source + "def _share(n):\n    return n // 2\n", NOTHING)
    assert {item["id"] for item in proposals(world)["report"]["items"]} == {f"{SOURCE}::half", f"{SOURCE}::_share"}


@pytest.mark.parametrize(("shown", "kinds"), [("['a', 'b']", {"change"}), ("['b', 'a']", {"report"})])
def test_an_example_may_show_what_a_call_did_to_its_argument(world, model, shown, kinds):
    docs = f">>> cart = ['a']\n    >>> put(cart, 'b')\n    >>> cart\n    {shown}"
    project(world, f'def put(cart, item):\n    """\n    {docs}\n    """\n    cart.append(item)\n', NOTHING)
    [(kind, proposal)] = proposals(world).items()
    assert {kind} == kinds and "put(cart, 'b')" in world.cli("show", proposal["id"]).stdout and not model.requests


def test_an_example_that_relies_on_an_earlier_one_is_no_sign_of_a_bug(world, model):
    docs = ">>> cart = [1, 2]\n    >>> take(cart)\n    2\n    >>> take(cart)\n    1"
    project(world, f'def take(cart):\n    """\n    {docs}\n    """\n    return cart.pop()\n', NOTHING)
    assert list(proposals(world)) == ["change"]


def test_a_password_in_an_old_test_does_not_bar_an_accept_on_a_base_that_has_moved(world, model):
    repo = world.repo({SOURCE: CART, TESTS: f'{OLD}\n\nURL = "https://ann:{"s3cr" * 3}@example.com"\n'})
    add_lane(world, "add-tests", repo, mounts=[sys.prefix], env=OUR_PYTHON, gates=["tests", "no-secrets"])
    model.script("def test_light():\n    assert shipping(1) == 5")
    change = proposals(world)["change"]
    repo.commit({"README.md": "A cart.\n"})
    world.cli("accept", change["id"])
    assert "def test_light" in repo.read(TESTS)
