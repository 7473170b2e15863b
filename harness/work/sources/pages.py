"""The web pages whose text has changed since it was last reported, or else since it was first seen."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from time import time

import msgspec
from msgspec.structs import replace

from harness.errors import HarnessError
from harness.formats import page_changes
from harness.formats.page import Page
from harness.formats.text import clip, count, lossy, some
from harness.formats.urls import origin_of
from harness.host import files
from harness.host.browser.chromium import Browser, NoPage
from harness.policy.digest import digest
from harness.policy.goals import task_goal
from harness.policy.history import ItemState, Standing
from harness.policy.items import WorkItem
from harness.policy.page_loads import Loads
from harness.work.site import Site
from harness.work.sources.listing import Listing, argument

_FIRST, _LATEST, _VISITS = "first", "latest", "visits.json"
_LONGEST_CHANGE = 16_000
_EVERY_LINE = "--unified=10000000"


class _Visits(msgspec.Struct):
    loads: Loads = Loads()
    fault: str = ""
    """Why the latest visit kept no text."""


class _Watched:
    """A page's texts: the first, the latest, and each by its digest for as long as a report may need it."""

    def __init__(self, site: Site, url: str) -> None:
        self.url, self._site = url, site
        self._folder = site.area.state.page(site.lane.name, site.area.repo_name, url)
        self._reports = [one for every in site.history.submissions.values() for one in every if one.title == url]
        self.is_new = not self._baseline.exists()
        self.refused: set[str] = set()
        """The origins of its requests that were refused."""
        try:
            self.visits = msgspec.json.decode((self._folder / _VISITS).read_bytes(), type=_Visits)
        except (FileNotFoundError, msgspec.DecodeError):
            self.visits = _Visits()

    @property
    def _baseline(self) -> Path:
        last = max(self._reports, key=lambda report: report.landed_at, default=None)
        return self._folder / (last.version if last else _FIRST)

    @property
    def missing(self) -> list[str]:
        """What its latest text was read without."""
        parts = self.visits.loads.believed
        return [str(part) for part in parts if part.is_missing and str(origin_of(part.url)) not in self.refused]

    async def look(self, browser: Browser) -> None:
        """Keep the page's text as it is now, or else why that cannot be done."""
        mask = self._site.area.vault.mask
        try:
            page, traffic = await browser.read(self.url)
        except NoPage as error:
            fault = f"it cannot be read: {error}."
        else:
            self.refused = {str(origin) for miss in traffic.refused if (origin := origin_of(miss.url))}
            self.refused -= set(map(str, self._site.lane.sites))
            fault = self._keep(replace(page, parts=[replace(part, url=mask(part.url)) for part in page.parts]))
        self.visits.fault = mask(fault)
        files.save(self._folder / _VISITS, msgspec.json.encode(self.visits))

    def _keep(self, page: Page) -> str:
        if page.status >= 400:
            return f"it answers with status {page.status}."
        text, latest = self._site.area.vault.masked(f"{page.text}\n".encode()), self._folder / _LATEST
        before, differs = self.visits.loads, not self.is_new and text != latest.read_bytes()
        self.visits.loads = before.after(page.parts, time())
        if differs and (doubts := before.doubts(page.parts, time())):
            causes = (
                f"{origin} is not among the lane's sites"
                if (origin := str(origin_of(part.url))) in self.refused
                else str(part)
                for part in doubts
            )
            return f"a part of it did not load: {some(dict.fromkeys(causes))}."
        if not page.text:
            return f"it has no text.{_went_without([self])}"
        self.is_new |= differs and before.began_half_loaded(page.parts)
        self.visits.loads = replace(self.visits.loads, believed=page.parts, is_first=self.is_new)
        now = [self._folder / _version(text), latest]
        for path in [*now, self._baseline] if self.is_new else now:
            files.save(path, text)
        for path in set(self._folder.iterdir()) - {*now, self._baseline, self._folder / _VISITS}:
            path.unlink()
        return ""

    async def change(self) -> tuple[WorkItem, str] | None:
        """Return the item, which holds as much of the change as a model is shown, and the whole change."""
        latest = self._folder / _LATEST
        if self.is_new or (text := latest.read_bytes()) == self._baseline.read_bytes():
            return None
        # A child process, since comparing long texts can take long.
        flags = ("--no-index", "--no-ext-diff", "--no-color", "--text", "--histogram", _EVERY_LINE)
        diff = await self._site.area.private.git.attempt("diff", *flags, "--", str(self._baseline), str(latest))
        if diff.code != 1:
            raise HarnessError(f"the texts of {self.url} cannot be compared: git {diff.brief}")
        heading, changes = f"What changed on {self.url}", page_changes.described(lossy(diff.stdout))
        its_id, goal = f"{self.url} (change {len(self._reports) + 1})", task_goal(self._site.lane)
        item = WorkItem(its_id, _version(text), goal, f"{heading}\n\n{clip(changes, _LONGEST_CHANGE)}", title=self.url)
        return item, "\n\n".join(filter(None, (heading, _went_without([self]).strip(), changes)))

    @property
    def standing(self) -> Standing:
        if self.is_new:
            return Standing(ItemState.DUE, "no run has read it yet")
        return Standing(ItemState.DONE, "its text is kept")


def _version(text: bytes) -> str:
    return digest(text)[-16:]


def _went_without(pages: Sequence[_Watched]) -> str:
    origins = sorted({origin for page in pages for origin in page.refused})
    causes = [f"Requests to {some(origins)} were refused"] if origins else []
    causes += dict.fromkeys(part for page in pages for part in page.missing)
    return f" {some(causes)}, so some text may be missing." if causes else ""


async def list_items(site: Site) -> Listing:
    """With no browser, as for `harness items`, list what the last run saw."""
    pages, remark = [_Watched(site, url) for url in dict.fromkeys(argument(site))], ""
    if site.browser:
        try:
            async with asyncio.TaskGroup() as group:  # The browser says how many at a time.
                for page in pages:
                    group.create_task(page.look(site.browser))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        if all(page.visits.fault for page in pages):
            raise HarnessError("no page could be read. " + some(f"{page.url}: {page.visits.fault}" for page in pages))
        if new := [page for page in pages if page.is_new and not page.visits.fault]:
            remark = f"saw {count(len(new), 'page')} for the first time.{_went_without(new)}".rstrip(".")
    changes = [change for page in pages if (change := await page.change())]
    return Listing(
        [item for item, _ in changes],
        unlisted={page.url: page.visits.fault for page in pages if page.visits.fault},
        remark=remark,
        watched={page.url: page.standing for page in pages if not page.visits.fault},
        found={item.id: whole for item, whole in changes},
    )
