"""One visit to a form, with cookies of its own: read the page, and post once. No script runs, and nothing is kept."""

import re
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import NamedTuple
from urllib.parse import urlencode, urljoin

import webencodings  # type: ignore[import-untyped]
from msgspec.structs import replace

from harness.errors import Unreadable
from harness.formats import html_forms, urls
from harness.formats.html_forms import HtmlForm
from harness.formats.text import one_line
from harness.formats.urls import Origin
from harness.host import alarm, http
from harness.host.browser.traffic import Miss, Traffic
from harness.host.http import BrokenConnection, NoConnection, Response
from harness.host.web import Barred, Web
from harness.policy.form_answers import SiteAnswer
from harness.policy.forms import MULTIPART, FormPage, Unfit

import httpx  # isort: skip (`http` loads it without its command line.)

LARGEST_PAGE = 2_000_000
_MOST_REDIRECTS = 5
_SECONDS_TO_PARSE = 10
_META_CHARSET = re.compile(rb"<meta[^>]+charset *= *[\"']?([\w-]+)", re.IGNORECASE)
_BYTE_FOR_BYTE = "latin-1"
_HEADERS = {"Accept": "text/html, */*;q=0.1", "User-Agent": "harness"}


class Body(NamedTuple):
    content_type: str
    data: bytes


def body_of(form: HtmlForm, page: FormPage, pairs: Iterable[tuple[str, str]]) -> Body:
    """Encode the values as a browser does, but refuse a character that it would send as a number."""
    named = filter(None, map(webencodings.lookup, [*form.charset.replace(",", " ").split(), page.encoding]))
    encoding = next(named).name
    encoding = "utf-8" if encoding.startswith(("utf-16", "replacement")) else encoding
    try:
        encoded = [[webencodings.encode(re.sub("\r\n?|\n", "\r\n", text), encoding) for text in one] for one in pairs]
    except UnicodeEncodeError as error:
        raise Unfit(f'the form takes {encoding}, which has no "{one_line(error.object[error.start])}".') from None
    if form.enctype != MULTIPART or not encoded:
        return Body("application/x-www-form-urlencoded", urlencode([(name, its) for name, its in encoded]).encode())
    parts = [(webencodings.decode(name, encoding)[0], (None, value)) for name, value in encoded]
    request = httpx.Request("POST", page.url, files=parts)
    return Body(request.headers["Content-Type"], request.read())


def require_leave_to_post(sites: Collection[Origin], page: str, action: str) -> None:
    if (origin := _origin(action)) not in sites:
        raise Barred(f"the form is posted to {origin}, which is not among the lane's sites")
    if (_origin(page).scheme, origin.scheme) == ("https", "http"):
        raise Barred("the form would leave an https page by plain http")


class FormVisit:
    def __init__(self, sites: Collection[Origin]) -> None:
        self.traffic = Traffic()
        self._web, self._cookies, self._referrer = Web(sites), httpx.Cookies(), ""

    async def read(self, url: str) -> FormPage:
        """Return the page's forms. Redirects are followed among the lane's sites."""
        try:
            return await self._read(url)
        except (NoConnection, BrokenConnection) as error:
            raise Unfit(f"{error}.") from None

    async def _read(self, url: str) -> FormPage:
        place = url
        for _ in range(_MOST_REDIRECTS + 1):
            async with self._request("GET", place, {}) as response:
                if response.has_redirect_location:
                    place = _joined(place, _location(response))
                    continue
                if response.status_code != 200:
                    raise Unfit(f"the page answers with the status {response.status_code}.")
                self._referrer = place
                return (await _page(place, response))._replace(url=url, ended_at=place)
        raise Unfit(f"the page redirects more than {_MOST_REDIRECTS} times.")

    async def post(self, action: str, body: Body) -> SiteAnswer:
        """Send one request, on a new connection. No redirect is followed, so nothing can send the body again."""
        page = _origin(self._referrer)
        referrer = self._referrer if _origin(action) == page else f"{page}/"
        headers = {"Content-Type": body.content_type, "Origin": str(page), "Referer": referrer}
        async with self._request("POST", action, headers, body.data) as response:
            if response.has_redirect_location:
                location = _location(response)
                return SiteAnswer(response.status_code, location, FormPage(_joined(action, location), "", []))
            return SiteAnswer(response.status_code, "", await _page(action, response))

    @asynccontextmanager
    async def _request(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes = b""
    ) -> AsyncIterator[Response]:
        origin = _origin(url)
        try:
            self._web.require_named(origin)
            # Cookies go by the site's name, and the connection by the address that was checked.
            named = httpx.Request(method, url, headers={**_HEADERS, **headers}, content=body)
            named.headers.encoding = _BYTE_FOR_BYTE
            self._cookies.set_cookie_header(named)
            async with self._web.request(method, origin, urls.target_of(url), named.headers.raw, body) as answer:
                self.traffic.reached[f"{origin} at {answer.address}"] += 1
                answer.response.request, answer.response.headers.encoding = named, _BYTE_FOR_BYTE
                self._cookies.extract_cookies(answer.response)
                yield answer.response
        except (Barred, NoConnection, BrokenConnection) as error:
            misses = self.traffic.refused if isinstance(error, Barred) else self.traffic.failed
            misses.append(Miss.of(method, url, error))
            raise


def _origin(url: str) -> Origin:
    if not (urls.normal(url) and (origin := urls.origin_of(url))):
        raise Barred(f'"{one_line(url, 80)}" is not a web address')
    return origin


def _location(response: Response) -> str:
    return response.headers["Location"].encode(_BYTE_FOR_BYTE).decode(errors="replace")


def _joined(base: str, reference: str) -> str:
    """Return the whole address, with no fragment. One that is no address is left for `_origin` to refuse."""
    try:
        whole = urljoin(base, reference).partition("#")[0]
        return urls.normal(whole) or whole
    except ValueError:
        return reference


async def _page(url: str, response: Response) -> FormPage:
    if len(data := await http.read_start(response, LARGEST_PAGE)) >= LARGEST_PAGE:
        raise Unfit(f"the page is over {LARGEST_PAGE // 1_000_000} MB.")
    in_page = found[1].decode() if (found := _META_CHARSET.search(data[:1024])) else ""
    named = filter(None, map(webencodings.lookup, (response.charset_encoding or "", in_page, "utf-8")))
    html, encoding = webencodings.decode(data, next(named))
    try:
        with alarm.limit(_SECONDS_TO_PARSE, "reading it"):
            base, forms = html_forms.read(html)
            passages = html_forms.passages_of(html)
    except (Unreadable, alarm.TooSlow) as error:
        raise Unfit(f"the page is of no use: {error}") from None
    whole = [replace(one, action=_joined(_joined(url, base), one.action) if one.action else url) for one in forms]
    return FormPage(url, encoding.name, whole, passages)
