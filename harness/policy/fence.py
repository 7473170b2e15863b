"""The fence on a change, judged on the final diff however the change was made."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration.lane import Budget
from harness.formats.text import inert

ABSENT = "000000"
_SYMLINK, SUBMODULE = "120000", "160000"


class FileChange(NamedTuple):
    path: str
    old_mode: str
    new_mode: str
    old_blob: str
    new_blob: str

    @property
    def before(self) -> str | None:
        """The id of its content, if it had any."""
        return None if self.old_mode == ABSENT else self.old_blob

    @property
    def after(self) -> str | None:
        return None if self.new_mode == ABSENT else self.new_blob

    @property
    def is_executable(self) -> bool:
        return self.new_mode == "100755"

    def reversed(self) -> "FileChange":
        return FileChange(self.path, self.new_mode, self.old_mode, self.new_blob, self.old_blob)

    def has_arrived(self, blob: str | None) -> bool:
        """A change of mode alone leaves no trace in a blob, so it has neither arrived nor stayed away."""
        return blob == self.after and blob != self.before

    def is_untouched(self, blob: str | None) -> bool:
        return blob == self.before and blob != self.after


class Changed(NamedTuple):
    """A changed file's contents. None stands for no plain file."""

    path: str
    before: bytes | None
    after: bytes | None


class Diff(Struct, frozen=True):
    """What turns one tree into `tree`."""

    tree: str
    files: Sequence[FileChange] = ()
    patch: bytes = b""
    added: int = 0
    removed: int = 0
    size: int = 0

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self.files]


def walled_in(repo: Path, walled: Collection[Path]) -> set[str]:
    """The workspace's files and folders that lie in a repo, in lower case."""
    return {"/".join(path.relative_to(repo).parts).casefold() for path in walled if path.is_relative_to(repo)}


class Fence(Struct, frozen=True):
    writable: Callable[[str], bool]
    walled: Collection[str]
    budget: Budget

    def without(self, paths: Collection[str]) -> "Fence":
        return replace(self, writable=lambda path: path not in paths and self.writable(path))

    def path_fault(self, path: str) -> str | None:
        steps = path.casefold().split("/")
        if inert(path) != path or "\n" in path or "\t" in path:
            return "its name holds a control character, or is not UTF-8"
        if any(step.rstrip(". ") in (".git", "git~1", "") for step in steps):
            return "it is not a path that git may hold"
        if any("/".join(steps[:n]) in self.walled for n in range(len(steps) + 1)):
            return "it belongs to the harness workspace, which no run may change"
        return None if self.writable(path) else "it is outside the lane's writes"

    def faults(self, diff: Diff, filtered: Collection[str]) -> Iterator[str]:
        for file in diff.files:
            if fault := self.path_fault(file.path):
                yield f"{file.path}: {fault}. Put it back as it was."
            elif file.new_mode == _SYMLINK:
                yield f"{file.path}: a new symlink is not allowed. Remove it."
            elif SUBMODULE in (file.old_mode, file.new_mode):
                yield f"{file.path}: a submodule must stay as it is."
            elif file.path in filtered:
                yield f"{file.path}: a git filter such as LFS manages it, so it must stay as it is."
        lines = max(diff.added + diff.removed, len(diff.files))  # An empty file is not free.
        for name, used in (("changed_lines", lines), ("changed_bytes", diff.size)):
            if used > (limit := getattr(self.budget, name)):
                yield f"The change is too large: {used} against a budget.{name} of {limit}. Make it smaller."
