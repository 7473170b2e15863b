"""The shipped lane `watch-pages` and its how-to, in real Chromium."""

import os
import shutil
import subprocess
from contextlib import closing

import pytest

from tests.docs.pages import blocks, file_named_by
from tests.support.model_server import call, material
from tests.support.sites import WebSite
from tests.support.world import BIN, PROJECT

EXAMPLE = "https://docs.example.com"


def prices(team, markup=""):
    return f"<h1>Plans</h1>{'<p>Filler.' * 5}<p {markup}><script>document.write('Team costs {team} a month.')</script>"


@pytest.fixture
def site():
    site = WebSite()
    site.pages = {"/changelog": "<h1>2.0</h1><p>The first release.", "/pricing": prices("$10")}
    yield site
    site.close()


@pytest.fixture
def watch(world, site):
    world.cli("init", "--lane", "watch-pages")
    lane = world.root / "lanes/watch-pages.yaml"
    lane.write_text(
        lane.read_text().replace("/changelog", f"/changelog\n    - {EXAMPLE}/pricing").replace(EXAMPLE, site.url)
    )
    return lambda outcome, *args: world.run(outcome, *args, lane="watch-pages")


def test_a_change_is_reported_once_with_checked_quotations_and_no_change_asks_no_model(world, model, site, watch):
    assert "2 pages for the first time" in watch("no_change")["reason"]
    site.pages["/pricing"] = "<nav><a href=/jobs>A new entry</a></nav>" + prices("$10", markup="class=new")
    watch("no_change")
    assert model.requests == []

    site.pages["/pricing"] = prices("$15")
    model.script("Dearer.\n> Team costs $50 a month.", "Dearer.\n> Team costs $15 a month.")
    [report] = watch("proposed")["proposals"]
    assert material(model.requests[0]).split("\n")[2:] == [
        *("Under the heading: Plans", "unchanged: Filler."),
        *("REMOVED: Team costs $10 a month.", "ADDED: Team costs $15 a month."),
    ]
    assert "is not in the evidence" in model.requests[1]["messages"][-1]["content"]
    shown = world.cli("show", report).stdout
    assert f"{site.url}/pricing" in shown and "> Team costs $15" in shown and "$50" not in shown
    assert "REMOVED: Team costs $10" in shown, "what the model leaves out is still shown"

    world.cli("reject", report)
    watch("no_change")
    assert len(model.requests) == 2
    assert "cannot be replayed" in world.cli("replay", "watch-pages", code=1).stderr


def test_a_report_that_is_sent_back_is_revised_from_its_own_change(world, model, site, watch):
    watch("no_change")
    site.pages["/pricing"] = prices("$15")
    model.script("> Team costs $15")
    [report] = watch("proposed")["proposals"]
    world.cli("revise", report, "Give the old price too.")
    model.script("> Team costs $10\n\n> Team costs $15")
    assert watch("proposed")["proposals"] == [report]
    assert "> Team costs $10" in world.json("show", report)["text"]


def test_a_page_that_is_only_half_there_is_no_change(world, model, site, watch):
    with closing(WebSite()) as unnamed:
        site.pages["/changelog"] += f"<script src={unnamed.url}/entries.js></script><script src=/more.js></script>"
        site.pages["/more.js"] = "document.write('<p>More.')"
        assert f"Requests to {unnamed.url} were refused" in watch("no_change")["reason"]
        site.pages["/more.js"] = lambda _: None
        assert "a part of it did not load" in watch("no_change")["reason"]
    assert "failing" in world.cli("status", code=None).stdout and model.requests == []


def test_no_change_is_lost_to_a_failure_a_dry_run_or_a_report_that_waits(world, model, site, watch):
    def told():
        return [line for line in material(model.requests[-1]).split("\n") if line.startswith(("REMOVED", "ADDED"))]

    site.pages.pop("/changelog")
    assert "cannot be read" in watch("no_change")["reason"]
    site.pages["/pricing"] = lambda it: it.answer("Back soon.", 503)
    assert "status 503" in watch("failed")["reason"] and model.requests == []

    site.pages["/pricing"] = prices("$15")
    model.script("No quotation.")
    watch("gate_failed")
    model.script("> Team costs $15")
    watch("no_change", "--dry-run")
    seen = len(site.requests)
    assert "due" in [item["state"] for item in world.json("items", "watch-pages")] and len(site.requests) == seen
    watch("proposed")
    assert told() == ["REMOVED: Team costs $10 a month.", "ADDED: Team costs $15 a month."]

    site.pages["/pricing"] = prices("$10")
    model.script("> Team costs $10")
    watch("proposed")
    assert told() == ["REMOVED: Team costs $15 a month.", "ADDED: Team costs $10 a month."]


def test_doctor_starts_the_browser_and_says_how_to_get_one(world, site, watch):
    assert "starts in the sandbox" in world.cli("doctor", code=None).stdout
    (bare := world.folder / "bin").mkdir()
    for program in ("git", "bwrap"):
        (bare / program).symlink_to(shutil.which(program, path=f"{BIN}:{os.environ['PATH']}"))
    world.env["PATH"] = str(bare)
    assert "apt install chromium" in world.cli("doctor", code=1).stdout
    assert "apt install chromium" in watch("refused")["reason"]
    assert site.connections == 0


def test_the_how_to(world, model, site):
    world.root = world.home / "night"
    world.configure()
    opening = call("open_page", url=f"{site.url}/changelog")
    model.script(lambda request: opening if len(request["messages"]) == 2 else "> The first release.")
    for kind, text in blocks(PROJECT / "docs/browser.md")[1:]:  # The first installs what `make` has.
        text = text.replace(EXAMPLE, site.url)
        for lane in world.root.glob("lanes/watch-pages.yaml"):
            lane.write_text(lane.read_text().replace(EXAMPLE, site.url))
        if kind == "yaml":
            world.write({file_named_by(text): text})
        elif kind == "sh":
            subprocess.run(["bash", "-ec", text], cwd=world.root, env=world.env, check=True, stdin=subprocess.DEVNULL)
    assert [report["lane"] for report in world.json("queue")] == ["look-up"]
    site.pages["/changelog"] += "<h1>2.1</h1><p>It is faster."
    model.script("> It is faster.")
    world.run("proposed", "--scheduled", lane="watch-pages")
