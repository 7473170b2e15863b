"""`add-tests`, from finding the work to deciding on single tests. The other languages are in tests/live."""

import asyncio
import re
import sys

import pytest

from harness.code.codebase import Codebase
from harness.code.source import read_source
from harness.code.writing import additions, prompts
from harness.code.writing.composer import Composer
from harness.code.writing.homes import Home
from harness.code.writing.inputs import Inputs
from harness.code.writing.placing import place_for
from harness.code.writing.prompts import Ask
from harness.code.writing.purity import impure_lines, switch_lines
from harness.code.writing.targets import targets_in
from harness.code.writing.usage import Usage
from harness.languages import language_of
from harness.languages.style import Call, Outcome
from harness.work.workers import control_question
from harness.work.workers.track_record import TrackRecord
from tests.support.model_server import Reply, material
from tests.support.projects import OUR_PYTHON, add_lane, states

SOURCE, TESTS = "src/cart.py", "tests/test_cart.py"
CART = """\
import logging


def total(prices: list, discount: int = 0) -> int:
    logging.debug("%d prices", len(prices) + 1)
    return sum(prices) - discount


def shipping(weight: int) -> int:
    if weight < 0:
        raise ValueError("a weight is never negative")
    if weight > 20:
        return 15
    return 5
"""
OLD = "from cart import total\n\n\ndef test_total():\n    assert total([1, 2], 1) == 2\n"
NOTHING = "def test_sum():\n    assert sum([1]) == 1\n"
CALLS = 'shipping(3)\nprint(shipping(25))\nshipping(-1)\nshipping("3")\nshipping(4)\nshipping()'
NAMES = ["returns_5_for_3", "returns_15_for_25", "raises_value_error_for_negative_weight"]
FIVE, FIFTEEN, REFUSES = (f"{TESTS}::test_shipping_{name}" for name in NAMES)


def project(world, source=CART, tests=OLD, tries=1, **files):
    repo = world.repo({SOURCE: source, TESTS: tests, **files})
    budget = {"tries": tries, "attempts": 1}
    add_lane(world, "add-tests", repo, mounts=[sys.prefix], env=OUR_PYTHON, gates=["tests"], budget=budget)
    return repo


def composer_for(source, tests=OLD):
    codebase = Codebase([SOURCE], {SOURCE: source.encode(), TESTS: tests.encode()}.get)
    *_, target = targets_in(codebase.file(SOURCE))
    usage = Usage(target.file, [codebase.file(TESTS)], codebase)
    return Composer(target, Home(target.file, TESTS, codebase.file(TESTS), codebase, usage), lambda _: False)


def proposals(world):
    world.run("proposed", lane="add-tests")
    return {one["kind"]: world.proposal(one["id"]) for one in world.json("queue")}


def test_bare_calls_become_tests_that_are_decided_one_by_one(world, model):
    repo = project(world)
    model.script(CALLS)
    change = proposals(world)["change"]
    [request] = model.requests  # The tests catch the one fault in `total`, and none is planted in its logging.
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


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("assert shipping(25) == shipping(25)", "with itself"),
        ("want = shipping(25)\n    assert shipping(25) == want", "with itself"),
        ("shipping(25)\n    assert True", "whatever the code does"),
        ("import inspect\n    assert 'return 15' in inspect.getsource(shipping)", "it uses `inspect."),
        ("import time\n    assert shipping(int(time.time())) == 15", "the clock"),
        ("with pytest.raises(TypeError):\n        shipping(None)", "not raise on purpose"),
        ("with pytest.raises(Exception):\n        shipping(None)", "not raise on purpose"),
        ("assert shipping(3) is not None", "Check the value"),
        ("assert isinstance(shipping(3), int)", "Check the value"),
        ("assert not isinstance(shipping(3), ValueError)", "Check the value"),
        ("assert shipping(True) == 5", "no caller would pass True"),
    ],
)
def test_a_test_that_proves_nothing_is_seen_without_a_run(body, words):
    composer = composer_for(CART)
    [written] = composer.reader.read(f"```python\ndef test_it():\n    {body}\n```").tests
    assert words in composer.flaw(composer.whole(*written))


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
    assert "depends on the clock" in reasons[f"{SOURCE}::age"]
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


def test_two_modules_of_one_name_get_a_file_each():
    sources, reached = ["src/a/utils.py", "src/b/utils.py"], {"tests/test_utils.py": 0}
    assert place_for(sources[1], reached, sources) == ("tests/test_b_utils.py", "tests/test_utils.py")


def test_a_model_whose_expectations_hold_is_shown_the_faults_and_asked_for_whole_tests(world, model):
    project(world, CART + "\n\ndef vat(net: int):\n    return net // 5\n")
    results = "shipping(1) == 5\nshipping(2) == 5\nshipping(30) == 15\nvat(5) == 1\nvat(10) == 2\nvat(15) == 3"
    whole = "def test_vat_is_a_fifth():\n    assert vat(10) == 2"
    # Either function may reach the model first.
    model.script(lambda request: whole if "faults in `vat`" in material(request) else results)
    change = proposals(world)["change"]
    missed = "No test runs `vat`.\n\nNo test notices these faults in `vat`:\n"
    missed += "- `return net // 5` becomes `return net // 6`\n- `return net // 5` becomes `return net * 5`\n"
    assert any(missed in material(one) for one in model.requests)
    assert f"{TESTS}::test_vat_is_a_fifth" in [item["id"] for item in change["items"]] and not change["caveats"]


def test_the_guesses_of_a_model_that_is_mostly_wrong_are_neither_pinned_nor_reported(world, model):
    project(world, CART + "\n\ndef vat(net: int):\n    return net // 5\n")
    model.script("shipping(1) == 1\nshipping(2) == 2\nshipping(3)", "vat(10) == 1\nvat(20) == 2")
    world.run("gate_failed", lane="add-tests")
    assert world.json("queue") == []


def test_a_weak_model_is_given_an_object_and_the_values_that_conditions_name():
    source = (
        "class Cart:\n    def fee(self, weight):\n        if weight > 20:\n            return 15\n        return 5\n"
    )
    composer = composer_for(source)
    [call] = composer.reader.read("1. `my_cart.fee(3)`").calls
    assert str(call) == "cart = Cart()\ncart.fee(3)"
    made_up = composer.inputs.made_up([composer.arguments_of(call)])
    assert {one.expression for one in made_up} == {f"cart.fee({weight})" for weight in (3, 19, 20, 21)}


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


def test_the_harness_tries_its_own_calls_before_it_asks_a_weak_model(world, model):
    unknown = "".join(f"\n\ndef {name}(text):\n    return text.{name}()\n" for name in ("upper", "lower", "title"))
    repo = project(world, CART.partition("\n\ndef shipping")[0] + unknown, tries=2)
    model.script(lambda request: "upper()\nlower()\ntitle()")
    items = world.events(world.run("gate_failed", lane="add-tests"), "run.item")
    lost = sum(item["losses"].get("(format)", 0) for item in items)
    asked = len(model.requests) - 1  # One is the control question.
    assert lost == asked < sum(item["tries"] for item in items)  # To wait for the model is no loss.

    repo.commit({SOURCE: CART})
    model.script("")
    tests = {item["goal"]["test"] for item in proposals(world)["change"]["items"]}
    assert model.requests == []
    at_the_bounds = {"test_shipping_returns_5_for_zero_weight", "test_shipping_returns_5_for_20"}
    past_them = {"raises_value_error_when_weight_is_below_0", "returns_15_when_weight_is_above_20"}
    assert tests == at_the_bounds | {f"test_shipping_{name}" for name in past_them}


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


RIGHT = "shipping(1) == 5\nshipping(2) == 5\nshipping(30) == 15"
SWITCHED = """\
from os import environ


def checked(function):
    def wrapper(*args):
        if environ.get("CART_IS_STRICT", "no") == "yes":
            raise ValueError(args)
        return function(*args)

    return wrapper


"""


@pytest.mark.parametrize(("behind_it", "outcome"), [("total|shipping", "proposed"), ("shipping", "gate_failed")])
def test_a_switch_bars_no_test_if_the_tests_of_the_base_pass_it_too(world, model, behind_it, outcome):
    project(world, SWITCHED + re.sub(rf"def ({behind_it})", r"@checked\n\g<0>", CART))
    model.script(RIGHT)
    world.run(outcome, lane="add-tests")
    assert "def wrapper" in material(model.requests[0])


@pytest.mark.parametrize(
    ("path", "code", "is_a_switch"),
    [
        ("a.py", 'def f():\n    if os.getenv("CART_DEBUG"):\n        return 1\n', True),
        ("a.js", "function f() {\n  if (process.env.CART_DEBUG) return 1\n}\n", True),
        ("a.go", 'func f() {\n\tif os.Getenv("CART_DEBUG") != "" {\n\t}\n}\n', True),
        ("a.py", 'def f():\n    if os.getenv("CI"):\n        return 1\n', False),
        ("a.py", 'def f():\n    if os.getenv("SET_BY_THE_LANE"):\n        return 1\n', False),
        ("a.py", 'def f():\n    if os.getenv("CART_DEBUG") or time.time():\n        return 1\n', False),
        ("a.py", "def f(name):\n    if os.getenv(name):\n        return 1\n", False),
        ("a.py", 'def f():\n    return os.getenv("CART_URL")\n', False),
    ],
)
def test_only_a_condition_on_an_unset_variable_of_the_project_is_a_switch(path, code, is_a_switch):
    assert switch_lines(read_source(path, code.encode()), ["SET_BY_THE_LANE"]) == ({2} if is_a_switch else set())


def test_a_model_is_not_taken_for_weak_while_its_few_tests_all_hold(tmp_path):
    async def asked(record, is_plain):
        async with record.turn(may_wait=True, is_plain=is_plain, control=None) as ask:
            return ask

    record = TrackRecord(tmp_path / "record")
    assert [asyncio.run(asked(record, is_plain)) for is_plain in (True, False)] == [Ask.RESULTS, Ask.TESTS]
    for right in (0, 1, 1):
        record.note(right, 0)
        assert asyncio.run(asked(record, is_plain=True)) is Ask.TESTS


@pytest.mark.parametrize(("knows_the_answers", "request_"), [(True, "Close those gaps"), (False, "only the calls")])
def test_a_model_that_seems_weak_is_judged_by_the_control_question(world, model, knows_the_answers, request_):
    project(world, "".join(f"def fee{name}(weight):\n    return weight + 1\n\n\n" for name in "ABC"), NOTHING, tries=2)
    answers = "\n".join(f"{call} == {result!r}" for call, result in control_question.RESULTS.items())

    def reply(request):
        is_the_control = control_question.CODE in material(request)
        return answers if is_the_control and knows_the_answers else "I cannot call feeA, feeB or feeC."

    model.script(reply)
    world.cli("run", "add-tests", code=None)
    asked = [one["messages"][1]["content"] for one in model.requests]
    assert [control_question.CODE in one for one in asked[:4]] == [False, False, True, False]
    assert all(request_ in one for one in asked[3:])


def test_no_effect_as_a_first_answer_is_believed_if_the_control_question_is_answered(world, model):
    project(world, "class Fee:\n    def __len__(self):\n        return 1\n", NOTHING, tries=2)
    model.script("No effect.", "\n".join(f"{call} == {result!r}" for call, result in control_question.RESULTS.items()))
    world.run("no_change", lane="add-tests")
    assert len(model.requests) == 2


def test_a_model_that_cannot_end_a_few_calls_is_not_asked_for_whole_tests(world, model):
    project(world, "".join(f"def fee{name}(weight):\n    return weight + 1\n\n\n" for name in "AB"), NOTHING)
    model.script(lambda request: Reply("About feeA and feeB:\nwell,", finish="length"))
    world.cli("run", "add-tests", code=None)
    assert control_question.CODE in material(model.requests[1])


def test_the_answers_to_the_control_question_are_what_its_code_gives():
    exec(control_question.CODE, names := {})
    assert {call: eval(call, names) for call in control_question.RESULTS} == control_question.RESULTS


def test_a_function_that_is_defined_only_with_a_missing_package_is_not_asked_about(world, model):
    source = "try:\n    import absent\nexcept ImportError:\n    pass\nelse:\n    def fee(n):\n        return n + 1\n"
    tests = (
        "try:\n    from cart import fee\nexcept ImportError:\n    pass\n\n\ndef test_sum():\n    assert sum([1]) == 1\n"
    )
    project(world, source, tests)
    assert "NameError" in str(world.json("run", "add-tests")) and not model.requests


def test_a_test_that_only_our_own_rules_turn_down_is_not_held_against_the_model(world, model):
    stamped = "\n\ndef fee{0}(weight):\n    return stamp() + weight\n"
    source = "import time\n\n\ndef stamp():\n    return 0 * time.time()\n" + "".join(map(stamped.format, "ABCD"))
    project(world, source, "def test_sum():\n    assert sum([1]) == 1\n")
    tests = "".join(f"def test_{name}_is_the_weight():\n    assert fee{name}(1) == 1\n\n\n" for name in "ABCD")
    model.script(tests)
    world.run("gate_failed", lane="add-tests")
    assert all("Close those gaps" in one["messages"][1]["content"] for one in model.requests[1:])


@pytest.mark.parametrize(
    ("reply", "guesses"),
    [
        ("shipping(1) == Decimal(5)", ["Decimal(5)"]),
        ("shipping(1) == Rate.LOW", ["Rate.LOW"]),
        ("shipping(1) == result", []),
        ("shipping(1)  # light (cheap)", []),
    ],
)
def test_an_expected_result_may_be_an_object(reply, guesses):
    assert list(composer_for(CART).reader.read(reply).guesses.values()) == guesses


@pytest.mark.parametrize(
    ("call", "is_impure"), [("socket.inet_pton(socket.AF_INET, host)", False), ("socket.gethostbyname(host)", True)]
)
def test_only_what_asks_the_machine_is_impure(call, is_impure):
    source = f"import socket\n\n\ndef address(host):\n    return {call}\n"
    assert bool(impure_lines(read_source(SOURCE, source.encode()))) == is_impure


def test_one_real_bug_does_not_make_a_model_weak(tmp_path):
    record = TrackRecord(tmp_path / "record")
    for right, wrong in [(0, 6), (2, 0), (1, 0)]:
        record.note(right, wrong)
    assert record.is_trusted and not record.is_weak


def test_code_whose_package_is_missing_is_asked_about_once_and_not_held_against_the_model(world, model):
    project(
        world,
        "def fee(weight: int):\n    import not_installed\n\n    return weight + 1\n",
        "def test_a():\n    assert 1\n",
        2,
    )
    model.script("fee(1) == 2\nfee(2) == 3")
    run = world.json("run", "add-tests", code=None)
    assert len(model.requests) == 1 and not list(world.state.glob("memos/**/expectations"))
    assert "No module named 'not_installed'" in str(world.events(run, "run.item"))


def test_a_crash_that_the_model_did_not_expect_is_reported_though_the_types_say_little(world, model):
    source = "def drop(cart: 'Stock', names: 'Iterable[str]'):\n    for name in names:\n        del cart[name]\n"
    project(world, source, "def test_a():\n    assert 1\n")
    model.script("def test_absent():\n    cart = {'a': 1}\n    drop(cart, ['b'])\n    assert cart == {'a': 1}")
    assert "KeyError" in world.cli("show", proposals(world)["report"]["id"]).stdout


def test_a_literal_where_an_object_belongs_is_no_crash_to_report(world, model):
    project(world, "def kind_of_first(tokens):\n    return tokens[0].kind\n", "def test_a():\n    assert 1\n")
    model.script('kind_of_first(["a"])')
    world.cli("run", "add-tests", code=None)
    assert model.requests and not world.json("queue")


def test_a_trusted_model_may_say_that_the_faults_change_nothing(world, model):
    project(world, CART + "\n\ndef vat(net: int):\n    return net // 5\n", tries=2)
    model.script(RIGHT, "No effect.")
    items = world.events(world.run("proposed", lane="add-tests"), "run.item")
    assert len(model.requests) == 3 and "No effect" in model.requests[2]["messages"][1]["content"]
    assert items and not any(item["losses"] for item in items)


@pytest.mark.parametrize(("between", "table"), [("", "[(1, 5), (30, 15)]"), ("CASES.append((2, 5))\n", "CASES")])
def test_a_table_beside_a_test_is_written_into_it_unless_it_is_changed(between, table):
    test = '@pytest.mark.parametrize("weight, fee", {})\ndef test_fee(weight, fee):\n    assert shipping(weight) == fee'
    reply = f"CASES = [(1, 5), (30, 15)]\n{between}\n\n{test.format('CASES')}\n"
    assert [code for _, code in composer_for(CART).reader.read(reply).tests] == [test.format(table)]


@pytest.mark.parametrize(
    ("title", "is_its_own"),
    [("costs %i for %s", True), ("costs $fee for $cart.size", True), ("weighs %s", False), ("%s", False)],
)
def test_the_rows_of_a_javascript_table_test_are_known_by_its_title(title, is_its_own):
    assert bool(language_of("a.js").cases.likeness("cart > costs 5 for two", title, ())) == is_its_own


def test_the_class_of_an_error_that_is_returned_counts_as_a_result():
    composer = composer_for(CART)
    [written] = composer.reader.read("def test_it():\n    assert isinstance(shipping(3), ValidationError)").tests
    assert composer.flaw(composer.whole(*written)) is None


@pytest.mark.parametrize(
    ("path", "code", "fault"),
    [
        ("a.py", "def f():\n    return False\n", "return True"),
        ("a.js", "export function f() {\n  return false;\n}\n", "return true;"),
    ],
)
def test_the_fault_for_a_false_result_is_one_that_a_caller_would_notice(path, code, fault):
    [target] = targets_in(read_source(path, code.encode()))
    assert target.faults.on_line(2, is_reached=False)[0].after == fault


def test_a_call_from_the_docs_takes_the_quotes_of_the_test_file():
    style = language_of("a.py").style('assert total("a") == 1')
    assert style.asserting(Call("label('b')"), Outcome(("'c'",))) == ['assert label("b") == "c"']


def test_no_calls_are_made_up_for_a_model_that_has_been_right_so_far(world, model):
    project(world)
    model.script("shipping(1) == 5")
    assert [item["goal"]["test"] for item in proposals(world)["change"]["items"]] == ["test_shipping_returns_5_for_1"]


def names_in_the_change(world):
    return {item["goal"]["test"] for item in proposals(world)["change"]["items"]}


def test_a_line_that_no_test_runs_does_not_keep_the_other_faults_waiting(world, model):
    project(world, tests=OLD.replace("total\n", "shipping, total\n") + "    assert shipping(30) > shipping(1)\n")
    model.script("def test_twenty_is_light():\n    assert shipping(20) == 5")
    assert names_in_the_change(world) == {"test_twenty_is_light"}


def test_a_test_that_reads_the_clock_does_not_take_the_others_with_it(world, model):
    dated = CART.replace("return 15", "return _year() // 1000") + "\n\ndef _year():\n    return time.gmtime().tm_year\n"
    project(world, f"import time\n{dated}")
    model.script("def test_heavy():\n    assert shipping(21) == 2\n\n\ndef test_light():\n    assert shipping(1) == 5")
    assert names_in_the_change(world) == {"test_light"}


def test_a_fault_whose_test_was_turned_down_is_still_to_be_caught(world, model):
    repo = world.repo({SOURCE: CART, TESTS: OLD})
    budget, gates = {"tries": 2, "attempts": 1}, ["tests", "no-secrets"]
    add_lane(world, "add-tests", repo, mounts=[sys.prefix], env=OUR_PYTHON, gates=gates, budget=budget)
    sound = "def test_light():\n    assert shipping(1) == 5"
    model.script(f'{sound}, "AKIA{"QW3RT5Y7" * 2}"', sound)
    assert names_in_the_change(world) == {"test_light"} and len(model.requests) == 2


def test_what_sets_up_the_tests_inside_a_package_may_ask_about_the_machine(world, model):
    set_up = 'import os\n\n\ndef _set_up():\n    if "CI" in os.environ:\n        print("CI")\n\n\n_set_up()\n'
    files = {"src/shop/__init__.py": "", "src/shop/cart.py": CART, "src/shop/test/__init__.py": set_up}
    repo = world.repo({**files, "src/shop/test/test_cart.py": OLD.replace("from cart", "from shop.cart")})
    add_lane(world, "add-tests", repo, mounts=[sys.prefix], env=OUR_PYTHON, gates=["tests"], budget={"tries": 1})
    model.script("def test_light():\n    assert shipping(1) == 5")
    assert names_in_the_change(world) == {"test_light"}


def test_tests_that_no_edit_of_the_sources_gets_past_are_an_error_and_catch_nothing(world, model):
    checksum = f"import pathlib\n\nassert len(pathlib.Path({SOURCE!r}).read_text()) == {len(CART)}, 'It was edited.'\n"
    repo = project(world)
    repo.commit({"conftest.py": checksum})
    said = world.cli("items", "add-tests", code=1).stderr
    assert "no fault can be tried" in said and "It was edited." in said


def test_what_a_model_expects_of_a_property_is_kept():
    source = "class Cart:\n    @property\n    def size(self):\n        return 3\n"
    assert composer_for(source).reader.read("Cart().size == 3").guesses == {"Cart().size": "3"}


@pytest.mark.parametrize(
    ("source", "home"),
    [("index.js", "test/index.test.js"), ("lib/index.js", "lib/index.test.js"), ("lib/fee.js", "lib/fee.test.js")],
)
def test_a_test_file_beside_a_source_is_that_ones_and_shows_where_its_neighbours_go(source, home):
    sources = ["index.js", "lib/index.js", "lib/tax.js", "lib/fee.js"]
    reached = {"lib/index.test.js": 1, "lib/tax.test.js": 0, "test/basic.test.js": 9, "test/cli.test.js": 3}
    assert place_for(source, reached, sources)[0] == home


@pytest.mark.parametrize(
    ("second_reply", "name"),
    [
        ("def test_light():\n    assert shipping(2) == 5", "test_light"),
        ("def test_total_of_one():\n    assert total([1]) == 1", "test_shipping_returns_5_for_1"),
    ],
)
def test_a_model_that_gets_its_first_calls_right_writes_that_functions_tests_too(world, model, second_reply, name):
    project(world)
    model.script("shipping(1) == 5", second_reply)
    assert names_in_the_change(world) == {name}


@pytest.mark.parametrize(("weight", "group"), [("self.weight", "TestFees"), ("1", "TestShipping")])
def test_a_test_goes_into_the_class_that_sets_up_what_it_uses(weight, group):
    tests = "import unittest\n\n\nclass TestFees(unittest.TestCase):\n    def setUp(self):\n        self.weight = 1\n\n"
    composer = composer_for(CART, tests + "    def test_a(self):\n        self.assertEqual(self.weight, 1)\n")
    [written] = composer.reader.read(f"def test_light(self):\n    self.assertEqual(shipping({weight}), 5)").tests
    assert composer.whole(*written).group == group


@pytest.mark.parametrize(
    ("method", "check", "is_sound"),
    [
        ("__eq__", "assert Box(1) == Box(1)", True),
        ("__eq__", "box = Box(1)\n    assert box == box", False),
        ("__add__", "assert Box(1) == Box(1)", False),
        ("cached", "first = Box(1).cached(2)\n    assert Box(1).cached(2) is first", True),
        ("cached", "first = Box(1).cached(2)\n    assert first is first", False),
    ],
)
def test_two_like_calls_may_be_compared_to_test_equality_or_a_cache(method, check, is_sound):
    composer = composer_for(f"class Box:\n    def {method}(self, other):\n        return other.size > 1\n")
    [written] = composer.reader.read(f"def test_it():\n    {check}").tests
    assert (composer.flaw(composer.whole(*written)) is None) == is_sound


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


def composer_in_typescript(source, index):
    path, tests = "src/fee.ts", "test/fee.test.ts"
    example = 'import { it, expect } from "vitest";\nimport { total } from "../src";\n'
    files = {path: source, "src/index.ts": index, tests: example}
    codebase = Codebase([path, "src/index.ts"], {name: text.encode() for name, text in files.items()}.get)
    [target], file = targets_in(codebase.file(path)), codebase.file(tests)
    return Composer(
        target, Home(target.file, tests, file, codebase, Usage(target.file, [file], codebase)), set().__contains__
    )


FEE = "export function fee(codes: string | string[]) {\n  return codes.length + 1;\n}\n"


@pytest.mark.parametrize(("verb", "module"), [("export", "../src"), ("import", "../src/fee")])
def test_a_name_is_imported_from_an_index_only_if_that_exports_it(verb, module):
    composer = composer_in_typescript(FEE, f'{verb} {{ fee }} from "./fee";\n')
    assert [one.module for one in composer.asserting(Call('fee("a")'), Outcome(("2",))).imports] == [module]


def test_a_title_shows_a_short_argument_and_an_array_fits_its_type():
    composer = composer_in_typescript(FEE, "")
    test = composer.asserting(Call('fee(["a=1"])'), Outcome(("2",)))
    assert test.name == "fee returns 2 for [a=1]" and composer.flaw(test) is None
    assert "no caller would pass 3" in composer.flaw(composer.asserting(Call("fee(3)"), Outcome(("2",))))


def test_an_import_goes_with_its_test_though_a_comment_or_a_text_has_its_name():
    old = 'package cart\n\nimport (\n\t"testing"\n)\n\n// It has no errors.\nfunc TestOld(t *testing.T) {}\n'
    uses = 'func TestUses(t *testing.T) { t.Log(errors.New("no")) }'
    says = 'func TestSays(t *testing.T) { t.Log("two errors") }'
    new = old.replace('\t"testing"', '\t"errors"\n\t"testing"') + f"\n{uses}\n\n{says}\n"
    before, after = (read_source("cart_test.go", text.encode()) for text in (old, new))
    assert additions.without_tests(after, ["TestUses"], before).text() == f"{old}\n{says}\n"
    assert [len(test.imports) for test in additions.added_to(before, after)] == [1, 0]


@pytest.mark.parametrize("present", [("fee", "total"), ("total", "weight"), ("cost", "fee")])
def test_imports_of_one_name_each_stay_in_order(present):
    def imports(names):
        return "".join(f"from cart import {name}\n" for name in names)

    tests = f"{imports(present)}\n\ndef test_a():\n    pass\n"
    test = composer_for(CART, tests).asserting(Call("shipping(1)"), Outcome(("5",)))
    written = additions.with_tests(read_source(TESTS, tests.encode()), [test]).text()
    assert written.startswith(imports(sorted([*present, "shipping"])))


def test_a_class_method_is_asked_for_by_its_class_and_pages_of_docs_are_cut():
    docs = "It makes one. " * 1000
    source = f'class Cart:\n    @classmethod\n    def of(cls, n):\n        """{docs}"""\n        return n + 1\n'
    codebase = Codebase([SOURCE], {SOURCE: source.encode(), TESTS: OLD.encode()}.get)
    [target], tests = targets_in(codebase.file(SOURCE)), codebase.file(TESTS)
    home = Home(target.file, TESTS, tests, codebase, Usage(target.file, [tests], codebase))
    for_calls = (prompts.for_calls(target, home, Inputs(target, home), [], results) for results in (True, False))
    for prompt in (prompts.for_tests(target, home, [], ()), *for_calls):
        assert "`Cart.of" in prompt.request and "return n + 1" in prompt.material and len(prompt.material) < 5000


def test_a_possible_bug_shows_the_values_that_a_helper_compared(world, model):
    helper = "def assert_same(expected, result):\n    assert expected == result\n"
    project(world, tests=f"from common import assert_same\n{OLD}", **{"tests/common.py": helper})
    model.script("def test_heavy_parcels():\n    result = shipping(25)\n    assert_same(10, result)")
    assert "result = 15" in world.cli("show", proposals(world)["report"]["id"]).stdout


@pytest.mark.parametrize(("example", "new"), [("test/cart.js", "test/fee.js"), ("tests.py", "test_fee.py")])
def test_a_new_file_has_a_prefix_only_where_its_name_must_mark_it_as_tests(example, new):
    sources = [f"{name}.{new[-2:]}" for name in ("cart", "fee")]
    assert place_for(sources[1], {example: 0}, sources) == (new, example)


def test_a_file_that_declares_with_var_gets_no_newer_syntax():
    files = {
        "fee.js": "exports.fee = function (n) {\n  return n + 1\n}\n",
        "test/a.js": "var assert = require('assert')\n",
    }
    codebase = Codebase(["fee.js"], {name: text.encode() for name, text in files.items()}.get)
    source, tests = map(codebase.file, files)
    home = Home(source, tests.path, tests, codebase, Usage(source, [tests], codebase))
    assert home.reference("fee")[1].text == "var fee = require('../fee.js').fee"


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


def test_each_fault_of_a_line_is_tried_and_proved(world, model):
    source = "def is_free(total: int):\n    return total > 50\n"
    old = "from cart import is_free\n\n\ndef test_free():\n    assert is_free(99)\n"
    project(world, source, old)
    tests = {"fifty": "not is_free(50)", "more": "is_free(51)"}
    model.script("".join(f"def test_for_{name}():\n    assert {check}\n\n\n" for name, check in tests.items()))
    caught = {item["goal"]["test"]: item["goal"]["faults"][0]["after"] for item in proposals(world)["change"]["items"]}
    assert caught == {"test_for_fifty": "return total >= 50", "test_for_more": "return total > 51"}


def test_a_function_with_more_to_catch_goes_first_and_of_two_alike_the_public_one(world):
    body = "(n):\n    if n > 1:\n        return n * 2\n    return n - 3\n\n\n"
    source = f"def _inner{body}def name():\n    return _inner(1)\n\n\ndef outer{body}"
    project(world, source, NOTHING)
    assert [one.partition("::")[2] for one in states(world, "add-tests")] == ["outer", "_inner", "name"]


def test_the_model_is_not_asked_about_what_an_earlier_new_test_catches(world, model):
    source = "def _tax(n):\n    return n\n\n\ndef gross(n):\n    return n * 2 + _tax(n) - 1\n"
    source += "".join(f"\n\ndef net{number}(n):\n    return n * 2 + 1\n" for number in range(9))
    project(world, source, NOTHING)
    world.configure({"concurrency": 1})
    model.script(lambda request: "def test_it_is_right():\n    assert {}(5) == {}".format(*asked_for(request)))
    change = proposals(world)["change"]
    assert len(change["items"]) == 10 and not any("No test runs `_tax`" in material(one) for one in model.requests)
    world.cli("reject", change["id"])
    assert states(world, "add-tests")[f"{SOURCE}::_tax"] == "due"


def asked_for(request):
    name = re.findall(r"def (gross|net\d)", material(request))[0]
    return name, 14 if name == "gross" else 11


def test_a_file_that_cannot_be_imported_or_whose_tests_cannot_run_gets_no_request(world):
    fee, skipped = "def fee(n):\n    return n + 1\n", "import pytest\n\npytest.importorskip('absent')\n\n\n"
    files = {"src/cart copy.py": fee, "src/tax.py": fee, "src/till.py": fee, "tests/test_till.py": ""}
    project(world, **files, **{"tests/test_tax.py": f"{skipped}def test_fee():\n    assert 1\n"})
    standing = [states(world, "add-tests")[f"src/{name}.py::fee"] for name in ("cart copy", "tax", "till")]
    assert standing == ["left_out", "left_out", "due"]


@pytest.mark.parametrize(("error", "is_meant"), [("EmptyCartError", True), ("KeyError", False), ("OSError", False)])
def test_a_test_may_expect_an_error_of_the_projects_own_that_is_raised_elsewhere(error, is_meant):
    composer = composer_for(
        "class EmptyCartError(Exception):\n    pass  # class OSError\n\n\ndef pay(cart):\n    return cart.take()\n"
    )
    reply = f"def test_an_empty_cart():\n    with pytest.raises({error}):\n        pay(Cart())\n"
    assert (composer.flaw(composer.whole(*composer.reader.read(reply).tests[0])) is None) is is_meant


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


def test_a_second_try_shows_the_first_answer_and_every_fault(world, model):
    project(world, "class Fee:\n    def __len__(self):\n        return abs(self.size)\n", NOTHING, tries=2)
    vain = "def test_a_size_is_kept():\n    fee = Fee()\n    fee.size = 2\n    assert fee.size == 2"
    model.script(vain)
    world.run("gate_failed", lane="add-tests")
    first, second = ([one["content"] for one in request["messages"]] for request in model.requests)
    assert "becomes" not in first[1] and "becomes `return None`" in second[1] and second[2] == vain


def test_calls_with_their_results_do_not_share_the_object_that_was_offered():
    composer = composer_for("class Cart:\n    def add(self, n):\n        self.n += n\n        return self.n\n")
    calls = composer.reader.read("cart.add(1) == 1\ncart.add(2) == 2").calls
    assert str(calls[1]) == "cart = Cart()\ncart.add(2)"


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
