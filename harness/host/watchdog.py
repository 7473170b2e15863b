"""The limits on a sandboxed command as a whole. Resource limits hold each process and file, but not their sum."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.host import process, process_table
from harness.host.worktree import Worktree

MAX_PROCESSES = 1024
_INSTALLED_BYTES, _INSTALLED_FILES = 8 << 30, 1_000_000


class Quota(NamedTuple):
    """What one command may write."""

    size: int = 1 << 30
    files: int = 100_000
    one_file: int = 256 << 20

    @classmethod
    def for_installing(cls, folder: Path) -> "Quota":
        """An install may be large, but leaves half of the disk's free space to others."""
        disk = os.statvfs(folder)
        return cls(min(_INSTALLED_BYTES, disk.f_bavail * disk.f_frsize // 2), _INSTALLED_FILES, 2 * _INSTALLED_BYTES)

    @property
    def complaint(self) -> str:
        size = f"{self.size / (1 << 30):.3g} GiB" if self.size >> 30 else f"{self.size >> 20} MiB"
        return f"was ended for writing more than {size} or {self.files} files to the disk"


def overuse(family: Sequence[process_table.Process], memory: int) -> str | None:
    if len(family) > MAX_PROCESSES:
        return f"was ended for starting more than {MAX_PROCESSES} processes"
    if sum(member.memory for member in family) > memory:
        return f"was ended for using more than {memory >> 20} MiB of memory (budget.command_memory)"
    return None


class Watchdog:
    def __init__(
        self, worktree: Worktree, memory: int, quota: Quota, layers: Sequence[Path], folders: Sequence[Path]
    ) -> None:
        """`layers` are places in the sandbox, and `folders` are the host's that the command may fill."""
        self._quota = quota
        self._worktree = worktree
        self._memory = memory
        self._layers = layers
        self._folders = [worktree.path, *folders]
        self._disk = os.statvfs(worktree.path)

    async def reason_to_end(self, pid: int) -> str | None:
        family = process_table.family(lambda process: process.pid == pid)
        if reason := overuse(family, self._memory):
            return reason
        if self._a_layer_is_flooded(family):
            return Quota().complaint
        return await self._flood() if self._disk_is_filling() else None

    def _a_layer_is_flooded(self, family: Sequence[process_table.Process]) -> bool:
        """A layer is held in memory. It is seen through the root folder of a process in the sandbox."""
        for member in family if self._layers else ():
            with suppress(OSError):
                root = f"/proc/{member.pid}/root"
                if os.path.samefile(root, "/"):  # bwrap itself stays outside.
                    continue
                layers = [os.statvfs(f"{root}{place}") for place in self._layers]
                written = sum((layer.f_blocks - layer.f_bfree) * layer.f_frsize for layer in layers)
                files = sum(layer.f_files - layer.f_ffree for layer in layers)
                return written > Quota().size or files > Quota().files
        return False

    def _disk_is_filling(self) -> bool:
        """Cheap, but other programs fill the disk too: it only says when to count."""
        before, now = self._disk, os.statvfs(self._worktree.path)
        used = (before.f_bfree - now.f_bfree) * now.f_frsize
        if used < self._quota.size // 20 and before.f_ffree - now.f_ffree < self._quota.files // 20:
            return False
        self._disk = now
        return True

    async def _flood(self) -> str | None:
        stamp = self._worktree.stamp
        found = await process.system("/usr/bin/find", *self._folders, "-cnewer", stamp, "-printf", "%k\n")
        sizes = found.stdout.split()
        if b"Permission denied" in found.stderr:
            return "was ended for filling the disk beside a folder that cannot be read"
        if len(sizes) > self._quota.files or sum(map(int, sizes)) << 10 > self._quota.size:
            return self._quota.complaint
        return None
