"""Watch for `DeprecationWarning` and its kin."""

import re
from functools import partial

from harness.languages.python.startup import at_startup
from harness.languages.watching import Deprecations, Equivalent

_ZONES = "from datetime import timezone"

DEPRECATIONS = Deprecations(
    partial(at_startup, "watch_warnings.py"),
    announcer=re.compile(r"(?<![\w.])(_?warnings\.)?(warn|warn_explicit|deprecated)\("),
    silencer=re.compile(r"(?i)warnings\b|\b(simplefilter|showwarning|stacklevel)\b|(Deprecation|Future)Warning"),
    warns_once=False,
    equivalents={
        "utcnow()": Equivalent("datetime.now(timezone.utc).replace(tzinfo=None)", _ZONES),
        "utcfromtimestamp()": Equivalent("datetime.fromtimestamp(x, timezone.utc).replace(tzinfo=None)", _ZONES),
    },
)
