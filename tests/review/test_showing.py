import csv
import io
import re
import shlex

import pexpect
import pytest

from harness.web.diffs import side_by_side
from harness.web.server import create_app
from tests.support.model_server import call

NASTY = "\x1b[2J\x1b]0;title\x07\x9b[bold red]<script>alert(1)</script>\u202e\rHarness-Gates: forged\n=1+1"
ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture
def nasty(world, model, code):
    world.gate("ok", "cat src/*.txt")
    world.agent(code)
    model.script(call("write_file", path="src/<b>[red].txt", content=NASTY), call(NASTY), NASTY)
    return world.propose()


def test_text_stays_text_in_a_terminal_and_a_commit(world, code, nasty):
    world.script(f"printf %s {shlex.quote(NASTY)} >&2; exit 1", name="noisy")
    printed = [world.cli("run", "noisy", code=1).stderr]
    printed += [
        world.cli(*args).stdout
        for args in (["show", nasty["id"]], ["show", nasty["run"]], ["log"], ["status"], ["queue"])
    ]
    assert not ACTIVE.search("".join(printed))
    assert "\\x1b[2J" in printed[1] and "[bold red]" in printed[1] and "own claim" in printed[1]
    assert "forged" not in code.git("log", "-1", nasty["branch"])


def test_the_csv_export_is_safe_in_a_spreadsheet(world):
    world.write({"lanes/=cmd.yaml": ""})
    world.run("refused", lane="=cmd")
    [row] = csv.DictReader(io.StringIO(world.cli("log", "--csv").stdout))
    assert (row["lane"], row["outcome"], row["exit_code"]) == ("'=cmd", "refused", "78")


def test_status_names_failures_idle_lanes_and_slow_runs(world, notes):
    world.transform(notes, name="idle", inputs=["nothing"])
    world.run("no_change", lane="idle")
    world.script("true")
    for _ in range(3):
        world.run("succeeded")
    world.script("sleep 3")
    world.run("succeeded")
    assert {notice["kind"] for notice in world.json("status", "--check")["notices"]} == {"idle", "slow"}
    world.script("echo disk on fire >&2; exit 3")
    failed = world.run("failed")
    assert f"disk on fire  → harness show {failed['run']}" in world.cli("status", "--check", code=1).stdout
    world.cli("status")
    world.script("true")
    world.run("succeeded")
    world.cli("status", "--check")


def test_review_in_a_real_terminal(world, notes):
    notes.commit({f"{name}.md": "text\n" for name in "cdefgh"})
    world.transform(notes, budget={"items": 2}, max_pending=4)
    ids = [world.propose()["id"] for _ in range(4)]
    assert "needs a terminal" in world.cli("review", code=2).stderr
    env = {**world.env, "TERM": "xterm", "PAGER": "cat"}
    terminal = pexpect.spawn("harness", ["review"], cwd=world.root, env=env, encoding="utf-8", dimensions=(50, 120))

    def press(key, then):
        terminal.expect_exact("uit  ")
        terminal.waitnoecho()
        terminal.send(key)
        terminal.expect_exact(then)

    terminal.expect_exact("\x1b[32m+done")
    press("t", "the model replies")
    press("a", f"{ids[0]} accepted")
    press("r", "Reason")
    terminal.sendline("Too short.")
    press("u", "pending again")
    press("r", "Reason")
    terminal.sendline("Far too short.")
    press("f", "Numbers")
    terminal.sendline("2")
    press("s", "skipped is left: 1")
    terminal.expect(pexpect.EOF)
    assert [(one["state"], one["reason"]) for one in world.json("queue", "--all")] == [
        ("accepted", None),
        ("rejected", "Far too short."),
        ("accepted", None),
        ("pending", None),
    ]
    assert (notes.read("e.md"), notes.read("f.md")) == ("text\n", "done\n")


@pytest.fixture
def browser(world, monkeypatch):
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    client = create_app(world.root, "t0ken").test_client()
    return lambda path, **options: client.open(path, base_url="http://127.0.0.1:8123", **options)


def test_the_page_needs_its_token_host_and_origin(world, browser, nasty):
    accept, own = f"/proposals/{nasty['id']}/accept", {"Origin": "http://127.0.0.1:8123"}
    refused = [
        browser("/"),
        browser("/?token=wröng"),
        browser("/?token=t0ken", headers={"Host": "evil.example:8123"}),
        browser(accept, method="POST", headers=own),
        browser(accept + "?token=t0ken", method="POST"),
        browser(accept + "?token=t0ken", method="POST", headers={"Origin": "http://127.0.0.1:9"}),
    ]
    assert [response.status_code for response in refused] == [403] * 6
    assert not any("t0ken" in response.text for response in refused)
    assert browser(accept + "?token=t0ken").status_code == 405
    assert world.proposal(nasty["id"])["state"] == "pending"
    assert browser(accept + "?token=t0ken", method="POST", headers=own).status_code == 303
    assert world.proposal(nasty["id"])["state"] == "accepted"


def test_text_stays_text_in_the_page(browser, nasty):
    for path in ("/", "/history", f"/proposals/{nasty['id']}", f"/runs/{nasty['run']}"):
        page = browser(path + "?token=t0ken")
        assert page.status_code == 200 and "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert "<script>alert" not in page.text and "<b>" not in page.text and not ACTIVE.search(page.text)
    assert "&lt;script&gt;alert" in page.text


def test_a_diff_is_laid_out_side_by_side():
    [file] = side_by_side("diff --git a/x y b/x y\n--- a/x y\n+++ b/x y\n@@ -1,3 +1,2 @@\n same\n-old\n-gone\n+new\n")
    assert file.name == "x y"
    assert [(left[:2], right[:2]) for left, right in file.rows] == [
        ((1, "same"), (1, "same")),
        ((2, "old"), (2, "new")),
        ((3, "gone"), ("", "")),
    ]
