"""Whether a watched page's new text is a change, or only what is left when a part of it does not load.

Many pages always lack something: a long poll, a tracker, a 401 for a visitor. So only a new lack casts doubt.
"""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harness.formats.duration import DAY
from harness.formats.page import Part

LONGEST_OUTAGE = 3 * DAY
_WITH_A_DIGIT = re.compile(r"(?<![^/])[^/\d]*\d[^/]*")


def _name(part: Part) -> str:
    """Return the same name on each visit, though a query, a session's id or a build's hash may differ."""
    origin, _, path = re.split(r"[?#]", part.url)[0].partition("://")[2].partition("/")
    return f"{part.method} {origin}/{_WITH_A_DIGIT.sub('*', path)}"


def _lack(part: Part) -> str:
    return f"{_name(part)} {part.status}"


class Loads(Struct, frozen=True):
    """How a page has loaded so far."""

    believed: Sequence[Part] = ()
    """Its parts when its text was last kept."""
    lacking_since: Mapping[str, float] = {}
    """What the latest visit lacked."""
    is_first: bool = False
    """Its text has been kept only once."""

    def doubts(self, parts: Sequence[Part], now: float) -> list[Part]:
        """Return the missing parts that could explain a new text."""
        usual = {_lack(part) for part in self.believed if part.is_missing}
        loaded = {_name(part) for part in self.believed if not part.is_missing}

        def has_lasted(part: Part) -> bool:
            since = self.lacking_since.get(_lack(part))
            return since is not None and (_name(part) not in loaded or now - since >= LONGEST_OUTAGE)

        return [part for part in parts if part.is_missing and _lack(part) not in usual and not has_lasted(part)]

    def began_half_loaded(self, parts: Sequence[Part]) -> bool:
        """Return whether the only text so far lacked a part that has now loaded."""
        still_lacking = {_lack(part) for part in parts if part.is_missing}
        lacked = {_name(part) for part in self.believed if part.is_missing and _lack(part) not in still_lacking}
        return self.is_first and any(_name(part) in lacked for part in parts if not part.is_missing)

    def after(self, parts: Sequence[Part], now: float) -> "Loads":
        lacks = (_lack(part) for part in parts if part.is_missing)
        return replace(self, lacking_since={lack: self.lacking_since.get(lack, now) for lack in lacks})
