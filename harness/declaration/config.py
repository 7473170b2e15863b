"""`harness.yaml`, typed."""

from collections.abc import Mapping
from datetime import datetime, time, tzinfo
from enum import StrEnum
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct
from tzlocal import get_localzone

from harness.declaration.commands import Command
from harness.formats import cron
from harness.formats.duration import seconds


class Model(Struct, frozen=True):
    name: str
    url: str
    model: str
    concurrency: int = 4
    tool_calls: str = "native"
    wait: float = 30
    secret: str | None = None
    context: int | None = None


class McpServer(Struct, frozen=True):
    url: str
    read_only: list[str]
    secret: str | None = None


class Ruling(StrEnum):
    """What a rule of the person's, or their guard, says of an effect."""

    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


class Notify(Struct, frozen=True):
    command: Command
    schedule: str | None
    secrets: Mapping[str, str]


class Right(StrEnum):
    READ = "read"
    ASK = "ask"
    STOP = "stop"


class GrantBudget(Struct, frozen=True):
    asks: int = 20
    bytes: int = 0
    """These two are for any 24 hours."""
    tokens: int | None = None
    time: float | None = None
    """These two are for each ask."""


class Grant(Struct, frozen=True):
    name: str
    lanes: list[str]
    may: frozenset[Right]
    expires: datetime | None
    """If it has no zone, it is in the workspace's."""
    budget: GrantBudget


class Peer(Struct, frozen=True):
    name: str
    host: str
    port: int | None
    key: str | None
    known_hosts: str | None


class Config(Struct, frozen=True):
    timezone: str | None
    models: Mapping[str, Model]
    secrets: Mapping[str, Mapping[str, str]]
    mcp: Mapping[str, McpServer]
    max_pending: int
    adaptive: bool
    limits: Mapping[str, Any]
    parallel_runs: int
    max_wait: float
    night_ends: time | None
    serve: Mapping[str, Any]
    rules: Mapping[str, Ruling]
    guard: Command | None
    notify: Notify | None
    grants: Mapping[str, Grant]
    peers: Mapping[str, Peer]

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else get_localzone()


def typed_amounts(entries: Mapping[str, Any]) -> dict[str, Any]:
    """Convert durations to seconds, and counts to integers: JSON Schema lets `3.0` pass for one."""
    return {key: seconds(value) if isinstance(value, str) else int(value) for key, value in entries.items()}


def _model(name: str, entries: Mapping[str, Any]) -> Model:
    amounts = typed_amounts({key: entries[key] for key in ("wait", "concurrency", "context") if key in entries})
    return Model(name, **{**entries, **amounts, "url": entries["url"].rstrip("/")})


def _grant(name: str, entries: Mapping[str, Any]) -> Grant:
    expires = datetime.fromisoformat(entries["expires"]) if "expires" in entries else None
    budget = GrantBudget(**typed_amounts(entries.get("budget", {})))
    return Grant(name, entries["lanes"], frozenset(map(Right, entries["may"])), expires, budget)


def _peer(name: str, entries: Mapping[str, Any]) -> Peer:
    port = int(entries["port"]) if "port" in entries else None
    return Peer(name, entries["host"], port, entries.get("key"), entries.get("known_hosts"))


def build_notify(entries: Mapping[str, Any]) -> Notify:
    schedule = cron.normalise(entries["schedule"]) if "schedule" in entries else None
    return Notify(entries["command"], schedule, entries.get("secrets", {}))


def build_config(entries: Mapping[str, Any]) -> Config:
    review = entries.get("review", {})
    return Config(
        timezone=entries.get("timezone"),
        models={name: _model(name, model) for name, model in entries.get("models", {}).items()},
        secrets=entries.get("secrets", {}),
        mcp={name: McpServer(**server) for name, server in entries.get("mcp", {}).items()},
        max_pending=int(review.get("max_pending", 10)),
        adaptive=review.get("adaptive", True),
        limits=typed_amounts(entries.get("limits", {})),
        parallel_runs=int(entries.get("parallel_runs", 3)),
        max_wait=seconds(entries.get("max_wait", "2h")),
        night_ends=time.fromisoformat(entries["night_ends"].zfill(5)) if "night_ends" in entries else None,
        serve=entries.get("serve", {}),
        rules={category: Ruling(word) for category, word in entries.get("effects", {}).items()},
        guard=entries.get("guard", {}).get("command"),
        notify=build_notify(entries["notify"]) if "notify" in entries else None,
        grants={name: _grant(name, grant) for name, grant in (entries.get("grants") or {}).items()},
        peers={name: _peer(name, peer) for name, peer in (entries.get("peers") or {}).items()},
    )
