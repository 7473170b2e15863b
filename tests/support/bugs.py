"""`fix-bugs` on a small project, with a model that writes whole files."""

from tests.support.model_server import call
from tests.support.projects import add_lane

REPORT = "half(3) gives 1, and should round up to 2."


def attempt(files):
    return [*(call("write_file", path=path, content=text) for path, text in files.items()), "I fixed it."]


def complaints(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"][1:]


def check_a_known_bug_and_then_its_fix(world, model, repo, test, fix, mark, hollow=None, **keys):
    """The first run gets no further than the test. The second takes the mark away, and fixes the bug."""
    [(path, text)] = test.items()
    add_lane(world, "fix-bugs", repo, budget={"tries": 1, "attempts": 2 if hollow else 1}, **keys)
    world.cli("ask", "fix-bugs", REPORT)
    model.script(*(attempt({path: hollow}) if hollow else ()), *attempt(test))
    known = world.propose(lane="fix-bugs")
    assert not hollow or "whatever the code does" in complaints(model)[0]
    assert known["files"] == [path] and mark in repo.blob(known["branch"], path).decode()
    assert known["caveats"][0].startswith("The bug is not fixed.") and not known["items"][0]["tests"]
    shown = world.cli("show", known["id"]).stdout
    assert "On the base" in shown and "red to green" not in shown and "I fixed it." not in shown
    repo.commit({"README.md": "The base moves, so accept judges it again.\n"})
    assert "after the gates passed" in world.cli("accept", known["id"]).stdout

    world.cli("ask", "fix-bugs", REPORT)
    model.script(*attempt({path: text, **fix}))
    fixed = world.propose(lane="fix-bugs")
    assert len(fixed["items"][0]["tests"]) == 1 and not fixed["caveats"]
