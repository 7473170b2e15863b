"""What a backlog's command prints: JSON lines, or SARIF."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from harness.errors import Unreadable
from harness.formats.text import inert

_LONGEST_ID = 500


class Finding(NamedTuple):
    id: str
    text: str
    files: tuple[str, ...] = ()
    line: int | None = None
    kind: str = ""
    """For one from SARIF, the id that it shares with each finding of the same rule, file and message."""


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
    seen = Counter[str]()
    results = ((run, result) for run in runs if isinstance(run, dict) for result in run.get("results") or ())
    for number, (run, result) in enumerate(results, 1):
        try:
            if (
                result.get("kind", "fail") != "fail"
                or result.get("suppressions")
                or result.get("baselineState") == "absent"
            ):
                continue
            finding = _sarif_finding(run, result)
        except (AttributeError, LookupError, TypeError, ValueError):
            yield Fault(f"result {number}", "it is not a SARIF result with a message.")
            continue
        seen[finding.id] += 1
        yield finding._replace(id=f"{finding.id}-{seen[finding.id]}") if seen[finding.id] > 1 else finding


def _sarif_finding(run: Any, result: Any) -> Finding:
    """Its id leaves the line out, so that it lasts when other lines move."""
    message = str(result["message"].get("text") or result["message"]["markdown"])
    rule = str(result.get("ruleId") or result.get("rule", {}).get("id") or "finding")
    place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
    artifact = place.get("artifactLocation", {})
    if "uri" not in artifact and "index" in artifact:
        artifact = run["artifacts"][artifact["index"]]["location"]
    path, line = unquote(urlsplit(artifact.get("uri", "")).path), place.get("region", {}).get("startLine")
    mark = hashlib.sha256(f"{path}\n{message}".encode()).hexdigest()[:8]
    its_id = f"{' '.join(inert(rule).split())[:100]}-{mark}"
    return Finding(its_id, f"{rule}: {message}", (path,) if path else (), None if line is None else int(line), its_id)
