"""The work item, and where a transform's output for it goes."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from posixpath import dirname, normpath, split, splitext
from typing import NamedTuple

from msgspec import Struct

from harness.errors import HarnessError
from harness.policy.coherence import PLACEHOLDER
from harness.policy.goals import Goal
from harness.policy.lint_rules import LintFinding

WHOLE_REPO = "(repo)"
PREPARED = "(prepare)"
"""The ids of the one item of a lane that has no backlog."""
ITS_OWN_TEXT = "the item"
"""The name of an item's input, where that is no file."""


class Recurs(Enum):
    """When an item that was done is due again."""

    WHEN_CHANGED = auto()
    WHILE_LISTED = auto()
    """Its source lists only what is still wrong, as with failing tests."""
    EVERY_RUN = auto()
    NEVER = auto()
    """The person asked for it once."""


class Limits(NamedTuple):
    """What one item may use, besides what its lane's budget says."""

    tokens: int
    time: float


class WorkItem(Struct, frozen=True, gc=False):
    id: str
    version: str
    """Changes when the item does: a file's blob, or a digest of a task's text."""
    goal: Goal
    text: str = ""
    """What a backlog says of it. A file has none."""
    files: tuple[str, ...] = ()
    output: str = ""
    """Where a transform writes, if that is known before the work."""
    title: str = ""
    """For the person, where `text` is too long to serve."""
    line: int | None = None
    """In the first of `files`."""
    failures: Mapping[str, str] = {}
    """What each of its failing tests printed, by name."""
    findings: tuple[LintFinding, ...] = ()
    """Those of one rule in one file, if it stands for them all."""
    recurs: Recurs = Recurs.WHEN_CHANGED
    is_request: bool = False
    """The person typed its text, so that is an instruction. Any other text is data."""
    origin: str | None = None
    """Whose intent it was, if that is not whoever began the run."""
    limits: Limits | None = None

    @property
    def is_task(self) -> bool:
        """It says in words what is wanted, so to change nothing is to fail it."""
        return bool(self.text)

    @property
    def key(self) -> tuple[str, str]:
        return self.id, self.version


def output_path(template: str, path: str, date: str = "") -> str:
    if template == "{path}":
        return path
    folder, name = split(path)
    parts = {"path": path, "dir": folder or ".", "name": name, "stem": splitext(name)[0], "date": date}

    def filled(found: re.Match[str]) -> str:
        key, _, less = found[1].partition(":")
        if key == "stem":
            return parts[key].removesuffix(less)
        return parts[key].removeprefix(f"{normpath(less)}/") if less else parts[key]

    return normpath(PLACEHOLDER.sub(filled, template))


def undated(template: str, output: str) -> str:
    """A new day gives an output a new name, but does not make its item due."""
    return re.sub(r"\d{4}-\d\d-\d\d", "", output) if "{date}" in template else output


def require_distinct_outputs(items: Iterable[WorkItem]) -> None:
    owners: dict[str, str] = {}
    for item in items:
        if (other := owners.setdefault(item.output, item.id)) != item.id:
            raise HarnessError(f"{other} and {item.id} both have the output {item.output}. Use {{dir}} or {{path}}.")
    for output, path in owners.items():
        if clash := next((folder for folder in parents(output) if folder in owners), None):
            raise HarnessError(f"the output of {path} lies inside {clash}, which is an output too. Change output.")


def parents(path: str) -> Iterable[str]:
    while path := dirname(path):
        yield path
