"""Tests that must fail, added to a repo's test files to show that a change has left the assertions working."""

from collections.abc import Mapping

from harness.formats.test_reports import Results, Status
from harness.languages import language_of
from harness.languages.protocol import PLANTED


def can_plant(path: str) -> bool:
    return bool(plant(path, b""))


def plant(path: str, source: bytes) -> bytes:
    return source + (language.planted_failures(source) if (language := language_of(path)) else b"")


def statuses(results: Results) -> dict[str, Status]:
    return {name: Status.PASSED if one.passes else one.status for name, one in results.items() if PLANTED in name}


def all_fail(planted: Mapping[str, Status]) -> bool:
    return set(planted.values()) == {Status.FAILED}


def disarmed(on_base: Mapping[str, Status], on_candidate: Mapping[str, Status]) -> list[str]:
    """The planted tests that the change has kept from failing. A command may never run them, on either side."""
    return [
        name
        for name in {**on_base, **on_candidate}
        if on_candidate.get(name) is not Status.FAILED and on_base.get(name, Status.FAILED) is Status.FAILED
    ]
