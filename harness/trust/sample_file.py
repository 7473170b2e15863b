"""Read and write `sample.yaml`, which says what a sample's other files leave open."""

import sys
from collections.abc import Mapping
from typing import Any, get_args

import msgspec
import yaml

from harness.declaration.sources import File, read_document
from harness.errors import HarnessError
from harness.policy.goals import Goal
from harness.work.kept import Facts

NAME = "sample.yaml"
_GOALS = {goal.__struct_config__.tag: goal.__struct_fields__ for goal in get_args(Goal)}


def read(folder: str, files: Mapping[str, File]) -> Facts:
    """Return what a sample states of itself. Its file may be named .yml too, as a lane's may."""
    if not (name := next((name for name in files if name.lower() in (NAME, "sample.yml")), None)):
        return Facts()
    document = read_document(path := f"{folder}/{name}", files[name], "sample")
    if document.problems:
        raise HarnessError("\n".join(f"{path}:{problem.line}: {problem.message}" for problem in document.problems))
    entries = dict(document.entries)
    if "goal" in entries:
        entries["goal"] = _goal(entries["goal"], f"{path}:{document.parsed.line('goal')}")
    return msgspec.convert(entries, Facts)


def _goal(stated: str | dict[str, Any], place: str) -> dict[str, Any]:
    """Return a goal in the form in which the ledger keeps it. A goal with no fields may be just its kind."""
    fields = {"kind": stated} if isinstance(stated, str) else stated
    try:
        goal = msgspec.convert(fields, Goal)
        if unknown := sorted(fields.keys() - {"kind", *goal.__struct_fields__}):
            raise msgspec.ValidationError(f"Unknown field `{unknown[0]}`")
    except msgspec.ValidationError as error:
        forms = (f"{{kind: {kind}, {': ..., '.join(names)}: ...}}" if names else kind for kind, names in _GOALS.items())
        raise HarnessError(f"{place}: goal is not valid: {error}. Give one of {', '.join(forms)}.") from None
    return fields


def written(facts: Facts) -> File:
    """Return the file that states these facts. Every value is quoted, since an id may look like a number."""
    style: dict[str, Any] = {"default_style": '"', "default_flow_style": True, "allow_unicode": True}
    lines = (
        f"{key}: {yaml.safe_dump(value, **style, sort_keys=False, width=sys.maxsize)}"
        for key, value in msgspec.to_builtins(facts).items()
    )
    return File("".join(lines).encode())
