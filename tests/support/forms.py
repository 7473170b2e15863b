"""A club's site with one form. Its token is good only with the cookie of the same visit, and only until `expire`."""

from secrets import token_hex
from urllib.parse import parse_qsl

from tests.support.model_server import call
from tests.support.sites import WebSite

FORM = """<h1>Dinner</h1><form method="post" action="/join">
<input type="hidden" name="csrf_token" value="TOKEN"><input type="hidden" name="event" value="17">
<label for="n">Your name</label><input id="n" name="name" required>
<label>Day <select name="day"><option value="1">Friday<option value="2">Saturday</select></label>
<fieldset><legend>Diet</legend><label><input type="checkbox" name="diet" value="veg"> No meat</label></fieldset>
<label>Note <textarea name="note"></textarea></label>
<button name="go" value="yes">Sign up</button></form>"""
ANSWERS = {"name": "Ada", "day": "Saturday", "diet": True}
SENT = [("event", "17"), ("name", "Ada"), ("day", "2"), ("diet", "veg"), ("note", ""), ("go", "yes")]


class Club(WebSite):
    def __init__(self, certificate=None):
        super().__init__(certificate)
        self.form, self.signed_up, self._tokens = FORM, [], {}
        self.reply = lambda handler: handler.answer(status=303, Location="/thanks")
        self.pages |= {"/dinner": self._show, "/join": self._take, "/thanks": "Thank you."}

    @property
    def posts(self):
        return [request for request in self.requests if request.method == "POST"]

    def expire(self):
        self._tokens.clear()

    def _show(self, handler):
        cookie, token = f"visit={token_hex(4)}", token_hex(4)
        self._tokens[cookie] = token
        handler.answer(self.form.replace("TOKEN", token), Set_Cookie=cookie)

    def _take(self, handler):
        (_, token), *values = parse_qsl(self.posts[-1].body.decode(), keep_blank_values=True)
        if token != self._tokens.get(handler.headers["Cookie"]) or handler.headers["Origin"] != self.url:
            return handler.answer("The token is stale.", 403)
        self.signed_up.append(values)
        return self.reply(handler)


def form_lane(world, club, key="on_accept", page="/dinner", **keys):
    """Write a lane that sends the club's form, and approve it if it does that by itself."""
    world.gate("ok", check="no_secrets")
    lane = {"kind": "agent", "reversibility": "R2" if key == "effect" else "R0", "landing": "inbox", "gates": ["ok"]}
    lane |= {"sites": [club.url], "tools": ["draft_form"], "prompt": "Sign me up."}
    world.lane("lane", {**lane, key: {"form": club.url + page, "category": "sign-up"}, **keys})
    if key == "effect":
        world.cli("approve", "lane", "--yes")


def drafts(model, fields=ANSWERS, **arguments):
    """Have the model draft this in each conversation, and then say that it is done."""
    draft = call("draft_form", fields=fields, **arguments)
    model.script(lambda request: "Done." if request["messages"][-1]["role"] == "tool" else draft)
