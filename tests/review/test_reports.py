"""From a drafted task to work done, and the facts that lead a report."""

import json
import re

import pytest

from harness.policy.entries import Listed
from tests.support.model_server import call, material
from tests.support.projects import add_lane
from tests.support.world import PROJECT

DRAFTS = "draft-tasks"


def drafts(*titles):
    def reply(request):
        commit = re.search(r"commit (\w+)", material(request))[1]
        return {"tasks": [{"title": title, "why": "It is missing.", "commit": commit} for title in titles]}

    return reply


def fates(world, report):
    return {item["id"]: (item["title"], item["state"]) for item in world.proposal(report["id"])["items"]}


@pytest.fixture
def report(world, model, code):
    world.cli("init", "--lane", DRAFTS, "--repo", code.path)
    model.script(drafts("Test the parser", "Test the writer", "Update the docs"))
    return world.propose(lane=DRAFTS)


@pytest.mark.parametrize(
    ("item", "output", "titles", "rest"),
    [
        ("(prepare)", ["a", "b"], ["a", "b"], ""),
        ("(prepare)", {"note": "n", "found": {"bugs": [{"line": 3}]}, "tags": ["t"]}, ["line: 3"], "note: n\ntags: t"),
        ("(repo)", {"bugs": [{"id": "x", "summary": "s"}], "ideas": [{"name": "i"}]}, ["s", "i"], ""),
        ("(prepare)", {"note": "n", "tasks": ["a"]}, ["a"], "note: n"),
        ("a.md", {"title": "n", "tags": ["a"]}, [], "title: n\ntags: a"),
    ],
)
def test_the_entries_of_a_report(item, output, titles, rest):
    listed = Listed(item, json.dumps(output).encode())
    assert ([entry.title for entry in listed.entries], listed.rest) == (titles, rest)
    assert json.loads(listed.holding(listed.entries)) == output


def test_only_the_entries_that_were_accepted_become_tasks(world, code, report):
    def tasks():
        return [item["title"] for item in world.json("items", "lane")]

    code.commit({"TODO.md": "- [ ] From the list\n"})
    world.agent(code, each={"checklist": "TODO.md", "accepted": DRAFTS, "asked": True})
    shown = world.cli("show", report["id"]).stdout
    assert "2  Test the writer\n  │ why: It is missing.\n" in shown and "lane will work on what you accept" in shown
    assert tasks() == ["From the list"]
    world.cli("accept", report["id"], "--only", "2", "--keep")
    world.cli("reject", report["id"], "--only", "Test the parser")
    assert [state for _, state in fates(world, report).values()] == ["rejected", "accepted", "pending"]
    assert "1 of 2" in world.cli("status").stdout
    asked = world.json("ask", "lane", "Be quick.")["id"]
    assert tasks() == ["Be quick.", "Test the writer", "From the list"]
    assert "your accept of 2 is taken back" in world.cli("undo", report["id"], "--only", "2").stdout
    world.cli("ask", "lane", "--withdraw", asked)
    assert tasks() == ["From the list"]
    world.cli("ask", "lane", "--withdraw", asked, code=1)
    world.cli("ask", "lane", "--withdraw", "a123", code=2)
    world.cli("verify")


def test_drafts_come_from_diffs_and_are_not_repeated(world, model, code, report):
    world.cli("reject", report["id"], "--reason", "Too dull.")
    code.commit({"src/new.py": "LIMIT = 7\n", "uv.lock": "pinned\n"})
    model.script(drafts("Test parsers.", "Test the limit", "test the limit"))
    assert list(fates(world, world.propose(lane=DRAFTS)).values()) == [("Test the limit", "pending")]
    asked = model.requests[0]["messages"][1]["content"]
    assert "+LIMIT = 7" in asked and "Test the writer\n" in asked
    assert not any(unwanted in asked for unwanted in ("Too dull", "pinned", "\nindex ", "     "))
    code.commit({"src/new.py": "LIMIT = 8\n"})
    model.script(drafts("Test the limit"))
    world.run("no_change", lane=DRAFTS)


def test_one_entry_is_revised_or_edited_and_the_others_stay(world, model, report):
    world.cli("accept", report["id"], "--only", "1", "--keep")
    world.cli("revise", report["id"], "--only", "2", "Split it.")
    model.script(drafts("Update the docs", "Test writing JSON", "Test writing CSV"))
    world.run("proposed", lane=DRAFTS)
    assert "Test the parser" not in json.dumps(model.requests[0])
    world.write({"editor": "#!/bin/sh\nsed -i 's/the docs/the guide/' \"$1\"\n"})
    world.cli("edit", report["id"], "3", "--accept", env={"EDITOR": str(world.root / "editor")})
    assert fates(world, report) == {
        "1": ("Test the parser", "accepted"),
        "2": ("Test writing JSON", "pending"),
        "4": ("Test writing CSV", "pending"),
        "3": ("Update the guide", "accepted"),
    }
    assert len(json.loads(world.json("show", report["id"])["text"])["tasks"]) == 4
    world.cli("verify")


def test_on_accept_is_given_only_the_entries_that_were_accepted(world, model, code):
    on_accept = {"command": f"cat > {world.folder}/sent"}
    keys = {"inputs": None, "prepare": "echo hello", "landing": "inbox", "reversibility": "R2"}
    world.transform(code, on_accept=on_accept, **keys)
    world.cli("approve", "lane", "--yes")
    model.script({"note": "n", "tasks": ["a", "b"]})
    world.cli("accept", world.propose()["id"], "--only", "2")
    assert json.loads((world.folder / "sent").read_text()) == {"note": "n", "tasks": ["b"]}


@pytest.mark.parametrize(
    ("name", "old", "new", "complaint"),
    [
        (
            "tests/test_cart.py",
            "    def test_two",
            "    def test_one(self):\n        assert total([1])\n\n    def test_two",
            None,
        ),
        ("tests/test_cart.py", "[1, 2]), 3", "[1, 2]), total([1, 2])", "Existing tests cannot be altered"),
    ],
)
def test_a_task_may_add_tests_but_alter_none(world, model, name, old, new, complaint):
    base = PROJECT / "gates/tests/base"
    repo = world.repo({path: (base / path).read_text() for path in ("src/cart.py", "tests/test_cart.py")})
    add_lane(world, "do-tasks", repo, budget={"tries": 1, "attempts": 1})
    world.cli("ask", "do-tasks", "Test it.")
    model.script(call("edit_file", path=name, old=old, new=new), "Done.")
    if complaint:
        assert complaint in world.run("gate_failed", lane="do-tasks")["reason"]
    else:
        assert (world.propose(lane="do-tasks")["files"], world.json("queue")[0]["caveats"]) == ([name], [])


def test_facts_lead_a_report_and_a_broken_repo_is_not_idle(world, model, code):
    def kinds():
        return {notice["kind"]: notice["text"] for notice in world.json("status")["notices"]}

    fault = "TestTotal fails since commit 3fa94c2\n---\nThe details\n"
    code.commit({"faults": fault})
    world.transform(code, inputs=None, prepare="cat faults", landing="inbox", alert=True)
    model.script("All is well.")
    report = world.propose()
    shown = world.cli("show", report["id"]).stdout
    assert report["facts"] == "TestTotal fails since commit 3fa94c2" and "The details" not in shown
    assert shown.index("3fa94c2") < shown.rindex("All is well.")
    world.cli("accept", report["id"])
    assert "Still failing: TestTotal" in world.run("no_change")["reason"]
    assert "repo is still failing: TestTotal" in (notices := kinds())["failing"] and "idle" not in notices
    code.commit({"faults": ""})
    world.run("no_change")
    assert kinds().keys() == {"idle"}
    code.commit({"faults": fault})
    world.propose()


def test_a_mistyped_item_is_a_usage_error_and_no_run(world, notes):
    world.transform(notes)
    assert 'Did you mean "b.md"?' in world.cli("run", "lane", "--item", "a.md", "--item", "bb.md", code=2).stderr
    assert world.json("log") == []


def test_deleting_the_branch_of_many_notes_is_one_decision(world):
    notes = world.repo({f"{number}.md": "x\n" for number in range(7)})
    world.transform(notes, budget={"items": 6})
    notes.git("branch", "-D", world.propose()["branch"])
    assert world.propose()["files"] == ["6.md"]


def test_a_test_whose_repair_was_rejected_is_still_failing(world, model):
    test = (PROJECT / "gates/tests/base/tests/test_cart.py").read_text()
    repo = world.repo({"src/cart.py": "def total(prices):\n    return len(prices)\n", "tests/test_cart.py": test})
    add_lane(world, "fix-failing-tests", repo)
    model.script(call("edit_file", path="src/cart.py", old="len(", new="sum("), "Mended.")
    world.cli("reject", world.propose(lane="fix-failing-tests")["id"])
    world.run("no_change", lane="fix-failing-tests")
    [told] = [one["text"] for one in world.json("status")["notices"] if one["kind"] in ("failing", "idle")]
    assert told == "repo is still failing: tests/test_cart.py (rejected)"
