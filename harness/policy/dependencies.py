"""Compare the pins of two versions of a file with each other, and with what is installed."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from harness.formats.text import lossy, unix_lines
from harness.languages.dependencies import Dependencies, Pin, lines_as_pins

Pins = Mapping[str, set[Pin]]
"""By the package's name. One that is pinned several times may have any of those versions."""


class _Standing(Enum):
    TOO_OLD = auto()
    ALLOWED = auto()
    TOO_NEW = auto()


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


def binding(pins: Pins, all_files: Collection[Pins], installed: Mapping[str, Installed]) -> Pins:
    """Leave out the optional pins, such as those for the docs, that another file's exact pin has taken the place of."""

    def is_overruled(name: str) -> bool:
        is_optional = not any(pin.is_required for pin in pins[name])
        others = (other[name] for other in all_files if name in other and any(pin.is_required for pin in other[name]))
        return is_optional and any(is_met_exactly(other, installed.get(name)) for other in others)

    return {name: its for name, its in pins.items() if not is_overruled(name)}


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
        is_binding = is_required or written > found.since or standings == {_Standing.TOO_OLD}
        if is_binding and _Standing.ALLOWED not in standings:
            yield f"{name} is {found.version}, not {' or '.join(sorted({pin.versions for pin in its_pins}))}"


def _standing(version: str, allowed: str) -> _Standing:
    """A version counts as allowed where that cannot be told."""
    if not (version and allowed) or allowed == f"=={version}":
        return _Standing.ALLOWED
    from packaging.specifiers import SpecifierSet
    from packaging.version import Version

    with suppress(ValueError):
        specifiers, parsed = SpecifierSet(allowed), Version(version)
        if not specifiers.contains(parsed, prereleases=True):
            floors = (one.version.removesuffix(".*") for one in specifiers if one.operator not in ("<", "<=", "!="))
            return _Standing.TOO_OLD if any(parsed < Version(floor) for floor in floors) else _Standing.TOO_NEW
    return _Standing.ALLOWED
