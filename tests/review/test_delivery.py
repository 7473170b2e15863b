"""What an accept sends, to a plain command and towards a remote's base."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.model_server import call, material
from tests.support.world import PROJECT, write

ON_ACCEPT = {
    "command": 'test -e "$HOME/down" && exit 69; { echo "$HARNESS_REPO $HARNESS_COMMIT"; cat; } >> sent; echo no-7',
    "retract": 'test -e "$HOME/down" && exit 69; cat >> retracted',
}


@pytest.fixture(autouse=True)
def shouting(model):
    model.script(lambda request: material(request).upper())


@pytest.fixture
def clone(world, notes):
    """Of `notes`, which stands for the forge."""
    clone = world.repo({}, "clone")
    clone.git("remote", "add", "origin", str(notes.path))
    clone.git("pull", "-q", "origin", "main")
    world.transform(clone, base="origin/main", fetch=True, on_accept=ON_ACCEPT, budget={"command_time": "5s"})
    return clone


def sent(world, name="sent"):
    return (world.root / name).read_text() if (world.root / name).exists() else ""


def test_a_report_sends_its_accepted_items_once_and_undo_retracts_them(world, notes):
    world.transform(notes, reversibility="R0", landing="inbox", on_accept=ON_ACCEPT)
    proposal = world.propose()["id"]
    write(world.home, {"down": ""})
    assert "sent nothing" in world.cli("accept", proposal, "--only", "a.md", code=1).stderr
    assert [item["state"] for item in world.proposal(proposal)["items"]] == ["pending", "pending"]
    (world.home / "down").unlink()
    rivals = [world.start("accept", proposal, "--only", "a.md") for _ in range(2)]
    assert sorted(rival.wait() for rival in rivals) == [0, 1]
    assert sent(world) == " \n## a.md\n\nALPHA\n"
    world.cli("undo", proposal)
    assert sent(world, "retracted") == "no-7\n"
    world.cli("accept", proposal)
    assert sent(world).count("ALPHA") == 2 and "BETA" not in sent(world)


def test_a_merged_change_that_was_not_sent_is_owed_until_it_is(world, notes):
    world.transform(notes, on_accept=ON_ACCEPT)
    proposal = world.propose()["id"]
    write(world.home, {"down": ""})
    assert "merged into main, but" in world.cli("accept", proposal, code=1).stderr
    assert f"harness accept {proposal}" in world.cli("status", "--check", code=1).stdout
    (world.home / "down").unlink()
    world.cli("accept", proposal)
    world.cli("accept", proposal, code=1)
    assert sent(world).count(f"{notes.path} {notes.git('rev-parse', 'main')}\n") == 1
    write(world.home, {"down": ""})
    world.cli("undo", proposal, code=1)
    assert notes.read("a.md") == "ALPHA\n"


def test_a_merge_in_plain_git_sends_nothing_and_a_rule_stops_an_accept(world, notes):
    world.transform(notes, on_accept=ON_ACCEPT)
    proposal = world.propose()
    world.configure(effects={"*": "deny"})
    assert "your rule" in world.cli("accept", proposal["id"], code=1).stderr
    world.configure()
    notes.git("merge", "-q", proposal["branch"])
    world.cli("accept", proposal["id"], code=1)
    world.cli("undo", proposal["id"])
    assert sent(world) + sent(world, "retracted") == ""


def test_a_remote_base_is_fetched_never_moved_and_done_until_it_has_the_change(world, model, notes, clone):
    tip = notes.commit({"a.md": "newer\n"})
    local, proposal = clone.git("rev-parse", "main"), world.propose()
    world.cli("accept", proposal["id"])
    assert sent(world).startswith(f"{clone.path} {proposal['commit']}\n") and clone.branches() == []
    assert clone.git("rev-parse", "main", "origin/main", f"{proposal['commit']}^").split() == [local, tip, tip]
    notes.commit({"other.txt": "moved on\n"})
    world.run("no_change")
    notes.commit({"a.md": "NEWER\n", "b.md": "BETA\n"}, "Squashed")
    world.run("no_change")
    assert "Revert it there" in world.cli("undo", proposal["id"], code=1).stderr
    notes.git("revert", "--no-edit", "HEAD")
    assert world.propose()["files"] == ["a.md", "b.md"]
    world.cli("verify")


def test_the_shipped_script_opens_one_pull_request_though_the_forge_fails_as_it_does_so(world, notes, clone):
    calls, pulls = [], []

    class LikeGitHub(BaseHTTPRequestHandler):
        def answer(self):
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
            calls.append(f"{self.command} {self.path.partition('?')[0]}")
            status = 200
            if self.command == "POST" and calls.count(calls[-1]) == 1:
                status = 404  # It has not taken in the push yet.
            elif self.command == "POST":
                status = 422 if pulls else 502
                pulls[:] = [{"html_url": "https://forge/o/n/pull/7", "state": "open", "head": {"ref": body["head"]}}]
            elif self.command == "PATCH":
                pulls[0] |= body
            self.send_response(status if self.headers["Authorization"] == "Bearer the-token" else 401)
            self.end_headers()
            self.wfile.write(json.dumps(pulls[0] if self.path.endswith("/7") else pulls).encode())

        do_GET = do_POST = do_PATCH = answer

    forge, script = HTTPServer(("127.0.0.1", 0), LikeGitHub), str(PROJECT / "scripts/pull-request")
    threading.Thread(target=forge.serve_forever, daemon=True).start()
    world.env["T"] = "the-token"
    world.configure(secrets={"forge": {"env": "T"}})
    steps = {"command": [script, "open"], "retract": [script, "close"], "secrets": {"TOKEN": "forge"}}
    env = {"FORGE_API": f"http://127.0.0.1:{forge.server_port}", "FORGE_REPO": "o/n"}
    world.transform(clone, base="origin/main", fetch=True, env=env, on_accept=steps)
    for repo, hook in ((clone, "pre-push"), (clone, "reference-transaction"), (notes, "pre-receive")):
        write(repo.path, {f".git/hooks/{hook}": f"#!/bin/sh\n{{ echo {hook}; env; }} >> {world.root}/hooked\n"})
    proposal = world.propose()["id"]
    for _ in range(2):
        assert "harness settle" in world.cli("accept", proposal, code=1).stderr
    world.cli("settle", proposal, "failed")
    assert "pull/7" in world.cli("accept", proposal).stdout and notes.branches() == [pulls[0]["head"]["ref"]]
    world.cli("undo", proposal)
    forge.shutdown()
    assert (pulls[0]["state"], notes.branches(), calls[-1]) == ("closed", [], "PATCH /repos/o/n/pulls/7")
    assert "pre-receive" in (hooked := sent(world, "hooked")) and "the-token" not in hooked and "pre-push" not in hooked


@pytest.mark.parametrize(
    ("status", "edit", "state"),
    [
        ("open", True, "held"),
        ("down", True, "held"),
        ("closed", False, "rejected"),
        ("merged", True, "accepted"),
        (None, True, "accepted"),
    ],
)
def test_a_task_is_held_only_while_its_pull_request_may_be_open(world, model, notes, clone, status, edit, state):
    steps = {**ON_ACCEPT, **({"status": f"grep -q no-7 && echo {status}"} if status else {})}
    world.agent(clone, base="origin/main", fetch=True, each={"asked": True}, on_accept=steps)
    world.cli("ask", "lane", "Add it.")
    model.script(call("write_file", path="src/new", content="x\n"), "done")
    proposal = world.propose()["id"]
    world.cli("accept", proposal)
    if edit:
        notes.commit({"src/new": "the reviewer's\n"})
    world.run("no_change")
    [item] = world.json("items", "lane")
    assert ("held" if "delivered" in item["reason"] else item["state"]) == state
    if status == "closed":
        world.cli("undo", proposal)
        world.cli("accept", proposal)
        assert sent(world).count(str(clone.path)) == 2


def test_a_fetch_that_hangs_or_fails_ends_the_run_before_any_request(world, model, clone):
    world.transform(clone, base="origin/main", fetch=True, budget={"command_time": "1s"})
    with socket.create_server(("127.0.0.1", 0)) as silent:
        clone.git("remote", "set-url", "origin", f"git://127.0.0.1:{silent.getsockname()[1]}/notes")
        assert "took over 1s" in world.run("failed")["reason"]
    world.transform(clone, base="origin/main", fetch=True)
    assert "could not be fetched" in world.run("failed")["reason"]
    assert model.requests == []


def test_an_agent_does_not_redo_a_change_that_is_on_its_way(world, model, clone):
    world.agent(clone, base="origin/main", on_accept=ON_ACCEPT)
    model.script(call("write_file", path="src/new", content="x"), "done")
    proposal = world.propose()["id"]
    shown = world.cli("show", proposal).stdout
    assert "Accept moves no branch" in shown and "Accept sends what you accept" in shown
    world.cli("accept", proposal)
    model.script("unused")
    world.run("no_change")
    assert model.requests == []


def test_a_models_text_stays_text_in_the_evidence(world, model, code):
    world.gate("ok", "printf '```\\nfixes #1 @team'")
    world.agent(code, on_accept={"command": '{ echo "$HARNESS_TITLE"; cat; } >> sent'})
    model.script(call("write_file", path="src/closes #2 $(touch run)", content="x"), "Closes #3.")
    world.cli("accept", world.propose()["id"])
    assert not any(words in sent(world) for words in ("#1", "#2", "#3", "@team", "\n```"))
    assert sent(world).startswith("lane: change 1 file\n") and "    src/closes" in sent(world)
    assert code.git("log", "-1", "--format=%s") == "lane: change 1 file"


def test_a_run_without_a_sandbox_is_refused_before_it_fetches(world, model, notes, clone):
    write(world.home, {"bin/bwrap": "#!/bin/sh\nexit 1\n"})
    world.agent(clone, base="origin/main", fetch=True)
    before = clone.git("rev-parse", "origin/main")
    notes.commit({"new.md": "new\n"})
    run = world.run("refused", env={"PATH": f"{world.home}/bin:/usr/bin:/bin"})
    assert "the sandbox does not work" in run["reason"]
    assert (clone.git("rev-parse", "origin/main"), model.requests) == (before, [])


@pytest.mark.parametrize("meanwhile", ["nothing", "no fetch", "a retry", "a rebase", "an edit"])
def test_an_accept_does_not_bring_back_a_commit_that_the_remote_has_purged(world, notes, clone, meanwhile):
    early = meanwhile == "a rebase" and world.propose()
    leak = notes.commit({"leaked.txt": "a key\n"})
    proposal, branch = map((early or world.propose()).get, ("id", "branch"))
    if meanwhile == "a retry":
        world.transform(clone, base="origin/main", fetch=True, on_accept={"command": "exit 1"})
        world.cli("accept", proposal, code=1)
        world.cli("settle", proposal, "failed")
        world.transform(clone, base="origin/main", fetch=True, on_accept=ON_ACCEPT)
    elif meanwhile == "no fetch":
        world.transform(clone, base="origin/main", on_accept=ON_ACCEPT)
    elif meanwhile != "nothing":
        clone.git("fetch", "-q")
        clone.git("rebase", "origin/main", branch)
        clone.commit({"b.md": "Mine\n"})
        clone.git("switch", "-q", "main")
    notes.git("reset", "-q", "--hard", "HEAD~")
    if meanwhile == "an edit":
        clone.git("fetch", "-q")
        world.cli("edit", proposal, "a.md", env={"EDITOR": "sed -i s/ALPHA/Edited/"})
    world.cli("accept", proposal)
    delivered = sent(world).split()[1]
    assert leak not in clone.git("rev-list", delivered)
    assert clone.git("diff", "--name-only", notes.git("rev-parse", "main"), delivered).split() == ["a.md", "b.md"]
