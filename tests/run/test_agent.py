import json
import subprocess
import sys

import pytest

from tests.support.model_server import Reply, call

EDIT = call("edit_file", path="src/app.py", old="41", new="42")


@pytest.fixture
def editable(world, code):
    """A virtual environment in which the repo's own `src` is installed, as `pip install -e` leaves it."""
    code.commit(
        {".gitignore": ".venv/\n", "tests/test_app.py": "from app import answer\nassert answer() == 42, 'not 42'\n"}
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", code.path / ".venv"], check=True)
    (next(code.path.glob(".venv/lib/*/site-packages")) / "app.pth").write_text(f"{code.path}/src\n")
    world.gate("tests", ["python", "tests/test_app.py"])
    world.agent(code, gates=["tests"], when="gates_fail", mounts=[".venv"], env={"PATH": ".venv/bin:/usr/bin:/bin"})
    return code


def test_a_failing_test_is_repaired_through_an_editable_install(world, model, editable):
    wrong, right = (call("edit_file", path="src/app.py", old=old, new=new) for old, new in (("41", "40"), ("40", "42")))
    model.script(
        call("read_file", path="src/gone.py"),
        wrong,
        "Done.",
        right,
        call("execute_code", command="python tests/test_app.py"),
        "Now done.",
    )
    proposal = world.propose()
    messages = model.requests[-1]["messages"]
    assert "not 42" in messages[1]["content"]
    assert [message["role"] for message in messages].count("system") == 1
    assert "exited 0" in model.tool_results()[-1]
    assert all(
        later["messages"][: len(one["messages"])] == one["messages"]
        for one, later in zip(model.requests, model.requests[1:], strict=False)
    )
    assert (proposal["files"], world.json("show", proposal["id"])["summary"]) == (["src/app.py"], "Now done.")
    world.cli("accept", proposal["id"])
    model.script("unasked")
    assert "already pass" in world.run("no_change")["reason"]
    assert model.requests == []


def test_a_wrong_repair_fails_though_the_checkout_is_right(world, model, editable):
    (editable.path / "src/app.py").write_text("def answer():\n    return 42\n")
    model.script(call("edit_file", path="src/app.py", old="41", new="43"), "All tests pass!")
    shown = world.cli("show", world.run("gate_failed")["run"]).stdout
    assert all(
        words in shown for words in ("Improve it.", "calls edit_file", "gate tests: fail", "tokens", "+    return 43")
    )
    assert editable.branches() == []


@pytest.mark.parametrize(("gate", "outcome"), [("true", "no_change"), ("false", "gate_failed")])
def test_all_done_with_nothing_done_is_for_the_gates_to_decide(world, model, code, gate, outcome):
    world.gate("ok", gate)
    world.agent(code)
    model.script("All done!")
    world.run(outcome)


def test_the_first_request_is_small_and_holds_only_the_declared_tools(world, model, code):
    world.agent(code, tools=["execute_code", "read_file", "search", "edit_file"])
    world.run("no_change")
    [request] = model.requests
    assert [tool["function"]["name"] for tool in request["tools"]] == [
        "read_file",
        "search",
        "edit_file",
        "execute_code",
    ]
    assert all(tool["function"]["strict"] for tool in request["tools"])
    assert len(json.dumps([request["messages"], request["tools"]])) <= 2500


def test_a_loop_is_stopped_early_and_fifteen_different_calls_are_fine(world, model, code):
    world.agent(code)
    model.script(call("read_file", path="src/app.py"))
    assert "loop" in world.run("failed")["reason"]
    assert len(model.requests) == 5
    model.script(*(call("search", pattern=f"x{n}") for n in range(15)), EDIT, "done")
    world.run("proposed")


@pytest.mark.parametrize("budget", [{"turns": 2}, {"tokens": 300}])
def test_what_is_there_is_judged_when_turns_or_tokens_run_out(world, model, code, budget):
    world.agent(code, budget=budget)
    model.script(EDIT, call("execute_code", command="true"))
    assert world.propose()["files"] == ["src/app.py"]


@pytest.mark.parametrize(
    ("budget", "outcome", "words"),
    [
        ({"turns": 2}, "failed", "2 turns"),
        ({"tokens": 300}, "failed", "300 tokens"),
        ({"time": "3s"}, "timed_out", "3s ran out"),
    ],
)
def test_each_limit_has_its_own_reason_and_the_patch_is_kept(world, model, code, budget, outcome, words):
    world.gate("ok", "false")
    world.agent(code, budget=budget)
    model.script(EDIT, call("execute_code", command="sleep 1"))
    run = world.run(outcome)
    assert words in run["reason"]
    assert "+    return 42" in world.json("show", run["run"])["patch"]


def test_the_same_edit_is_one_proposal_also_after_a_reject_and_a_moved_base(world, model, code):
    code.commit({"src/app.py": "# one\n# two\n" + code.read("src/app.py")})
    world.agent(code)
    model.script(EDIT, "First night.", EDIT, "Second night.", EDIT, "Third night.")
    proposal = world.propose()
    assert proposal["id"] in world.run("no_change")["reason"]
    world.cli("reject", proposal["id"])
    code.commit({"src/app.py": "import os\n" + code.read("src/app.py")})
    world.run("no_change")


def test_a_long_file_is_paged_and_cannot_be_replaced_by_its_top(world, model, code):
    code.commit({"src/long.txt": "a" * 2_500_000 + "b" * 2_500_000})
    world.agent(code)
    path = {"path": "src/long.txt"}
    model.script(
        call("read_file", **path),
        call("read_file", **path, offset=2000),
        call("write_file", **path, content="a"),
        "done",
    )
    world.run("no_change")
    top, later, refusal = model.tool_results()
    assert len(top) < 20_000 and "offset=" in top and "bbbb" in later and "edit_file" in refusal


def test_edits_need_one_match_and_survive_a_parser_that_trims(world, model, code):
    code.commit({"src/dos.py": "if a:\r\n    b = 1\r\n    c = 1\r\n"})
    world.agent(code)
    path = {"path": "src/dos.py"}
    model.script(
        call("edit_file", **path, old="= 1", new="= 2"),
        call("edit_file", **path, old="b = 11", new=""),
        call("edit_file", **path, old="b = 1\n    c = 1", new="b = 2\n    c = 2"),
        call("write_file", path="src/new/x.py", content="x = 1"),
        "done",
    )
    branch = world.propose()["branch"]
    assert "2 times" in model.tool_results()[0] and "nearest text, at line 2" in model.tool_results()[1]
    assert code.blob(branch, "src/dos.py") == b"if a:\r\n    b = 2\r\n    c = 2\r\n"
    assert code.blob(branch, "src/new/x.py") == b"x = 1\n"


def test_listing_and_searching_see_the_worktree_as_it_is(world, model, code):
    world.agent(code)
    model.script(
        call("execute_code", command="echo 'answer = 7' > src/new.py; rm src/app.py"),
        call("list_files", pattern="*.py"),
        call("list_files"),
        call("search", pattern=r"answer = \d", path="src"),
        call("search", pattern="("),
        "done",
    )
    assert world.propose()["files"] == ["src/app.py", "src/new.py"]
    _, listed, everything, found, broken = model.tool_results()
    assert listed == everything and "\nsrc/new.py\ntests/test_app.py\n" in listed
    assert "src/new.py:1:answer = 7" in found and broken.startswith("Error")


def test_a_child_has_a_fresh_context_fewer_tools_and_the_parents_budget(world, model, code):
    world.agent(code, tools=["edit_file", "delegate", "propose_memory"])
    model.script(
        call("delegate", task="Fix it."), call("delegate", task="Again."), call("cronjob"), EDIT, "Fixed.", "done"
    )
    run = world.run("proposed")
    child = model.requests[1]
    assert [tool["function"]["name"] for tool in child["tools"]] == ["edit_file"]
    assert "Improve it." not in json.dumps(child)
    assert [(one["child"], one["status"]) for one in world.events(run, "run.tool")] == [(True, "refused")] * 2 + [
        (True, "ok"),
        (False, "ok"),
    ]
    world.agent(code, tools=["search", "delegate"], budget={"turns": 3})
    model.script(call("delegate", task="Look."), *(call("search", pattern=str(n)) for n in range(9)))
    assert "turns" in world.run("failed")["reason"]
    assert len(model.requests) == 3


def test_a_note_reaches_memory_only_through_accept(world, model, code):
    world.agent(code, tools=["propose_memory"])
    model.script(call("propose_memory", text="Tests are slow."), "done")
    note = world.propose()
    assert note["kind"] == "memory" and not (world.root / "memory").exists()
    world.cli("accept", note["id"])
    model.script(call("propose_memory", text="Tests  are slow."), "done")
    world.run("no_change")
    assert "- Tests are slow." in model.requests[0]["messages"][1]["content"]
    world.cli("undo", note["id"])
    assert (world.root / "memory/lane.md").read_text() == ""


def test_an_inbox_agent_reports_and_its_citations_rest_on_what_it_was_shown(world, model, code):
    world.gate("ok", check="citations")
    world.agent(code, tools=["read_file", "execute_code"], reversibility="R0", landing="inbox", writes=None)
    looks = [
        call("execute_code", command="touch src/x"),
        call("read_file", path="src/gone.py"),
        call("read_file", path="src/app.py"),
    ]
    model.script(*looks, "See src/gone.py.", "See src/app.py:2.")
    assert world.json("show", world.propose()["id"])["text"] == "See src/app.py:2."
    assert "Read-only" in model.tool_results()[0]


def test_an_inbox_lane_needs_no_repo(world, model):
    world.agent(None, tools=["execute_code"], landing="inbox", writes=None, prepare="echo ready")
    model.script(call("execute_code", command="echo $((6 * 7))"), Reply("It is 42."))
    assert world.propose()["repo"] is None
    assert "42" in model.tool_results()[0]


def test_the_file_tools_say_what_will_not_work_and_leave_a_way_out(world, model, code):
    code.commit({"src/long.py": "line\n" * 100, ".gitignore": "*.log\n"})
    world.agent(code)
    model.script(
        call("write_file", path="src/long.py", content="line\n" * 10),
        call("search", pattern="x", path="nowhere"),
        call("write_file", path="src/x.log", content="x"),
        call("write_file", path="NOTES.md", content="x"),
        call("write_file", path="NOTES.md", content=""),
        call("edit_file", path="src/app.py", old="    return 41", new="return 41"),
        "done",
    )
    proposal = world.propose()
    advice = ("edit_file", "no file or folder", "git ignores it", "empty content", "Removed", "Edited")
    assert all(words in result for words, result in zip(advice, model.tool_results(), strict=True))
    assert (proposal["files"], code.blob(proposal["branch"], "src/app.py")) == (
        ["src/app.py"],
        b"def answer():\nreturn 41\n",
    )


def test_the_same_line_added_in_another_place_is_another_change(world, model, code):
    code.commit({"src/app.py": "def f():\n    pass\n\n\ndef g():\n    pass\n"})
    world.agent(code)
    for name in "fg":
        model.script(call("edit_file", path="src/app.py", old=f"{name}():", new=f"{name}():\n    close()"), "done")
        world.cli("reject", world.propose()["id"])
    assert len(world.json("queue", "--all")) == 2
