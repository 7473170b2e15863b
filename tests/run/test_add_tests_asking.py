"""What `add-tests` asks of a model, and how it learns what the model can do."""

import asyncio
import re
import sys
import time

import pytest

from harness.code.writing.prompts import Ask
from harness.work.workers import control_question
from harness.work.workers.track_record import TrackRecord
from tests.support.cart import (
    CART,
    NOTHING,
    RIGHT,
    SOURCE,
    TESTS,
    names_in_the_change,
    project,
    proposals,
)
from tests.support.model_server import Reply, material
from tests.support.projects import OUR_PYTHON, add_lane, states

CONTROL_ANSWERS = "\n".join(f"{call} == {result!r}" for call, result in control_question.RESULTS.items())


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


def test_a_model_is_not_taken_for_weak_while_its_few_tests_all_hold(tmp_path):
    async def asked(record, is_plain):
        async with record.turn(may_wait=True, is_plain=is_plain) as ask:
            return ask

    record = TrackRecord(tmp_path / "record")
    assert [asyncio.run(asked(record, is_plain)) for is_plain in (True, False)] == [Ask.RESULTS, Ask.TESTS]
    for right in (0, 1, 1):
        record.note(right, 0)
        assert asyncio.run(asked(record, is_plain=True)) is Ask.TESTS


@pytest.mark.parametrize(("knows_the_answers", "request_"), [(True, "Close those gaps"), (False, "only the calls")])
def test_a_model_that_seems_weak_is_judged_by_the_control_question(world, model, knows_the_answers, request_):
    project(world, "".join(f"def fee{name}(weight):\n    return weight + 1\n\n\n" for name in "ABC"), NOTHING, tries=2)

    def reply(request):
        is_the_control = control_question.CODE in material(request)
        return CONTROL_ANSWERS if is_the_control and knows_the_answers else "I cannot call feeA, feeB or feeC."

    model.script(reply)
    world.cli("run", "add-tests", code=None)
    asked = [one["messages"][1]["content"] for one in model.requests]
    assert [control_question.CODE in one for one in asked[:4]] == [False, True, False, False]
    assert all(request_ in one for one in asked[2 if knows_the_answers else 3 :])


def test_no_effect_as_a_first_answer_is_believed_if_the_control_question_is_answered(world, model):
    project(world, "class Fee:\n    def __len__(self):\n        return 1\n", NOTHING, tries=2)
    model.script("No effect.", CONTROL_ANSWERS)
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


def test_a_test_that_only_our_own_rules_turn_down_is_not_held_against_the_model(world, model):
    stamped = "\n\ndef fee{0}(weight):\n    return stamp() + weight\n"
    source = "import time\n\n\ndef stamp():\n    return 0 * time.time()\n" + "".join(map(stamped.format, "ABCD"))
    project(world, source, "def test_sum():\n    assert sum([1]) == 1\n")
    tests = "".join(f"def test_{name}_is_the_weight():\n    assert fee{name}(1) == 1\n\n\n" for name in "ABCD")
    model.script(tests)
    assert "through `return 0 * time.time()`" in world.run("no_change", lane="add-tests")["reason"]
    assert not any("turned down" in one["messages"][-1]["content"] for one in model.requests)
    assert all("Close those gaps" in one["messages"][1]["content"] for one in model.requests[1:])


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


def test_a_trusted_model_may_say_that_the_faults_change_nothing(world, model):
    project(world, CART + "\n\ndef vat(net: int):\n    return net // 5\n", tries=2)
    model.script(RIGHT, "No effect.")
    items = world.events(world.run("proposed", lane="add-tests"), "run.item")
    assert "No effect" in model.requests[-1]["messages"][1]["content"]
    assert items and not any(item["losses"] for item in items)


def test_no_calls_are_made_up_for_a_model_that_has_been_right_so_far(world, model):
    project(world)
    model.script("shipping(1) == 5")
    assert [item["goal"]["test"] for item in proposals(world)["change"]["items"]] == ["test_shipping_returns_5_for_1"]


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
    name = next(iter(re.findall(r"def (gross|net\d)", material(request))), "")
    return name, 14 if name == "gross" else 11


def test_a_second_try_shows_the_first_answer_and_every_fault(world, model):
    project(world, "class Fee:\n    def __len__(self):\n        return abs(self.size)\n", NOTHING, tries=2)
    vain = "def test_a_size_is_kept():\n    fee = Fee()\n    fee.size = 2\n    assert fee.size == 2"
    model.script(vain)
    world.run("gate_failed", lane="add-tests")
    first, _control, second = ([one["content"] for one in request["messages"]] for request in model.requests)
    assert "becomes" not in first[1] and "becomes `return None`" in second[1] and second[2] == vain


def fees(names):
    return "".join(f"def fee_{name}(weight):\n    return weight + 1\n\n\n" for name in names)


def asked_about(request):
    return re.findall(r"No test runs `(\w+)`", material(request))


def slow_model(world, model, test_for, places=1):
    """It earns trust by the control question, while the other functions queue up."""

    def reply(request):
        if not (names := asked_about(request)):
            time.sleep(2)
            return CONTROL_ANSWERS
        return "\n\n".join(map(test_for, names))

    world.configure({"concurrency": places})
    model.script(reply)


def right_test(name):
    return f"def test_{name}_adds_one():\n    assert {name}(4) == 5\n"


def test_waiting_functions_of_one_source_share_a_request(world, model):
    project(world, fees("abcdef"), NOTHING, **{"src/tax.py": fees("xy")})
    slow_model(world, model, right_test, places=4)
    world.run("proposed", lane="add-tests")
    tests = [item["goal"] for one in world.json("queue") for item in world.proposal(one["id"])["items"]]
    assert len(tests) == 8 and all(one["faults"][0]["function"] in one["test"] for one in tests)
    parties = [{name[-1] for name in asked_about(request)} for request in model.requests]
    assert 1 < max(map(len, parties)) <= 4 and all(one <= set("abcdef") or one <= set("xy") for one in parties)


def test_a_function_that_a_shared_reply_forgets_is_asked_about_again_alone(world, model):
    project(world, fees("abcd"), NOTHING, tries=2)
    slow_model(world, model, lambda name: "" if name == "fee_c" else f"# No effect: {name}", places=2)
    world.cli("run", "add-tests", code=None)
    again = [one for one in model.requests if "turned down" in one["messages"][-1]["content"]]
    assert ["def fee_c" in material(one) and material(one).count("def fee_") for one in again] == [1]


def test_a_function_gets_the_test_that_a_shared_reply_puts_through_its_caller(world, model):
    source = "def due(n):\n    return cap(n) + 1\n\n\ndef cap(n):\n    if n:\n        return 50\n    return 9\n"
    project(world, fees("a") + source, NOTHING)
    shared = "def test_some():\n    assert due(1) == 51\n\n\ndef test_none():\n    assert due(0) == 10\n"
    slow_model(world, model, lambda name: {"fee_a": right_test(name), "due": shared}.get(name, ""), places=2)
    assert {"test_some", "test_none"} <= names_in_the_change(world)
    assert any({"due", "cap"} <= set(asked_about(one)) for one in model.requests)


def test_a_test_that_fails_elsewhere_is_no_sign_of_a_bug_in_the_function(world, model):
    project(world, fees("ab"), NOTHING)
    stray = "def test_stray():\n    assert sum([1]) == 2\n\n\n"
    slow_model(world, model, lambda name: stray * (name == "fee_b") + right_test(name), places=1)
    assert list(proposals(world)) == ["change"]


def test_a_test_that_breaks_before_it_runs_the_function_is_told_why(world, model):
    project(world, fees("a"), NOTHING, tries=3)
    slow_model(world, model, lambda name: right_test(name).replace("assert fee_a", "assert feea"))
    world.cli("run", "add-tests", code=None)
    assert any("'feea' is not defined" in one["messages"][-1]["content"] for one in model.requests)


PACKING = (
    "def pack(n):\n    return n * 2\n\n\ndef unpack(n):\n    return _third(n)\n\n\ndef _third(n):\n    return n // 3\n"
)


@pytest.mark.parametrize(
    ("title", "suspects"), [("test_pack_can_be_undone", ["pack"]), ("test_round_trip", ["pack", "unpack"])]
)
def test_a_shared_test_that_fails_keeps_all_that_it_runs_from_being_recorded(world, model, title, suspects):
    project(world, fees("a") + PACKING, NOTHING)
    shared = f"def {title}():\n    assert unpack(pack(6)) == 6\n\n\nunpack(12)\n"
    slow_model(world, model, lambda name: {"fee_a": right_test(name), "pack": shared}.get(name, ""), places=2)
    landed = proposals(world)
    assert any({"pack", "unpack", "_third"} <= set(asked_about(one)) for one in model.requests)
    assert not any("pack" in item["id"] for item in landed["change"]["items"])
    reported = [item["id"].partition("::")[2].replace("_third", "unpack") for item in landed["report"]["items"]]
    assert sorted(reported) == suspects


def test_a_proposal_stays_under_thirty_tests_however_many_places_the_model_has(world, model):
    project(world, fees(map(str, range(36))), NOTHING)
    world.configure({"concurrency": 16})
    model.script(lambda request: "\n\n".join(map(right_test, re.findall(r"def (fee_\w+)", material(request)))))
    assert 20 <= len(names_in_the_change(world)) < 30


def test_no_request_is_spent_on_a_file_that_the_queue_has_no_place_for(world, model):
    repo = world.repo({**{f"src/{name}.py": fees([name]) for name in ("cart", "tax", "till")}, TESTS: NOTHING})
    add_lane(world, "add-tests", repo, mounts=[sys.prefix], env=OUR_PYTHON, gates=["tests"], max_pending=2)
    model.script(lambda request: "\n\n".join(map(right_test, re.findall(r"def (fee_\w+)", material(request)))))
    world.run("proposed", lane="add-tests")
    assert (
        len(world.json("queue"))
        == len({name for one in model.requests for name in re.findall(r"def fee_\w+", material(one))})
        == 2
    )


def test_the_private_functions_behind_one_long_entry_share_a_request(world, model):
    notes, names = "    Note: a fee is never negative.\n" * 110, [f"_fee_{name}" for name in "abc"]
    entry = f'def due(weight):\n    """\n{notes}    """\n' + f"    # {'Add them up. ' * 8}\n" * 90
    entry += f"    return [{', '.join(f'{name}(weight)' for name in names)}]\n"
    project(world, fees("abc").replace("def fee", "def _fee") + entry, NOTHING)
    slow_model(world, model, lambda name: f"# No effect: {name}", places=2)
    world.run("no_change", lane="add-tests")
    assert any(len(asked_about(one)) > 1 and len(material(one)) > 13_000 for one in model.requests)
