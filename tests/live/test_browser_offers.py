"""The page is true, offers only what works, and loses nothing that was ticked or typed."""

import re

from playwright.sync_api import expect

from tests.support.browser import button, click, fates, follow, part, press, visit
from tests.support.model_server import Reply, call, material
from tests.support.world import wait_for


def test_a_superseded_proposal_names_the_winner_and_the_next_step(world, model, notes, open_page):
    for lane in ("first", "second"):
        world.transform(notes, name=lane, inputs=["a.md"])
    model.script("One", "Two", "Three")
    winner, loser = world.propose(lane="first")["id"], world.propose(lane="second")["id"]
    world.cli("accept", winner)
    page = visit(open_page(), f"/proposals/{loser}")
    expect(page.get_by_role("link", name=winner)).to_be_visible()
    expect(page.locator("main")).to_contain_text("harness run second")
    expect(page.locator("main")).not_to_contain_text("Accept")
    assert f"It lost to {winner}" in world.cli("show", loser).stdout
    successor = world.propose(lane="second")["id"]
    page.reload()
    expect(page.get_by_role("link", name=successor)).to_be_visible()
    world.cli("undo", winner)
    page.reload()
    assert click(page, button(page, "Accept")) == "status" and notes.read("a.md") == "Two\n"


def test_the_reason_for_the_rest_is_found_and_one_file_is_restored_alone(world, four, open_page):
    page = visit(open_page(), f"/proposals/{four}")
    page.get_by_label("Reason", exact=True).fill("Too loud.")
    page.get_by_label("a.md").uncheck()
    page.get_by_label("b.md").uncheck()
    click(page, button(page, "Accept 2"))
    click(page, button(part(visit(page, f"/proposals/{four}"), "b.md"), "Restore"))
    assert fates(world, four) == "rpaa"
    expect(page.get_by_label("Reason", exact=True)).to_have_value("")
    expect(visit(page, "/history?q=loud").locator(".rows > li")).to_contain_text(["Too loud."])


def test_ticks_and_words_outlast_a_restart_on_any_port(world, four, open_page):
    page = visit(open_page(), f"/proposals/{four}")
    page.get_by_label("a.md").uncheck()
    page.get_by_label("Note").fill("Quieter,\nplease.")
    press(page, "Escape", "3 of 4 ticked")
    press(page, "t", "the model replies")
    assert page.evaluate("JSON.stringify([localStorage, sessionStorage])") == "[{},{}]"
    (server := world.started[-1]).terminate()
    server.wait()
    page = visit(open_page(), f"/proposals/{four}")
    expect(page.locator("#ticked")).to_have_text("3 of 4 ticked")
    expect(page.get_by_label("Note")).to_have_value("Quieter,\nplease.")

    (server := world.started[-1]).terminate()
    server.wait()
    page.get_by_label("b.md").uncheck()
    press(page, "a", "nothing was done")
    port = re.search(r"--port (\d+)", page.get_by_role("alert").inner_text())[1]
    page.goto(world.start("review", "--web", "--no-open", "--port", port).stdout.readline().split()[-1])
    press(page, "j", "2 of 4 ticked")


def test_an_abandoned_edit_is_marked_and_can_be_discarded(world, four, open_page):
    page = visit(open_page(), f"/proposals/{four}/edit?name=a.md")
    expect(page.locator("main")).not_to_contain_text("draft")
    page.get_by_label("Text").fill("Half a tho")
    follow(page.get_by_role("link", name="Back"))
    follow(page.get_by_role("link", name="unsaved draft of a.md"))
    expect(page.locator("main")).to_contain_text("This is your unsaved draft")
    expect(page.get_by_label("Text")).to_have_value("Half a tho")
    button(page, "Discard").click()
    expect(page.get_by_label("Text")).to_have_value("ALPHA\n")
    expect(visit(page, f"/proposals/{four}").locator("main")).not_to_contain_text("draft")


def test_the_editor_opens_at_the_cue_that_was_being_read(world, model, open_page):
    def stamp(second):
        return f"00:{second // 60:02}:{second % 60:02},000"

    film = "\n".join(f"{n}\n{stamp(n)} --> {stamp(n + 1)}\ncue {n} {'goes on ' * 12}\n" for n in range(1, 201))
    world.transform(world.repo({"film.srt": film}), inputs=["*.srt"], output="de/{path}")
    model.script(lambda request: material(request).upper())
    page = visit(open_page(), f"/proposals/{world.propose()['id']}")

    def opens_at_the_cue():
        text = page.get_by_label("Text")
        expect(text).to_be_focused()
        page.wait_for_load_state()
        assert text.evaluate("text => text.value.slice(text.selectionStart)").startswith("CUE 150 ")
        for pane in (text, page.locator("figure")):
            top, height = pane.evaluate("pane => [pane.scrollTop, pane.clientHeight].map(n => n / pane.scrollHeight)")
            assert top < 149.5 / 200 < top + height

    cue = page.get_by_role("cell", name="CUE 150 ").last
    cue.evaluate("cell => cell.scrollIntoView({ block: 'center' })")
    cue.click()
    page.keyboard.press("e")
    opens_at_the_cue()
    follow(page.get_by_role("link", name="Back"))
    expect(cue).to_be_in_viewport()
    follow(page.get_by_role("link", name="2:30"))
    opens_at_the_cue()


def test_a_gate_has_one_mark_which_is_that_of_its_latest_verdict(world, notes, four, open_page):
    page = visit(open_page(), f"/proposals/{four}")
    marks = page.locator(".evidence .badge")
    expect(marks).to_have_text(["✓ ok"])
    notes.commit({"breaks-it": ""})
    click(page, button(page, "Accept"))
    expect(marks).to_have_text(["✗ ok"])
    click(page, button(page, "Accept anyway"))
    visit(page, f"/proposals/{four}")
    expect(marks).to_have_text(["✗ ok"])
    assert "✓" not in world.cli("show", four).stdout


def test_nothing_is_offered_that_is_sure_to_be_refused(world, model, code, notes, open_page):
    world.agent(code)
    files = "rm src/app.py; printf '\\0' > src/logo; printf 'caf\\351' > src/old; echo text > src/new"
    model.script(call("execute_code", command=files), "done")
    change = world.propose()["id"]
    page = visit(open_page(), f"/proposals/{change}")
    expect(page.locator("section:has(a[data-edit]) .name")).to_have_text(["src/new"])
    (world.root / "lanes/lane.yaml").unlink()
    page.reload()
    expect(page.locator("a[data-edit], textarea")).to_have_count(0)

    world.transform(notes, inputs=["a.md"], reversibility="R0", landing="inbox", on_accept={"command": "cat > sent"})
    report = world.propose()["id"]
    world.configure(effects={"*": "deny"})
    expect(visit(page, f"/proposals/{report}").locator("main")).to_contain_text("is refused")
    expect(button(page, "Accept")).to_have_count(0)
    world.configure()
    assert click(visit(page, f"/proposals/{report}"), button(page, "Accept and send")) == "status"
    expect(button(page, "Undo")).to_have_count(0)
    expect(button(visit(page, f"/proposals/{report}"), "Undo")).to_have_count(0)


def test_a_real_model_revises_what_was_sent_back_from_the_page(world, model, notes, open_page, ollama):
    keys = {"inputs": ["a.md"], "prompt": "Write one short sentence about it.", "sampling": {"temperature": 0}}
    world.transform(notes, **keys)
    model.script("The soup is cold.")
    its_id = world.propose()["id"]
    page = visit(open_page(), f"/proposals/{its_id}")
    page.get_by_label("Note").fill("Say that the soup is hot.")
    click(page, button(page, "Revise"))
    world.configure(ollama)
    assert world.run("proposed")["tokens"] > 0
    visit(page, f"/proposals/{its_id}")
    expect(page.locator(".step")).to_contain_text("You asked: Say that the soup is hot.")
    shown = page.locator("main > section td.new").all_text_contents()
    print(f"\nrevised to: {shown}")
    click(page, button(page, "Accept"))
    assert notes.read("a.md").splitlines() == shown != ["The soup is cold."]


def test_a_run_at_work_has_a_bar_and_true_figures(world, model, notes, open_page):
    model.script(lambda request: Reply("new", delay=600 * (material(request) == "beta")))
    world.transform(notes)
    world.start("run", "lane")
    wait_for(lambda: any(run["progress"]["finished"] for run in world.json("log")))
    page = visit(open_page(), "/")
    for link in ("lane", "Queue"):
        expect(page.get_by_role("progressbar")).to_have_js_property("position", 0.5)
        expect(page.locator("main")).to_contain_text("1 of 2 items, 1 passed, 1 try")
        follow(page.get_by_role("link", name=link))
