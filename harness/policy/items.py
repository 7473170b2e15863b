"""Which of a transform's inputs are due, and where each output goes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from posixpath import dirname, normpath, split, splitext
from typing import NamedTuple

from harness.errors import HarnessError
from harness.policy.coherence import PLACEHOLDER

PARK_AFTER = 3
PREPARED = "(prepare)"
"""The path of the one item that `prepare` gives."""

Version = tuple[str, str]
"""A path, and the id of its content."""


class Item(NamedTuple):
    path: str
    blob: str
    output: str

    @property
    def version(self) -> Version:
        return self.path, self.blob


@dataclass
class History:
    """What the ledger knows of one lane's items in one repo, under its present recipe."""

    held: set[Item] = field(default_factory=set)
    """Those whose output a proposal holds."""
    settled: set[Version] = field(default_factory=set)
    """Those that needed no proposal."""
    failures: Counter[Version] = field(default_factory=Counter)
    tried: set[Version] = field(default_factory=set)
    written: set[Version] = field(default_factory=set)
    """Every output that the lane has proposed."""
    derived: set[str] = field(default_factory=set)
    """The paths of those that were not written in place."""
    offered: dict[Version, str] = field(default_factory=dict)
    """The state of the outputs that are pending or were rejected."""


@dataclass
class Plan:
    due: list[Item] = field(default_factory=list)
    parked: list[Item] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    done: int = 0


def output_path(template: str, path: str) -> str:
    if template == "{path}":
        return path
    folder, name = split(path)
    parts = {"path": path, "dir": folder or ".", "name": name, "stem": splitext(name)[0]}
    return normpath(PLACEHOLDER.sub(lambda found: parts[found[1]], template))


def items_of(inputs: Mapping[str, str], template: str, derived: set[str]) -> list[Item]:
    """Pair inputs with outputs. An output is never an input."""
    items = [Item(path, blob, output_path(template, path)) for path, blob in inputs.items()]
    outputs = derived | {item.output for item in items if item.output != item.path}
    return [item for item in items if item.path not in outputs]


def require_distinct_outputs(items: Iterable[Item]) -> None:
    owners: dict[str, str] = {}
    for item in items:
        if (other := owners.setdefault(item.output, item.path)) != item.path:
            raise HarnessError(f"{other} and {item.path} both have the output {item.output}. Use {{dir}} or {{path}}.")
    for output, path in owners.items():
        if clash := next((folder for folder in parents(output) if folder in owners), None):
            raise HarnessError(f"the output of {path} lies inside {clash}, which is an output too. Change output.")


def parents(path: str) -> Iterable[str]:
    while path := dirname(path):
        yield path


def plan(items: Iterable[Item], history: History, obstacle: Callable[[Item], str | None], redo: bool) -> Plan:
    planned = Plan()
    for item in items:
        if (item in history.held or item.version in history.settled) and not redo:
            planned.done += 1
        elif reason := obstacle(item):
            planned.left_out[item.path] = reason
        elif history.failures[item.version] >= PARK_AFTER and not redo:
            planned.parked.append(item)
        else:
            planned.due.append(item)
    planned.due.sort(key=lambda item: (item.version in history.tried, history.failures[item.version]))
    return planned
