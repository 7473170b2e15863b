"""Chromium is the judge of what a form sends."""

import pytest

from tests.policy.test_forms import SENDS, body
from tests.support.sites import WebSite

ODD = [
    "<input name=a value=' 1\n2 '><input type=email name=b value=' a@b.c '>",
    "<select name=s size=3><option>1<option>2</select>",
    "<select name=s><option selected>1<option selected>2</select>",
    "<input type=radio name=r value=1 checked><input type=radio name=r value=2 checked>",
    "<input type=checkbox name=c value='' checked><input name='é &' value='&lt;&#233;&nbsp;'>",
    "<form method=post><input name=a><form><input name=b></form><input name=c></form>",
    "<INPUT NAME=a name=b TYPE=Hidden value=1/><input type=odd name=c><textarea name=t /></textarea>",
    "<fieldset disabled><fieldset></fieldset><input name=a></fieldset><input name=b>",
]


@pytest.fixture(scope="module")
def site():
    served = WebSite()
    yield served
    served.close()


@pytest.fixture(scope="module")
def page(chromium):
    opened = chromium.new_page()
    yield opened
    opened.close()


@pytest.mark.parametrize("html", [*dict.fromkeys(html for html, _, _ in SENDS), *ODD])
def test_a_form_that_is_left_alone_sends_what_chromium_sends(site, page, html):
    site.pages["/"] = html if "<form" in html else f"<form method=post>{html}</form>"
    page.goto(site.url)
    with page.expect_navigation():
        page.locator("form[method]").evaluate("form => form.requestSubmit(form.querySelector('[type=image]'))")
    sent = [request.body for request in site.requests if request.method == "POST"][-1]
    assert body(html, {}).data == sent
