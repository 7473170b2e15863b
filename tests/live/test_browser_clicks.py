"""One property of every action: what happens is what the screen showed at the click."""

import re
from random import Random

from playwright.sync_api import expect

from tests.support.browser import button, click, follow, part, visit
from tests.support.world import write

FILES = ["a.md", "b.md", "c.md", "d.md"]
_SCREEN = """() => [...document.querySelectorAll("main > section.part")].map((section) => ({
  name: section.querySelector(".name").innerText.trim(),
  badges: [...section.querySelectorAll("header .badge")].map((badge) => badge.innerText),
  isTicked: section.querySelector("input[type=checkbox]")?.checked,
  text: [...section.querySelectorAll("td.new")].map((cell) => cell.textContent + "\\n").join(""),
}))"""


def on_screen(page):
    parts = {one["name"]: one for one in page.evaluate(_SCREEN)}
    for one in parts.values():
        states = set(one["badges"]) - {"sent back", "edited by you"}
        one["state"] = states.pop() if states else "pending"
    return parts


def on_record(world, its_id):
    return {item["id"]: item for item in world.proposal(its_id)["items"]}


def states(parts):
    return {name: one["state"] for name, one in parts.items()}


def sent_back(parts):
    return {name for name, one in parts.items() if "sent back" in one["badges"]}


def promised(page, action, name):
    """Return the new state of each file that the button concerns, going by the screen alone."""
    shown = on_screen(page)
    open_state = next((state for state in ("pending", "undone") if state in states(shown).values()), None)
    has_boxes = any(one["isTicked"] is not None for one in shown.values())
    ticked = {one["name"] for one in shown.values() if (one["isTicked"] if has_boxes else one["state"] == open_state)}
    if action.startswith("Accept"):
        keep = page.get_by_label("Keep the rest pending")
        rest = {one["name"] for one in shown.values() if one["state"] == "pending"} - sent_back(shown)
        rejected = rest if keep.is_visible() and not keep.is_checked() else ()
        return dict.fromkeys(rejected, "rejected") | dict.fromkeys(ticked, "accepted")
    if action == "Undo":
        said = page.locator("form.banner").inner_text()
        names = re.findall(r"\w\.md", said) or FILES
        return dict.fromkeys(names, "undone" if "accepted" in said else "pending") if "You sent" not in said else {}
    return {"Reject": dict.fromkeys(ticked, "rejected"), "Revise": dict.fromkeys(ticked, "pending")}.get(
        action, {name: "pending"}
    )


def test_each_click_does_what_the_screen_showed(world, notes, four, open_page):
    random, page, untouched = Random(5), open_page(), {name: notes.read(name) for name in FILES}
    done, refused = [], set()
    for step in range(12):
        visit(page, f"/proposals/{four}")
        offered = [name for name in ("Accept", "Reject", "Revise", "Restore", "Undo") if button(page, name).count()]
        action = min(random.sample(offered, len(offered)), key=done.count)
        name = random.choice([name for name in FILES if button(part(page, name), "Restore").count()] or [None])
        if must_overrule := action == "Accept" and "Accept" in done and "Accept anyway" not in done:
            notes.commit({"breaks-it": ""})
            assert click(page, button(page, "Accept")) == "alert"
            action = "Accept anyway"
        boxes = page.locator("input[name=only][type=checkbox]").all()
        for box in boxes:
            box.set_checked(random.random() < 0.35)
        if boxes:
            random.choice(boxes).check()
        if (keep := page.get_by_label("Keep the rest pending")).is_visible():
            keep.set_checked(random.random() < 0.4)
        for label in ("Reason", "Note"):
            if page.get_by_label(label, exact=True).count():
                page.get_by_label(label, exact=True).fill(f"{label} {step}")
        shown, changes = on_screen(page), promised(page, action, name)
        outcome = click(page, button(part(page, name) if action == "Restore" else page, action))
        if outcome == "alert":  # Only what is undone can be ticked and yet not rejected or sent back.
            assert action in ("Reject", "Revise") and "undone" in {shown[name]["state"] for name in changes}
            refused.add(step)
            changes = {}
        else:
            done.append(action)
        record = on_record(world, four)
        assert states(record) == states(shown) | changes, (step, action)
        for name, one in record.items():
            assert notes.read(name) == (shown[name]["text"] if one["state"] == "accepted" else untouched[name])
            assert changes.get(name) != "rejected" or one["reason"] == f"Reason {step}"
        if action == "Revise" and step not in refused:
            assert sent_back(on_screen(visit(page, f"/proposals/{four}"))) == sent_back(shown) | set(changes)
        if must_overrule:
            notes.git("rm", "-q", "breaks-it")
            notes.git("commit", "-qm", "Mend")
    assert set(done) == {"Accept", "Accept anyway", "Reject", "Revise", "Restore", "Undo"}


def test_no_click_does_anything_once_the_screen_is_out_of_date(world, model, notes, four, open_page):
    world.cli("reject", four, "--only", "d.md")
    first = open_page()
    tabs = {}
    for action in ("Accept", "Reject", "Revise", "Restore", "Undo", "Save Ctrl", "Save and accept"):
        (tab := first.context.new_page()).goto(first.url)
        is_editor = action.startswith("Save")
        tabs[action] = visit(tab, f"/proposals/{four}" + "/edit?name=c.md" * is_editor)
        tab.get_by_label("Text" if is_editor else "Note", exact=True).fill("Mine")

    def every_click_is_refused(actions=tuple(tabs)):
        def all_that_could_change():
            return world.proposal(four), notes.git("for-each-ref"), (world.root / "sent").exists()

        before = all_that_could_change()
        for action in actions:
            assert click(tabs[action], button(tabs[action], action)) == "alert", action
            expect(tabs[action].get_by_role("alert")).to_contain_text(re.compile("Nothing was done|already"))
        assert all_that_could_change() == before
        assert states(on_screen(tabs["Accept"])) == states(on_record(world, four))

    world.cli("revise", four, "--only", "a.md", "Again.")
    model.script("Revised")
    world.run("proposed")
    every_click_is_refused()
    notes.commit({"b.md": "Superseding\n"})
    every_click_is_refused()
    world.transform(notes, on_accept={"command": "cat >> sent"})
    every_click_is_refused(["Accept", "Save and accept"])
    notes.git("checkout", "-q", world.proposal(four)["branch"])
    notes.commit({"c.md": "By hand\n"})
    notes.git("checkout", "-q", "main")
    every_click_is_refused(["Accept", "Reject", "Revise", "Save Ctrl"])
    world.cli("reject", four)
    every_click_is_refused()
    expect(tabs["Accept"].locator("h1")).not_to_contain_text("pending")
    expect(button(tabs["Accept"], "Accept")).to_have_count(0)


def test_a_slow_gate_is_said_to_be_at_work_and_the_ticks_stay_as_they_were(world, notes, four, open_page):
    world.gate("ok", "sleep 1.5")
    page = visit(open_page(), f"/proposals/{four}")
    part(page, "a.md").get_by_text("Only this").click()
    button(page, "Accept").click()
    expect(page.locator("#working")).to_contain_text("Accepting… If the result is new, the gates judge")
    page.get_by_label("b.md").click(force=True)
    assert not page.get_by_label("b.md").is_checked()
    expect(page.get_by_role("status")).to_contain_text("3 files still pending")


def test_accept_delivers_once_and_what_was_not_sent_can_be_sent_from_the_page(world, notes, four, open_page):
    deliver = 'test -e "$HOME/down" && exit 69; cat >> sent; echo no-7'
    world.transform(notes, on_accept={"command": deliver, "retract": "cat >> retracted"})
    write(world.home, {"down": ""})
    page = visit(open_page(), f"/proposals/{four}")
    expect(page.locator("main")).to_contain_text(f"by running: {deliver}")
    part(page, "a.md").get_by_text("Only this").click()
    assert click(page, button(page, "Accept 1 and send")) == "alert"
    expect(button(page, "Accept")).to_have_count(0)
    (world.home / "down").unlink()
    follow(visit(page, "/").locator(".notice", has_text="has not been sent").get_by_role("link"))
    expect(button(page, "Send it")).to_be_visible()
    (second := page.context.new_page()).goto(page.url)
    assert click(page, button(page, "Send it")) == "status"
    expect(page.get_by_role("status")).to_contain_text("with the receipt no-7")
    assert click(second, button(second, "Send it")) == "alert"
    assert re.findall(r"\w\.md", (world.root / "sent").read_text()) == ["a.md"]
    assert list(states(on_record(world, four)).values()) == ["accepted", "pending", "pending", "pending"]
    assert click(page, button(page, "Undo")) == "status"
    assert ((world.root / "retracted").read_text(), notes.read("a.md")) == ("no-7\n", "alpha\n")
