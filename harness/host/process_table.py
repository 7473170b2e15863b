"""The machine's processes, from /proc, and how to end a set of them."""

import asyncio
import os
import signal
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import NamedTuple

RUN_VARIABLE = "HARNESS_RUN_ID"
"""A run's programs on the host inherit it, so it marks them even when they detach."""
GRACE = 1.5
"""Seconds between TERM and KILL."""
_GIVE_UP = 5.0


class Process(NamedTuple):
    pid: int
    parent: int
    session: int
    started: int
    """Clock ticks since boot. With the boot id, this tells a process from a later one that has its pid."""
    memory: int
    is_zombie: bool


def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def find(pid: int) -> Process | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            fields = stat.read().rpartition(b")")[2].split()
        memory = int(fields[21]) * os.sysconf("SC_PAGESIZE")
        return Process(pid, int(fields[1]), int(fields[3]), int(fields[19]), memory, fields[0] == b"Z")
    except (OSError, IndexError):
        return None


def identity(pid: int) -> dict[str, object]:
    """What must all match before a recorded process is signalled."""
    process = find(pid)
    return {"pid": pid, "ticks": process.started if process else 0, "boot": boot_id()}


def family(is_root: Callable[[Process], bool]) -> list[Process]:
    """The processes that `is_root` picks, with all their descendants."""
    table = list(filter(None, (find(int(name)) for name in os.listdir("/proc") if name.isdigit())))
    children = defaultdict(list)
    for process in table:
        children[process.parent].append(process)
    members = {process for process in table if is_root(process)}
    unvisited = list(members)
    while unvisited:
        found = [child for child in children[unvisited.pop().pid] if child not in members]
        members.update(found)
        unvisited += found
    return [member for member in members if member.pid != os.getpid()]


def leaves(pid: int) -> list[Process]:
    """Return the descendants of a process that have none of their own."""
    members = family(lambda process: process.pid == pid)
    parents = {member.parent for member in members if not member.is_zombie}
    return [member for member in members if member.pid not in parents]


def has_variable(process: Process, name: str, value: str) -> bool:
    try:
        return f"{name}={value}".encode() in Path(f"/proc/{process.pid}/environ").read_bytes().split(b"\0")
    except OSError:
        return False


def send(processes: Iterable[Process], number: signal.Signals) -> None:
    for process in processes:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(process.pid, number)


async def end(is_root: Callable[[Process], bool], grace: float = GRACE) -> set[int]:
    """TERM, then KILL, until none of the family is left. Returns every pid that was seen."""
    seen: set[tuple[int, int]] = set()
    began = monotonic()
    # One that was seen stays in the family when its parent dies first.
    while members := family(lambda process: (process.pid, process.started) in seen or is_root(process)):
        living = [member for member in members if not member.is_zombie]
        fresh = [member for member in living if (member.pid, member.started) not in seen]
        seen.update((member.pid, member.started) for member in members)
        if not living or monotonic() - began > _GIVE_UP:
            break
        if monotonic() - began < grace:
            send(fresh, signal.SIGTERM)
        else:
            send(living, signal.SIGKILL)
        await asyncio.sleep(0.01)
    return {pid for pid, _ in seen}
