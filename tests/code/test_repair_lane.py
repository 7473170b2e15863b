"""`format: code` and the lane `repair-code`, through the installed command, with a scripted model."""

import subprocess
import sys

import pytest

from tests.support.model_server import Reply, event, hesitant
from tests.support.projects import OUR_PYTHON, add_lane

LANE = "repair-code"
PRICES = '''"""Prices."""

RATE = 20


def with_tax(net):
    """The price once tax is added."""
    return net - net * RATE // 100


def total(prices):
    return sum(with_tax(price) for price in prices)


def label(price):
    return f"${price}"
'''
MENDED = PRICES.replace("net - net", "net + net")
RIGHT = "def with_tax(net):\n    return net + net * RATE // 100"
WRONG = "def with_tax(net):\n    return net"
TESTS = """import unittest

from shop.prices import {names}


class Prices(unittest.TestCase):
    def test_total(self):
        basket = [10, 20]
        self.assertEqual({call}, 36)
"""
CHATTER = "This version adds the tax to the net price, where the old one took it away, and so the test should pass."


def shop(world, source=PRICES, names="total", call="total(basket)", tries=4, has_pytest=False, **keys):
    tests = TESTS.format(names=names, call=call)
    repo = world.repo({"src/shop/__init__.py": "", "src/shop/prices.py": source, "tests/test_basket.py": tests})
    mounts, env = ([sys.prefix], OUR_PYTHON) if has_pytest else ([], {"PATH": "/usr/bin:/bin"})
    budget = {"tries": tries, "attempts": 1}
    world.configure({"context": 4096})  # As for a small model, which stays long with one definition.
    add_lane(world, LANE, repo, **{"mounts": mounts, "env": {**env, "TEST_TIMEOUT": 2}, "budget": budget, **keys})
    return repo


def proposed_file(world, repo, lane=LANE, path="src/shop/prices.py"):
    return repo.blob(world.propose(lane=lane)["branch"], path)


def prompts(model):
    return [request["messages"][1]["content"] for request in model.requests]


@pytest.mark.parametrize("has_pytest", [False, True])
def test_tries_spread_to_a_fault_that_the_test_does_not_name(world, model, has_pytest):
    def reply(request):
        is_shown = "return net - net" in request["messages"][1]["content"]
        return f"Sure:\n```python\n{RIGHT}\nprint(with_tax(1))\n```\n{CHATTER}" if is_shown else "I see no bug."

    repo = shop(world, has_pytest=has_pytest)
    model.script(reply)
    world.cli("accept", world.propose(lane=LANE)["id"])
    assert repo.read("src/shop/prices.py") == MENDED
    for shown in ("The price once tax is added.", "RATE = 20", "basket = [10, 20]", "24 != 36"):
        assert shown in prompts(model)[-1]
    assert not any("def label" in prompt for prompt in prompts(model))


def test_a_copy_and_a_repeat_are_not_tested_and_each_try_is_fresh(world, model):
    shop(world, names="with_tax", call="with_tax(30)")
    model.script("def with_tax(net):\n  return net-net*RATE//100  # Fixed.", WRONG, WRONG, "def with_tax(net:")
    run = world.run("gate_failed", lane=LANE)
    [item] = world.events(run, "run.item")
    assert item["losses"] == {"(format)": 2, "tests": 2}
    assert [len(request["messages"]) for request in model.requests] == [2] * 4
    assert ["return net - net" in prompt for prompt in prompts(model)[:3]] == [True, True, False]
    assert {request["presence_penalty"] for request in model.requests} == {0}


def test_the_right_line_of_a_wrong_rewrite_is_tried_alone(world, model):
    repo = shop(world, names="with_tax", call="with_tax(30)")
    model.script(RIGHT.replace("\n", "\n    net = str(net)\n"))
    assert proposed_file(world, repo).decode() == MENDED
    assert len(model.requests) == 1


def test_a_rewrite_that_passes_lands_whole(world, model):
    repo = shop(world, names="with_tax", call="with_tax(30)")
    model.script(whole := RIGHT.replace("\n", "\n    assert isinstance(net, int)\n"))
    assert whole.partition("\n")[2] in proposed_file(world, repo).decode()


def copied(sign, rate=" RATE"):
    return hesitant("def with_tax(net):\n   ", " return", " net", sign, " net", " *", rate, " //", " 100")


def test_a_word_that_the_model_nearly_wrote_is_tried_within_the_same_try(world, model):
    repo = shop(world, names="with_tax", call="with_tax(30)", tries=1)
    model.script(copied({" -": -0.1, " *": -2, " +": -3}))
    run = world.run("proposed", lane=LANE)
    assert repo.blob(repo.branches()[0], "src/shop/prices.py").decode() == MENDED
    assert [one["status"] for one in world.events(run, "run.gate") if one["gate"] == "tests"] == ["fail", "pass"]
    assert len(model.requests) == 1


def test_a_guess_that_loops_is_not_waited_for(world, model):
    source = "def with_tax(net):\n    while net < 34:\n        net += 2\n    return net\n"
    shop(world, source, "with_tax", "with_tax(30)", tries=1, env={"PATH": "/usr/bin:/bin", "TEST_TIMEOUT": 600})
    start = "def with_tax(net):\n   ", " while", " net", " <", " ", {"34": 0, "36": -3}, ":\n       ", " net"
    model.script(hesitant(*start, {" +=": 0, " -=": -1}, " 2", "\n   ", " return", " net"))
    run = world.run("proposed", lane=LANE)
    first, second = (one for one in world.events(run, "run.gate") if one["gate"] == "tests")
    assert (first["status"], second["status"]) == ("fail", "pass")
    assert "did not finish in 0.5" in str(first)


@pytest.mark.parametrize(
    "refusal",
    [
        Reply(status=400, body={"error": {"message": "Requested logprobs of 10, greater than max allowed: 0"}}),
        Reply(chunks=[event(error={"message": "the engine has died"})]),
    ],
)
def test_a_server_that_will_not_tell_its_doubts_is_asked_twice(world, model, refusal):
    shop(world, names="with_tax", call="with_tax(30)")
    model.script(refusal, WRONG, refusal, WRONG, RIGHT)
    world.run("proposed", lane=LANE)
    assert ["logprobs" in request for request in model.requests] == [True, False, True, False, False]


def test_a_passing_fault_does_not_cost_the_night_its_guesses(world, model):
    shop(world, names="with_tax", call="with_tax(30)")
    model.script(Reply(chunks=[event(error={"message": "out of memory"})]), WRONG, RIGHT)
    world.run("proposed", lane=LANE)
    assert ["logprobs" in request for request in model.requests] == [True, False, True]


def test_doubts_of_another_shape_do_not_spoil_a_reply(world, model):
    shop(world, names="with_tax", call="with_tax(30)")
    shapes = [
        "yes",
        {"content": None},
        {"content": [{"token": 1}]},
        {"content": [{"token": "a", "top_logprobs": [{}]}]},
    ]
    model.script(Reply(chunks=[*(event({}, logprobs=shape) for shape in shapes), event({"content": RIGHT}, "stop")]))
    world.run("proposed", lane=LANE)


def test_a_name_that_the_base_lacks_is_added(world, model):
    repo = shop(world, MENDED, names="doubled", call="doubled(18)")
    model.script("def doubled(price):\n    return 2 * price")
    assert proposed_file(world, repo).decode() == f"{MENDED}\n\ndef doubled(price):\n    return 2 * price\n"
    assert "`doubled` is missing" in prompts(model)[0] and "doubled(18)" in prompts(model)[0]


def test_a_whole_definition_is_taken_from_a_reply_that_was_cut_off(world, model):
    repo = shop(world, names="with_tax", call="with_tax(30)")
    cut = [Reply(text, finish="length") for text in ("", "def with_tax(net):\n    return 36", f"{RIGHT}\nThis ver")]
    model.script(*cut)
    assert proposed_file(world, repo).decode() == MENDED
    # The first reply was all thought, so the cap was lifted.
    assert model.requests[0]["max_tokens"] < 500 < model.requests[1]["max_tokens"]


def test_only_inputs_are_suspected(world, model):
    shop(world, inputs=["src/shop/__init__.py"])
    assert "reach no definition" in world.cli("run", LANE, code=None).stdout
    assert not model.requests


def test_with_inputs_alone_the_item_is_the_file(world, model):
    def saved(text):
        return f"# café\n{text}".replace("\n", "\r\n").encode("latin-1")

    repo = world.repo({"prices.py": saved(PRICES), "empty.py": "", "fine.py": "def fine():\n    return 1\n"})
    world.gate("ok", "true")
    world.transform(repo, inputs=["*.py"], format="code")
    model.script(f"Here:\n{RIGHT}\nRATE = 0\ndef fine():\n  return 1\n{CHATTER}")
    proposal = world.propose()
    assert repo.git("diff", "--name-only", "main", proposal["branch"]) == "prices.py"
    assert repo.blob(proposal["branch"], "prices.py") == saved(MENDED)
    assert len(model.requests) == 2


def test_a_finding_shows_the_definition_at_its_line(world, model):
    repo = world.repo({"prices.py": PRICES})
    finding = '{"id": "sign", "text": "The sign is wrong.", "files": ["prices.py"], "line": 8}'
    world.gate("ok", "true")
    world.transform(repo, inputs=["*.py"], format="code", each={"command": ["echo", finding]})
    model.script(RIGHT)
    assert proposed_file(world, repo, "lane", "prices.py").decode() == MENDED
    assert "The sign is wrong." in prompts(model)[0] and "def total" not in prompts(model)[0]


def test_a_task_may_ask_for_a_new_definition(world, model):
    repo = world.repo({"prices.py": PRICES, "TODO.md": "- [ ] Add a function `free`.\n"})
    world.gate("ok", "true")
    world.transform(repo, inputs=["*.py"], format="code", each={"checklist": "TODO.md"})
    model.script("def free():\n    return 0\n\ndef main():\n    print(free())")
    assert proposed_file(world, repo, "lane", "prices.py").decode() == f"{PRICES}\n\ndef free():\n    return 0\n"


def test_the_demo_shows_a_repair_and_keeps_off_the_state_of_another_workspace(world, model):
    world.cli("status")  # The state folder now belongs to this workspace.
    model.script(
        "def is_even(n):\n    return n % 2 == 0\n\ndef average(numbers):\n    return sum(numbers) / len(numbers)\n\n"
        "def factorial(n):\n    return math.factorial(n)"
    )
    told = world.cli("demo", "--repair", "--url", model.url, env={"PATH": "/usr/bin:/bin:" + world.env["PATH"]}).stdout
    assert "+    return n % 2 == 0" in told and told.count("passed") >= 3
    steps = told.rpartition("Try:")[2].strip().split("\n")[:2]
    assert "diff --git" in subprocess.check_output(" && ".join(steps), shell=True, env=world.env, text=True)
