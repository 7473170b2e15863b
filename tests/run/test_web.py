"""The connection to a site, with a resolver of our own and a server on loopback."""

import asyncio
import socket
from contextlib import closing

import pytest

from harness.formats.urls import origin_of
from harness.host.web import Barred, Web
from tests.support.sites import WebSite


@pytest.fixture
def looked_up(monkeypatch):
    """Each name is at 127.0.0.1 the first time that it is looked up, and nowhere after that."""
    names, real = [], socket.getaddrinfo

    def resolve(host, *args, **options):
        if host in names:
            raise socket.gaierror
        names.append(host)
        return real("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return names


def test_a_name_is_resolved_once_and_each_request_goes_to_what_was_checked(looked_up):
    async def get_twice(web, origin):
        for _ in range(2):
            async with web.request("GET", origin, "/", [(b"Host", b"other.test")]) as answer:
                assert answer.address == "127.0.0.1"

    with closing(WebSite()) as site:
        named = origin_of(site.url)._replace(host="docs.test")
        asyncio.run(get_twice(Web([named, origin_of(site.url)]), named))
    assert looked_up == ["docs.test"]
    assert [request.headers["Host"] for request in site.requests] == [named.authority] * 2


def test_a_local_answer_is_refused_and_another_name_is_not_looked_up(looked_up):
    web = Web([named := origin_of("https://docs.test")])
    with pytest.raises(Barred, match=r"add https://127\.0\.0\.1 to sites"):
        asyncio.run(web.addresses(named))
    with pytest.raises(Barred, match="not among the lane's sites"):
        asyncio.run(web.addresses(named._replace(host="secret.docs.test")))
    assert looked_up == ["docs.test"]
