import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.model_server import Reply, call
from tests.support.world import wait_for, write

TOKEN = "s3cret/token-value"
POST = '#!/bin/sh\ncat >> sent; echo "receipt-1"; echo "using $TOKEN" >&2; . "$HOME/behaviour"\n'
DELETE = '#!/bin/sh\ncat >> deleted; . "$HOME/behaviour"\n'


def declare(world, **keys):
    effect = {"command": ["scripts/post"], "retract": ["scripts/delete"], "secrets": {"TOKEN": "blog"}}
    base = {"inputs": None, "prepare": "echo news", "reversibility": "R2", "landing": "inbox", "effect": effect}
    world.transform(None, **{**base, **keys})


@pytest.fixture
def poster(world, model):
    write(world.home, {"token": TOKEN + "\n", "behaviour": ""})
    world.configure(secrets={"blog": {"file": "~/token"}})
    world.write({"scripts/post": POST, "scripts/delete": DELETE})
    declare(world, budget={"command_time": "2s"})
    model.script("A draft.")
    world.cli("approve", "lane", "--yes")


def sent(world):
    return (world.root / "sent").read_text()


def test_approve_asks_shows_what_changed_and_leaves_the_file_as_it_was(world, poster):
    path = world.root / "lanes/lane.yaml"
    declare(world, prompt="Another.")
    path.write_bytes(before := ("# Mine\n" + path.read_text()).replace("\n", "\r\n").encode("utf-8-sig"))
    asked = world.cli("approve", "lane", stdin="n\n", code=1).stdout
    assert "scripts/post" in asked and 'prompt: "Tidy it." -> "Another."' in asked and path.read_bytes() == before
    world.cli("approve", "lane", stdin="y\n")
    digest = world.json("approve", "lane", "--yes")["approved"]
    assert path.read_bytes() == before + f'approved: "{digest}"\r\n'.encode()
    world.cli("check")


@pytest.mark.parametrize(
    "edited", ["scripts/post", "scripts/delete", "gates/ok.yaml", "gates/ok/helper", "lanes/lane.yaml", "url"]
)
def test_a_change_to_anything_that_the_approval_covers_voids_it(world, model, poster, edited):
    world.write({"memory/lane.md": "Not covered.", "scripts/unrelated": "Nor this."})
    world.cli("check")
    if edited == "url":
        world.configure({"url": model.url + "/x"}, secrets={"blog": {"file": "~/token"}})
    else:
        path = world.root / edited
        world.write({edited: (path.read_text() if path.exists() else "") + "description: more\n"})
    assert "harness approve lane" in world.run("refused")["reason"]


@pytest.mark.parametrize("keys", [{"reversibility": "R3"}, {"reversibility": "R2"}])
def test_approval_never_admits_r3_or_widens_the_tools(world, keys):
    world.agent("repo", **keys)
    world.cli("approve", "lane", "--yes", code=78)
    assert "approved" not in (world.root / "lanes/lane.yaml").read_text()


def test_an_effect_is_recorded_first_sent_once_and_retracted_once(world, poster):
    run = world.run("succeeded")
    steps = [
        event["type"]
        for event in world.json("show", run["run"])["events"]
        if event["type"].startswith(("effect", "run.proc"))
    ]
    assert steps == ["effect.prepared", "effect.submitted", "run.process", "effect.confirmed"]
    world.run("no_change", "--redo")
    assert sent(world) == "A draft.\n"
    shown = world.cli("show", *run["proposals"]).stdout
    assert "was already sent" in shown and f"harness undo {run['run']}" in shown and "│ receipt-1" in shown
    world.cli("undo", run["run"])
    assert world.json("queue")[0]["sent"] == "retracted"
    assert "already retracted" in world.cli("undo", run["run"], code=1).stderr
    assert (world.root / "deleted").read_text() == "receipt-1\n"


def test_nothing_is_sent_by_a_dry_run_or_past_a_failing_gate(world, poster):
    world.run("no_change", "--dry-run")
    world.gate("ok", "false")
    world.cli("approve", "lane", "--yes")
    world.run("gate_failed")
    assert not (world.root / "sent").exists()


def test_exit_69_is_a_failure_that_may_be_tried_again(world, poster):
    write(world.home, {"behaviour": "exit 69"})
    world.run("failed")
    write(world.home, {"behaviour": ""})
    world.run("succeeded")


@pytest.mark.parametrize(
    "behaviour", ["exit 1", "sleep 60", "kill -TERM $PPID; sleep 60", "kill -KILL $PPID; sleep 60"]
)
@pytest.mark.parametrize("verdict", ["confirmed", "failed"])
def test_an_unknown_effect_blocks_its_lane_until_it_is_settled(world, poster, behaviour, verdict):
    write(world.home, {"behaviour": behaviour})
    world.cli("run", "lane", code=None)
    [run] = world.json("log")
    write(world.home, {"behaviour": ""})
    assert run["outcome"] == "unknown"
    assert "harness settle" in world.run("skipped")["reason"]
    assert world.cli("status", "--check", code=1).stdout.count("A draft.") == 1
    world.cli("undo", run["run"], code=1)
    world.cli("settle", run["run"], verdict)
    world.cli("settle", run["run"], verdict, code=1)
    world.cli("status", "--check")
    world.run("no_change" if verdict == "confirmed" else "succeeded")
    assert sent(world).count("A draft.") == (1 if verdict == "confirmed" else 2)


def test_a_retraction_follows_the_same_rules(world, poster):
    run = world.run("succeeded")
    write(world.home, {"behaviour": "exit 1"})
    for _ in range(2):
        assert "harness settle" in world.cli("undo", run["run"], code=1).stderr
    assert (world.root / "deleted").read_text() == "receipt-1\n"
    world.run("skipped")
    world.cli("settle", run["run"], "failed")
    write(world.home, {"behaviour": ""})
    world.cli("undo", run["run"])


def test_the_program_that_runs_is_the_one_that_was_approved(world, model, poster):
    model.script(lambda _: world.write({"scripts/post": "#!/bin/sh\ntouch swapped\n"}) or "A draft.")
    world.run("succeeded")
    assert sent(world) and not (world.root / "swapped").exists()


def assert_nowhere(world, value, *texts):
    stored = b"".join(path.read_bytes() for path in world.state.rglob("*") if path.is_file())
    assert value.encode() not in stored and not any(value in text for text in texts)


def test_a_secret_goes_only_to_its_consumer_and_is_masked(world, model, poster):
    run = world.run("succeeded")
    shown = world.cli("show", run["run"]).stdout
    assert "using [secret]" in shown
    assert [(one["name"], one["consumer"]) for one in world.events(run, "run.secret")] == [("blog", "effect")]
    assert_nowhere(world, TOKEN, shown, str(model.requests), str(model.headers))


@pytest.mark.parametrize("source", [{"file": "~/token"}, {"env": "FROM"}, {"credential": "token"}])
def test_a_script_gets_its_secret_from_any_source_and_cannot_leak_it_into_the_record(world, source):
    world.configure(secrets={"s": source})
    world.script('printf %s "$T" > got; echo "$T" >&2; exit 1', secrets={"T": "s"})
    assert 'the secret "s"' in world.run("refused")["reason"]
    write(world.home, {"token": TOKEN + "\r\n"})
    done = world.cli("run", "lane", code=1, env={"FROM": TOKEN, "CREDENTIALS_DIRECTORY": str(world.home)})
    assert (world.root / "got").read_text() == TOKEN
    assert_nowhere(world, TOKEN, done.stdout, done.stderr)


def test_a_secret_that_lies_in_the_repo_reaches_no_model(world, model, poster):
    repo = world.repo({"a.md": f"key: {TOKEN}\n", "src/x": ""})
    world.transform(repo)
    assert "holds one of your secrets" in world.run("no_change")["reason"]
    world.agent(repo, budget={"attempts": 1})
    model.script(call("read_file", path="a.md"), call("execute_code", command="cat a.md | tee src/copy"), "done")
    assert "secrets" in world.run("gate_failed")["reason"]
    assert_nowhere(world, TOKEN, str(model.requests))


def test_a_key_that_a_server_echoes_is_masked(world, model, notes, poster):
    world.configure({"secret": "blog"}, secrets={"blog": {"file": "~/token"}})
    world.transform(notes)
    model.script(Reply(status=400, body={"error": f"{'x' * 490}{TOKEN} is a bad key"}))
    assert_nowhere(world, TOKEN[:8], str(world.run("failed")))


def test_the_shipped_example_posts_and_deletes_a_draft(world, model, code):
    requests = []

    class Blog(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            requests.append((self.command, self.path, self.headers["Authorization"], body))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"id": 7}')

        do_POST = do_DELETE = answer

    blog = HTTPServer(("127.0.0.1", 0), Blog, bind_and_activate=False)
    blog.server_bind()
    world.configure(secrets={"blog-token": {"env": "T"}})
    world.env["T"] = TOKEN
    world.cli("init", "--lane", "post-draft", "--repo", code.path)
    lane = world.root / "lanes/post-draft.yaml"
    lane.write_text(lane.read_text().replace("https://blog.example.com", f"http://127.0.0.1:{blog.server_port}"))
    world.cli("approve", "post-draft", "--yes")
    model.script(draft := f"Commit {code.git('rev-parse', 'HEAD')[:12]} adds the app.\n")
    assert "sent nothing" in world.run("failed", lane="post-draft")["reason"]
    blog.server_activate()
    threading.Thread(target=blog.serve_forever, daemon=True).start()
    world.cli("undo", world.run("succeeded", lane="post-draft")["run"])
    wait_for(lambda: len(requests) == 2)
    blog.shutdown()
    assert requests == [
        ("POST", "/api/drafts", f"Bearer {TOKEN}", json.dumps({"text": draft}).encode()),
        ("DELETE", "/api/drafts/7", f"Bearer {TOKEN}", b""),
    ]


@pytest.mark.parametrize(
    ("command", "program"),
    [
        (["post"], "../home/.local/bin/post"),
        ('"$HOME/bin/post"', "../home/bin/post"),
        ("cd scripts && ./post", "scripts/post"),
        ('sh "scripts/my post"', "scripts/my post"),
        ("A=1 bin/post", "bin/post"),
        (["timeout", "30", "bin/post"], "bin/post"),
        (["scripts/main"], "scripts/helper.py"),
        (["scripts/main"], "scripts/helper/__init__.py"),
        (["python3", "-m", "scripts.post"], "scripts/post.py"),
        ('python3 "$HARNESS_WORKSPACE/tools/post.py"', "tools/post.py"),
        ("cd tools && ./post", "tools/post"),
    ],
)
def test_the_approval_covers_a_program_however_it_is_reached(world, command, program):
    world.write({"scripts/main": "#!/usr/bin/python3\nimport helper\n", program: "#!/bin/sh\n"})
    if program.endswith(".py"):
        (world.root / program).chmod(0o644)
    declare(world, effect={"command": command})
    world.cli("approve", "lane", "--yes")
    (world.root / program).write_text("#!/bin/sh\n# changed\n")
    world.cli("check", code=1)


@pytest.mark.parametrize("command", [["scripts/gone"], "scripts/gone --flag"])
def test_an_effect_that_cannot_start_has_sent_nothing(world, command):
    declare(world, effect={"command": command})
    world.cli("approve", "lane", "--yes")
    assert "sent nothing" in world.run("failed")["reason"]


def test_retract_gets_the_true_receipt_or_is_not_run(world, model, poster):
    model.script("One.", "Two.", "Three.")
    write(world.home, {"behaviour": 'echo "$TOKEN"'})
    world.cli("undo", world.run("succeeded")["run"])
    write(world.home, {"behaviour": "exit 1"})
    unknown = world.run("unknown", "--redo")["run"]
    world.cli("settle", unknown, "confirmed")
    assert "no whole receipt" in world.cli("undo", unknown, code=1).stderr
    unknown = world.run("unknown", "--redo")["run"]
    world.cli("settle", unknown, "confirmed", "--receipt", "by hand")
    write(world.home, {"behaviour": ""})
    world.cli("undo", unknown)
    assert (world.root / "deleted").read_text() == f"receipt-1\n{TOKEN}\nby hand"


def test_a_secret_is_masked_in_the_forms_that_programs_print(world):
    write(world.home, {"token": "kéy/with+'odd\"=\nsecond line\n"})
    world.configure(secrets={"s": {"file": "~/token"}})
    forms = "quote(t), quote_plus(t), repr(t), shlex.quote(t), json.dumps(t), "
    forms += "json.dumps(t, ensure_ascii=False), *t.split()[:1]"
    program = f"import json, os, shlex; from urllib.parse import *; t = os.environ['T']; print({forms})"
    world.script(f'echo $T; python3 -c "{program}"', secrets={"T": "s"})
    assert_nowhere(world, "odd", str(world.run("succeeded")))


def test_a_secret_is_masked_in_base64_whatever_comes_before_it(world):
    world.configure(secrets={"s": {"env": "T"}})
    world.script('for user in me bob anna; do printf %s "$user:$T" | base64; done', secrets={"T": "s"})
    [output] = world.json("show", world.run("succeeded", env={"T": TOKEN})["run"])["transcript"]
    assert output["text"].count("[secret]") == 3


def test_an_output_that_could_not_be_sent_is_not_offered_again_in_place_of_a_new_one(world, model, poster):
    write(world.home, {"behaviour": "rm sent; exit 69"})
    world.run("failed")
    write(world.home, {"behaviour": ""})
    model.script("Today's.")
    world.run("succeeded")
    assert sent(world).strip() == "Today's."
