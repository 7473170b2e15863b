"""One try's reading of the web: what it may open, and what it has opened."""

from collections.abc import Sequence

from msgspec.structs import replace

from harness.formats import urls
from harness.formats.page import Cookie, Page
from harness.host.browser.chromium import Browser
from harness.policy.sites import Openable


class Visit:
    def __init__(self, browser: Browser, openable: Openable) -> None:
        self.openable = openable
        self.pages: dict[str, Page] = {}
        """By the address that was opened."""
        self._browser = browser
        self._cookies: Sequence[Cookie] = ()

    async def open(self, url: str) -> Page:
        """Read a page, of whose links only those within the sites are kept. `url` is one that `openable` gave."""
        page, _ = await self._browser.read(url, self._cookies)
        links = [
            link for link in page.links if urls.normal(link.url) and urls.origin_of(link.url) in self.openable.sites
        ]
        self.openable.add([page.url, *(link.url for link in links)])
        here = page.url.partition("#")[0]
        # A link to a heading of the same page shows nothing new. One to a route, as in #/about, does.
        links = [link for link in links if not link.url.startswith(f"{here}#") or "/" in link.url[len(here) :]]
        self.pages[url], self._cookies = replace(page, links=links), page.cookies
        return self.pages[url]
