"""The one place that makes HTTP requests. Callers hold the deadline: httpx's own never fires on a server that drips."""

import re
import sys
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from harness.errors import HarnessError, Refused
from harness.host.capture import MASK

# httpx would load its command-line client, and with it the heavy rich and pygments.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

import httpx  # noqa: E402
from httpx_sse import EventSource  # noqa: E402

Response = httpx.Response
StreamError = httpx.HTTPError
CONNECT_TIMEOUT = 10
MAX_STREAM_BYTES = 64_000_000
_NUMBER = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")


class NoConnection(HarnessError):
    """Nothing was sent."""


class BrokenConnection(HarnessError):
    pass


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def client_options(url: str, token: str | None) -> dict[str, Any]:
    if token and not (token.isascii() and token.strip().isprintable()):
        raise Refused(f"the secret for {url} cannot go in a header. Keep only the key in it, on one line.")
    return {
        "headers": {"Authorization": f"Bearer {token.strip()}"} if token else {},
        "trust_env": not is_loopback(url),
        "verify": url.startswith("https:"),  # Plain HTTP has no use for the certificate store, which is slow to load.
        "timeout": None,
    }


@asynccontextmanager
async def session(url: str, token: str | None) -> AsyncIterator["Session"]:
    # vLLM closes a connection that has been idle for 5 s.
    limits = httpx.Limits(max_connections=None, keepalive_expiry=2)
    async with httpx.AsyncClient(**client_options(url, token), limits=limits) as client:
        yield Session(client, token)


class Session:
    def __init__(self, client: httpx.AsyncClient, token: str | None) -> None:
        self._client = client
        self._token = token

    async def read_error(self, response: Response) -> bytes:
        """A server may echo the key. It is masked here, before the message is cut to length."""
        body = await read_start(response)
        return body.replace(self._token.strip().encode(), MASK.encode()) if self._token else body

    @asynccontextmanager
    async def request(self, url: str, body: bytes | None = None) -> AsyncIterator[Response]:
        """A GET, or a POST of JSON, whose response is streamed. Leaving the block closes it."""
        try:
            async with self._client.stream(
                "GET" if body is None else "POST",
                url,
                content=body,
                headers={"Content-Type": "application/json"} if body else {},
                timeout=httpx.Timeout(None, connect=CONNECT_TIMEOUT),
            ) as response:
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise NoConnection(str(error) or "no connection") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise BrokenConnection(str(error) or type(error).__name__) from None


async def read_start(response: Response, limit: int = 1_000_000) -> bytes:
    body = b""
    async for chunk in response.aiter_bytes():
        if len(body := body + chunk) >= limit:
            break
    return body


async def events(response: Response) -> AsyncGenerator[str, None]:
    """The data of each server-sent event."""

    async def bounded() -> AsyncIterator[bytes]:
        size = 0
        async for chunk in response.aiter_bytes():
            if (size := size + len(chunk)) > MAX_STREAM_BYTES:
                raise httpx.ReadError(f"the server sent more than {MAX_STREAM_BYTES // 1_000_000} MB for one reply")
            yield chunk
        yield b"\n\n"  # Some servers end without the blank line that completes their last event.

    # The parser would hold a line of any length, and insists on a content type that not every server sets.
    stream = Response(200, headers={"Content-Type": "text/event-stream"}, content=bounded())
    async with aclosing(EventSource(stream).aiter_sse()) as parsed:
        async for event in parsed:
            if event.data.strip():
                yield event.data


def retry_after(response: Response) -> float | None:
    """The seconds for which the server asks to be left alone, if it says."""
    for header, unit in (("Retry-After-Ms", 0.001), ("Retry-After", 1)):
        if _NUMBER.fullmatch(amount := response.headers.get(header, "")):
            return float(amount) * unit
    if until := _date(response, "Retry-After"):
        # By the server's clock, which may not agree with ours.
        return max((until - (_date(response, "Date") or datetime.now(UTC))).total_seconds(), 0)
    return None


def _date(response: Response, header: str) -> datetime | None:
    with suppress(KeyError, ValueError, OverflowError):
        moment: datetime = parsedate_to_datetime(response.headers[header])
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
