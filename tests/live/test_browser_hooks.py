"""The page has a way past each refusal of a commit hook, and no refusal goes unseen."""

from playwright.sync_api import expect

from tests.support.browser import PHONE, barriers, button, click, fates, follow, part, visit
from tests.support.world import wait_for, write


def test_a_refused_commit_gets_a_subject_or_goes_without_hooks(world, notes, four, open_page):
    write(notes.path, {".git/hooks/commit-msg": '#!/bin/sh\ngrep -q ^ABC-1 "$1"\n'})
    page = visit(open_page(viewport=PHONE), f"/proposals/{four}")
    part(page, "a.md").get_by_text("Only this").click()
    assert click(page, button(page, "Accept 1")) == "alert"
    page.get_by_label("Subject").fill("ABC-1 Shout")
    assert click(page, button(page, "Accept 1")) == "status"
    assert (notes.git("log", "-1", "--format=%s"), fates(world, four)) == ("ABC-1 Shout", "appp")
    expect(page.get_by_label("Subject")).to_have_value("")
    notes.git("config", "core.hooksPath", "/dev/null")
    notes.commit({"breaks-it": ""})
    notes.git("config", "--unset", "core.hooksPath")
    assert click(page, button(page, "Accept")) == click(page, button(page, "Accept anyway")) == "alert"
    assert barriers(page, 44) == []
    assert click(page, button(page, "Accept anyway, without hooks")) == "status"
    assert fates(world, four) == "aaaa" and "Harness-Overruled: ok" in notes.git("log", "-1")


def test_a_refusal_follows_the_person_who_left_until_they_have_read_it(world, four, open_page):
    world.gate("ok", "sleep 2; echo Too loud; false")
    page = visit(open_page(), f"/proposals/{four}")
    part(page, "a.md").get_by_text("Only this").click()
    button(page, "Accept 1").click()
    expect(page.locator("#working")).to_contain_text("Accepting")
    wait_for(lambda: f"Your accept of {four} was refused" in visit(page, "/").locator("main").inner_text())
    follow(page.locator(".banner").get_by_role("link", name=four))
    expect(page.locator(".banner pre")).to_have_text("Too loud")
    assert click(page, button(page, "Accept 1")) == "alert"
    expect(visit(page, "/").locator("main")).not_to_contain_text("refused")
