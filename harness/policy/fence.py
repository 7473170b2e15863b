"""The fence on a change, judged on the final diff however the change was made."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.declaration.lane import Budget
from harness.formats.text import inert

ABSENT = "000000"
_SYMLINK, _SUBMODULE = "120000", "160000"


class FileChange(NamedTuple):
    path: str
    old_mode: str
    new_mode: str
    old_blob: str
    new_blob: str


@dataclass(frozen=True)
class Change:
    tree: str
    files: Sequence[FileChange] = ()
    patch: bytes = b""
    added: int = 0
    removed: int = 0
    size: int = 0

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self.files]


@dataclass(frozen=True)
class Fence:
    writable: Callable[[str], bool]
    walled: Collection[str]
    """The workspace's files and folders that lie in this repo, in lower case."""
    budget: Budget

    def path_fault(self, path: str) -> str | None:
        steps = path.casefold().split("/")
        if inert(path) != path or "\n" in path or "\t" in path:
            return "its name holds a control character, or is not UTF-8"
        if any(step.rstrip(". ") in (".git", "git~1", "") for step in steps):
            return "it is not a path that git may hold"
        if any("/".join(steps[:n]) in self.walled for n in range(len(steps) + 1)):
            return "it belongs to the harness workspace, which no run may change"
        return None if self.writable(path) else "it is outside the lane's writes"

    def faults(self, change: Change, filtered: Collection[str]) -> Iterator[str]:
        for file in change.files:
            if fault := self.path_fault(file.path):
                yield f"{file.path}: {fault}. Put it back as it was."
            elif file.new_mode == _SYMLINK:
                yield f"{file.path}: a new symlink is not allowed. Remove it."
            elif _SUBMODULE in (file.old_mode, file.new_mode):
                yield f"{file.path}: a submodule must stay as it is."
            elif file.path in filtered:
                yield f"{file.path}: a git filter such as LFS manages it, so it must stay as it is."
        lines = max(change.added + change.removed, len(change.files))  # An empty file is not free.
        for name, used in (("changed_lines", lines), ("changed_bytes", change.size)):
            if used > (limit := getattr(self.budget, name)):
                yield f"The change is too large: {used} against a budget.{name} of {limit}. Make it smaller."
