import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.model_server import call

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture
def open_page(world):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        faults = []

        def open_it(**options):
            url = world.start("review", "--web", "--no-open").stdout.readline().split()[-1]
            page = browser.new_page(**options)
            page.on(
                "console",
                lambda message: message.type == "error" and "409" not in message.text and faults.append(message.text),
            )
            page.on(
                "request", lambda request: request.url.startswith(url.partition("?")[0]) or faults.append(request.url)
            )
            page.on("dialog", lambda dialog: faults.append(dialog.message))
            page.goto(url)
            return page

        yield open_it
        browser.close()
        assert faults == []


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
    page.get_by_label("e.md").uncheck()
    (notes.path / "f.md").write_text("mine\n")
    page.keyboard.press("a")
    expect(page.get_by_role("alert")).to_contain_text("nothing was changed")
    notes.git("checkout", "f.md")
    page.get_by_label("e.md").uncheck()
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
