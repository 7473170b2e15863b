"""The browser's only way out. It ends TLS itself, since it could not otherwise tell a read from a write.

A connection carries one request. One that is refused or fails is closed with no answer, so no page can pass for it.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path

import h11

from harness.formats import urls
from harness.host.browser.certificate import server_context
from harness.host.browser.traffic import Miss, Traffic
from harness.host.http import BrokenConnection, NoConnection
from harness.host.web import Barred, Headers, Web
from harness.policy.sites import OPENS_A_SOCKET, reading_fault

MAX_REQUESTS = 1000
MAX_BYTES = 100_000_000
_TUNNEL_IS_OPEN = b"HTTP/1.1 200 OK\r\n\r\n"
_FOR_ONE_HOP = frozenset(
    b"connection keep-alive proxy-authorization proxy-connection te trailer transfer-encoding upgrade".split()
)


class _Client:
    """One connection from the browser."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._wire = h11.Connection(h11.SERVER)

    async def request(self) -> h11.Request:
        while (event := self._wire.next_event()) is h11.NEED_DATA:
            self._wire.receive_data(await self._reader.read(1 << 16))
        if not isinstance(event, h11.Request):
            raise ConnectionResetError
        return event

    async def send(self, event: h11.Event) -> None:
        self._writer.write(self._wire.send(event) or b"")
        await self._writer.drain()

    async def request_in_the_clear(self) -> h11.Request | None:
        """Return what a tunnel was wanted for, unless that is TLS. A ws:// socket asks for one just as https does."""
        self._writer.write(_TUNNEL_IS_OPEN)
        self._wire = h11.Connection(h11.SERVER)
        with suppress(OSError, h11.ProtocolError):
            return await self.request()
        return None

    async def start_tls(self) -> None:
        context = server_context()
        self._writer.write(_TUNNEL_IS_OPEN)
        await self._writer.start_tls(context)
        self._wire = h11.Connection(h11.SERVER)


class Proxy:
    def __init__(self, web: Web, traffic: Traffic, announce: Callable[[urls.Origin], None]) -> None:
        self._web, self._traffic = web, traffic
        self._announce_once = cache(announce)
        self._requests = self._bytes = 0
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def excess(self) -> str | None:
        if self._requests > MAX_REQUESTS:
            return f"made more than {MAX_REQUESTS} requests"
        return f"loaded more than {MAX_BYTES // 1_000_000} MB" if self._bytes > MAX_BYTES else None

    @asynccontextmanager
    async def listening(self, socket: Path) -> AsyncIterator[None]:
        folder = os.open(socket.parent, os.O_PATH)
        try:  # A socket's path has at most 107 bytes, and the state's may be longer.
            server = await asyncio.start_unix_server(self._accept, f"/proc/self/fd/{folder}/{socket.name}")
        finally:
            os.close(folder)
        try:
            yield
        finally:
            server.close()
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._requests += 1
        self._tasks.add(task := asyncio.create_task(self._serve(_Client(reader, writer))))
        task.add_done_callback(lambda _: writer.close())

    async def _serve(self, client: _Client) -> None:
        method = url = ""
        try:
            with suppress(OSError, h11.ProtocolError):  # The browser has hung up, or speaks no HTTP.
                request = await client.request()
                method, url = request.method.decode(), request.target.decode()
                if method == "CONNECT":
                    authority, url = url, f"https://{url}"
                    url = str(tunnel := _origin(url))
                    if not self._web.is_named(tunnel) and (plain := await client.request_in_the_clear()):
                        method, url = plain.method.decode(), f"ws://{authority}{plain.target.decode()}"
                        raise Barred(OPENS_A_SOCKET)
                    self._web.require_named(tunnel)
                    await client.start_tls()
                    request = await client.request()
                    method, url = request.method.decode(), url + request.target.decode()
                    if (b"upgrade", b"websocket") in request.headers:
                        url = f"wss{url.removeprefix('https')}"
                        raise Barred(OPENS_A_SOCKET)
                await self._relay(client, request, url)
        except (Barred, NoConnection, BrokenConnection) as error:
            misses = self._traffic.refused if isinstance(error, Barred) else self._traffic.failed
            if (miss := Miss.of(method, url, error)) not in misses:
                misses.append(miss)

    async def _relay(self, client: _Client, request: h11.Request, url: str) -> None:
        method, origin = request.method.decode(), _origin(url)
        self._web.require_named(origin)
        if fault := reading_fault(
            method, [(name.decode(), value.decode("latin-1")) for name, value in request.headers]
        ):
            raise Barred(fault)
        if self.excess:
            raise Barred(f"the page {self.excess}")
        headers = _end_to_end(request.headers.raw_items())
        self._announce_once(origin)
        async with self._web.request(method, origin, urls.target_of(url), headers) as (address, response):
            self._traffic.reached[f"{origin} at {address}"] += 1
            headers = [*_end_to_end(response.headers.raw), (b"Connection", b"close")]
            await client.send(h11.Response(status_code=response.status_code, headers=list(headers)))
            async for chunk in response.aiter_raw():
                self._bytes += len(chunk)
                if self.excess:
                    raise Barred(f"the page {self.excess}")
                await client.send(h11.Data(chunk))
            await client.send(h11.EndOfMessage())


def _origin(url: str) -> urls.Origin:
    if not (origin := urls.origin_of(url)):
        raise Barred("it is not a plain http or https address")
    return origin


def _end_to_end(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in _FOR_ONE_HOP]
