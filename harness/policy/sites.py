"""What a lane with `sites` may reach: which addresses, with which requests, and which pages its model may ask for."""

from collections.abc import Collection, Iterable
from ipaddress import IPv6Address, ip_address, ip_network

from harness.formats import urls
from harness.formats.urls import Origin

# Spelled out, since `is_global` passes multicast and IPv4 inside IPv6, and differs between releases of Python.
_NOT_PUBLIC = [
    ip_network(network)
    for networks in (
        "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.168.0.0/16",
        "192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3",
        "168.63.129.16/32",  # Azure's host, as its guests see it.
        "2001::/23 2001:db8::/32 2002::/16 3fff::/20",  # Teredo, examples and 6to4.
    )
    for network in networks.split()
]
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
OPENS_A_SOCKET = "it would open a socket"
_READING = ("GET", "HEAD")
_OVERRIDES = frozenset({"x-http-method", "x-http-method-override", "x-method-override"})


def is_public(address: str) -> bool:
    parsed = ip_address(address)
    if isinstance(parsed, IPv6Address):
        if parsed in _NAT64:  # On a network with only IPv6, every IPv4 site has such an address.
            return is_public(str(ip_address(parsed.packed[-4:])))
        if parsed not in _GLOBAL_UNICAST:
            return False
    return not any(parsed in network for network in _NOT_PUBLIC)


def permitted(origin: Origin, resolved: Iterable[str], sites: Collection[Origin]) -> list[str]:
    """Return those of an origin's addresses that are public, or that the person wrote in `sites` with its port."""
    if origin not in sites:
        return []
    return [one for one in resolved if is_public(one) or origin._replace(host=str(ip_address(one))) in sites]


def reading_fault(method: str, headers: Collection[tuple[str, str]]) -> str | None:
    """Return why a request is more than a read."""
    names = {name.lower().replace("_", "-") for name, _ in headers}
    if method not in _READING:
        return "only GET and HEAD may leave"
    if "upgrade" in names:
        return OPENS_A_SOCKET
    if "transfer-encoding" in names or any(name.lower() == "content-length" and size != "0" for name, size in headers):
        return "it has a body"
    return "a header asks for another method" if names & _OVERRIDES else None


class Openable:
    """The addresses that a model may ask for. It can choose among them, and add nothing to one."""

    def __init__(self, sites: Collection[Origin]) -> None:
        self.sites = sites
        self._known: set[str] = set()
        self.add(map(str, sites))

    def add(self, addresses: Iterable[str]) -> None:
        for url in filter(None, map(urls.normal, addresses)):
            if urls.origin_of(url) in self.sites:
                self._known |= {url, url.partition("#")[0]}

    def find(self, asked: str) -> str | None:
        """Return the known address that is meant. A fragment that is not known is dropped."""
        url = urls.normal(asked.strip()) or ""
        return next((one for one in (url, url.partition("#")[0]) if one in self._known), None)
