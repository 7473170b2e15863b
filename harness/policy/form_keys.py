"""The launch gate's rules for `form`, under `effect` and `on_accept`."""

from harness.declaration.sources import Document, LaneSource
from harness.formats import urls
from harness.formats.text import one_line
from harness.policy.coherence import Faults
from harness.policy.forms import ANY_REST


def faults(source: LaneSource) -> Faults:
    lane = source.document
    sendings = {key: its for key in ("effect", "on_accept") if (its := lane.get_valid(key)) is not None}
    for key, its in sendings.items():
        if ("command" in its) == ("form" in its):
            yield (key,), f"{key} needs exactly one of command and form."
        elif "form" in its:
            yield from _form_faults(lane, key, its["form"])
            for other in sorted(its.keys() - {"form", "category"}):
                yield (key, other), f"{other} goes with a command, and not with a form. Remove it."
    if len(with_forms := [key for key, its in sendings.items() if "form" in its]) > 1:
        yield ("on_accept", "form"), "with a form under effect too, it would be sent twice. Remove one."
    elif not with_forms and "draft_form" in lane.get_valid("tools", ()) and "sites" in lane.entries:
        yield ("tools",), "draft_form needs a form to draft, as in on_accept: {form: https://example.com/contact}."


def _form_faults(lane: Document, key: str, form: str) -> Faults:
    page = form.removesuffix(ANY_REST)
    fault = f'"{one_line(form, 80)}" is not the address of a page.'
    if not urls.normal(page):
        yield (key, "form"), f"{fault} Give a whole one, such as https://example.com/contact."
    elif ANY_REST in page or "#" in page:
        yield (key, "form"), f"{fault} Give one with no #, and a * only last."
    elif (origin := urls.origin_of(page)) not in map(urls.origin_of, lane.get_valid("sites", ())):
        yield (key, "form"), f"{origin} is not among the lane's sites. Add it there."
    is_drafted = "draft_form" in lane.get_valid("tools", ())
    if not (is_drafted and (lane.get_valid("kind"), lane.get_valid("landing")) == ("agent", "inbox")):
        yield (key, "form"), "a form needs kind: agent, landing: inbox, and draft_form among the tools."
