"""Compare the pins of two versions of a file with each other, and with what is installed."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from harness.formats.text import lossy, unix_lines
from harness.languages.dependencies import Dependencies, Pin, lines_as_pins

Pins = Mapping[str, set[Pin]]
"""By the package's name. One that is pinned several times may have any of those versions."""


class Installed(NamedTuple):
    version: str
    since: float


def read(dependencies: Dependencies, path: str, data: bytes) -> Pins:
    text, by_name = unix_lines(lossy(data)), defaultdict(set)
    try:
        pins = list(dependencies.pins(path, text)) if text.strip() else []
    except Exception:  # Whatever is wrong with the file, any change to it may then be one of pins.
        pins = lines_as_pins(text)
    for pin in pins:
        by_name[pin.name].add(pin)
    return dict(by_name)


def changed(before: Pins, after: Pins) -> list[str]:
    """Return the packages whose pins differ. An empty name stands for lines that name none."""
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def is_met_exactly(pins: Collection[Pin], installed: Installed | None) -> bool:
    return installed is not None and {pin.versions for pin in pins} == {f"=={installed.version}"}


def unmet(pins: Pins, written: float, installed: Mapping[str, Installed]) -> Iterator[str]:
    """Say where an environment does not follow a file, which was last written at the time `written`.

    A person may install a later version than a lockfile's. That stands until the file changes.
    """
    is_newer_than_all = bool(installed) and written > max(one.since for one in installed.values())
    for name, its_pins in sorted(pins.items()):
        is_required = any(pin.is_required for pin in its_pins)
        if not (found := installed.get(name)):
            if is_required and is_newer_than_all:
                yield f"{name} is not installed"
            continue
        standings = {_standing(found.version, pin.versions) for pin in its_pins}
        if 0 not in standings and (is_required or written > found.since or standings == {-1}):
            yield f"{name} is {found.version}, not {' or '.join(sorted({pin.versions for pin in its_pins}))}"


def _standing(version: str, allowed: str) -> int:
    """Return 0 if a version is allowed or that cannot be told, -1 if it is too old, and else 1."""
    if not (version and allowed) or allowed == f"=={version}":
        return 0
    from packaging.specifiers import SpecifierSet
    from packaging.version import Version

    with suppress(ValueError):
        specifiers, parsed = SpecifierSet(allowed), Version(version)
        if not specifiers.contains(parsed, prereleases=True):
            floors = (one.version.removesuffix(".*") for one in specifiers if one.operator not in ("<", "<=", "!="))
            return -1 if any(parsed < Version(floor) for floor in floors) else 1
    return 0
