"""Lanes and gates, typed. Only declarations that passed the launch gate are built."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.declaration.commands import Command, expand_home, locate
from harness.declaration.config import Config, Model, typed_amounts
from harness.declaration.sources import File, GateSource, LaneSource, schema_of, text_of
from harness.formats import cron
from harness.formats.duration import seconds
from harness.formats.schema import Schema


@dataclass(frozen=True)
class Budget:
    time: float = 600
    tokens: int = 500_000
    turns: int = 40
    attempts: int = 3
    items: int = 20
    changed_lines: int = 100_000
    changed_bytes: int = 20_000_000
    command_time: float = 120
    command_output: int = 8000
    command_memory: int = 4096


_AGENT_BUDGET = Budget(changed_lines=400, changed_bytes=200_000)


@dataclass(frozen=True)
class Gate:
    name: str
    check: str | None
    command: Command | None
    timeout: float
    schema: Schema | None
    options: Mapping[str, Any]
    files: Mapping[str, File]


@dataclass(frozen=True)
class Effect:
    command: Command
    retract: Command | None
    secrets: Mapping[str, str]


@dataclass(frozen=True)
class Lane:
    name: str
    kind: str
    schedule: str | None
    enabled: bool
    budget: Budget
    env: Mapping[str, str]
    repos: tuple[Path, ...]
    base: str | None
    mounts: tuple[str, ...]
    max_pending: int
    reversibility: str
    landing: str | None
    gates: tuple[Gate, ...]
    writes: tuple[str, ...]
    # A script's:
    command: Command | None
    secrets: Mapping[str, str]
    repeatable: bool
    # A model lane's:
    prompt: str
    memory: str
    models: tuple[Model, ...]
    """The model, then its fallback."""
    sampling: Mapping[str, float]
    thinking: bool | None
    prepare: Command | None
    effect: Effect | None
    # A transform's:
    inputs: tuple[str, ...]
    output: str
    format: str
    schema: Schema | None
    # An agent's:
    tools: tuple[str, ...]
    only_when_gates_fail: bool

    @property
    def on_host(self) -> bool:
        return self.kind == "script" and not self.repos

    @property
    def proposal_kind(self) -> str:
        return "change" if self.landing == "proposal" else "report"

    @property
    def needs_sandbox(self) -> bool:
        commands = [self.command, self.prepare, *(gate.command for gate in self.gates)]
        return not self.on_host and (any(commands) or "execute_code" in self.tools)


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


def _budget(entries: Mapping[str, Any], config: Config) -> Budget:
    """A default above a ceiling comes down to it: the lane did not ask for more."""
    defaults = _AGENT_BUDGET if entries["kind"] == "agent" else Budget()
    lowered = {key: min(limit, getattr(defaults, key)) for key, limit in config.limits.items()}
    return replace(defaults, **{**lowered, **typed_amounts(entries.get("budget", {}))})


def build_lane(source: LaneSource, config: Config) -> Lane:
    entries, files = source.document.entries, source.files
    is_script = entries["kind"] == "script"
    repos = [entries["repo"]] if isinstance(entries.get("repo"), str) else entries.get("repo", [])
    model_names = [] if is_script else [entries.get("model", "default"), entries.get("fallback")]
    effect = entries.get("effect")
    return Lane(
        name=source.name,
        kind=entries["kind"],
        schedule=cron.normalise(entries["schedule"]) if "schedule" in entries else None,
        enabled=entries.get("enabled", True),
        budget=_budget(entries, config),
        env={
            name: ":".join(expand_home(part, source.home) for part in value.split(":"))
            for name, value in entries.get("env", {}).items()
        },
        repos=tuple(locate(repo, source.root, source.home) for repo in repos),
        base=entries.get("base"),
        mounts=tuple(expand_home(mount, source.home) for mount in entries.get("mounts", ())),
        max_pending=int(entries.get("max_pending", 3)),
        reversibility=entries.get("reversibility", "R1"),
        landing=entries.get("landing", "proposal" if repos else None),
        gates=tuple(build_gate(name, source.gates[name]) for name in dict.fromkeys(entries.get("gates", ()))),
        writes=tuple(entries.get("writes", ())),
        command=entries.get("command"),
        secrets=entries.get("secrets", {}),
        repeatable=entries.get("repeatable", False),
        prompt=(
            text_of(files, entries["prompt_file"]) if "prompt_file" in entries else entries.get("prompt", "")
        ).strip(),
        memory=text_of(files, source.memory_file).strip() if source.memory_file in files else "",
        models=tuple(config.models[name] for name in model_names if name),
        sampling=entries.get("sampling", {}),
        thinking=entries.get("thinking"),
        prepare=entries.get("prepare"),
        effect=Effect(effect["command"], effect.get("retract"), effect.get("secrets", {})) if effect else None,
        inputs=tuple(entries.get("inputs", ())),
        output=entries.get("output", "{path}"),
        format=entries.get("format", "text"),
        schema=schema_of(files, entries["schema"]) if "schema" in entries else None,
        tools=tuple(dict.fromkeys(entries.get("tools", ()))),
        only_when_gates_fail="when" in entries,
    )
