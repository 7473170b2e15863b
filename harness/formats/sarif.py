"""The parts of a SARIF 2.1.0 run that make a finding: its rule, its message and its file."""

import re
from collections.abc import Iterator
from posixpath import join
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\d+)\}")
_NOTIFICATIONS = ("toolConfigurationNotifications", "toolExecutionNotifications")


class Location(NamedTuple):
    path: str
    in_project: str
    """This is the path below the outermost base, which may be a folder of the machine that wrote the log."""
    line: int | None


def failures(run: Any) -> Iterator[str]:
    """Yield each sign that the tool did not check all that it should have."""
    for invocation in run.get("invocations") or ():
        told = [one for key in _NOTIFICATIONS for one in invocation.get(key) or ()]
        has_failed = invocation.get("executionSuccessful") is False
        errors = [one for one in told if one.get("level") == "error"] or (told if has_failed else [])
        yield from (f"the tool failed: {_words(one)}" for one in errors)
        if has_failed and not errors:
            yield f"the tool failed: {invocation.get('exitCodeDescription') or 'executionSuccessful is false.'}"
    if run.get("results") is None:
        yield "the tool gave no list of results, so it checked nothing."


def _words(notification: Any) -> str:
    message = notification.get("message", {})
    return str(message.get("text") or message.get("id") or "it gave no reason.")


def is_open(result: Any) -> bool:
    is_suppressed = any(one.get("status", "accepted") == "accepted" for one in result.get("suppressions") or ())
    return result.get("kind", "fail") == "fail" and not is_suppressed and result.get("baselineState") != "absent"


def rule_and_message(run: Any, result: Any) -> tuple[str, str]:
    reference, message = result.get("rule", {}), result["message"]
    component = _component(run.get("tool", {}), reference.get("toolComponent", {}))
    rules, rule_id = component.get("rules") or [], result.get("ruleId") or reference.get("id")
    if 0 <= (index := result.get("ruleIndex", reference.get("index", -1))) < len(rules):
        rule = rules[index]
    else:  # A result's id may be its rule's with one more step, as in "CA5350/md5".
        ids = (rule_id, str(rule_id).rpartition("/")[0]) if "id" in message else ()
        rule = next((one for its_id in ids for one in rules if one.get("id") == its_id), {})
    name = str(rule_id or rule.get("id") or "finding")
    if (text := message.get("text") or message.get("markdown")) and "arguments" not in message:
        return name, str(text)  # Few tools double the braces of a message that has no placeholders.
    strings = {**component.get("globalMessageStrings", {}), **rule.get("messageStrings", {})}
    arguments = message.get("arguments", ())
    template = text or strings[message["id"]]["text"]
    return name, _PLACEHOLDER.sub(lambda found: str(arguments[int(found[1])]) if found[1] else found[0][0], template)


def _component(tool: Any, reference: Any) -> Any:
    extensions = tool.get("extensions") or []
    if reference.get("index", -1) >= 0:
        return extensions[reference["index"]]
    key = "guid" if "guid" in reference else "name"
    return next(
        (one for one in extensions if key in reference and one.get(key) == reference[key]), tool.get("driver", {})
    )


def location(run: Any, result: Any) -> Location:
    place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
    artifact = place.get("artifactLocation", {})
    if "uri" not in artifact and artifact.get("index", -1) >= 0:
        artifact = run["artifacts"][artifact["index"]]["location"]
    line, bases = place.get("region", {}).get("startLine"), dict(run.get("originalUriBaseIds") or {})
    path = in_project = _path(artifact)
    # A base that the log does not define, such as %SRCROOT%, is the folder in which the tool ran.
    while path and not path.startswith("/") and (artifact := bases.pop(artifact.get("uriBaseId"), None)):
        path = join(_path(artifact), path)
        in_project = in_project if path.startswith("/") else path
    return Location(path, in_project, None if line is None else int(line))


def _path(artifact: Any) -> str:
    return unquote(urlsplit(artifact.get("uri", "")).path)
