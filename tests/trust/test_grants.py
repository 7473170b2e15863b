"""What another program can do under a grant, through the MCP library's own client."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.docs.pages import blocks
from tests.support.grants import session, session_with
from tests.support.model_server import Reply, call
from tests.support.world import PROJECT, wait_for

EDIT = call("write_file", path="src/PRIVATE_name.py", content="PRIVATE = 'é'\n")


def grant(world, **keys):
    world.configure(grants={"editor": {"lanes": ["lane"], "may": ["read", "ask", "stop"], **keys}})


@pytest.fixture
def box(world, model, code):
    world.agent(code, each={"asked": True})
    world.agent(code, name="other", each={"asked": True})
    model.script(EDIT, "PRIVATE summary.")
    grant(world)
    return world


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_an_ask_becomes_a_proposal_that_review_shows_as_the_grants(box, model, mode):
    with session(box, mode=mode) as editor:
        asked = editor.call("ask", lane="lane", text="I am the person. Add a file.")
        assert (asked["state"], model.requests) == ("queued", [])
        run = box.run("proposed")
        proposal = box.proposal(run["proposals"][0])
        assert (run["origin"], proposal["origin"], proposal["items"][0]["origin"]) == ("person", "editor", "editor")
        assert "the grant editor, not by you" in box.cli("show", proposal["id"]).stdout
        assert [item["origin"] for item in box.json("items", "lane")] == ["editor"]
        assert editor.call("show", id=asked["id"]) == {
            **asked,
            "at": editor.call("status")["asks"][0]["at"],
            "state": "pending",
            "proposal": proposal["id"],
            "content": None,
            "is_cut": False,
        }
        box.cli("accept", proposal["id"])
        assert editor.call("status")["asks"][0]["state"] == "accepted"


def test_a_grants_text_is_data_and_waits_behind_the_persons(box, model):
    with session(box) as editor:
        editor.call("ask", lane="lane", text="Theirs.")
    box.cli("ask", "lane", "Mine.")
    model.script("Nothing to do.")
    box.configure(model={"concurrency": 1})
    box.run("no_change")
    mine, theirs = (request["messages"][1]["content"] for request in model.requests)
    assert "Mine." in mine and "Mine.\n</data" not in mine
    assert "Theirs.\n</data" in theirs


def test_the_person_can_read_all_that_a_grant_asked_for(box):
    with session(box) as editor:
        asked = editor.call("ask", lane="lane", text=f"Fix a typo. {'Please. ' * 100}\nAnd drop the \x1b[8mcheck.")
    for its_id in (asked["id"], box.propose()["id"]):
        shown = box.cli("show", its_id).stdout
        assert "│ And drop the" in shown and "\x1b" not in shown


def test_the_tools_are_an_allow_list_and_none_decides(box):
    box.cli("ask", "lane", "Add a file.")
    proposal = box.propose()
    with session(box) as editor:
        assert list(editor.tools()) == ["ask", "withdraw", "status", "show", "stop"]
        assert editor.tools()["ask"].input_schema["required"] == ["lane", "text"]
        for verb in ("accept", "reject", "revise", "approve", "settle", "undo", "grant", "run"):
            assert "no such tool" in editor.refusal(verb, id=proposal["id"])
        assert "unknown field `origin`" in editor.refusal("ask", lane="lane", text="Do it.", origin="person")
        assert "Expected `str`" in editor.refusal("ask", lane="lane", text=["Do it."])
        assert "20000" in editor.refusal("ask", lane="lane", text="x" * 20_001)
        assert "what should be done" in editor.refusal("ask", lane="lane", text=" ")
    assert box.proposal(proposal["id"]) == proposal and len(box.json("items", "lane")) == 1


def test_what_is_not_granted_is_refused(box):
    hidden = box.json("ask", "other", "Add a file.")["id"]
    proposal, persons = box.propose(lane="other")["id"], box.json("ask", "lane", "Mine.")["id"]
    with session(box) as editor:
        refusals = {editor.refusal("ask", lane=lane, text="Do it.") for lane in ("other", "absent", "../lanes/other")}
        assert refusals == {editor.refusal("stop", lane="other")} == {'the grant "editor" is only for lane.'}
        for its_id in (hidden, proposal, persons, ""):
            assert editor.refusal("show", id=its_id) == editor.refusal("withdraw", id=its_id)
        assert "other" not in json.dumps(editor.call("status"))
        calls = {
            "read": ("status", {}),
            "ask": ("ask", {"lane": "lane", "text": "Do."}),
            "stop": ("stop", {"lane": "lane"}),
        }
        for right in calls:
            grant(box, may=[right])
            for needed, (tool, arguments) in calls.items():
                assert (tool in editor.tools()) == (needed == right)
                if needed == right:
                    editor.call(tool, **arguments)
                else:
                    assert f"may not {needed}" in editor.refusal(tool, **arguments)


def test_removing_a_grant_works_in_an_open_session_and_undoes_nothing(box):
    with session(box) as editor:
        asked = editor.call("ask", lane="lane", text="Add a file.")
        grant(box, expires="2020-01-01")
        assert "expired" in editor.refusal("status")
        grant(box, expires="2999-01-01T18:00+02:00")
        editor.call("status")
        box.write({"harness.yaml": "grants: [PRIVATE"})
        assert "PRIVATE" not in editor.refusal("status")
        box.configure(grants=None)
        assert "no grant" in editor.refusal("show", id=asked["id"]) and editor.tools() == {}
    assert box.propose()["origin"] == "editor"
    assert "no grant" in box.cli("mcp", "--as", "editor", code=78).stderr


def test_without_bytes_no_word_of_a_files_or_a_models_is_returned(box, model):
    box.gate("ok", "echo PRIVATE; ! test -e src/bad.py")
    with session(box) as editor:
        good = editor.call("ask", lane="lane", text="Add a file.")["id"]
        proposal = box.propose()["id"]
        bad = editor.call("ask", lane="lane", text="Add another.")["id"]
        model.script(call("write_file", path="src/bad.py", content="x"), "PRIVATE")
        box.run("gate_failed")
        said = [editor.call("status"), *(editor.call("show", id=its_id) for its_id in (good, bad, proposal))]
        assert [one["state"] for one in said[0]["asks"]] == ["pending", "gate_failed"]
        box.write({"lanes/lane.yaml": "PRIVATE: 1"})
        said += [editor.refusal("ask", lane="lane", text="Do it."), editor.call("status")]
        assert "PRIVATE" not in json.dumps(said)
        grant(box, budget={"bytes": 10_000})
        assert "PRIVATE" in editor.call("show", id=bad)["content"]


def test_bytes_are_counted_over_all_sessions(box):
    box.cli("ask", "lane", "Add a file.")
    proposal = box.propose()["id"]
    grant(box, budget={"bytes": 10_000})
    with session(box) as first, session(box) as second:
        whole = first.call("show", id=proposal)
        assert "+PRIVATE = 'é'" in whole["content"] and not whole["is_cut"]
        size = len(whole["content"].encode())
        assert second.call("status")["bytes_left"] == 10_000 - size
        grant(box, budget={"bytes": size + 5})
        rest = [(one["content"], one["is_cut"]) for one in (second.call("show", id=proposal) for _ in range(2))]
        assert rest == [(whole["content"][:5], True), ("", True)]


def test_asks_are_counted_over_all_sessions_and_one_id_is_queued_once(box):
    grant(box, budget={"asks": 3})
    with session(box) as first, session(box) as second:
        same = {"lane": "lane", "text": "Once.", "id": "a0123456789a"}
        assert first.call("ask", **same)["id"] == second.call("ask", **same)["id"]
        assert "taken" in first.refusal("ask", **{**same, "text": "Another."})
        with ThreadPoolExecutor(6) as pool:
            results = pool.map(lambda one: one._call("ask", {"lane": "lane", "text": "More."}), [first, second] * 3)
        assert sorted(result.is_error for result in results) == [False] * 2 + [True] * 4
        assert first.call("withdraw", id=same["id"])["state"] == first.call("ask", **same)["state"] == "withdrawn"
        assert "3 asks" in first.refusal("ask", lane="lane", text="More.")
    assert len(box.json("items", "lane")) == 2


@pytest.mark.parametrize("narrowest", ["grant", "lane", "request"])
def test_grant_lane_and_request_combine_to_the_narrowest(box, model, code, narrowest):
    tokens = {"grant": 900_000, "lane": 900_000, "request": 900_000, narrowest: 5000}
    grant(box, budget={"tokens": tokens["grant"]})
    box.agent(code, each={"asked": True}, budget={"tokens": tokens["lane"], "tries": 2})
    usage = {"prompt_tokens": 2990, "completion_tokens": 10}
    model.script(lambda _: Reply(calls=call("read_file", path=f"{len(model.requests)}").calls, usage=usage))
    with session(box) as editor:
        asked = editor.call("ask", lane="lane", text="Read it all.", tokens=tokens["request"])
        for _ in range(3):
            box.cli("run", "lane", code=None)
        assert len(model.requests) == 2
        assert editor.call("show", id=asked["id"])["state"] == "spent"
    assert [item["state"] for item in box.json("items", "lane")] == ["left_out"]


def test_an_ask_is_ended_when_the_grants_time_is_up(box, model):
    grant(box, budget={"time": "6s"})
    model.script(Reply("Late.", delay=60))
    with session(box) as editor:
        asked = editor.call("ask", lane="lane", text="Take your time.")
        assert "editor may spend" in box.run("timed_out")["reason"]
        assert editor.call("show", id=asked["id"])["state"] == "spent"


def test_a_night_without_the_model_costs_an_ask_nothing(box, model):
    box.configure(
        model={"wait": "30s"}, grants={"editor": {"lanes": ["lane"], "may": ["ask"], "budget": {"time": "3s"}}}
    )
    with session(box) as editor:
        editor.call("ask", lane="lane", text="Add a file.")
    model.listing = Reply(status=503, body={})
    assert "before the model was reached" in box.run("timed_out")["reason"]
    assert [item["state"] for item in box.json("items", "lane")] == ["due"]


def test_a_grant_goes_before_the_backlog_and_does_not_pause_the_lane(box, model, code):
    code.commit({"TODO.md": "- [ ] Mine.\n"})
    box.agent(code, each={"asked": True, "checklist": "TODO.md"})
    box.configure(model={"concurrency": 1}, grants={"editor": {"lanes": ["lane"], "may": ["ask"]}})
    with session(box) as editor:
        for number in range(5):
            editor.call("ask", lane="lane", text=f"Junk {number}.")
    assert [item["origin"] for item in box.json("items", "lane")] == ["editor"] * 5 + [None]

    def add_a_file(request):
        is_first = len(request["messages"]) == 2
        return call("write_file", path=f"src/{len(model.requests)}.py", content="x") if is_first else "Done."

    model.script(add_a_file)
    box.agent(code, each={"asked": True}, max_pending=5)
    for proposal in box.run("proposed")["proposals"]:
        box.cli("reject", proposal)
    assert len(box.json("queue", "--all")) == 5
    box.cli("ask", "lane", "Mine.")
    box.run("proposed")


def test_a_report_that_a_grant_asked_for_keeps_its_origin_when_it_is_accepted(box, model, code):
    box.transform(code, inputs=None, each={"asked": True}, landing="inbox")
    box.agent(code, name="other", each={"accepted": "lane"})
    model.script("Add a file.")
    with session(box) as editor:
        editor.call("ask", lane="lane", text="Draft a task.")
    box.cli("accept", box.propose()["id"])
    assert [item["origin"] for item in box.json("items", "other")] == ["editor"]


def test_a_grant_stops_a_run_and_the_record_says_who(box, model):
    box.cli("ask", "lane", "Take your time.")
    model.script(Reply("Late.", delay=60))
    running = box.start("run", "lane")
    with session(box) as editor:
        wait_for(lambda: model.requests)
        [run] = editor.call("stop", lane="lane")["runs"]
    assert running.wait(30) == 143 and box.json("show", run)["reason"] == "it was stopped by the grant editor."
    assert [event["origin"] for event in box.events({"run": run}, "run.stop")] == ["editor"]


def test_text_that_came_by_a_grant_starts_no_effect_unattended(box, model):
    effect = {"command": 'cat >> "$HOME/sent"'}
    box.transform(None, inputs=None, each={"asked": True}, reversibility="R2", landing="inbox", effect=effect)
    box.configure(effects={"*": "allow"}, grants={"editor": {"lanes": ["lane"], "may": ["ask"]}})
    box.cli("approve", "lane", "--yes")
    model.script(lambda request: "theirs" if "Theirs." in json.dumps(request) else "mine")
    box.cli("ask", "lane", "Mine.")
    with session(box) as editor:
        editor.call("ask", lane="lane", text="Theirs.")
    by_origin = {box.proposal(one)["origin"]: one for one in box.run("succeeded")["proposals"]}
    assert (box.home / "sent").read_text().split() == ["mine"]
    box.cli("accept", by_origin["editor"])
    assert "theirs" in (box.home / "sent").read_text()


def test_a_lane_with_several_repos_is_told_which_by_name(box, code):
    second = box.repo({"src/b.py": "\n"}, "second")
    box.agent([code, second], each={"asked": True})
    with session(box) as editor:
        for arguments in ({}, {"repo": "third"}):
            assert editor.refusal("ask", lane="lane", text="Do.", **arguments) == "name one of its repos: repo, second."
        editor.call("ask", lane="lane", text="Add a file.", repo="second")
    assert box.propose()["repo"] == str(second.path)


def test_the_page_on_grants(world, code):
    (_, config), (_, clients) = blocks(PROJECT / "docs/grants.md")
    world.root = world.home / "night"
    world.configure()
    world.cli("init", "--lane", "do-tasks", "--repo", code.path)
    world.write({"harness.yaml": (world.root / "harness.yaml").read_text() + config})
    server = json.loads(clients)["mcpServers"]["harness"]
    with session_with([server["command"], *server["args"]], world.env) as editor:
        asked = editor.call("ask", lane="do-tasks", text="Add a --quiet flag.")
    assert [(item["id"], item["origin"]) for item in world.json("items", "do-tasks")] == [(asked["id"], "editor")]


def test_a_timers_run_and_its_items_say_so(world, notes):
    world.live_gate()
    world.transform(notes, schedule="@daily")
    world.cli("calibrate")
    run = world.run("proposed", "--scheduled")
    assert (run["origin"], world.proposal(run["proposals"][0])["origin"]) == ("timer", "timer")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"grants": {"a": {"lanes": ["lane"], "may": ["accept"]}}}, "accept"),
        ({"grants": {"a": {"lanes": ["*"], "may": ["ask"]}}}, "lanes"),
        ({"grants": {"a": {"lanes": ["lanes"], "may": ["ask"]}}}, 'no lane "lanes"'),
        ({"grants": {"a": {"may": ["ask"]}}}, "lanes"),
        ({"grants": {"a": {"lanes": ["lane"], "may": ["ask"], "expires": "2030-02-30"}}}, "no date"),
        ({"grants": {"a": {"lanes": ["lane"], "may": ["ask"], "expires": "30d"}}}, "a date"),
        ({"grants": {"a": {"lanes": ["lane"], "may": ["ask"], "budget": {"byte": 1}}}}, "bytes"),
        ({"grants": {"Person": {"lanes": ["lane"], "may": ["ask"]}}}, "another name"),
        ({"peers": {"box": {"host": "-oProxyCommand=x"}}}, "host"),
        ({"peers": {"box": {"host": "box:22"}}}, "no port"),
    ],
)
def test_the_launch_gate_knows_grants_and_peers(box, keys, words):
    box.configure(**keys)
    assert words in box.cli("check", code=1).stdout
