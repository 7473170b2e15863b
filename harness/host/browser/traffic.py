"""What became of the requests for one page."""

from collections import Counter

from msgspec import Struct, field

from harness.formats import urls
from harness.formats.text import one_line

_LONGEST_URL = 300


class Miss(Struct, frozen=True):
    """A request that got no answer. For a tunnel that was refused, `url` is only the origin."""

    method: str
    url: str
    reason: str

    @classmethod
    def of(cls, method: str, url: str, error: Exception) -> "Miss":
        return cls(one_line(method, 20), one_line(url, _LONGEST_URL), str(error))

    def __str__(self) -> str:
        return f"{self.method} {self.url}: {self.reason}"


class Traffic(Struct):
    reached: Counter[str] = field(default_factory=Counter)
    """How many were answered, by "ORIGIN at IP-ADDRESS"."""
    refused: list[Miss] = []
    failed: list[Miss] = []

    def why_not(self, url: str) -> str | None:
        wanted = (one_line(url.partition("#")[0], _LONGEST_URL), str(urls.origin_of(url)))
        return next((miss.reason for miss in (*self.refused, *self.failed) if miss.url in wanted), None)
