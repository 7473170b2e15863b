import csv
import io
import re
import shlex

import pexpect
import pytest

from harness.web.diffs import side_by_side
from harness.web.markdown import rendered
from harness.web.server import create_app
from tests.support.model_server import call
from tests.support.world import write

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


def open_review(world, **env):
    env = {**world.env, "TERM": "xterm", "PAGER": "cat", **env}
    terminal = pexpect.spawn("harness", ["review"], cwd=world.root, env=env, encoding="utf-8", dimensions=(50, 120))

    def press(key, then, prompt="uit  "):
        terminal.expect_exact(prompt)
        terminal.waitnoecho()
        terminal.send(key)
        terminal.expect_exact(then)

    return terminal, press


def test_review_in_a_real_terminal(world, notes):
    notes.commit({f"{name}.md": "text\n" for name in "cdefgh"})
    world.transform(notes, budget={"items": 2}, max_pending=4)
    ids = [world.propose()["id"] for _ in range(4)]
    assert "needs a terminal" in world.cli("review", code=2).stderr
    terminal, press = open_review(world)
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
    terminal.expect_exact("Why the rest is rejected")
    terminal.sendline("Not that one.")
    press("s", "skipped is left: 1")
    terminal.expect(pexpect.EOF)
    assert [(one["state"], one["reason"]) for one in world.json("queue", "--all")] == [
        ("accepted", None),
        ("rejected", "Far too short."),
        ("accepted", "Not that one."),
        ("pending", None),
    ]
    assert (notes.read("e.md"), notes.read("f.md")) == ("text\n", "done\n")


def test_review_offers_another_subject_or_no_hooks_when_a_hook_refuses(world, notes):
    world.transform(notes, budget={"items": 1})
    first, second = world.propose()["id"], world.propose()["id"]
    write(notes.path, {".git/hooks/commit-msg": '#!/bin/sh\ngrep -q ^ABC-1 "$1"\n'})
    terminal, press = open_review(world)
    press("a", "your commit-msg hook")
    press("m", "subject")
    terminal.sendline("ABC-1 Tidy")
    terminal.expect_exact(f"{first} accepted")
    press("a", "your commit-msg hook")
    press("n", f"{second} accepted")
    terminal.expect(pexpect.EOF)
    assert notes.git("log", "-1", "--format=%s", "main~") == "ABC-1 Tidy"


def test_review_takes_the_small_change_first_and_decides_edits_and_overrules_by_item(world, model, notes):
    notes.commit({"c.md": "gamma\n", "d.txt": "delta\n"})
    world.live_gate()
    world.transform(notes)
    world.transform(notes, name="small", inputs=["d.txt"])
    large, small = world.propose()["id"], world.propose(lane="small")["id"]
    terminal, press = open_review(world, EDITOR="sed -i s/done/BAD/")
    terminal.expect_exact(small)
    world.cli("revise", small, "Elsewhere.")
    press("r", "Reason")
    terminal.sendline("")
    terminal.expect_exact("has changed since it was shown")
    press("s", large)
    press("i", "Numbers to decide")
    terminal.sendline("1")
    press("r", "Reason", prompt="ack  ")
    terminal.sendline("Dull.")
    press("e", "number to edit")
    terminal.sendline("1")
    terminal.expect_exact("fails your edit")
    press("o", "revision 2, overruling ok")
    press("i", "Numbers to decide")
    terminal.sendline("1-1")
    press("a", "fails the merged result", prompt="ack  ")
    press("o", "overruling ok")
    press("v", "What should change")
    terminal.sendline("Shorter.")
    terminal.expect(pexpect.EOF)
    shown = world.proposal(large)
    assert [item["state"] for item in shown["items"]] == ["rejected", "accepted", "pending"]
    assert (shown["revise"], notes.read("b.md"), world.proposal(small)["state"]) == ("Shorter.", "BAD\n", "pending")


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
    for path in ("/", "/history", "/history?q=%3Cb%3E", f"/proposals/{nasty['id']}", f"/runs/{nasty['run']}"):
        page = browser(path + ("&" if "?" in path else "?") + "token=t0ken")
        assert page.status_code == 200 and "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert "<script>alert" not in page.text and "<b>" not in page.text and not ACTIVE.search(page.text)
    assert "&lt;script&gt;alert" in page.text


def test_a_diff_is_laid_out_side_by_side_with_its_words_marked():
    hunk = "@@ -1,3 +1,2 @@\n same\n-it add up\n-the 价格\n+it adds up the 价钱\n"
    [file] = side_by_side(f"diff --git a/x y.md b/x y.md\n--- a/x y.md\n+++ b/x y.md\n{hunk}")

    def spelled(side):
        return side.number, "".join(f"[{text}]" if is_changed else text for text, is_changed in side.pieces)

    assert file.name == "x y.md"
    assert [tuple(map(spelled, row)) for row in file.rows] == [
        ((1, "same"), (1, "same")),
        ((2, "it [add] up"), (2, "it [adds] up the 价[钱]")),
        ((3, "the 价[格]"), ("", "")),
    ]


def test_markdown_can_do_nothing():
    html = rendered(
        "# Top\n\n<b onclick=x>raw</b> ![alt](http://x.example/i.png) [a](javascript:x) [b](/history) &#x202e;\n"
        "[![in](http://x.example/j.png)](https://x.example)\n\n| n |\n|--:|\n| 1 |\n"
    )
    assert set(re.findall(r"<(\w+)", html)) == {
        "h3",
        "p",
        "br",
        "code",
        "a",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert re.findall(r'(?:href|src|style)="(.*?)"', html) == ["https://x.example"] and not ACTIVE.search(html)
