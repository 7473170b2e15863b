"""Read what Cargo's manifests and lockfile ask for."""

import json
import tomllib
from collections.abc import Iterator
from typing import Any

from harness.languages.dependencies import Dependencies, Pin


def _declared(table: dict[str, Any]) -> Iterator[Pin]:
    for key, value in table.items():
        if key.endswith("dependencies") or key in ("patch", "replace"):
            yield from (Pin(name, f"{key} {json.dumps(wanted, sort_keys=True)}") for name, wanted in value.items())
        elif isinstance(value, dict) and key != "metadata":
            yield from _declared(value)


class CargoDependencies(Dependencies):
    pin_files = ("Cargo.toml", "Cargo.lock")
    follow_the_tree = True

    def pins(self, path: str, text: str) -> Iterator[Pin]:
        document = tomllib.loads(text)
        if path.endswith(".toml"):
            return _declared(document)
        return (Pin(one["name"], f"{one['version']} {one['source']}") for one in document["package"] if "source" in one)
