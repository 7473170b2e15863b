"""The web pages whose text has changed since it was last reported, or else since it was first seen."""

from collections.abc import Collection
from pathlib import Path

from harness.errors import HarnessError
from harness.formats import page_changes
from harness.formats.text import clip, count, lossy, some
from harness.formats.urls import origin_of
from harness.host import files
from harness.host.browser.chromium import Browser, NoPage
from harness.policy.digest import digest
from harness.policy.goals import task_goal
from harness.policy.items import WorkItem
from harness.work.site import Site
from harness.work.sources.listing import Listing, argument

_FIRST, _LATEST = "first", "latest"
_LONGEST_CHANGE = 16_000
_EVERY_LINE = "--unified=10000000"


class _Watched:
    """A page's texts: the first, the latest, and each by its digest for as long as a report may need it."""

    def __init__(self, site: Site, url: str) -> None:
        self.url, self._site = url, site
        self._folder = site.area.state.page(site.lane.name, site.area.repo_name, url)
        self._reports = [one for every in site.history.submissions.values() for one in every if one.title == url]
        self.is_new = not self._baseline.exists()
        self.refused: set[str] = set()
        """The origins of its requests that were refused."""

    @property
    def _baseline(self) -> Path:
        last = max(self._reports, key=lambda report: report.landed_at, default=None)
        return self._folder / (last.version if last else _FIRST)

    async def look(self, browser: Browser) -> str | None:
        """Keep the page's text as it is now. Return why that cannot be done."""
        try:
            page, traffic = await browser.read(self.url)
        except NoPage as error:
            return f"it cannot be read: {error}."
        if page.status >= 400:
            return f"it answers with status {page.status}."
        if traffic.failed:  # What is missing would pass for a change.
            return f"a part of it did not load: {traffic.failed[0]}."
        self.refused = {str(origin) for miss in traffic.refused if (origin := origin_of(miss.url))}
        if not page.text:
            return f"it has no text.{_went_without(self.refused)}"
        text = self._site.area.vault.masked(f"{page.text}\n".encode())
        now = [self._folder / _version(text), self._folder / _LATEST]
        for path in [*now, self._baseline] if self.is_new else now:
            files.save(path, text)
        for path in set(self._folder.iterdir()) - {*now, self._baseline}:
            path.unlink()
        return None

    async def change(self) -> WorkItem | None:
        latest = self._folder / _LATEST
        if self.is_new or (text := latest.read_bytes()) == self._baseline.read_bytes():
            return None
        # A child process, since comparing long texts can take long.
        flags = ("--no-index", "--no-ext-diff", "--no-color", "--text", "--histogram", _EVERY_LINE)
        diff = await self._site.area.private.git.attempt("diff", *flags, "--", str(self._baseline), str(latest))
        if diff.code != 1:
            raise HarnessError(f"the texts of {self.url} cannot be compared: git {diff.brief}")
        changes = clip(page_changes.described(lossy(diff.stdout)), _LONGEST_CHANGE)
        its_id, goal = f"{self.url} (change {len(self._reports) + 1})", task_goal(self._site.lane)
        return WorkItem(its_id, _version(text), goal, f"What changed on {self.url}\n\n{changes}", title=self.url)


def _version(text: bytes) -> str:
    return digest(text)[-16:]


def _went_without(origins: Collection[str]) -> str:
    return f" Requests to {some(sorted(origins))} were refused, so some text may be missing." if origins else ""


async def list_items(site: Site) -> Listing:
    """With no browser, as for `harness items`, list what the last run saw."""
    pages, unread, remark = [_Watched(site, url) for url in argument(site)], {}, ""
    if site.browser:
        unread = {page.url: why for page in pages if (why := await page.look(site.browser))}
        if len(unread) == len(pages):
            raise HarnessError("no page could be read. " + some(f"{url}: {why}" for url, why in unread.items()))
        if new := [page for page in pages if page.is_new and page.url not in unread]:
            refused = {origin for page in new for origin in page.refused}
            remark = f"saw {count(len(new), 'page')} for the first time.{_went_without(refused)}".rstrip(".")
    return Listing([item for page in pages if (item := await page.change())], unlisted=unread, remark=remark)
