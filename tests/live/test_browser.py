import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, barriers, button, click, fates, follow, press, visit
from tests.support.model_server import call, material


def test_a_morning_with_only_the_keyboard(world, model, notes, open_page):
    notes.commit({f"{name}.md": "text\n" for name in "cdef"})
    world.transform(notes, budget={"items": 2})
    model.script("<script>alert(1)</script><img src=x onerror=alert(2)>")
    first, second, third = (world.propose()["id"] for _ in range(3))
    page = open_page()

    def press(key, heading):
        page.wait_for_load_state()
        page.keyboard.press(key)
        expect(page.locator("h1")).to_contain_text(heading)

    press("j", first)
    expect(page.locator("td.new").first).to_contain_text("<script>alert(1)</script>")
    press("t", "proposed")
    press("t", first)
    press("a", second)
    press("u", "undone")
    press("q", "2 waiting")
    press("j", second)
    press("r", second)
    page.keyboard.type("Has a tag.")
    press("Enter", third)
    page.wait_for_load_state()
    page.keyboard.type("nx")
    (notes.path / "f.md").write_text("mine\n")
    page.keyboard.press("a")
    expect(page.get_by_role("alert")).to_contain_text("nothing was changed")
    notes.git("checkout", "f.md")
    press("a", "nothing waiting")
    press("h", "History")
    expect(page.locator("svg rect.proposed")).to_have_count(3)
    decided = [(one["state"], one["reason"], one["accepted_only"]) for one in world.json("queue", "--all")]
    assert decided == [("undone", None, None), ("rejected", "Has a tag.", None), ("accepted", None, ["f.md"])]


def test_a_diff_of_ten_thousand_lines_is_whole_in_the_dark(world, model, code, open_page):
    world.agent(code, budget={"changed_lines": 20_000})
    model.script(call("execute_code", command="seq 10000 > src/long.txt"), "done")
    world.propose()
    page = open_page(color_scheme="dark")
    page.keyboard.press("j")
    expect(page.locator("td.new")).to_have_count(10_000, timeout=30_000)
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")


def test_the_choice_outlasts_a_refusal_and_the_transcript_and_each_files_fate_is_shown(world, notes, four, open_page):
    page = open_page()
    press(page, "j", "4 of 4 ticked")
    page.get_by_label("a.md").uncheck()
    page.get_by_label("b.md").uncheck()
    press(page, "t", "the model replies")
    press(page, "t", "2 of 4 ticked")
    notes.commit({"breaks-it": ""})
    press(page, "a", 'the gate "ok" fails')
    expect(page.locator("#ticked")).to_have_text("2 of 4 ticked")
    page.get_by_role("button", name="Accept anyway").click()
    expect(page.get_by_role("status")).to_contain_text("overruling ok")
    assert (fates(world, four), notes.read("a.md"), notes.read("c.md")) == ("rraa", "alpha\n", "GAMMA\n")
    follow(page.get_by_role("link", name=four))
    expect(page.locator("h1")).to_contain_text("2 rejected")
    expect(page.locator(".part > header")).to_contain_text(
        [re.compile(r"c\.md\s+accepted"), re.compile(r"a\.md\s+rejected")]
    )


def test_accept_anyway_takes_what_is_ticked_at_the_click(world, notes, four, open_page):
    page = open_page()
    press(page, "j", "4 of 4 ticked")
    notes.commit({"breaks-it": ""})
    press(page, "a", 'the gate "ok" fails')
    page.get_by_label("a.md").uncheck()
    page.get_by_label("a.md").press("Enter")
    page.get_by_label("b.md").uncheck()
    page.get_by_role("button", name="Accept anyway").click()
    expect(page.get_by_role("status")).to_contain_text("overruling ok")
    assert (fates(world, four), notes.read("a.md")) == ("rraa", "alpha\n")


@pytest.mark.parametrize("has_script", [True, False])
def test_enter_on_a_tick_box_decides_nothing(world, four, open_page, has_script):
    page = open_page(java_script_enabled=has_script)
    follow(page.get_by_role("link", name="a.md"))
    page.get_by_label("a.md").uncheck()
    for label in ("a.md", "Keep the rest pending"):
        page.get_by_label(label).press("Enter")
    page.get_by_label("Reason", exact=True).press("Shift+Enter")
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_role("status")).to_contain_text("accepted")
    assert fates(world, four) == "raaa"


def test_a_file_that_was_sent_back_waits_while_the_rest_is_accepted(world, notes, four, open_page):
    page = open_page()
    press(page, "j", "4 of 4 ticked")
    page.keyboard.type("novA slip.")
    press(page, "Enter", "3 of 4 ticked")
    press(page, "u", "4 of 4 ticked")
    page.keyboard.type("nnovQuieter.")
    press(page, "Enter", "3 of 4 ticked")
    expect(page.locator("#rest")).to_be_hidden()
    press(page, "a", "b.md waits for its revision")
    assert (fates(world, four), notes.read("b.md"), world.proposal(four)["revise"]) == ("apaa", "beta\n", "Quieter.")
    follow(page.get_by_role("link", name=four))
    click(page, button(page, "Withdraw"))
    assert (fates(world, four), world.proposal(four)["revise"]) == ("apaa", None)
    page.get_by_label("Note").fill("Quieter, after all.")
    click(page, button(page, "Revise"))
    button(visit(page, f"/proposals/{four}"), "Accept unrevised").click()
    expect(page.locator("h1")).to_contain_text("nothing waiting")
    assert notes.read("b.md") == "BETA\n"


def test_items_are_decided_sent_back_and_edited_by_keyboard_alone(world, model, notes, four, open_page):
    page = open_page()
    press(page, "j", "4 of 4 ticked")
    page.keyboard.type("no")
    press(page, "a", "3 of 3 ticked")
    page.keyboard.type("norDull.")
    press(page, "Enter", "2 of 2 ticked")
    page.keyboard.type("novQuieter.")
    press(page, "Enter", "Sent back, for the next run")
    model.script("Gamma")
    world.run("proposed")
    page.reload()
    expect(page.locator(".step ins")).to_have_text("Gamma")
    page.keyboard.type("nn")
    press(page, "e", "Edit d.md")
    page.keyboard.type("BAD ")
    press(page, "Control+Enter", "fails your edit")
    page.reload()
    expect(page.get_by_label("Text")).to_have_value("BAD DELTA\nEPSILON\n")
    page.get_by_label("Text").fill("Delta\n\u202bEpsilon\n")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    press(page, "Enter", "edited and accepted")
    assert (fates(world, four), notes.blob("main", "d.md")) == ("arpa", "Delta\r\n\u202bEpsilon\r\n".encode())
    assert world.proposal(four)["items"][1]["reason"] == "Dull."


def test_what_was_typed_outlasts_a_change_to_its_file_and_a_decision(world, notes, four, open_page):
    page = open_page()
    press(page, "j", "4 of 4 ticked")
    press(page, "e", "Edit a.md")
    page.get_by_label("Text").fill("Mine\n")
    world.cli("edit", four, "a.md", env={"EDITOR": "sed -i s/ALPHA/Elsewhere/"})
    press(page, "Control+Enter", "has changed")
    expect(page.locator("figure")).to_contain_text("Elsewhere")
    world.cli("reject", four)
    page.get_by_label("Text").focus()
    press(page, "Control+Enter", "already rejected")
    expect(page.get_by_label("Text")).to_have_value("Mine\n")


def test_a_server_that_is_gone_or_restarted_is_said_to_be(world, four, open_page):
    page = open_page()
    press(page, "j", "4 of 4 ticked")
    server = world.started[-1]
    server.terminate()
    server.wait()
    press(page, "t", "nothing was done")
    port = re.search(r":(\d+)/", page.url)[1]
    world.start("review", "--web", "--no-open", "--port", port).stdout.readline()
    page.get_by_role("alert").evaluate("alert => alert.remove()")
    press(page, "a", "was restarted, and nothing was done")
    assert fates(world, four) == "pppp"


@pytest.mark.parametrize("has_script", [True, False])
def test_a_double_click_accepts_once(world, notes, open_page, has_script):
    world.transform(notes, budget={"items": 1})
    first, second = world.propose()["id"], world.propose()["id"]
    page = open_page(java_script_enabled=has_script)
    follow(page.get_by_role("link", name="a.md"))
    page.get_by_role("button", name="Accept").dblclick(delay=30)
    expect(page.get_by_role("status")).to_contain_text(f"{first} from lane is accepted")
    if has_script:  # A slow second click comes down on the next page.
        page.wait_for_load_state()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        press(page, "q", "1 waiting")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert (fates(world, first), fates(world, second)) == ("a", "p")


def test_history_is_paged_and_searchable(world, model, open_page):
    world.configure(review={"max_pending": 60, "adaptive": False})
    repo = world.repo({f"{n:02}.md": f"note {n}\n" for n in range(52)})
    world.agent(repo, inputs=["*.md"], writes=["{files}"], max_pending=60, budget={"items": 52})
    model.script(
        lambda asked: "done" if len(asked["messages"]) > 2 else call("write_file", path=material(asked), content="new")
    )
    oldest = world.run("proposed")["proposals"][0]
    world.cli("reject", oldest, "--reason", "Été [100%]")
    world.cli("reject", "--lane", "lane")
    page = open_page()
    press(page, "h", "Decided")
    expect(page.locator("main")).not_to_contain_text("[100%]")
    follow(page.get_by_role("link", name="Older"))
    expect(page.locator(".rows > li")).to_have_count(2)
    page.wait_for_load_state()
    page.keyboard.type("/éTÉ [100%]")
    press(page, "Enter", "No run mentions that")
    expect(page.locator(".rows > li")).to_contain_text([oldest])


def test_each_kind_of_work_reads_well_on_a_phone_and_meets_wcag_aa(world, model, open_page):
    cue = "1\n00:00:01,000 --> 00:00:02,000\n{}\n".format
    long_name = f"{'long' * 30}.md"
    repo = world.repo(
        {long_name: "It add up.\n", "b.md": "It add up.\n", "note.md": "Soup.\n", "film.srt": cue("Hello")}
    )
    report = f"# Risks\n\n**Two** <i>raw</i> ![x](http://127.0.0.1:9/x.png)\n\n|a|\n|-:|\n|{'wide' * 60}|\n"
    inbox = {"inputs": ["note.md"], "landing": "inbox"}
    work = {
        "prose": ({"inputs": [long_name, "b.md"]}, "It adds up.", "ins", ["adds", "adds"]),
        "fields": ({"inputs": ["note.md"]}, "---\ntags: [a, b]\n---\nSoup.", ".fields tr", ["tagsa, b"]),
        "cues": ({"inputs": ["*.srt"], "output": "de/{path}"}, cue("Hallo"), ".pairs td", ["Hello", "Hallo"]),
        "report": (inbox, report, "article :is(h3, strong, i, img)", ["Risks", "Two"]),
        "json": (inbox, '{"risk": "<b>low"}', ".fields tr", ["risk<b>low"]),
    }
    page = open_page(viewport=PHONE)

    def has_no_barriers():
        for scheme, size, least_target in (("dark", {"width": 1100, "height": 700}, 24), ("light", PHONE, 44)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size(size)
            assert barriers(page, least_target) == [], page.url

    for lane, (keys, reply, selector, texts) in work.items():
        world.transform(repo, name=lane, **keys)
        model.script(reply)
        visit(page, f"/proposals/{world.run('proposed', lane=lane)['proposals'][0]}")
        expect(page.locator(selector)).to_have_text(texts)
        expect(button(page, "Accept")).to_be_in_viewport()
        if lane == "prose":
            expect(page.get_by_text("Goal:")).to_be_visible()
            page.get_by_label("b.md").uncheck()
        has_no_barriers()
    follow(page.get_by_role("link", name="Edit"))
    expect(page.get_by_label("Text")).to_be_visible()
    has_no_barriers()
    world.script("echo disk on fire >&2; exit 3", name="backup")
    failed = world.run("failed", lane="backup")["run"]
    for path in ("/history", "/"):
        visit(page, path)
        has_no_barriers()
    notice = page.get_by_text("disk on fire")
    expect(notice).to_be_in_viewport()
    notice.click(force=True)  # The row's link lies over it.
    expect(page.locator("h1")).to_contain_text(failed)
    has_no_barriers()


def test_the_keys_can_be_turned_off(world, four, open_page):
    page = visit(open_page(), f"/proposals/{four}")
    button(page, "Keys").click()
    page.get_by_label("Use these keys").uncheck()
    page.reload()
    page.keyboard.type("nxa")
    assert click(page, button(page, "Reject")) == "status" and fates(world, four) == "rrrr"


def test_files_that_a_long_page_has_no_room_for_come_as_they_are_reached(world, model, open_page):
    text = "".join(f"Line {n} of a long text that goes on and on.\n" for n in range(3000))
    world.transform(world.repo({f"{name}.md": name + text for name in "abc"}), budget={"tokens": 10**6})
    model.listing.body["data"][0]["max_model_len"] = 10**6
    model.script(lambda request: material(request) + "\nThe end.")
    world.propose()
    page = open_page(viewport={"width": 1000, "height": 300})
    press(page, "j", "3 of 3 ticked")
    page.keyboard.type("nnn")
    expect(page.locator("td.new", has_text="The end.")).to_have_count(3)
