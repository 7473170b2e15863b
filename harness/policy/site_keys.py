"""The launch gate's rules for `sites` and `each.pages`."""

from harness.declaration.sources import LaneSource
from harness.formats import urls
from harness.formats.text import one_line
from harness.policy import tools
from harness.policy.coherence import Faults


def faults(source: LaneSource) -> Faults:
    lane = source.document
    sites, pages = lane.get_valid("sites", ()), lane.get_valid("each", {}).get("pages", ())
    for n, site in enumerate(sites):
        if not (origin := urls.origin_of(site)):
            advice = "Give one such as https://docs.example.com, in ASCII, with no wildcard or user name."
            yield ("sites", n), f'"{one_line(site, 80)}" is not an http or https origin. {advice}'
        elif urls.normal(site) != f"{origin}/":
            yield ("sites", n), f"a site is a whole origin, and no path narrows it. Write {origin}."
    for n, page in enumerate(pages):
        if not urls.normal(page):
            yield ("each", "pages", n), f'"{one_line(page, 80)}" is not an http or https address.'
        elif (origin := urls.origin_of(page)) not in map(urls.origin_of, sites):
            yield ("each", "pages", n), f"{origin} is not among the lane's sites. Add it there."
    if pages and (lane.get_valid("kind"), lane.get_valid("landing")) != ("agent", "inbox"):
        yield ("each", "pages"), "pages needs kind: agent and landing: inbox."
    if sites and not pages and tools.NEED_SITES.isdisjoint(lane.get_valid("tools", ())):
        yield ("sites",), "nothing uses sites. Add open_page to tools, or remove it."
