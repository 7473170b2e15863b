"""Many small items, each its own proposal, with fresh tries."""

import json

import pytest

from harness.formats import checklist, findings
from harness.work.formats.text import unwrapped
from tests.support.model_server import Reply, call, event, material
from tests.support.world import write


def states(world):
    return {item["id"]: item["state"] for item in world.json("items", "lane")}


def lines(*entries):
    return "".join(f"{entry if isinstance(entry, str) else json.dumps(entry)}\n" for entry in entries)


def writes_its_file(request):
    """An agent that writes the file that its item names, and is done."""
    if request["messages"][-1]["role"] == "tool":
        return "Done."
    asked = request["messages"][1]["content"].partition("The person asks for this:")[2]
    return call("write_file", path=f"src/{(asked or material(request)).split()[0]}.py", content="new\n")


@pytest.fixture
def backlog(world, model, code):
    entries = [{"id": name, "text": f"{name} is wanted", "files": [f"src/{name}.py"]} for name in "abc"]
    code.commit({"backlog": lines(*entries)})
    world.agent(code, each={"command": ["cat", "backlog"]}, writes=["{files}"])
    model.script(writes_its_file)
    return code


def test_each_item_is_its_own_proposal_and_sees_only_its_own_text(world, model, backlog):
    world.gate("ok", 'test "$(cat "$HARNESS_CHANGED")" = "src/$HARNESS_ITEM.py"')
    assert len(world.run("proposed")["proposals"]) == 3
    queue = {one["items"][0]["id"]: one for one in world.json("queue")}
    assert {name: (one["title"], one["files"]) for name, one in queue.items()} == {
        name: (f"{name} is wanted", [f"src/{name}.py"]) for name in "abc"
    }
    assert all(json.dumps(request).count("is wanted") == 1 for request in model.requests)
    world.cli("accept", queue["a"]["id"])
    world.cli("reject", queue["b"]["id"], "--reason", "Not so.")
    assert states(world) == {"a": "accepted", "b": "rejected", "c": "pending"}
    assert "Not so." in world.cli("items", "lane").stdout
    model.script("unasked")
    world.run("no_change")
    assert model.requests == []
    backlog.git("reset", "--hard", "HEAD~")
    assert states(world)["a"] == "due"


def test_an_item_is_held_to_its_files_and_parked_after_three_runs(world, model, backlog):
    world.agent(backlog, each={"command": "head -1 backlog"}, writes=["{files}"], budget={"attempts": 1})
    for _ in range(3):
        model.script(call("write_file", path="src/b.py", content="x\n"), "Done.")
        assert "outside the lane's writes" in world.run("gate_failed")["reason"]
    [item] = world.json("items", "lane")
    assert item["state"] == "parked" and "outside" in item["reason"]
    [advice] = [notice["next"] for notice in world.json("status")["notices"] if notice["kind"] == "parked"]
    model.script(writes_its_file)
    assert "proposed" in world.cli(*advice.split()[1:]).stdout
    assert "no item nope" in world.cli("run", "lane", "--item", "nope", code=2).stderr


@pytest.mark.parametrize("keys", [{"max_pending": 2}, {"budget": {"items": 2}}])
def test_no_model_is_called_for_an_item_that_has_no_room(world, model, backlog, keys):
    world.agent(backlog, each={"command": "cat backlog"}, **keys)
    assert len(world.run("proposed")["proposals"]) == 2
    assert (len(model.requests), states(world)["c"]) == (4, "due")


def test_an_accepted_finding_that_goes_and_comes_back_is_new(world, model, code):
    world.agent(code, each={"command": f"test -e src/a.py || echo '{json.dumps({'id': 1, 'text': 'a'})}'"})
    model.script(writes_its_file)
    world.cli("accept", world.propose()["id"])
    world.run("no_change")
    assert states(world) == {"1": "accepted"}
    code.git("rm", "-q", "src/a.py")
    code.git("commit", "-qm", "Break it again")
    world.run("proposed")


def test_a_malformed_line_is_named_and_loses_no_other_item(world, backlog):
    backlog.commit({"backlog": lines({"id": "a", "text": "a"}, "{oops", "", {"id": "b", "text": "b"})})
    world.agent(backlog, each={"command": "cat backlog"})
    run = world.run("proposed")
    assert len(run["proposals"]) == 2 and "line 2 (it is not JSON" in run["reason"]
    world.agent(backlog, each={"command": "echo broken >&2; exit 1"})
    assert "exited 1: broken" in world.run("failed")["reason"]


@pytest.mark.parametrize(
    "line",
    ["[]", '{"text": "x"}', '{"id": "a"}', '{"id": "a\\nb", "text": "x"}', '{"id": 2, "text": "x", "files": "a"}'],
)
def test_what_is_no_item(line):
    first, second = findings.read(f'{{"id": 1, "text": "x"}}\n{line}')
    assert (first.id, second.place) == ("1", "line 2")


def test_a_sarif_finding_keeps_its_id_when_its_line_moves():
    def read(*at):
        def result(line):
            place = {"artifactLocation": {"uri": "file:///repo/my%20app.py"}, "region": {"startLine": line}}
            return {"ruleId": "F401", "message": {"text": "unused"}, "locations": [{"physicalLocation": place}]}

        return list(findings.read(json.dumps({"runs": [{"results": [*map(result, at), {}]}]}, indent=1)))

    (first, second, broken), (moved, _) = read(3, 9), read(5)
    assert (first.text, first.files, first.line) == ("F401: unused", ("/repo/my app.py",), 3)
    assert moved.id == first.id != second.id and broken.place == "result 3"


def test_the_open_boxes_of_a_checklist():
    text = "- [ ] One\n  and more\n  - a note\n  - [ ] Two\n* [x] Done\n\n```\n- [ ] Code\n```\n1. [ ] Three\n- [ ]\n"
    assert [(box.title, box.text) for box in checklist.boxes(text) if box.is_open] == [
        ("One and more", "One\nand more\n  - a note"),
        ("Two", "Two"),
        ("Three", "Three"),
    ]


def test_requests_come_before_the_checklist_which_is_never_edited(world, model, code):
    code.commit({"TODO.md": "# Tasks\r\n- [ ] b now\r\n- [x] z\r\n- [ ] c later\r\n"})
    world.agent(code, each={"checklist": "TODO.md", "asked": True}, writes=["*"], budget={"items": 2, "attempts": 1})
    asked = world.json("ask", "lane", "a please")["id"]
    model.script(writes_its_file)
    world.run("proposed")
    assert sorted(one["title"] for one in world.json("queue")) == ["a please", "b now"]
    before = states(world)
    code.commit({"TODO.md": "- [ ] c later\n\n- [ ] b now\n"})
    assert states(world) == before and before[asked] == "pending"
    model.script(call("write_file", path="TODO.md", content="- [x] c later\n"), "Done.")
    assert "TODO.md" in world.run("gate_failed")["reason"]


def test_an_agent_takes_one_input_at_a_time(world, model, notes):
    def edit(request):
        is_done = request["messages"][-1]["role"] == "tool"
        return "Done." if is_done else call("execute_code", command=f"echo more >> {material(request)}")

    world.agent(notes, inputs=["*.md"], writes=["{files}"])
    model.script(edit)
    world.cli("accept", *world.run("proposed")["proposals"])
    assert (notes.read("a.md"), states(world)) == ("alpha\nmore\n", {"a.md": "accepted", "b.md": "accepted"})


def test_a_transform_rewrites_the_file_that_an_item_names(world, model, notes):
    item = json.dumps({"id": "x", "text": "Shout.", "files": ["b.md"]})
    world.transform(notes, each={"command": ["echo", item]})
    model.script(lambda request: material(request).upper())
    assert notes.blob(world.propose()["branch"], "b.md") == b"BETA\n"
    assert "Shout." in model.requests[0]["messages"][1]["content"]


def test_tries_are_fresh_and_varied_and_go_round_the_items(world, model):
    repo = world.repo({f"{n}.md": f"{n}\n" for n in range(4)})
    world.configure({"concurrency": 1})
    world.live_gate()
    world.transform(repo, budget={"tries": 3, "attempts": 1})
    model.script(lambda request: "fine" if material(request) == "3" and "seed" in request else "BAD")
    run = world.run("proposed")
    order = [material(request) for request in model.requests]
    assert sorted(order[:4]) == list("0123") and sorted(order) == list("00011122233")
    assert all(len(request["messages"]) == 2 and "BAD" not in str(request) for request in model.requests)
    assert len({(one["temperature"], one.get("seed")) for one in model.requests if material(one) == "0"}) == 3
    assert len(world.events(run, "run.gate")) == 5, "an identical candidate is gated once"
    world.cli("accept", *run["proposals"])
    funnel = world.json("status")["lanes"][0]["funnel"]
    assert [funnel[key] for key in ("items", "tries", "passed", "accepted", "loss")] == [4, 11, 1, 1, "the gate ok"]
    assert "the gate ok  → raise budget.tries" in world.cli("status").stdout


def test_a_hard_item_does_not_keep_the_last_place_in_the_queue(world, model, code):
    code.commit({"TODO.md": "- [ ] Hard\n- [ ] Easy\n"})
    world.live_gate()
    model.script(lambda request: "BAD" if material(request) == "Hard" else "fine")
    budget = {"tries": 20, "attempts": 1}
    world.transform(code, each={"checklist": "TODO.md"}, inputs=None, landing="inbox", max_pending=1, budget=budget)
    world.run("proposed")
    assert list(map(material, model.requests)) == ["Hard", "Easy"]


@pytest.mark.parametrize(("faults", "outcome"), [(1, "proposed"), (2, "failed")])
def test_a_fault_of_the_server_costs_a_try_and_two_in_a_row_end_the_item(world, model, notes, faults, outcome):
    world.transform(notes, inputs=["a.md"], budget={"tries": 5})
    model.script(*[Reply(chunks=[event(error={"message": "out of memory"})])] * faults, "new")
    world.run(outcome)
    assert len(model.requests) == 2


def test_the_items_of_several_repos_are_told_apart(world, notes):
    other = world.repo({"a.md": "alpha\n"}, "other")
    world.transform([notes, other], inputs=["a.md"])
    rows = [line.split()[:2] for line in world.cli("items", "lane").stdout.splitlines()]
    assert rows == [["repo", "id"], [str(notes.path), "a.md"], [str(other.path), "a.md"]]


def test_an_agents_next_try_starts_from_a_clean_tree(world, model, code):
    world.gate("ok", "! test -e src/bad.py")
    world.agent(code, budget={"tries": 2, "attempts": 1})
    bad, good = (call("write_file", path=f"src/{name}.py", content="x\n") for name in ("bad", "good"))
    model.script(bad, "Done.", good, "Done.")
    assert world.propose()["files"] == ["src/good.py"]
    assert model.requests[2]["messages"] == model.requests[0]["messages"]


def test_a_candidate_that_hangs_a_gate_costs_only_its_try(world, model, notes):
    world.gate("ok", "! grep -q loop a.md || sleep 60", timeout="2s")
    world.transform(notes, inputs=["a.md"], budget={"tries": 2})
    model.script("loop", "fine")
    world.run("proposed")


def test_each_item_has_its_own_tokens(world, model, backlog):
    def costly(request):
        reply = writes_its_file(request)
        reply = Reply(reply) if isinstance(reply, str) else reply
        reply.usage = {"prompt_tokens": 390, "completion_tokens": 10}
        return reply

    world.agent(backlog, each={"command": "cat backlog"}, budget={"tokens": 1000})
    model.script(costly)
    run = world.run("proposed")
    assert (len(run["proposals"]), run["tokens"]) == (3, 2400)


@pytest.mark.parametrize(
    ("reply", "source", "written"),
    [
        ("```python\nx = 1\n```", "x = 0\n", "x = 1"),
        ('<data from="a.md">\n```\nx\n```\n</data>\n', "y\n", "x"),
        ("```markdown\nText\n```sh\nls\n```\n```", "Old\n", "Text\n```sh\nls\n```"),
        ("```\nx\n```", "```\ny\n```\n", "```\nx\n```"),
        ("```\na\n```\nand\n```\nb\n```", "Old\n", "```\na\n```\nand\n```\nb\n```"),
    ],
)
def test_a_wrapper_is_taken_off_a_text_unless_the_input_had_one(reply, source, written):
    assert unwrapped(reply, source) == written


def test_no_tasks_to_draft_is_no_change(world, model, code):
    world.cli("init", "--lane", "draft-tasks", "--repo", code.path)
    model.script({"tasks": []})
    world.run("no_change", lane="draft-tasks")
    assert len(model.requests) == 1


def test_context_and_the_date_go_with_every_item(world, model, notes):
    world.configure(timezone="Pacific/Kiritimati")
    world.transform(notes, context=["other.txt"], output="out/{date}-{name}")
    noon = 1_800_014_400  # 2027-01-15 12:00 UTC
    proposal = world.propose(now=noon)
    assert proposal["files"] == ["out/2027-01-16-a.md", "out/2027-01-16-b.md"]
    told = [request["messages"][1]["content"] for request in model.requests]
    assert ['from="other.txt">\nother' in text and "2027-01-16" in text for text in told] == [True, True]
    world.cli("accept", proposal["id"])
    world.run("no_change", now=noon + 86400)
    write(notes.path, {"new.txt": "uncommitted"})
    world.transform(notes, context=["new.txt"])
    assert "new.txt" in world.run("refused")["reason"]


def test_the_deadline_does_not_cut_an_effect_that_has_begun(world, model):
    effect = {"command": "sleep 3; cat > sent"}
    keys = {"tools": ["search"], "landing": "inbox", "writes": None, "reversibility": "R2"}
    world.agent(None, effect=effect, budget={"time": "5s"}, **keys)
    world.cli("approve", "lane", "--yes")
    model.script(Reply("A report.", delay=2.5))
    world.run("succeeded")


def test_after_an_effect_has_failed_no_other_is_begun(world, model, backlog):
    effect = {"command": 'cat >> "$HOME/sent"; sleep 1; exit 69'}
    keys = {"inputs": None, "landing": "inbox", "reversibility": "R2"}
    world.transform(backlog, each={"command": "cat backlog"}, effect=effect, **keys)
    world.cli("approve", "lane", "--yes")
    model.script(lambda request: material(request)[0])
    world.run("failed")
    assert len((world.home / "sent").read_text()) == 1


def test_an_item_whose_output_is_taken_is_left_out_and_holds_up_no_other(world, model, notes):
    items = lines(*({"id": name, "text": "Do it.", "files": [f"{name}.md"]} for name in "ab"))
    notes.commit({"backlog": items, "a.txt": "mine\n"})
    world.transform(notes, each={"command": "cat backlog"}, output="{stem}.txt")
    assert "a.txt exists" in world.run("proposed")["reason"] and len(model.requests) == 1


def test_a_rejected_finding_that_goes_and_comes_back_is_new(world, model, backlog):
    world.agent(backlog, each={"command": "test -e mended || head -1 backlog"})
    world.cli("reject", world.propose()["id"])
    backlog.commit({"mended": ""})
    world.run("no_change")
    backlog.git("revert", "--no-edit", "HEAD")
    assert states(world) == {"a": "due"}


@pytest.mark.parametrize(
    ("steps", "state"),
    [
        ([("mv", "src/app.py", "src/moved.py")], "accepted"),
        ([("revert", "--no-commit", "HEAD")], "due"),
        ([("reset", "--hard", "HEAD~"), ("add", "src/app.py")], "due"),
        ([("reset", "--soft", "HEAD~"), ("add", "src/app.py")], "accepted"),
    ],
)
def test_a_task_is_done_while_the_base_has_it(world, model, code, steps, state):
    code.commit({"TODO.md": "- [ ] Say 42\n", "src/app.py": "41\n1\n2\n3\n4\n5\n"})
    world.agent(code, each={"checklist": "TODO.md"})
    model.script(call("edit_file", path="src/app.py", old="41", new="42"), "Done.")
    world.cli("accept", world.propose()["id"])
    for step in steps:
        if step[0] == "add":
            write(code.path, {"src/app.py": code.read("src/app.py") + "6\n"})
        code.git(*step)
    code.git("commit", "-qm", "Go on")
    assert list(states(world).values()) == [state]
