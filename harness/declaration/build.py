"""Build the typed lane from its files. Only declarations that passed the launch gate come here."""

import posixpath
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from harness.declaration.commands import expand_home, in_scripts, locate, programs
from harness.declaration.config import Config, typed_amounts
from harness.declaration.lane import (
    AddTests,
    Agent,
    Backlog,
    Budget,
    Each,
    Effect,
    Gate,
    GatedLane,
    HostScript,
    Landing,
    Repair,
    Script,
    Setup,
    Transform,
)
from harness.declaration.sources import GateSource, LaneSource, schema_of, text_of
from harness.formats import cron
from harness.formats.duration import seconds
from harness.formats.urls import origin_of

_AGENT_BUDGET = Budget(changed_lines=400, changed_bytes=200_000)


def build_gate(name: str, source: GateSource) -> Gate:
    entries = source.document.entries
    return Gate(
        name=name,
        check=entries.get("check"),
        command=entries.get("command"),
        timeout=seconds(entries.get("timeout", "5m")),
        schema=schema_of(source.files, entries["schema"]) if "schema" in entries else None,
        options=entries,
        files=source.files,
    )


def build_lane(source: LaneSource, config: Config) -> HostScript | GatedLane:
    entries = source.document.entries
    common = _common_keys(source, config)
    if entries["kind"] == "script" and not named_places(entries):
        return HostScript(
            **common,
            command=entries["command"],
            secrets=entries.get("secrets", {}),
            repeatable=entries.get("repeatable", False),
        )
    common |= _gated_keys(source)
    if entries["kind"] == "script":
        return Script(**common, command=entries["command"])
    common |= _model_keys(source, config)
    if entries["kind"] == "agent":
        return Agent(
            **common,
            sites=tuple(dict.fromkeys(filter(None, map(origin_of, entries.get("sites", ()))))),
            only_when_gates_fail="when" in entries,
            keeps_tests=entries.get("keep_tests", False),
            reproduces_bugs=entries.get("goal") == "reproduce",
        )
    adds_tests = Backlog.UNTESTED in entries.get("each", {})
    return (AddTests if adds_tests else Repair if is_repair(entries) else Transform)(
        **common,
        output=entries.get("output", "{path}"),
        format=entries.get("format", "text"),
        schema=schema_of(source.files, entries["schema"]) if "schema" in entries else None,
        encoding=entries.get("encoding"),
        only_new=entries.get("only_new", False),
    )


def is_repair(entries: Mapping[str, Any]) -> bool:
    """Return whether a lane is a transform that mends failing tests. Its values may have any type."""
    each = entries.get("each")
    mends_tests = isinstance(each, dict) and Backlog.FAILING_TESTS in each
    return mends_tests and (entries.get("kind"), entries.get("format")) == ("transform", "code")


def named_places(entries: Mapping[str, Any]) -> list[str]:
    """Return the lane's repos, or its folder."""
    named = entries.get("repo") or entries.get("folder") or []
    return [named] if isinstance(named, str) else list(named)


def _budget(entries: Mapping[str, Any], config: Config) -> Budget:
    """Build the budget. A default above a ceiling comes down to it, since the lane did not ask for more."""
    defaults = _AGENT_BUDGET if "tools" in entries else Budget()
    lowered = {key: min(limit, getattr(defaults, key)) for key, limit in config.limits.items()}
    return replace(defaults, **{**lowered, **typed_amounts(entries.get("budget", {}))})


def _common_keys(source: LaneSource, config: Config) -> dict[str, Any]:
    entries = source.document.entries
    return {
        "name": source.name,
        "schedule": cron.normalise(entries["schedule"]) if "schedule" in entries else None,
        "enabled": entries.get("enabled", True),
        "priority": int(entries.get("priority", 0)),
        "budget": _budget(entries, config),
        "env": {
            name: ":".join(expand_home(part, source.home) for part in value.split(":"))
            for name, value in entries.get("env", {}).items()
        },
        "reversibility": entries.get("reversibility", "R1"),
    }


def _gated_keys(source: LaneSource) -> dict[str, Any]:
    entries = source.document.entries
    return {
        "repos": tuple(locate(place, source.root, source.home) for place in named_places(entries)),
        "in_folder": "folder" in entries,
        "base": entries.get("base"),
        "fetch": entries.get("fetch", False),
        "on_accept": _effect(entries.get("on_accept")),
        "mounts": tuple(expand_home(mount, source.home) for mount in entries.get("mounts", ())),
        "setup": _setup(source),
        "max_pending": int(entries.get("max_pending", 3)),
        "landing": Landing(entries.get("landing", Landing.PROPOSAL)),
        "gates": tuple(build_gate(name, source.gates[name]) for name in dict.fromkeys(entries["gates"])),
        "writes": tuple(entries.get("writes", ())),
    }


def _model_keys(source: LaneSource, config: Config) -> dict[str, Any]:
    entries, files = source.document.entries, source.files
    prompt = text_of(files, entries["prompt_file"]) if "prompt_file" in entries else entries["prompt"]
    model_names = filter(None, (entries.get("model", "default"), entries.get("fallback")))
    return {
        "prompt": prompt.strip(),
        "memory": text_of(files, source.memory_file).strip() if source.memory_file in files else "",
        "context": tuple(entries.get("context", ())),
        "models": tuple(config.models[name] for name in model_names),
        "tools": tuple(dict.fromkeys(entries.get("tools", ()))),
        "sampling": entries.get("sampling", {}),
        "thinking": entries.get("thinking"),
        "prepare": entries.get("prepare"),
        "alerts": entries.get("alert", False),
        "effect": _effect(entries.get("effect")),
        "inputs": tuple(entries.get("inputs", ())),
        "each": _each(entries["each"]) if "each" in entries else None,
    }


def _effect(entries: Mapping[str, Any] | None) -> Effect | None:
    if entries is None:
        return None
    if "form" in entries:
        return Effect(None, None, {}, entries.get("category"), form=entries["form"])
    command, status = entries["command"], entries.get("status")
    # The shipped script goes with its own `status`, or a closed pull request would hold its items for good.
    if not status and [word.rpartition("/")[2] for word in command[-2:]] == ["pull-request", "open"]:
        status = [*command[:-1], "status"]
    return Effect(command, entries.get("retract"), entries.get("secrets", {}), entries.get("category"), status)


def _setup(source: LaneSource) -> Setup | None:
    if (entries := source.document.entries.get("setup")) is None:
        return None
    outputs = dict.fromkeys(map(posixpath.normpath, entries["outputs"]))
    named = (word for word in programs(entries["command"]) if in_scripts(word) and word in source.files)
    scripts = {posixpath.normpath(word): source.files[word] for word in named}
    return Setup(entries["command"], tuple(entries["inputs"]), tuple(outputs), scripts)


def _each(entries: Mapping[str, Any]) -> Each:
    key = next(key for key in Backlog if key in entries)  # The two that go with any other come last.
    return Each(key, entries[key], Backlog.ASKED in entries, follows=entries.get(Backlog.ACCEPTED, ""))
