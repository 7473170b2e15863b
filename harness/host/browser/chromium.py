"""Each page gets a Chromium of its own, in a sandbox that holds no repo. Its profile is in memory, and ends with it."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from harness.errors import HarnessError
from harness.formats import urls
from harness.formats.page import Cookie, Page
from harness.formats.text import one_line
from harness.formats.urls import Origin
from harness.host import machine, mounts, process, process_table, watchdog
from harness.host.browser import programs
from harness.host.browser.traffic import Traffic
from harness.host.process import Finished
from harness.host.sandbox import OWN, Sandbox

BLANK = "about:blank"
_MAX_PAGE_BYTES = 5_000_000
_SCRIPTS, _DRIVER, _SOCKET = OWN / "scripts", OWN / "playwright", OWN / "proxy"
_SETTINGS = ("/etc/fonts", "/var/cache/fontconfig", "/etc/chromium.d", "/etc/chromium/chromium.conf")


class NoPage(HarnessError):
    """The page could not be read."""


class _Reading(msgspec.Struct):
    """What `sandbox/read.js` prints."""

    page: Page | None = None
    error: str = ""
    last_asked: str = ""
    """The address that the window was last sent to."""


class Browser:
    def __init__(
        self,
        sites: Collection[Origin],
        sandbox: Sandbox,
        folder: Path,
        timeout: float,
        announce: Callable[[str, Origin], None],
        record: Callable[[str, Traffic], None],
    ) -> None:
        from harness.host.web import Web  # Imported late: it loads the HTTP client.

        self._web, self._sandbox, self._folder = Web(sites), sandbox, folder
        self._timeout, self._announce, self._record = timeout, announce, record
        self._slots = asyncio.Semaphore(machine.room_for_commands(sandbox.memory))

    async def read(self, url: str, cookies: Sequence[Cookie] = ()) -> tuple[Page, Traffic]:
        traffic = Traffic()
        async with self._slots:
            try:
                finished = await self._run(url, cookies, traffic)
            finally:
                self._record(url, traffic)
        if finished.code != 0:
            raise NoPage(f"the browser {finished.brief}")
        if finished.is_cut:
            raise NoPage(f"it holds more than {_MAX_PAGE_BYTES // 1_000_000} MB of text and controls")
        try:
            reading = msgspec.json.decode(finished.stdout, type=_Reading)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise NoPage(f"the browser gave no page: {one_line(str(error))}") from None
        if not reading.page:
            raise NoPage(traffic.why_not(reading.last_asked) or one_line(reading.error))
        if url != BLANK and not urls.origin_of(reading.page.url):
            raise NoPage(f"it leads to {one_line(reading.page.url, 60)}, which is no web page")
        return reading.page, traffic

    async def _run(self, url: str, cookies: Sequence[Cookie], traffic: Traffic) -> Finished:
        driver, chromium = programs.find()
        from harness.host.browser.proxy import Proxy  # Imported late: it needs the extra.

        proxy = Proxy(self._web, traffic, partial(self._announce, url))
        job = {"url": url, "cookies": cookies, "chromium": str(chromium), "socket": str(_SOCKET)}

        async def reason_to_end(pid: int) -> str | None:
            family = process_table.family(lambda process: process.pid == pid)
            return watchdog.overuse(family, self._sandbox.memory) or (proxy.excess and f"{proxy.excess} for it")

        with TemporaryDirectory(dir=self._folder) as folder:
            given = {_SCRIPTS: Path(__file__).with_name("sandbox"), _DRIVER: driver}
            given |= {_SOCKET: Path(folder, "proxy"), **{Path(name): Path(name) for name in _SETTINGS}}
            given |= {} if mounts.is_system(chromium) else {chromium.parent: chromium.parent}
            binds = [word for place, source in given.items() for word in ("--ro-bind-try", str(source), str(place))]
            command = [str(_DRIVER / "node"), str(_SCRIPTS / "read.js"), str(_DRIVER / "package")]
            async with proxy.listening(given[_SOCKET]):
                return await process.run(
                    self._sandbox.arguments(command, binds, Path("/tmp"), {}),
                    env={},
                    stdin=msgspec.json.encode(job),
                    timeout=self._timeout,
                    keep=_MAX_PAGE_BYTES,
                    watch=reason_to_end,
                )
