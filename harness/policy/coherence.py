"""The rules of a declaration that its schema cannot state: names that must exist, and keys that go together."""

import posixpath
import re
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from harness.declaration.config import typed_amounts
from harness.declaration.lane import is_branch_glob
from harness.declaration.sources import Document, GateSource, LaneSource, schema_of, text_of
from harness.errors import Unreadable
from harness.formats import cron
from harness.formats.glossary import read as read_glossary
from harness.formats.strict_yaml import Where
from harness.formats.text import did_you_mean, is_encoding
from harness.policy import globs, lint_rules, origin

Faults = Iterator[tuple[Where, str]]

# Safe as a file, branch and unit name.
NAME = re.compile(r"(?!.*\.\.|.*\.lock$|.*\.$)[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
PLACEHOLDER = re.compile(r"\{((?:path|stem)(?::[^{}]+)?|dir|name|date)\}")
ITEMS_FILES = "{files}"
_NO_BRANCH = re.compile(r"[\x00-\x20~^:\\\x7f]|\.\.|@\{|//|^/|/$|^refs/(heads|remotes)/|[*?].*\{.*,|\{.*,.*[*?]")
"""Matches what git allows in no branch's name, a ref's full name, and a glob with braces."""
_LISTING_CHECKS = {
    "failing_tests": "tests_ran",
    "regressions": "tests_ran",
    "findings": "lint",
    "warnings": "tests_ran",
    "untested": "tests_ran",
}
"""The keys of `each` that name a gate, with the check that the gate must have."""


def _attempt(where: Where, label: str, read: Callable[[], object]) -> Faults:
    try:
        read()
    except Unreadable as error:
        yield where, f"{label}{error}"


def _unknown(where: Where, kind: str, name: str, config: Document) -> Faults:
    known = config.get_valid(f"{kind}s")
    # A section that is itself at fault is reported once, in harness.yaml.
    if not config.fault and name not in (known or ()) and (known is not None or f"{kind}s" not in config.entries):
        yield where, f'harness.yaml has no {kind} "{name}".{did_you_mean(name, known or ()) or " Add it there."}'


def config_faults(config: Document) -> Faults:
    if zone := config.get_valid("timezone"):
        try:
            ZoneInfo(zone)
        except (KeyError, ValueError, OSError):
            yield ("timezone",), f'"{zone}" is not a time zone. Give a name such as Europe/Berlin.'
    for section in ("models", "mcp"):
        for name, server in config.get_valid(section, {}).items():
            if "secret" in server:
                yield from _unknown((section, name, "secret"), "secret", server["secret"], config)
            try:
                _ = urlsplit(server["url"]).port
            except ValueError as error:
                yield (section, name, "url"), f"the url of {name} is not valid: {error}."
    notify = config.get_valid("notify", {})
    for name in dict.fromkeys(notify.get("secrets", {}).values()):
        yield from _unknown(("notify", "secrets"), "secret", name, config)
    if schedule := notify.get("schedule"):
        yield from _attempt(("notify", "schedule"), "", partial(cron.normalise, schedule))
    yield from _grant_faults(config)


def _grant_faults(config: Document) -> Faults:
    for name, grant in (config.get_valid("grants") or {}).items():
        if name.lower() in origin.OWN:
            yield ("grants", name), f'"{name}" is what the record calls you or a timer. Give the grant another name.'
        if expires := grant.get("expires"):
            try:
                datetime.fromisoformat(expires)
            except ValueError:
                yield ("grants", name, "expires"), f'"{expires}" is no date or time. Give one such as 2030-06-01.'


def gate_faults(gate: GateSource) -> list[str]:
    document = gate.document
    faults = [(problem.line, problem.message) for problem in document.problems]
    if name := document.get_valid("schema"):
        unreadable = _attempt(("schema",), f"{name}: ", partial(schema_of, gate.files, name))
        faults += [(document.parsed.line(*where), message) for where, message in unreadable]
    faults += [(1, f"{path}: {file.fault}") for path, file in gate.files.items() if file.fault and path != name]
    return [f"{document.file}:{line}: {message}" for line, message in faults]


def lane_faults(source: LaneSource) -> Faults:
    lane = source.document
    if not NAME.fullmatch(source.name):
        yield (), "a lane's name is up to 64 letters, digits, dots, - and _. Rename the file."
    if schedule := lane.get_valid("schedule"):
        yield from _attempt(("schedule",), "", partial(cron.normalise, schedule))
    for key in ("inputs", "writes"):
        yield from _attempt((key,), "", partial(globs.matcher, lane.get_valid(key, ())))
    limits = source.config.get_valid("limits", {})
    for key, asked in typed_amounts(lane.get_valid("budget", {})).items():
        if asked > typed_amounts(limits).get(key, asked):
            yield ("budget", key), f"budget.{key} is over the limit of {limits[key]} in harness.yaml. Lower it."
    secrets = {key: lane.get_valid(key, {}).get("secrets", {}) for key in ("effect", "on_accept")}
    for key, named in {"secrets": lane.get_valid("secrets", {}), **secrets}.items():
        for name in dict.fromkeys(named.values()):
            yield from _unknown((key,), "secret", name, source.config)
    for script, key in source.lost_scripts.items():
        yield (key,), f"{script} does not exist. Put it back, or correct the command."
    if "repo" in lane.entries and "folder" in lane.entries:
        yield ("folder",), "give either repo or folder."
    if ITEMS_FILES in lane.get_valid("writes", ()) and not {"each", "inputs"} & lane.entries.keys():
        yield ("writes",), "{files} stands for an item's files, so it needs each or inputs."
    yield from _base_faults(lane)
    yield from _setup_faults(lane)
    if _gates_with(source, "lint"):
        yield from _attempt(("env",), "", partial(lint_rules.chosen_checkers, lane.get_valid("env", {})))
    if lane.get_valid("kind") == "script":
        yield from _script_faults(lane)
    elif lane.get_valid("kind"):
        yield from _model_lane_faults(source)


def _base_faults(lane: Document) -> Faults:
    base = lane.get_valid("base", "")
    if "base" in lane.entries and "repo" not in lane.entries:
        yield ("base",), "base needs a repo. Add one, or remove base."
    if _NO_BRANCH.search(base):
        yield ("base",), f'no branch can match "{base}". Give a name such as main, or a glob such as origin/renovate/*.'
    elif base.startswith("harness/") and (is_branch_glob(base) or "setup" in lane.entries):
        yield (
            ("base",),
            "the branches under harness/ are proposals, which no glob matches and no setup runs on. Name others.",
        )
    remote, slash, _ = base.partition("/")
    if lane.get_valid("fetch") and (not slash or is_branch_glob(remote)):
        yield ("fetch",), "fetch needs a remote's branch as the base, as in base: origin/main."


def _setup_faults(lane: Document) -> Faults:
    if not (setup := lane.get_valid("setup")):
        return
    if "repo" not in lane.entries:
        yield ("setup",), "setup runs only on a committed base, so it needs a repo. Add one, or remove setup."
    yield from _attempt(("setup", "inputs"), "", partial(globs.matcher, setup["inputs"]))
    outputs = list(map(posixpath.normpath, setup["outputs"]))
    strays = [
        name for name in outputs if name.startswith(("/", "~")) or name == "." or {"..", ".git"} & {*name.split("/")}
    ]
    for name in strays:
        yield ("setup", "outputs"), f'the output "{name}" is not among the repo\'s files. Give a path such as .venv.'
    if not strays:
        yield from _attempt(("setup", "outputs"), "", partial(globs.matcher, outputs))


def _gates_with(source: LaneSource, check: str) -> list[str]:
    return [name for name, gate in source.gates.items() if gate.document.get_valid("check") == check]


def _has_files(lane: Document) -> bool:
    return "repo" in lane.entries or "folder" in lane.entries


def _script_faults(lane: Document) -> Faults:
    if not _has_files(lane):
        for key in ("writes", "gates", "mounts", "landing", "max_pending", "on_accept"):
            if key in lane.entries:
                yield (key,), f"{key} needs a repo: without one, a script runs on the host. Add repo, or remove {key}."
    elif "secrets" in lane.entries:
        yield ("secrets",), "a script with a repo runs in the sandbox, which gets no secret. Remove secrets."
    elif lane.get_valid("landing") == "inbox":
        yield ("landing",), "a script's changes become a proposal. Remove landing."


def _model_lane_faults(source: LaneSource) -> Faults:
    lane, files = source.document, source.files
    if ("prompt" in lane.entries) == ("prompt_file" in lane.entries):
        yield ("prompt",), "give exactly one of prompt and prompt_file."
    if name := lane.get_valid("prompt_file"):
        yield from _attempt(("prompt_file",), f"{name}: ", partial(_need_text, source, name))
    if source.memory_file in files:
        yield from _attempt((), f"{source.memory_file}: ", partial(text_of, files, source.memory_file))
    for key, default in (("model", "default"), ("fallback", None)):
        if name := lane.get_valid(key, default):
            yield from _unknown((key,), "model", name, source.config)
    each = lane.get_valid("each", {})
    reads_files = {"inputs", "context", "checklist", *_LISTING_CHECKS} & {*lane.entries, *each}
    if not _has_files(lane) and (reads_files or lane.get_valid("landing") == "proposal"):
        yield ("repo",), f"a lane with {min(reads_files, default='landing: proposal')} needs a repo. Add one."
    for key, check in _LISTING_CHECKS.items():
        if (name := each.get(key)) and name not in _gates_with(source, check):
            yield ("each", key), f'"{name}" must be one of the lane\'s gates, with check: {check}.'
    for name, gate in source.gates.items():
        glossary = gate.document.get_valid("glossary")
        if glossary and glossary not in (*lane.get_valid("context", ()), *gate.files):
            yield ("gates",), f'the gate "{name}" needs {glossary}. Add it to context, or put it in gates/{name}/.'
        elif glossary and glossary not in lane.get_valid("context", ()):
            read = partial(read_glossary, gate.files[glossary].data, gate.document.get_valid("language"))
            yield from _attempt(("gates",), f"gates/{name}/{glossary}: ", read)
    if len(each.keys() - {"asked", "accepted"}) > 1:
        yield (
            ("each",),
            "give one of its keys, such as failing_tests or command. Only asked and accepted go with another.",
        )
    if "regressions" in each and not ("base" in lane.entries and lane.get_valid("kind") == "agent"):
        yield (
            ("each",),
            'regressions are an agent\'s work on other branches. Give kind: agent, and a base such as "fix/*".',
        )
    if each and "inputs" in lane.entries and lane.get_valid("kind") == "agent":
        yield ("inputs",), "an agent takes its items from each or from inputs. Remove one."
    if "accepted" in each and (each["accepted"] == source.name or not NAME.fullmatch(each["accepted"])):
        yield ("each", "accepted"), "accepted takes the name of another lane, whose reports you decide on."
    has_tasks = bool(each.keys() - _LISTING_CHECKS.keys())
    if not (has_tasks and _gates_with(source, "tests_ran") and lane.get_valid("landing") == "proposal"):
        needs = "tasks, as from each: {asked: true}, a gate with check: tests_ran, and landing: proposal"
        if lane.get_valid("goal"):
            yield ("goal",), f"goal: reproduce needs {needs}."
        if lane.get_valid("keep_tests"):
            yield ("keep_tests",), f"keep_tests needs {needs}."
    if lane.get_valid("alert") and "prepare" not in lane.entries:
        yield ("alert",), "alert speaks of what prepare prints. Add prepare, or remove it."
    if lane.get_valid("only_new") and (lane.get_valid("format"), lane.get_valid("landing")) != ("json", "inbox"):
        yield ("only_new",), "only_new needs format: json and landing: inbox."
    if "untested" in each:
        yield from _add_tests_faults(source, each["untested"])
    if lane.get_valid("kind") == "transform":
        yield from _transform_faults(source)


def _add_tests_faults(source: LaneSource, gate: str) -> Faults:
    lane = source.document
    is_plain = not (
        {"output", "format", "schema", "encoding", "effect"} & lane.entries.keys() or len(lane.entries["each"]) > 1
    )
    if (lane.get_valid("kind"), lane.get_valid("landing")) != ("transform", "proposal") or not is_plain:
        yield (
            ("each",),
            "untested needs kind: transform and landing: proposal, and no asked, accepted, output, format or effect.",
        )
    if "inputs" not in lane.entries:
        yield ("inputs",), 'name the sources to write tests for, as in inputs: ["src/**"].'
    if gate in _gates_with(source, "tests_ran") and not source.gates[gate].document.get_valid("runner"):
        yield ("each", "untested"), f'the gate "{gate}" must have a runner, since single tests are run many times.'


def _need_text(source: LaneSource, name: str) -> None:
    if not text_of(source.files, name).strip():
        raise Unreadable("it is empty.")


def _transform_faults(source: LaneSource) -> Faults:
    lane = source.document
    output = lane.get_valid("output", "{path}")
    if re.search("[{}]", PLACEHOLDER.sub("", output)) or output.rpartition("/")[2] in ("", ".", "{dir}"):
        yield (
            ("output",),
            "output must name a file, and may use only {path}, {path:FOLDER}, {dir}, {name}, {stem}, {stem:ENDING} "
            "and {date}.",
        )
    has_paths = "inputs" in lane.entries or "each" in lane.entries
    proposes = lane.get_valid("landing") == "proposal"
    if not has_paths and "prepare" not in lane.entries:
        yield ("inputs",), "a transform needs inputs, each or prepare. Add one."
    elif not has_paths and proposes and set(PLACEHOLDER.findall(output)) - {"date"}:
        yield ("output",), "with no inputs there is no {path}. Set output to the file to write."
    if lane.get_valid("format") == "code" and not (has_paths and proposes and output == "{path}"):
        yield (
            ("format",),
            "format: code mends files in place. It needs inputs or each, landing: proposal and no output.",
        )
    if "failing_tests" in lane.get_valid("each", {}) and proposes and "inputs" not in lane.entries:
        yield ("inputs",), 'name the files that it may mend, as in inputs: ["src/**"]. Leave the tests out.'
    if (label := lane.get_valid("encoding")) and not is_encoding(label):
        yield ("encoding",), f'"{label}" is not an encoding. Give a name such as windows-1252, gbk or shift_jis.'
    if (lane.entries.get("format") in ("json", "frontmatter")) != ("schema" in lane.entries):
        yield ("schema",), "schema goes with format: json or frontmatter, and each of those needs it."
    if name := lane.get_valid("schema"):
        yield from _attempt(("schema",), f"{name}: ", partial(schema_of, source.files, name))
