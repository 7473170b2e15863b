"""How `repair-code` widens its view: from one definition to several, and then to an agent."""

import re
from collections import Counter

import pytest

from harness.policy.ladder import Step, Tried, next_step
from tests.support.model_server import Reply, call, event
from tests.support.projects import add_lane

LANE = "repair-code"
RATES = 'RATES = {\n    "food": 5,\n    "toys": 2,\n}\n'
CART = '''from shop.rates import RATES


class Cart:
    def total(self, kind, net):
        """The price once tax is added."""
        return net - net * RATES[kind] // 100
'''
TEST = """import unittest

from shop.cart import Cart


class Totals(unittest.TestCase):
    def test_total(self):
        self.assertEqual(Cart().total("toys", {net}), {gross})
"""
FIXES = {'"toys": 2,': '"toys": 20,', "net - net": "net + net"}


def shop(world, files=(), tries=6, **keys):
    sources = {"src/shop/__init__.py": "", "src/shop/rates.py": RATES, "src/shop/cart.py": CART}
    repo = world.repo({**sources, "tests/test_cart.py": TEST.format(net=100, gross=120), **dict(files)})
    budget = {"tries": tries, "attempts": 1}
    add_lane(world, LANE, repo, mounts=[], env={"PATH": "/usr/bin:/bin", "TEST_TIMEOUT": 5}, budget=budget, **keys)
    return repo


def fixed(code):
    for old, new in FIXES.items():
        code = code.replace(old, new)
    return code


def mends_what_is_shown(request):
    blocks = re.findall(r"(?ms)^```python\n.*?^```$", request["messages"][1]["content"])
    return "\n\n".join(fixed(block) for block in blocks if fixed(block) != block) or "I see no fault."


def steps(world, run):
    return [one["step"] for one in world.events(run, "run.step")]


def test_the_second_try_mends_a_table_and_a_method_in_two_files(world, model):
    repo = shop(world)
    model.script(mends_what_is_shown)
    run = world.run("proposed", lane=LANE)
    assert steps(world, run) == ["one", "several"]
    wide = model.requests[1]["messages"][1]["content"]
    assert f"`src/shop/rates.py`:\n```python\n{RATES}```" in wide and f"```python\n{CART}```" in wide
    assert "+        return net + net" in wide and "102 != 120" in wide, "It is told what was tried."
    world.cli("accept", world.json("queue")[0]["id"])
    assert (repo.read("src/shop/rates.py"), repo.read("src/shop/cart.py")) == (fixed(RATES), fixed(CART))


def test_the_agent_comes_last_is_told_what_was_tried_and_cannot_change_a_test(world, model):
    repo = shop(world, inputs=["**/*.py"], tools=["read_file", "write_file", "execute_code"])
    actions = [
        call("write_file", path="tests/test_cart.py", content=""),
        call("write_file", path="src/shop/rates.py", content=fixed(RATES)),
        call("write_file", path="src/shop/cart.py", content=fixed(CART)),
        "Mended.",
        call("write_file", path="tests/test_cart.py", content=TEST.format(net=100, gross=120)),
        "Put back.",
    ]
    model.script(lambda request: actions.pop(0) if "tools" in request else f"```python\n{fixed(CART)}```")
    run = world.run("proposed", lane=LANE)
    assert steps(world, run) == ["one", "several", "one", "several", "agent"]
    task = model.requests[-1]["messages"][1]["content"]
    assert "+        return net + net" in task and "102 != 120" in task and "To run the tests: " in task
    assert "tests/test_cart.py: it is outside the lane's writes" in model.requests[-2]["messages"][-1]["content"]
    assert repo.git("diff", "--name-only", "main", repo.branches()[0]).split() == [
        "src/shop/cart.py",
        "src/shop/rates.py",
    ]


def test_a_later_night_begins_with_the_step_that_paid(world, model):
    shop(world)
    model.script(mends_what_is_shown)
    world.run("proposed", lane=LANE)
    world.cli("reject", world.json("queue")[0]["id"])
    world.cli("run", LANE, "--redo", "--dry-run", code=None)
    assert "`src/shop/rates.py`:" in model.requests[2]["messages"][1]["content"]


def climbed(record, tries, is_large=True, seconds=(1, 2, 6)):
    taken, record = Counter(), list(record)
    for _ in range(tries):
        taken[step := next_step(list(Step), taken, record, is_large)] += 1
        record.append(Tried(step, seconds[list(Step).index(step)], False))
    return taken


def test_a_step_that_does_not_pay_gets_only_an_occasional_chance():
    weak = [Tried(Step.ONE, 10, number % 3 == 0) for number in range(90)]
    weak += [Tried(Step.SEVERAL, 80, False)] * 4 + [Tried(Step.AGENT, 500, False)]
    assert climbed(weak, 10, False, (10, 80, 500)) == {Step.ONE: 10}
    taken = climbed(weak, 60, False, (10, 80, 500))
    assert taken[Step.ONE] > 50 and taken[Step.SEVERAL] and taken[Step.AGENT]


def test_a_second_sample_is_judged_with_no_further_request(world, model):
    def two_samples(request):
        texts = ["It looks right.", mends_what_is_shown(request)][: request.get("n", 1)]
        choices = [  # vLLM sends a piece of each sample in turn, and ends each by itself.
            {"index": n, "delta": {"content": text[at : at + 9]}, "finish_reason": None if text[at + 9 :] else "stop"}
            for at in range(0, max(map(len, texts)), 9)
            for n, text in enumerate(texts)
            if text[at:]
        ]
        return Reply(chunks=[event(choices=[one]) for one in choices])

    shop(world, tries=2)
    model.script(two_samples)
    world.run("proposed", lane=LANE)
    assert [request.get("n") for request in model.requests] == [None, 3]


def test_a_server_that_refuses_samples_is_not_asked_for_them_again(world, model):
    refusal = Reply(status=400, body={"error": {"message": "n_cmpl cannot be greater than the number of slots"}})
    shop(world, tries=4)
    model.script(lambda request: refusal if "n" in request else "It looks right.")
    world.run("gate_failed", lane=LANE)
    assert ["n" in request for request in model.requests] == [False, True, False, False, False]


def test_a_function_that_is_longer_than_the_window_is_mended_in_part(world, model):
    padding = ["".join(f"        step_{half}_{n} = {n}\n" for n in range(250)) for half in "ab"]
    cart = CART.replace("        return net - net", f"{padding[0]}        gross = net - net")
    cart += f"{padding[1]}        return gross\n"
    repo = shop(world, {"src/shop/cart.py": cart, "src/shop/rates.py": fixed(RATES)}, tries=30)
    world.configure({"context": 4096})
    model.script(mends_what_is_shown)
    assert repo.blob(world.propose(lane=LANE)["branch"], "src/shop/cart.py").decode() == fixed(cart)


def test_a_model_that_explains_itself_in_a_small_window_gets_room_for_its_code(world, model):
    def talks_first(request):
        text = "Let me trace the failure. " * 150 + f"\n```python\n{fixed(CART)}```"
        most = 3 * request["max_tokens"]
        return Reply(text[:most], finish="length" if len(text) > most else "stop")

    shop(world, {"src/shop/rates.py": fixed(RATES)}, tries=4)
    world.configure({"context": 8192})
    model.script(talks_first)
    world.run("proposed", lane=LANE)


def test_an_item_waits_for_the_proposal_that_mends_it_too(world, model):
    shop(world, {"tests/test_till.py": TEST.format(net=200, gross=240)})
    model.script(mends_what_is_shown)
    run = world.run("proposed", lane=LANE)
    [proposal] = world.json("queue")
    assert max(one["tries"] for one in world.events(run, "run.item")) <= 3
    assert {(one["state"], one["proposal"]) for one in world.json("items", LANE)} == {("pending", proposal["id"])}
    world.cli("reject", proposal["id"])
    assert sorted(one["state"] for one in world.json("items", LANE)) == ["due", "rejected"]


@pytest.mark.parametrize("is_cut_off", [False, True])
def test_a_long_file_is_finished_or_still_due(world, model, is_cut_off):
    def reply(request):
        text = re.search(r"(?s)```python\n.*```", request["messages"][1]["content"])[0].replace("return 1", "return 2")
        return Reply(text[:200], finish="length") if is_cut_off and "def f110" in text else text

    source = "\n\n".join(f"def f{n}():\n    return 1\n" for n in range(120))
    repo = world.repo({"many.py": source})
    world.gate("ok", "true")
    world.transform(repo, inputs=["*.py"], format="code")
    model.script(reply)
    if is_cut_off:
        world.run("gate_failed")
        assert [one["state"] for one in world.json("items", "lane")] == ["due"]
    else:
        assert repo.blob(world.propose()["branch"], "many.py").decode() == source.replace("return 1", "return 2")


@pytest.mark.parametrize(("told", "level"), [(["1,", " 2"], "ok"), (["1,"], "warning"), ([], "warning")])
def test_doctor_says_whether_every_token_has_log_probabilities(world, model, told, level):
    shop(world)
    model.script({"colour": "red"}, "I cannot call a tool.", Reply("1, 2", tokens=[{text: 0} for text in told]))
    checks = [one for one in world.json("doctor", code=None)["checks"] if one["subject"].startswith("model")]
    assert "log probabilities" in checks[-1]["text"] and checks[-1]["level"] == level
    assert "fault" not in {one["level"] for one in checks}


@pytest.mark.parametrize(
    ("keys", "said"),
    [({"tools": ["*"]}, "wildcard"), ({"tools": ["cronjob"]}, "never"), ({"format": "text"}, "no tools")],
)
def test_the_launch_gate_holds_the_agents_tools_to_its_rules(world, keys, said):
    shop(world, **keys)
    told = world.cli("check", code=None)
    assert told.returncode and said in told.stdout + told.stderr


def test_a_server_without_tool_calls_costs_one_try(world, model):
    refusal = Reply(status=400, body={"error": {"message": "qwen does not support tools"}})
    shop(world, tries=14)
    model.script(lambda request: refusal if "tools" in request else "It looks right.")
    taken = steps(world, world.run("gate_failed", lane=LANE))
    assert (len(taken), taken.count("agent")) == (14, 1)


def test_a_repair_of_two_files_can_be_revised(world, model):
    repo = shop(world)
    model.script(mends_what_is_shown)
    proposal = world.propose(lane=LANE)
    world.cli("revise", proposal["id"], "Multiply by the rate first.")
    model.script(lambda request: mends_what_is_shown(request).replace("net * RATES[kind]", "RATES[kind] * net"))
    world.run("proposed", lane=LANE)
    [asked] = [request["messages"][1]["content"] for request in model.requests]
    assert '+    "toys": 20,' in asked and "Multiply by the rate first." in asked
    assert b"net + RATES[kind] * net" in repo.blob(proposal["branch"], "src/shop/cart.py")
