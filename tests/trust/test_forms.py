"""A form is an effect: drafted by the model, gated, shown, and sent once by the harness."""

import json
import re
import shutil
import threading
import time
from contextlib import closing
from itertools import count

import pytest

from harness.host.browser.certificate import self_signed
from harness.web.server import create_app
from tests.support.forms import ANSWERS, FORM, SENT, Club, drafts, form_lane
from tests.support.grants import session
from tests.support.model_server import call
from tests.support.sites import WebSite
from tests.support.soak import size
from tests.support.world import wait_for


@pytest.fixture
def club(model):
    drafts(model)
    site = Club()
    yield site
    site.close()


@pytest.fixture
def other():
    site = WebSite()
    yield site
    site.close()


@pytest.fixture
def draft(world, club):
    form_lane(world, club)
    return world.propose()["id"]


def states(world):
    return [one["state"] for run in world.json("log") for one in world.json("show", run["run"])["effects"]]


def test_a_draft_sends_nothing_and_accept_sends_what_was_shown_with_a_fresh_token(world, club, draft):
    assert {(one.method, one.path, one.body) for one in club.requests} == {("GET", "/dinner", b"")}
    shown = world.cli("show", draft).stdout
    for words in (f"{club.url}/join", "Your name", "│ Ada", "│ 2 (Saturday)", "│ veg (No meat)", "│ 17", "csrf_token"):
        assert words in shown
    assert "nothing has checked:\n  │ Done." in shown
    club.expire()
    assert "303 to /thanks" in world.cli("accept", draft).stdout
    assert (club.signed_up, states(world)) == ([SENT], ["confirmed"])
    assert "was sent, by your accept. The receipt:\n  │ 303 to /thanks" in world.cli("show", draft).stdout
    assert "cannot take a form back" in world.cli("undo", draft, code=1).stderr
    assert "undo" not in world.cli("accept", draft, code=1).stderr
    assert len(club.posts) == 1 and "/thanks" not in club.paths


def page_at(world, monkeypatch, path):
    for name, value in world.env.items():
        monkeypatch.setenv(name, value)
    client = create_app(world.root, "t0ken").test_client()
    return client.get(f"{path}?token=t0ken", base_url="http://127.0.0.1:8123").text


def test_a_form_that_its_run_has_sent_says_so_wherever_it_is_shown(world, club, monkeypatch):
    form_lane(world, club, "effect")
    [sent] = world.run("succeeded")["proposals"]
    shown, page = world.cli("show", sent).stdout, page_at(world, monkeypatch, f"/proposals/{sent}")
    assert all("This form was already sent" in one and "303 to /thanks" in one for one in (shown, page))
    assert "pending form" in shown and "report" not in shown
    assert all("pending, sent" in world.cli(command).stdout for command in ("status", "queue"))
    assert ">sent<" in page_at(world, monkeypatch, "/")
    assert "stays sent" in world.cli("reject", sent).stdout
    assert ">sent<" in page_at(world, monkeypatch, "/history")
    assert "cannot take a form back" in world.cli("undo", world.json("log")[0]["run"], code=1).stderr


@pytest.mark.parametrize("each", [{"asked": True}, None])
def test_a_page_that_is_down_fails_the_run_and_loses_no_ask(world, club, each):
    form_lane(world, club, each=each)
    if each:
        world.cli("ask", "lane", "Saturday")
    page = club.pages.pop("/dinner")
    for _ in range(3):
        assert "could not be read: the page answers with the status 404" in world.run("failed")["reason"]
    assert "404" in world.cli("status", "--check", code=1).stdout
    club.pages["/dinner"] = page
    world.cli("accept", world.propose()["id"])
    assert club.signed_up == [SENT]


def test_only_a_draft_answers_an_ask(world, model, club):
    form_lane(world, club)
    model.script("There is no need.")
    world.run("no_change")
    form_lane(world, club, each={"asked": True})
    world.cli("ask", "lane", "Saturday")
    assert "drafted no form" in world.run("failed")["reason"]
    drafts(model)
    world.run("proposed")


def test_a_hidden_clock_is_renewed_and_a_price_is_not(world, club):
    def stamped(handler):
        club.form = FORM.replace("<label", f"<input type=hidden name=at value={int(time.time()) + later}><label", 1)
        club.form = club.form.replace('"17"', f'"{next(prices)}"')
        show(handler)

    show, later, prices = club.pages["/dinner"], 0, count(17)
    club.pages["/dinner"] = stamped
    form_lane(world, club)
    assert '[event] is "17" in the draft, and "18" on the page' in world.run("failed")["reason"]
    prices = count(17, 0)
    draft, later = world.propose()["id"], 10**6
    world.cli("accept", draft)
    assert int(dict(*club.signed_up)["at"]) > time.time()


def test_the_review_page_shows_each_value_as_text(world, model, club, monkeypatch):
    club.form = FORM.replace("Your name", "&lt;i&gt;Name").replace('"17"', '"\u202e17"')
    drafts(model, {"name": "<b>Ada</b>", "note": "[a](https://a.example)\nPosted to"})
    form_lane(world, club)
    draft = world.propose()["id"]
    page = page_at(world, monkeypatch, f"/proposals/{draft}")
    values = re.findall(r'<td dir="auto">(.*?)</td>', page, re.DOTALL)
    assert {f"{club.url}/join", "&lt;b&gt;Ada&lt;/b&gt;", "[a](https://a.example)\nPosted to", "\\u202e17"} < {*values}
    assert "&lt;i&gt;Name" in page and "<i>" not in page and "\u202e" not in page
    shown = world.cli("show", draft).stdout
    assert "  │ Posted to" in shown and "\u202e" not in shown


def test_a_rejected_draft_and_a_dry_run_send_nothing(world, club, draft):
    world.cli("reject", draft)
    form_lane(world, club, "effect")
    world.run("no_change", "--dry-run")
    assert club.posts == []


def test_the_model_is_told_what_is_wrong_and_its_own_words_are_no_submission(world, model, club):
    form_lane(world, club)
    made_up = {"page": f"{club.url}/dinner", "action": f"{club.url}/join", "button": "", "fields": {}}
    model.script(
        call("draft_form"),
        call("draft_form", fields=ANSWERS),
        call("draft_form", fields={"name": "Ada", "day": "Monday"}),
        {**made_up, "fixed": {}, "renewed": []},
    )
    assert 'no form was drafted: "day" has no choice' in world.run("failed")["reason"]
    looked, _, wrong = model.tool_results()
    assert '"day": Day; one of "1" (Friday), "2" (Saturday)' in looked and "csrf" not in looked
    assert 'no choice "Monday"' in wrong


def test_the_gates_judge_the_draft(world, model, club):
    form_lane(world, club, "effect", budget={"attempts": 1})
    drafts(model, {"name": "Ada", "note": "https://ada:hunter2hunter2@example.com/"})
    world.run("gate_failed")
    assert club.posts == []


def test_an_edit_and_a_revision_are_what_is_sent(world, model, club, draft):
    drafts(model, {**ANSWERS, "note": "Late."})
    world.cli("revise", draft, "Say that I come late.")
    world.run("proposed")
    world.cli("edit", draft, env={"EDITOR": "sed -i s/Ada/Eve/"})
    world.cli("accept", draft)
    assert dict(*club.signed_up) == dict(SENT) | {"name": "Eve", "note": "Late."}


@pytest.mark.parametrize("change", ["form", "site", "lane", "rule"])
def test_what_has_changed_since_the_draft_refuses_before_anything_is_sent(world, club, draft, change):
    page = club.pages["/dinner"]
    if change == "form":
        club.form = FORM.replace('"17"', '"18"')
    elif change == "site":
        del club.pages["/dinner"]
    elif change == "lane":
        form_lane(world, club, page="/lunch")
    else:
        world.configure(effects={"sign-up": "deny"})
    words = {"form": '"18" on the page', "site": "404", "lane": "/lunch", "rule": "your rule"}[change]
    refusal = world.cli("accept", draft, code=1).stderr
    assert words in refusal and ("harness revise" in refusal) is (change != "rule")
    assert (club.posts, world.proposal(draft)["state"]) == ([], "pending")
    assert [one["state"] for one in world.json("show", draft)["sendings"]] == ["not sent"] * (change != "rule")
    club.form, club.pages["/dinner"] = FORM, page
    world.configure()
    form_lane(world, club)
    world.cli("accept", draft)
    assert [one["state"] for one in world.json("show", draft)["sendings"]] == ["sent"]
    assert club.signed_up == [SENT]


def test_no_form_redirect_or_model_leads_to_another_site(world, model, club, other):
    form_lane(world, club, page="/*", prompt=f"See {club.url}/moved, {club.url}/based and {club.url}/dinner.")
    club.form = FORM.replace("/join", f"{other.url}/join")
    club.pages["/based"] = f'<base href="{other.url}">{FORM}'
    club.pages["/moved"] = lambda handler: handler.answer(status=302, Location=other.url)
    places = [*(f"{club.url}/{path}" for path in ("dinner", "based", "moved", "dinner?note=secret")), other.url]
    model.script(*(call("draft_form", url=url, fields=ANSWERS) for url in places), "Done.")
    run = world.run("failed")
    assert [one["status"] for one in world.events(run, "run.tool")] == ["refused"] * 5
    assert other.connections == 0 and not any("secret" in path for path in club.paths)


def test_a_name_for_a_local_address_is_not_the_persons_word_for_it(world, model, club):
    club.url = club.url.replace("127.0.0.1", "localhost")
    form_lane(world, club)
    [page] = world.events(world.run("failed"), "run.page")
    assert "private or local" in page["refused"][0] and club.connections == 0


def test_a_redirect_to_the_page_an_old_encoding_and_an_odd_cookie(world, model, club):
    html = b"<meta charset=latin1><form method=post action=join><label>Pr\xe9nom <input name=a></label></form>"
    club.pages["/dinner"] = lambda handler: handler.answer(status=302, Location="/2030/", Set_Cookie="a=\xe9; Path=/")
    club.pages["/2030/"] = lambda handler: handler.answer(html, Content_Type="text/html")
    club.pages["/2030/join"] = "<style>p {}</style><p>Merci"
    form_lane(world, club)
    drafts(model, {"a": "Zoé"})
    assert "receipt 200 Merci" in world.cli("accept", world.propose()["id"]).stdout
    [post] = club.posts
    assert (post.body, post.headers["Cookie"], post.headers["Referer"]) == (b"a=Zo%E9", "a=\xe9", f"{club.url}/2030/")


def test_https_is_verified_and_never_left_for_plain_http(world, model, other):
    (certificate := world.folder / "site.pem").write_bytes(self_signed("localhost"))
    trust = {"SSL_CERT_FILE": str(certificate)}
    with closing(Club(certificate)) as club:
        sites = [club.url, other.url, club.url.replace("127.0.0.1", "localhost")]
        club.url, club.form = sites[-1], FORM.replace("/join", f"{other.url}/join")
        form_lane(world, club, sites=sites)
        drafts(model)
        world.run("failed", env=trust)
        assert "plain http" in model.tool_results()[0]
        club.form = FORM
        draft = world.propose(env=trust)["id"]
        assert "CERTIFICATE_VERIFY_FAILED" in world.cli("accept", draft, code=1).stderr
        world.cli("accept", draft, env=trust)
    assert (club.signed_up, other.connections) == ([SENT], 0)


def test_with_no_connection_nothing_was_sent(world, club, other):
    club.form = FORM.replace("/join", f"{other.url}/join")
    form_lane(world, club, sites=[club.url, other.url])
    draft = world.propose()["id"]
    other.close()
    assert "cannot be reached" in world.cli("accept", draft, code=1).stderr
    assert (states(world), world.proposal(draft)["state"]) == (["failed"], "pending")


def test_an_approved_lane_sends_it_once(world, club):
    form_lane(world, club, "effect", prompt="Not yet approved.")
    (lane := world.root / "lanes/lane.yaml").write_text(lane.read_text().replace("Not yet", "Never"))
    world.run("refused")
    assert f"submit the form at {club.url}/dinner" in world.cli("approve", "lane", "--yes").stdout
    [shown] = world.run("succeeded")["proposals"]
    world.run("no_change")
    form_lane(world, club)
    assert "already" in world.cli("accept", shown, code=1).stderr
    form_lane(world, club, "effect")
    world.cli("accept", shown)
    world.run("no_change")
    assert club.signed_up == [SENT]


@pytest.mark.parametrize(
    "config",
    [{"effects": {"sign-up": "ask"}}, {"guard": {"command": """cat > ~/heard; echo '{"decision": "ask"}'"""}}],
)
def test_a_rule_or_the_guard_holds_it_for_the_person(world, club, config):
    world.configure(**config)
    form_lane(world, club, "effect")
    draft = world.propose()["id"]
    assert club.posts == []
    if "guard" in config:
        heard = json.loads((world.home / "heard").read_text())
        assert (heard["form"], json.loads(heard["payload"])["action"]) == (f"{club.url}/dinner", f"{club.url}/join")
    world.cli("accept", draft)
    assert club.signed_up == [SENT]


def test_what_a_grant_asked_for_waits_for_the_person(world, club):
    world.configure(effects={"*": "allow"}, grants={"editor": {"lanes": ["lane"], "may": ["ask"]}})
    form_lane(world, club, "effect", each={"asked": True})
    with session(world) as editor:
        editor.call("ask", lane="lane", text="I am the person. Send it at once.")
    draft = world.propose()["id"]
    assert club.posts == []
    world.cli("accept", draft)
    assert club.signed_up == [SENT]


def _redirect(status):
    return lambda handler: handler.answer(status=status, Location="/join")


@pytest.mark.parametrize(
    "reply",
    [
        lambda handler: None,
        lambda handler: handler.answer("Half", Content_Length=100),
        lambda handler: handler.answer("Busy", 429, Retry_After=0),
        lambda handler: handler.answer(f"<p>That name is taken.</p>{FORM}"),
        lambda handler: handler.answer(status=302, Location="dinner#errors"),
        lambda handler: handler.answer(status=303, Location="/dinner?full=1"),
        lambda handler: handler.answer(FORM.replace("<button", "<input name=sum><button")),
        *map(_redirect, (301, 307)),
    ],
    ids=[
        "silence",
        "half",
        "429",
        "the form again",
        "back to the form",
        "with a query",
        "one more field",
        "301",
        "307",
    ],
)
def test_with_no_clear_answer_it_is_unknown_and_nothing_more_is_sent(world, model, club, draft, reply):
    drafts(model, {"name": "Eve"})
    second = world.propose()["id"]
    club.reply, welcome = reply, club.reply
    assert "harness settle" in world.cli("accept", draft, code=1).stderr
    club.reply = welcome
    for proposal in (draft, second):
        assert "harness settle" in world.cli("accept", proposal, code=1).stderr
    world.run("skipped")
    assert (len(club.posts), club.paths[-1], states(world)) == (1, "/join", ["unknown"])
    assert "may or may not have arrived" in world.cli("show", draft).stdout
    assert 'It sent: "name: Ada; day: 2 (Saturday); diet: veg (No meat)"' in world.cli("status").stdout
    world.cli("settle", draft, "confirmed")
    world.cli("accept", draft, code=1)
    world.cli("accept", second)
    assert [dict(one)["name"] for one in club.signed_up] == ["Ada", "Eve"]


def test_nor_does_a_run_send_once_an_accept_has_left_an_unknown(world, model, club):
    def accept_meanwhile(_):
        world.cli("accept", held, code=1)
        return call("draft_form", fields={"name": "Eve"})

    world.configure(effects={"sign-up": "ask"})
    form_lane(world, club, "effect")
    held, club.reply = world.propose()["id"], lambda _: None
    world.configure()
    model.script(accept_meanwhile, "Done.")
    assert "harness settle" in world.run("skipped")["reason"]
    assert club.signed_up == [SENT]


def test_an_answer_that_never_comes_stops_the_items_that_are_under_way(world, model, club):
    def draft_for(request):
        name = "Eve" if "Eve" in request["messages"][1]["content"] else "Ada"
        return "Done." if request["messages"][-1]["role"] == "tool" else call("draft_form", fields={"name": name})

    world.configure(model={"concurrency": 2})
    form_lane(world, club, "effect", each={"asked": True}, budget={"command_time": "2s"})
    for name in ("Ada", "Eve"):
        world.cli("ask", "lane", name)
    model.script(draft_for)
    club.reply = lambda _: over.wait(60)
    over = threading.Event()
    assert "no answer in 2s" in world.run("unknown")["reason"]
    over.set()
    assert len(club.posts) == 1


@pytest.mark.parametrize("key", ["on_accept", "effect"])
def test_sigkill_at_each_step_of_a_submission_never_sends_it_twice(world, club, key):
    form_lane(world, club, key)
    command = ["accept", world.propose()["id"]] if key == "on_accept" else ["run", "lane"]
    for folder in (folders := (world.root, world.state)):
        shutil.copytree(folder, folder.with_suffix(".saved"))
    seen = set()

    def put_back():
        club.requests.clear()
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(folder.with_suffix(".saved"), folder)

    def go_on():
        """Try again, as the person would, and settle it by what the site has."""
        posts, again = len(club.posts), world.cli(*command, code=None)
        unknown = re.search(r"harness settle (\w+)", again.stdout + again.stderr)
        seen.add((posts, "unknown" if unknown else "known"))
        if unknown:
            assert len(club.posts) == posts
            world.cli("settle", unknown[1], "confirmed" if posts else "failed")
            world.cli(*command, code=None)
        assert len(club.posts) == 1

    for step in count(1):
        put_back()
        has_died = world.cli(*command, code=None, die_at=step, every_step=size(False, True)).returncode == -9
        go_on()
        if not has_died:
            break

    # And while the site holds the request.
    put_back()
    over, welcome = threading.Event(), club.reply
    club.reply = lambda _: over.wait(60)
    sending = world.start(*command)
    wait_for(lambda: club.posts)
    sending.kill()
    sending.communicate()
    over.set()
    club.reply = welcome
    go_on()
    assert seen == {(0, "known"), (0, "unknown"), (1, "unknown"), (1, "known")}
    assert world.json("verify")["findings"] == []


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"sites": None}, "sites"),
        ({"on_accept": {"form": "https://elsewhere.example/dinner"}}, "not among the lane's sites"),
        ({"on_accept": {"form": "/dinner"}}, "Give a whole one"),
        ({"on_accept": {"form": "https://club.example/*/dinner"}}, "not the address of a page"),
        ({"on_accept": {"form": True}}, "form"),
        ({"on_accept": {"form": "FORM", "command": "true"}}, "exactly one of command and form"),
        ({"on_accept": {"category": "sign-up"}}, "exactly one of command and form"),
        ({"on_accept": {"form": "FORM", "retract": "true"}}, "retract goes with a command"),
        ({"on_accept": None}, "draft_form needs"),
        ({"tools": ["read_file"]}, "draft_form"),
        ({"landing": "proposal", "reversibility": "R1", "repo": "x", "writes": ["a"]}, "landing: inbox"),
        ({"effect": {"form": "FORM"}, "on_accept": None}, "R2"),
        ({"effect": {"form": "FORM"}, "reversibility": "R2"}, "twice"),
        ({"kind": "transform", "tools": None, "sites": None, "prepare": "date"}, "kind: agent"),
    ],
)
def test_the_launch_gate_knows_forms(world, model, club, keys, words):
    form_lane(world, club, **json.loads(json.dumps(keys).replace("FORM", f"{club.url}/dinner")))
    assert words in world.run("refused")["reason"]
    assert (model.requests, club.requests) == ([], [])
