"""Web addresses. Whatever a browser and Python might read in two ways is no address here."""

import re
from collections.abc import Iterator
from ipaddress import ip_address
from typing import NamedTuple
from urllib.parse import quote

LONGEST = 2000
_USUAL_PORTS = {"http": 80, "https": 443}
_START = re.compile(r"(https?)://([\w.-]+|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?(?=[/?#]|\Z)", re.ASCII | re.IGNORECASE)
# A browser takes a name that ends in a number, such as 0x7f.1, for an IPv4 address.
_NAME = re.compile(r"(?=.{1,253}\Z)([\w-]{1,63}\.)*(?!([0-9]+|0x[0-9a-f]*)\Z)[\w-]{1,63}")
_IN_PROSE = re.compile(r"https?://[^\s<>\"`“”\u3000-\u303f\uff00-\uffef]+", re.IGNORECASE)
_LEFT_AS_IT_IS = "%/?#[]@!$&'()*+,;=:~|^"


class Origin(NamedTuple):
    scheme: str
    host: str
    """A name in small letters, or an IP address in its shortest spelling."""
    port: int

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _USUAL_PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


def origin_of(url: str) -> Origin | None:
    """Return the origin of an http or https address that has no user name."""
    if not (found := _START.match(url)):
        return None
    scheme, host = found[1].lower(), found[2].lower()
    try:
        address = ip_address(host.strip("[]"))
        is_valid, host = (address.version == 6) == host.startswith("["), str(address)
    except ValueError:
        is_valid = bool(_NAME.fullmatch(host))
    port = int(found[3] or _USUAL_PORTS[scheme])
    return Origin(scheme, host, port) if is_valid and 0 < port < 65536 else None


def target_of(url: str) -> str:
    """Return the path and query of an address, as a request line has them."""
    rest = _START.sub("", url, count=1).partition("#")[0]
    return _quoted(rest if rest.startswith("/") else f"/{rest}")


def normal(url: str) -> str | None:
    """Return one spelling for all those of an address."""
    if len(url) > LONGEST or not (origin := origin_of(url)):
        return None
    fragment = url.partition("#")[2]
    return f"{origin}{target_of(url)}{'#' if fragment else ''}{_quoted(fragment)}"


def named_in(prose: str) -> Iterator[str]:
    """Yield the addresses in a text. The marks at the end of one may be its own or the sentence's, so both count."""
    for url in _IN_PROSE.findall(prose.replace("](", " ")):
        bare = url.rstrip(".,;:!?'*)]")
        yield from (url[:end] for end in range(len(bare), min(len(url), len(bare) + 3) + 1))


def _quoted(text: str) -> str:
    return quote(text, _LEFT_AS_IT_IS, errors="replace")
