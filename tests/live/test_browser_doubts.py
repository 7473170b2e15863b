from playwright.sync_api import expect

from tests.formats.test_translating import GREEK, asked, into_greek, sentence, srt
from tests.support.browser import PHONE, barriers, follow, visit


def test_a_translation_opens_with_its_doubts_and_each_leads_to_its_place(world, model, open_page):
    texts = [*map(sentence, range(20))]
    texts[15] = "Mix <unk> with the flour and the water."
    world.gate("ok", check="translation", language="el")
    world.transform(world.repo({"a.srt": srt(texts)}), inputs=["/a.srt"], output="el/{path}", format="subtitles")
    lazy = list(map(str, range(4, 20, 2)))
    model.script(lambda request: into_greek(request) | {key: asked(request)[key] for key in lazy}, into_greek)
    page = open_page(viewport=PHONE)
    visit(page, f"/proposals/{world.propose()['id']}")
    page.get_by_text("3 more").click()
    expect(page.locator(".doubt")).to_have_count(len(lazy))
    assert barriers(page, 44) == []
    row = page.locator(".doubt", has_text="cue 16: it took 2 tries").locator("+ tr")
    expect(row.locator("td")).to_have_text([texts[15], texts[15].translate(GREEK)])
    follow(row.get_by_role("link", name="Edit"))
    caret = page.locator("textarea").first.evaluate("area => area.value.slice(area.selectionStart)")
    assert caret.startswith(texts[15].translate(GREEK))
