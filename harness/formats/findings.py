"""What a backlog's command prints: JSON lines, or SARIF."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from harness.errors import Unreadable
from harness.formats import sarif
from harness.formats.text import inert, one_line

_LONGEST_ID = 500
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError)


class Finding(NamedTuple):
    id: str
    text: str
    files: tuple[str, ...] = ()
    line: int | None = None
    kind: str = ""
    """For one from SARIF, the id that it shares with each finding of the same rule, file and message."""
    in_project: str = ""
    """For one from SARIF, its file's path below the root that the log names."""


class Fault(NamedTuple):
    place: str
    message: str


def read(text: str) -> Iterator[Finding | Fault]:
    """One that is malformed loses no other."""
    with suppress(ValueError, RecursionError):
        if isinstance(log := json.loads(text), dict) and isinstance(log.get("runs"), list):
            return _sarif(log["runs"])
    return _json_lines(text)


def _json_lines(text: str) -> Iterator[Finding | Fault]:
    first_seen: dict[str, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                finding = _finding(line)
                if (first := first_seen.setdefault(finding.id, number)) != number:
                    raise Unreadable(f"it repeats the id of line {first}.")
                yield finding
        except Unreadable as error:
            yield Fault(f"line {number}", str(error))


def _finding(line: str) -> Finding:
    try:
        entry = json.loads(line)
        json.dumps(entry, ensure_ascii=False).encode()  # Half a surrogate pair.
    except (ValueError, RecursionError):
        raise Unreadable("it is not JSON. Print one object a line.") from None
    if not isinstance(entry, dict):
        raise Unreadable("it is not a JSON object.")
    its_id, text, files, at = entry.get("id"), entry.get("text"), entry.get("files") or [], entry.get("line")
    its_id = str(its_id) if type(its_id) is int else its_id
    if not isinstance(its_id, str) or not 0 < len(its_id) <= _LONGEST_ID or inert(its_id) != its_id or "\n" in its_id:
        raise Unreadable(f'its "id" must be a number, or one line of up to {_LONGEST_ID} characters.')
    if not isinstance(text, str) or not text.strip():
        raise Unreadable('it has no "text".')
    if not isinstance(files, list) or not all(isinstance(name, str) and name and inert(name) == name for name in files):
        raise Unreadable('its "files" must be a list of paths.')
    return Finding(its_id, text, tuple(files), at if type(at) is int else None)


def _sarif(runs: list[Any]) -> Iterator[Finding | Fault]:
    seen, number = Counter[str](), 0
    for number_of_run, run in enumerate(runs, 1):
        try:
            failures, results = list(sarif.failures(run)), list(run.get("results") or ())
        except _MALFORMED:
            failures, results = ["it is not a SARIF run."], []
        if failures:
            yield Fault(f"run {number_of_run}", one_line(" ".join(failures), 500))
        for result in results:
            number += 1
            try:
                finding = _sarif_finding(run, result) if sarif.is_open(result) else None
            except _MALFORMED:
                yield Fault(f"result {number}", "it is not a SARIF result with a message.")
                continue
            if finding:
                seen[finding.id] += 1
                yield finding._replace(id=f"{finding.id}-{seen[finding.id]}") if seen[finding.id] > 1 else finding


def _sarif_finding(run: Any, result: Any) -> Finding:
    """Its id leaves the line out, so that it lasts when other lines move."""
    (rule, message), (path, in_project, line) = sarif.rule_and_message(run, result), sarif.location(run, result)
    mark = hashlib.sha256(f"{path}\n{message}".encode()).hexdigest()[:8]
    its_id = f"{' '.join(inert(rule).split())[:100]}-{mark}"
    return Finding(its_id, f"{rule}: {message}", (path,) if path else (), line, its_id, in_project)
