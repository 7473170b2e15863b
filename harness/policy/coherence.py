"""The rules of a declaration that its schema cannot state: names that must exist, and keys that go together."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from harness.declaration.config import typed_amounts
from harness.declaration.sources import Document, GateSource, LaneSource, schema_of, text_of
from harness.errors import Unreadable
from harness.formats import cron
from harness.formats.strict_yaml import Where
from harness.formats.text import did_you_mean
from harness.policy import globs

Faults = Iterator[tuple[Where, str]]

# Safe as a file, branch and unit name.
NAME = re.compile(r"(?!.*\.\.|.*\.lock$|.*\.$)[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
PLACEHOLDER = re.compile(r"\{(path|dir|name|stem)\}")


def _attempt(where: Where, label: str, read: Callable[[], object]) -> Faults:
    try:
        read()
    except Unreadable as error:
        yield where, f"{label}{error}"


def _unknown(where: Where, kind: str, name: str, config: Document) -> Faults:
    known = config.sound(f"{kind}s")
    # A section that is itself at fault is reported once, in harness.yaml.
    if not config.fault and name not in (known or ()) and (known is not None or f"{kind}s" not in config.entries):
        yield where, f'harness.yaml has no {kind} "{name}".{did_you_mean(name, known or ()) or " Add it there."}'


def config_faults(config: Document) -> Faults:
    if zone := config.sound("timezone"):
        try:
            ZoneInfo(zone)
        except (KeyError, ValueError, OSError):
            yield ("timezone",), f'"{zone}" is not a time zone. Give a name such as Europe/Berlin.'
    for section in ("models", "mcp"):
        for name, server in config.sound(section, {}).items():
            if "secret" in server:
                yield from _unknown((section, name, "secret"), "secret", server["secret"], config)
            try:
                _ = urlsplit(server["url"]).port
            except ValueError as error:
                yield (section, name, "url"), f"the url of {name} is not valid: {error}."


def gate_faults(gate: GateSource) -> list[str]:
    document = gate.document
    faults = [(problem.line, problem.message) for problem in document.problems]
    if name := document.sound("schema"):
        unreadable = _attempt(("schema",), f"{name}: ", partial(schema_of, gate.files, name))
        faults += [(document.parsed.line(*where), message) for where, message in unreadable]
    faults += [(1, f"{path}: {file.fault}") for path, file in gate.files.items() if file.fault and path != name]
    return [f"{document.file}:{line}: {message}" for line, message in faults]


def lane_faults(source: LaneSource) -> Faults:
    lane = source.document
    if not NAME.fullmatch(source.name):
        yield (), "a lane's name is up to 64 letters, digits, dots, - and _. Rename the file."
    if schedule := lane.sound("schedule"):
        yield from _attempt(("schedule",), "", partial(cron.normalise, schedule))
    for key in ("inputs", "writes"):
        yield from _attempt((key,), "", partial(globs.matcher, lane.sound(key, ())))
    limits = source.config.sound("limits", {})
    for key, asked in typed_amounts(lane.sound("budget", {})).items():
        if asked > typed_amounts(limits).get(key, asked):
            yield ("budget", key), f"budget.{key} is over the limit of {limits[key]} in harness.yaml. Lower it."
    for where, secrets in (("secrets", lane.sound("secrets")), ("effect", lane.sound("effect", {}).get("secrets"))):
        for name in dict.fromkeys((secrets or {}).values()):
            yield from _unknown((where,), "secret", name, source.config)
    if "base" in lane.entries and "repo" not in lane.entries:
        yield ("base",), "base needs a repo. Add one, or remove base."
    if lane.sound("kind") == "script":
        yield from _script_faults(lane)
    elif lane.sound("kind"):
        yield from _model_lane_faults(source)


def _script_faults(lane: Document) -> Faults:
    if "repo" not in lane.entries:
        for key in ("writes", "gates", "mounts", "landing", "max_pending"):
            if key in lane.entries:
                yield (key,), f"{key} needs a repo: without one, a script runs on the host. Add repo, or remove {key}."
    elif "secrets" in lane.entries:
        yield ("secrets",), "a script with a repo runs in the sandbox, which gets no secret. Remove secrets."
    elif lane.sound("landing") == "inbox":
        yield ("landing",), "a script's changes become a proposal. Remove landing."


def _model_lane_faults(source: LaneSource) -> Faults:
    lane, files = source.document, source.files
    if ("prompt" in lane.entries) == ("prompt_file" in lane.entries):
        yield ("prompt",), "give exactly one of prompt and prompt_file."
    if name := lane.sound("prompt_file"):
        yield from _attempt(("prompt_file",), f"{name}: ", partial(_need_text, source, name))
    if source.memory_file in files:
        yield from _attempt((), f"{source.memory_file}: ", partial(text_of, files, source.memory_file))
    for key, default in (("model", "default"), ("fallback", None)):
        if name := lane.sound(key, default):
            yield from _unknown((key,), "model", name, source.config)
    if "repo" not in lane.entries and (lane.sound("landing") == "proposal" or "inputs" in lane.entries):
        yield ("repo",), "a lane with inputs or landing: proposal needs a repo. Add one."
    if lane.sound("kind") == "transform":
        yield from _transform_faults(source)


def _need_text(source: LaneSource, name: str) -> None:
    if not text_of(source.files, name).strip():
        raise Unreadable("it is empty.")


def _transform_faults(source: LaneSource) -> Faults:
    lane = source.document
    output = lane.sound("output", "{path}")
    if re.search("[{}]", PLACEHOLDER.sub("", output)) or output.rpartition("/")[2] in ("", ".", "{dir}"):
        yield ("output",), "output must name a file, and may use only {path}, {dir}, {name} and {stem}."
    if "inputs" not in lane.entries and "prepare" not in lane.entries:
        yield ("inputs",), "a transform needs inputs or prepare. Add one."
    elif "inputs" not in lane.entries and lane.sound("landing") == "proposal" and PLACEHOLDER.search(output):
        yield ("output",), "with no inputs there is no {path}. Set output to the file to write."
    if (lane.entries.get("format") in ("json", "frontmatter")) != ("schema" in lane.entries):
        yield ("schema",), "schema goes with format: json or frontmatter, and each of those needs it."
    if name := lane.sound("schema"):
        yield from _attempt(("schema",), f"{name}: ", partial(schema_of, source.files, name))
