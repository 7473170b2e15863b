from playwright.sync_api import expect

from tests.support.browser import press


def test_facts_lead_a_report_and_an_entry_is_accepted_alone(world, model, code, open_page):
    prepare = "printf 'TestTotal fails since commit 3fa94c2.\\n---\\nThe details\\n'"
    world.transform(code, inputs=None, prepare=prepare, landing="inbox")
    tasks = [{"title": title, "why": "Nothing covers it."} for title in ("Test <b>totals</b>", "Update the docs")]
    model.script({"summary": "Two things are open.", "tasks": tasks})
    report = world.propose()
    page = open_page()
    press(page, "j", "2 of 2 ticked")
    expect(page.get_by_label("Facts")).to_contain_text("TestTotal fails since commit 3fa94c2.")
    expect(page.locator("main")).to_contain_text("summary: Two things are open.")
    page.get_by_label("Test <b>totals</b>").uncheck()
    press(page, "a", "filed")
    assert [item["state"] for item in world.proposal(report["id"])["items"]] == ["rejected", "accepted"]
