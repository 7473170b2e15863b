"""The shipped lane `watch-pages` and its how-to, in real Chromium."""

import os
import shutil
import subprocess
import threading
from contextlib import closing
from pathlib import Path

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
        site.pages["/more.js"] = lambda it: it.answer(status=302, Location=f"{unnamed.url}/moved.js")
        assert f"did not load: {unnamed.url} is not among the lane's sites" in watch("no_change")["reason"]
    assert "failing" in world.cli("status", code=None).stdout and model.requests == []


FETCHING = """<h1>Shop</h1><p id=price>Loading…</p><script>
fetch("/api?" + Math.random()).then((it) => it.ok ? it.text() : "").then((text) => price.textContent = text)</script>"""


def never(_):
    threading.Event().wait(120)


def unavailable(handler):
    handler.answer("Back soon.", 503)


@pytest.mark.parametrize(("trouble", "said"), [(unavailable, "answered with status 503"), (never, "got no answer")])
def test_a_page_whose_data_does_not_come_has_not_changed_nor_when_it_is_back(world, model, site, watch, trouble, said):
    site.pages |= {"/pricing": FETCHING, "/api": "A widget costs 10 euros."}
    watch("no_change")
    site.pages["/api"] = trouble
    assert said in watch("no_change")["reason"]
    site.pages["/api"] = "A widget costs 10 euros."
    assert "Left out" not in watch("no_change")["reason"] and model.requests == []


def test_a_first_visit_that_was_half_loaded_is_not_what_changes_are_measured_from(model, site, watch):
    site.pages |= {"/pricing": FETCHING, "/api": unavailable}
    assert "status 503, so some text may be missing" in watch("no_change")["reason"]
    site.pages["/api"] = "A widget costs 10 euros."
    assert "1 page for the first time" in watch("no_change")["reason"] and model.requests == []


def test_a_page_that_always_lacks_something_or_loses_a_picture_is_watched(world, model, site, watch):
    with closing(WebSite()) as tracker:
        lacking = f"""<img src=/photo><script src={tracker.url}/track.js></script><script src=/gone.js></script>
            <script>fetch("/me"), fetch("/poll?" + Math.random()), fetch("/count", {{method: "POST"}})</script>"""
        site.pages |= {"/me": lambda it: it.answer("Log in.", 401), "/poll": never, "/photo": "A picture."}
        site.pages["/pricing"] = prices("$10") + lacking
        watch("no_change")
        site.pages |= {"/pricing": prices("$15") + lacking, "/photo": lambda _: None}
        model.script("> Team costs $15")
        [report] = watch("proposed")["proposals"]
    facts = world.json("show", report)["facts"]
    assert "ADDED: Team costs $15" in facts and "/me answered with status 401" in facts


def test_a_page_that_cannot_be_read_is_named_though_another_has_changed(world, model, site, watch):
    def items():
        return {one["id"].removeprefix(site.url): (one["state"], one["reason"]) for one in world.json("items", lane)}

    lane = "watch-pages"
    assert items() == dict.fromkeys(["/changelog", "/pricing"], ("due", "no run has read it yet"))
    site.pages["/changelog"] = lambda it: it.answer("%PDF-1.4", Content_Type="application/pdf")
    watch("no_change")
    assert items() == {
        "/changelog": ("left_out", "it cannot be read: it is application/pdf, and no page of text."),
        "/pricing": ("done", "its text is kept"),
    }
    site.pages["/pricing"] = prices("$15")
    model.script("> Team costs $15")
    watch("proposed")
    notices = world.json("status", code=None)["notices"]
    assert [one["text"] for one in notices if one["kind"] == "failing"] == [
        f"it is still failing: {site.url}/changelog cannot be read"
    ]


def test_all_of_a_large_change_is_filed_and_stays_through_a_revision(world, model, site, watch):
    watch("no_change")
    lines = [f"Entry {n} of a changelog that has grown a lot." for n in range(800)]
    site.pages["/changelog"] = "<h1>2.0</h1><p>" + "<p>".join(lines)
    model.script("> Entry 0 of")
    [report] = watch("proposed")["proposals"]
    assert len(material(model.requests[0])) < 17_000
    world.cli("revise", report, "Quote another.")
    model.script("> Entry 1 of")
    watch("proposed")
    *start, rest, place = (shown := world.json("show", report))["facts"].split("\n")
    assert rest == f"[and {800 - sum(line.startswith('ADDED') for line in start)} more lines]"
    filed = Path(place.removeprefix("All of it is in ")).read_text()
    assert "".join(f"    ADDED: {line}\n" for line in lines) in filed and "REMOVED: The first release." in filed
    assert filed == shown["text"] and filed.endswith("> Entry 1 of\n")
    world.cli("verify")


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
