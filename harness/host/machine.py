"""How many commands the machine can run at once."""

import os
import re
from pathlib import Path


def room_for_commands(memory: int) -> int:
    """Return how many commands of `memory` bytes fit: one a core, as far as free memory goes, and at least one."""
    cores = len(os.sched_getaffinity(0))
    free = re.search(r"MemAvailable: *(\d+) kB", Path("/proc/meminfo").read_text())
    fit_in_memory = int(free[1]) * 1024 // memory if free else 0
    return max(1, min(cores, fit_in_memory))
