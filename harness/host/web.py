"""The one way to a lane's `sites`. A name is resolved once, and each connection goes to an address that was checked."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import aclosing, asynccontextmanager
from functools import cached_property
from typing import NamedTuple

from harness.errors import Refused
from harness.formats.text import one_line
from harness.formats.urls import Origin
from harness.host.http import CONNECT_TIMEOUT, BrokenConnection, NoConnection, Response
from harness.policy.sites import permitted

import httpx  # isort: skip (`http` loads it without its command line.)

Headers = Sequence[tuple[bytes, bytes]]


class Barred(Refused):
    """The lane may not make this request. Nothing was sent."""


class Answer(NamedTuple):
    address: str
    response: Response


class Web:
    def __init__(self, sites: Collection[Origin]) -> None:
        self._sites = sites
        self._resolved: dict[str, list[str]] = {}
        self._resolving = asyncio.Lock()

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def is_named(self, origin: Origin) -> bool:
        return origin in self._sites

    def require_named(self, origin: Origin) -> None:
        if not self.is_named(origin):
            raise Barred(f"{origin} is not among the lane's sites")

    async def addresses(self, origin: Origin) -> list[str]:
        """Return where an origin may be reached. A name that is not the lane's is not even looked up."""
        self.require_named(origin)
        async with self._resolving:
            if origin.host not in self._resolved:
                self._resolved[origin.host] = await _resolve(origin.host)
        resolved = self._resolved[origin.host]
        if not (addresses := permitted(origin, resolved, self._sites)):
            raise Barred(
                f"{origin.host} is at {resolved[0]}, which is a private or local address. "
                f"If you mean that, add {origin._replace(host=resolved[0])} to sites"
            )
        return addresses

    @asynccontextmanager
    async def request(
        self, method: str, origin: Origin, target: str, headers: Headers, body: bytes = b""
    ) -> AsyncIterator[Answer]:
        """Send one request, and stream its response. No redirect is followed, and the caller holds the deadline."""
        addresses = await self.addresses(origin)
        headers = [(b"Host", origin.authority.encode()), *(one for one in headers if one[0].lower() != b"host")]
        extensions = {"target": target.encode(), "sni_hostname": origin.host, "timeout": {"connect": CONNECT_TIMEOUT}}
        async with httpx.AsyncHTTPTransport(verify=origin.scheme == "https" and self._trust) as transport:
            for address in list(addresses):
                url = str(origin._replace(host=address))
                request = httpx.Request(method, url, headers=headers, content=body, extensions=extensions)
                try:
                    async with aclosing(await transport.handle_async_request(request)) as response:
                        yield Answer(address, response)
                        return
                except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                    fault = one_line(str(error)) or "no answer"
                    # So that the next request does not wait for a dead address first.
                    self._resolved[origin.host].sort(key=address.__eq__)
                except httpx.HTTPError as error:
                    raise BrokenConnection(one_line(str(error)) or type(error).__name__) from None
        raise NoConnection(f"{origin} cannot be reached: {fault}")


async def _resolve(host: str) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError as error:
        raise NoConnection(f"{host} cannot be looked up: {error.strerror}") from None
    return list(dict.fromkeys(str(place[0]) for *_, place in found))
