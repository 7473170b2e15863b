"""Watch for Node's deprecation warnings."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from harness.languages.runner import Aid
from harness.languages.watching import Deprecations

_HOOK = Path(__file__).with_name("sandbox") / "watch-warnings.cjs"


def _hook(env: Mapping[str, str], folder: str) -> Aid:
    path = json.dumps(f"{folder}/{_HOOK.name}", ensure_ascii=False)
    return Aid({"NODE_OPTIONS": f"{env.get('NODE_OPTIONS', '')} --require {path}"}, {_HOOK.name: _HOOK.read_bytes()})


DEPRECATIONS = Deprecations(
    _hook,
    announcer=re.compile(r"([\w.]+\.)?\b(emitWarning|deprecate)\("),
    silencer=re.compile(r"""noDeprecation|emitWarning|NO_WARNINGS|NODE_OPTIONS|['"`]warning['"`]|process\.emit\b"""),
    warns_once=True,
)
