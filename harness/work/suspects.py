"""Find what may be at fault for an item's failing tests, among the files that its lane may change."""

import asyncio

from harness.code.codebase import Codebase
from harness.code.overview import Overview
from harness.code.suspects import Suspect, find_suspects
from harness.formats.text import as_utf8
from harness.policy import globs
from harness.policy.items import WorkItem
from harness.work.site import Site


class Suspects:
    """It is made once for each repo of a run, so that each file is parsed once."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._codebase: Codebase | None = None

    async def of(self, item: WorkItem) -> list[Suspect]:
        return await asyncio.to_thread(find_suspects, await self._opened(), item.id, item.failures)

    async def overview(self, suspects: list[Suspect]) -> Overview:
        return await asyncio.to_thread(Overview, await self._opened(), suspects)

    async def _opened(self) -> Codebase:
        """Return the codebase for use in another thread, which waits there for each file that it turns out to need."""
        lane, area, loop = self._site.lane, self._site.area, asyncio.get_running_loop()

        def read(path: str) -> bytes | None:
            data = asyncio.run_coroutine_threadsafe(area.read([path]), loop).result().get(path)
            return as_utf8(data, lane.encoding) if data and lane.encoding else data

        self._codebase = self._codebase or Codebase(filter(globs.matcher(lane.inputs), await area.files()), read)
        return self._codebase
