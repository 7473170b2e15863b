"""The six boundaries. Each takes a lane whose values may have any type, and yields what crosses it."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any

from harness.declaration.build import is_repair
from harness.declaration.sources import LaneSource
from harness.formats.strict_yaml import Where
from harness.formats.text import did_you_mean
from harness.policy import tools
from harness.policy.coherence import Faults, gate_faults
from harness.policy.digest import approval_digest


def _is_model_lane(lane: dict[str, Any]) -> bool:
    return lane.get("kind") in ("transform", "agent")


def _is_gated(lane: dict[str, Any]) -> bool:
    return _is_model_lane(lane) or (lane.get("kind") == "script" and ("repo" in lane or "folder" in lane))


def _named_tools(lane: dict[str, Any]) -> list[tuple[Where, str]]:
    listed = lane.get("tools")
    if isinstance(listed, str):
        return [(("tools",), listed)]
    names = enumerate(listed) if isinstance(listed, list) else ()
    return [(("tools", n), name) for n, name in names if isinstance(name, str)]


def toolset(source: LaneSource) -> Faults:
    lane = source.document.entries
    ends_with_an_agent = is_repair(lane) and "tools" in lane
    if lane.get("kind") == "transform" and "tools" in lane and not ends_with_an_agent:
        yield ("tools",), "a transform has no tools, unless it repairs code. Remove tools, or make it kind: agent."
    if lane.get("kind") != "agent" and not ends_with_an_agent:
        return
    if source.document.get_valid("tools") is None:
        yield ("tools",), "an agent must list each tool that it needs, as in tools: [read_file, edit_file]."
        return
    servers = source.config.get_valid("mcp", {})
    for where, name in _named_tools(lane):
        if name.casefold() == "all" or any(mark in name for mark in "*?["):
            yield where, f'"{name}" is a wildcard. Name each tool that the lane needs.'
        elif tools.is_walled(name):
            continue
        elif parts := tools.mcp_parts(name):
            if parts[1] not in servers.get(parts[0], {}).get("read_only", ()):
                yield where, f'"{name}" is not listed under mcp.{parts[0]}.read_only in harness.yaml.'
        elif name not in tools.BUILT_IN:
            hint = did_you_mean(name, tools.BUILT_IN) or f" The tools are {', '.join(tools.BUILT_IN)}."
            yield where, f'"{name}" is not a tool.{hint}'
        elif name in tools.NEED_SITES and "sites" not in lane:
            yield where, f'"{name}" needs an agent with sites, as in sites: [https://docs.example.com].'
    if set(tools.BUILT_IN) - tools.NEED_SITES <= set(lane["tools"]):
        yield ("tools",), "naming every built-in tool is a wildcard. Keep only those that the lane needs."


def wall(source: LaneSource) -> Faults:
    for where, name in _named_tools(source.document.entries):
        if tools.is_walled(name):
            yield where, f'"{name}" is never available to a lane. Remove it from tools.'


def reversible_tools(source: LaneSource) -> Faults:
    lane = source.document.entries
    for where, name in _named_tools(lane):
        if name in tools.ONLY_UP_TO_CAP and tools.above_cap(lane.get("reversibility")):
            yield where, f'"{name}" is not available above {tools.UNATTENDED_CAP}, approved or not. Remove it.'


def landing(source: LaneSource) -> Faults:
    lane = source.document.entries
    if not _is_gated(lane):
        return
    target = lane.get("landing", "proposal" if lane["kind"] == "script" else None)
    if target not in ("proposal", "inbox"):
        yield ("landing",), "landing must be proposal (a branch to review) or inbox (a report)."
    if target == "proposal" and lane.get("reversibility") == "R0":
        yield ("landing",), "an R0 lane changes nothing, so it cannot propose. Use landing: inbox, or R1."
    if target == "proposal" and lane["kind"] != "transform" and lane.get("writes") in (None, []):
        yield ("writes",), 'a proposal needs writes: the files that may change, as in writes: ["src/**"].'
    output = source.document.get_valid("output", "")
    steps = PurePosixPath(output).parts
    if output.startswith(("/", "~")) or ".." in steps or ".git" in map(str.casefold, steps):
        yield ("output",), f'output "{output}" leaves the repo\'s files. Give a path below its root, with no "..".'


def reversibility(source: LaneSource) -> Faults:
    lane = source.document.entries
    grade, where = lane.get("reversibility"), ("reversibility",)
    if grade == tools.NEVER:
        yield (
            where,
            "R3 cannot be undone, so it never runs unattended. Let the lane propose, and do that step yourself.",
        )
    elif grade not in tools.GRADES and (_is_model_lane(lane) or "reversibility" in lane):
        yield where, "reversibility must be R0 (reads only), R1 (undone locally) or R2 (can be retracted)."
    for place, name in _named_tools(lane):
        if grade == "R0" and name in tools.WRITING:
            yield place, f'"{name}" writes, and R0 only reads. Remove it, or use R1.'
    if "effect" in lane and _is_model_lane(lane) and not tools.above_cap(grade):
        yield ("effect",), "an effect leaves the machine, so it needs reversibility: R2 and your approval."


def approval(source: LaneSource) -> Faults:
    """The part of the boundary `reversibility` that only the person can answer."""
    lane = source.document.entries
    if lane.get("reversibility") == tools.APPROVED and lane.get("approved") != approval_digest(source):
        cause = "it, or something that it uses, has changed since it was approved" if "approved" in lane else "it is R2"
        yield ("reversibility",), needs_approval(source.name, cause)


def needs_approval(lane: str, cause: str) -> str:
    return f"this lane needs your approval: {cause}. Run `harness approve {lane}`."


def gate_chain(source: LaneSource) -> Faults:
    if not _is_gated(source.document.entries):
        return
    names = source.document.get_valid("gates")
    if names is None:
        yield ("gates",), "gates must list at least one gate, as in gates: [tests]."
    for n, name in enumerate(names or ()):
        if name not in source.gates:
            yield ("gates", n), f'there is no gate "{name}". Write gates/{name}.yaml, or correct the name.'
        else:
            for fault in gate_faults(source.gates[name]):
                yield ("gates", n), f'the gate "{name}" does not load: {fault}'


BOUNDARIES: dict[str, Callable[[LaneSource], Faults]] = {
    boundary.__name__: boundary for boundary in (toolset, wall, reversible_tools, landing, reversibility, gate_chain)
}


def judged_keys(lane: dict[str, Any]) -> set[str]:
    """The keys whose faults a boundary reports, so that the schema need not."""
    keys = {"reversibility"}
    if _is_gated(lane):
        keys |= {"landing", "gates"}
        if lane.get("writes") in (None, []) and lane["kind"] != "transform" and lane.get("landing") != "inbox":
            keys.add("writes")
    return keys | {"tools"} if _is_model_lane(lane) else keys
