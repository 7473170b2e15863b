"""From a page's HTML and some answers to the bytes that would be posted."""

from contextlib import suppress
from email import message_from_bytes
from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.errors import Unreadable
from harness.formats import filled_form, html_forms
from harness.host.form_visit import body_of
from harness.policy import forms
from harness.policy.form_answers import SiteAnswer, doubt
from harness.policy.forms import FormPage, Unfit
from tests.support.forms import ANSWERS, FORM

URL = "https://club.example/dinner"


def page_of(html, encoding="utf-8"):
    return FormPage(
        URL, encoding, html_forms.read(html if "<form" in html else f"<form method=post>{html}</form>").forms
    )


def draft_of(page, answers, number=None, button=None):
    form = forms.chosen(page, number, button, answers)
    return filled_form.read(forms.fill(page, form, answers, forms.tokens(form, page)).as_json())


def body(html, answers, encoding="utf-8", **which):
    draft = draft_of(page := page_of(html, encoding), answers, **which)
    return body_of(form := forms.form_for(draft, page), page, forms.pairs(form, draft))


BOXES = "<input type=checkbox name=c value=a checked><input type=checkbox name=c value=b>"
RADIOS = "<label><input type=radio name=r value=1>Yes</label><label><input type=radio name=r value=0>No</label>"
SENDS = [
    ("<input name=a value=1><input name=b><input value=nameless>", {"b": "x & y=é"}, "a=1&b=x+%26+y%3D%C3%A9"),
    ("<label>Your name: <input name=a></label><input name=n type=number>", {"a": "A", "n": 2}, "a=A&n=2"),
    ("<textarea name=t>\n<b>1</b> &amp;\n2</textarea>", {}, "t=%3Cb%3E1%3C%2Fb%3E+%26%0D%0A2"),
    ("<select name=s><option disabled>-<option> one  two <option>3</select>", {}, "s=one+two"),
    ("<select name=s><option disabled selected>-<option>1</select>", {}, ""),
    ("<select name=s><option value=2>1<option value=1>2</select>", {"s": 1}, "s=1"),
    ("<select name=s multiple><option>a<option selected>b<option>c</select>", {"s": ["c", "a"]}, "s=a&s=c"),
    (BOXES, {}, "c=a"),
    (BOXES, {"c": []}, ""),
    (BOXES, {"c": ["b", "a", "b"]}, "c=a&c=b"),
    (RADIOS, {}, ""),
    (RADIOS, {"r": "no"}, "r=0"),
    ("<input type=hidden name=c value=0><input type=checkbox name=c value=1>", {"c": True}, "c=0&c=1"),
    ("<input type=checkbox name=c value=true><input type=hidden name=c value=false>", {"c": True}, "c=true&c=false"),
    ("<input type=checkbox name=c checked>", {"c": False}, ""),
    ("<input name=a disabled><fieldset disabled><input name=b></fieldset><input name=c value=1 readonly>", {}, "c=1"),
    ("<template><input name=a></template><script>'<input name=b>'</script><!-- <input name=c> -->", {}, ""),
    ("<input type=reset name=r><button type=button name=b></button><input type=image name=i>", {}, "i.x=0&i.y=0"),
    ("<input name=a form=f><form id=f method=POST><input name=b form=g></form><input name=c>", {}, "a="),
    ("<table><form method=post><tr><td><input name=a></table><input name=b></form>", {}, "a=&b="),
    ("<form><input name=q></form><form method=post><input name=a></form>", {}, "a="),
]


@pytest.mark.parametrize(("html", "answers", "sent"), SENDS)
def test_a_form_is_sent_as_a_browser_sends_it(html, answers, sent):
    assert body(html, answers).data.decode() == sent


def test_only_the_chosen_button_is_sent_and_it_may_name_another_address():
    html = "<button name=do value=save>Save</button><input type=submit name=do value=Delete formaction=/bin>"
    assert body(html, {}, button="save").data == b"do=save"
    assert draft_of(page_of(html), {}, button="Delete").action == "/bin"


def test_multipart_and_an_old_encoding():
    html = "<form method=post enctype=multipart/form-data><textarea name=t></textarea><input name=e></form>"
    kind, data = body(html, {"t": "é\n--x"})
    parts = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + data).get_payload()
    sent = [(one.get_param("name", header="Content-Disposition"), one.get_payload(decode=True)) for one in parts]
    assert sent == [("t", "é\r\n--x".encode()), ("e", b"")]
    assert body("<input name=a>", {"a": "é"}, "windows-1252").data == b"a=%E9"
    with pytest.raises(Unfit, match='has no "字"'):
        body("<form method=post accept-charset=latin1><input name=a></form>", {"a": "字"})


@pytest.mark.parametrize(
    ("html", "answers", "words"),
    [
        ("<input name=u><input type=PASSWORD>", {}, "password field"),
        ("<input type=file name=f>", {}, "file field"),
        ("<form><input name=q></form>", {}, "not sent by POST"),
        ("<button formmethod=get>Go</button>", {}, "not sent by POST"),
        ("<form method=post enctype=text/plain></form>", {}, "plain text"),
        ("<input name=a><input name=a>", {}, "more than one of its fields"),
        ("<button disabled>Closed</button>", {}, "no such form"),
        ("<button>Save</button><button>Delete</button>", {}, "which form and button"),
        ("<input name=email>", {"emial": "a"}, 'Did you mean "email"'),
        ("<label>Day <input name=a></label><input name=b aria-label=Day>", {"Day": "1"}, 'names: "a" .Day., "b"'),
        ("<label>Day <input name=a aria-label=Year></label>", {"Day": "1"}, 'no field "Day"'),
        (
            RADIOS.replace("value=1", "value=1 aria-label=No").replace("value=0", "value=0 aria-label=Yes"),
            {"r": "No"},
            "no choice",
        ),
        ("<input type=hidden name=price value=9>", {"price": "0"}, 'no field "price"'),
        ("<input name=a readonly>", {"a": "0"}, 'no field "a"'),
        ("<input name=a required>", {"a": " "}, "required"),
        ("<select name=s required><option value=''>Pick<option>a</select>", {}, "required"),
        ("<input type=checkbox name=terms required>", {}, "required"),
        ("<select name=s><optgroup disabled><option>a</optgroup><option>b</select>", {"s": "a"}, 'It takes "b"'),
        (RADIOS, {"r": ["1", "0"]}, "one choice"),
        ("<input name=a maxlength=2>", {"a": "abc"}, "at most 2"),
        ("<input name=a>", {"a": "1\r2"}, "one line"),
        ("<input name=a>", {"a": {"b": 1}}, "takes a text"),
        ("<input name=a>", {"a": "ok\U000e0041"}, "U\\+E0041"),
        ("<input name=a>", {"a": "\x1b[2J"}, "U\\+001B"),
        ("<input name=a type=email>", {"a": "ada"}, "name@example.com"),
        ("<input name=a type=number min=0 max=3>", {"a": 4}, "from 0 up to 3"),
        ("<input name=a type=date>", {"a": "Saturday"}, "2030-01-31"),
        ("<input name=a><input name=b>", dict.fromkeys("ab", "x" * 60_000), "over 100 kB"),
    ],
)
def test_what_cannot_be_drafted(html, answers, words):
    with pytest.raises(Unfit, match=words):
        body(html, answers)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('value="17"', 'value="18"', '"17" in the draft, and "18" on the page'),
        ('"/join"', '"/leave"', "no longer has a form"),
        ("Sign up", "Pay now", "no longer has a form"),
        ('"2">Saturday', '"2">Sunday', "Sunday"),
        ('<option value="2">Saturday', "", "has no choice"),
        ("Your name", "Your heir", "Your heir"),
        ("No meat", "No fish", "No fish"),
        ("<button", "<input type=checkbox name=spam checked><button", "spam"),
        ("<button", "<input type=hidden name=new_token><button", "new_token"),
        ("<button", "<input type=password name=p><button", "password"),
        ('name="note"', 'name="note" required', "required"),
        ('name="note"', 'name="note" readonly', "no field"),
        ('type="hidden" name="csrf_token"', 'name="csrf_token"', "csrf_token"),
    ],
)
def test_a_form_that_has_changed_does_not_fit_the_draft(old, new, words):
    with pytest.raises(Unfit, match=words):
        forms.form_for(draft_of(page_of(FORM), ANSWERS), page_of(FORM.replace(old, new)))


def test_only_tokens_are_renewed():
    def visit(number):
        return page_of(FORM.replace("<label", f"<input type=hidden name=build value=b{number}><label", 1))

    [form] = visit(1).forms
    draft = forms.fill(visit(1), form, ANSWERS, forms.tokens(form, visit(2)))
    assert (draft.renewed, draft.fixed) == (["build", "csrf_token"], {"event": ["17"], "go": ["yes"]})
    assert ("build", "b3") in forms.pairs(forms.form_for(draft, visit(3)), draft)


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("price", "9.50", "9.60"),
        ("price", "€ 1,200", "€ 1,300"),
        ("event", "17", "18"),
        ("tokens_to_buy", "5", "5"),
        ("slot_timestamp", "1900000000", "1900000000"),
    ],
)
def test_a_hidden_value_that_matters_is_never_a_token(name, first, second):
    page, again = (page_of(f"<input type=hidden name={name} value='{value}'>") for value in (first, second))
    assert forms.tokens(page.forms[0], again) == []


@pytest.mark.parametrize(
    ("html", "told"),
    [
        ("<p>Coming? <R1> Yes <R2> No</p>", ['Coming?; one of "1" (Yes), "2" (No)']),
        ("<h3>Coming</h3><R1> Yes<br><R2> No", ['Coming; one of "1" (Yes), "2" (No)']),
        ("Yes <R1> No <R2>", ['one of "1" (Yes), "2" (No)']),
        ("Yes: <R1> No: <R2> (pick one)", ['one of "1" (Yes: … No:), "2" (No: … (pick one))']),
        ("Coming? <R1> Yes <R2> Other <A>", ['Coming?; one of "1" (Yes), "2" (Other)', "Other; text"]),
        ("<tr><td>Food<td><R1><td><R2>", ['Food; one of "1", "2"']),
        (
            "<tr><td>Name</td><td><A> *</td></tr><tr><td>Town<td><B><td>or village",
            ["Name; text", "Town … or village; text"],
        ),
        ("<A> Name <B> Town", ["Name; text", "Town; text"]),
        ("<h1>Dinner</h1><form method=post><A><div><label>Town</label></div><div><B></div>", ["text", "Town …; text"]),
        ("<label for=b>Town</label><A><input id=b name=b>", ["text", "Town; text"]),
        (
            "<input type=checkbox name=n checked> Send me <b>news</b><button>Go</button>",
            ['Send me news; any of "on" (Send me news); now on'],
        ),
        ("<div><input type=checkbox name=n></div><div>News</div>", ['… News; any of "on" (… News)']),
        (
            "<input name=a aria-labelledby='x y'><b id=x>Your <b>own</b></b> or <p id=y>name<p>Go",
            ["Your own name; text"],
        ),
        (
            "<label>Day: <input name=a aria-label=Year></label><label>Day: <input name=b aria-label=day></label>",
            ["Day: / Year; text", "day; text"],
        ),
    ],
)
def test_a_field_is_known_by_the_words_around_it(html, told):
    tags = {f"<R{n}>": f"<input type=radio name=q value={n}>" for n in "12"}
    for short, tag in (tags | {"<A>": "<input name=a>", "<B>": "<input name=b>"}).items():
        html = html.replace(short, tag)
    assert [line.partition(": ")[2] for line in forms.described(page_of(html)).split("\n")[1:]] == told


NEWSLETTER = "<form method=post><input name=email></form><a href=/bugs>Report an error</a>"


@pytest.mark.parametrize(
    ("location", "html", "is_clear"),
    [
        ("/thanks?id=3", "", True),
        ("/dinner/thanks", "", True),
        ("/terrace", "", True),
        ("/dinner?full=1", "", False),
        ("/dinner/", "", False),
        ("/join?full=1", "", False),
        ("/?error_code=3", "", False),
        ("/login?next=1", "", False),
        ("", f"<p>Thank you. You wrote:<p>Sorry, I am late.</p>{NEWSLETTER}<form><input name=q></form>", True),
        ("", FORM.replace("<button", "<input name=sum><button"), False),
        ("", FORM.replace('name="note"', ""), False),
        ("", "<form method=post><input type=hidden name=name><button>Confirm</button></form>", False),
        ("", f"<p>Error: not saved</p>{NEWSLETTER}", False),
        ("", '{"success": false}', False),
    ],
)
def test_only_a_clear_success_is_beyond_doubt(location, html, is_clear):
    def read(url, html):
        return FormPage(url, "utf-8", html_forms.read(html).forms, html_forms.passages_of(html), url)

    site = URL.removesuffix("/dinner")
    page = read(URL, FORM.replace("/join", f"{site}/join") + NEWSLETTER)
    answer = SiteAnswer(303 if location else 200, location, read(site + location, html))
    assert (doubt(answer, page, page.forms[0], ["Sorry, I am late."]) is None) is is_clear


@pytest.mark.parametrize(
    ("url", "named", "is_named"),
    [
        ("https://CLUB.example:443/dinner", URL, True),
        (f"{URL}?note=secret", URL, False),
        (f"{URL}/2", f"{URL}/*", True),
        (f"{URL}/../admin", f"{URL}/*", False),
        (f"{URL}/%2E%2e/admin", f"{URL}/*", False),
        ("https://club.example.org/", "https://club.example*", False),
    ],
)
def test_the_pages_that_a_lane_names(url, named, is_named):
    assert forms.is_named(url, named) is is_named


@pytest.mark.parametrize("html", ["<input name=a>" * 2001, "<button>Go</button>" * 51])
def test_a_page_past_the_limits_is_refused(html):
    with pytest.raises(Unreadable, match="more than"):
        page_of(html)


TAGS = ["form", "select", "option", "optgroup", "textarea", "label", "fieldset", "button", "template"]
PIECES = [
    *(piece for tag in TAGS for piece in (f"<{tag} name=a method=post>", f"</{tag}>")),
    *(f"<input type={kind} name={name} checked>" for kind in ("text", "radio", "checkbox", "hidden") for name in "ab"),
    *("x", "<![x[", "&#99999999;"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_whatever_the_html_a_draft_shows_each_value_that_is_sent(pieces):
    with suppress(Unfit, Unreadable):
        draft = draft_of(page_of(html := "<form method=post>" + "".join(pieces)), {})
        values = {name: [one.value] if isinstance(one.value, str) else one.value for name, one in draft.fields.items()}
        shown = [(name, value) for part in (values, draft.fixed) for name, its in part.items() for value in its or ()]
        assert sorted(parse_qsl(body(html, {}).data.decode(), keep_blank_values=True)) == sorted(shown)
