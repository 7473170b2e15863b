"""What a tool may reach."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from harness.formats.schema import Schema
from harness.formats.text import one_line
from harness.formats.urls import origin_of
from harness.host.process import Finished
from harness.host.worktree import Worktree
from harness.policy.fence import Fence
from harness.tools.drafting import Drafting
from harness.tools.visit import Visit

PAGE_BYTES = 16_000

_DEEPEST_HINT = 20


class ToolError(Exception):
    """Goes back to the model, and the run goes on."""


class Denied(ToolError):
    """The call was not allowed, and is recorded as a refusal."""


class Shown(NamedTuple):
    """Text from the repo or a program. It is framed as data, and counts as evidence."""

    text: str
    source: str
    note: str = ""


class RowsShown(Struct):
    """How much of a file the model has been shown."""

    rows: int
    seen: set[int] = set()

    @property
    def is_whole(self) -> bool:
        return all(row in self.seen for row in range(self.rows))


class ToolContext(Struct):
    worktree: Callable[[], Awaitable[Worktree]]
    execute: Callable[[str], Awaitable[Finished]]
    delegate: Callable[[str], Awaitable[str]]
    remember: Callable[[str], None]
    repo_path: Path
    fence: Fence | None
    output_limit: int
    visit: Visit | None = None
    drafting: Drafting | None = None
    readings: dict[str, RowsShown] = {}
    strays: set[str] = set()
    """New files that the fence would turn down."""

    async def locate(self, name: str) -> tuple[Path, str]:
        """Return a path in the worktree, with links resolved, and its name from the root."""
        root = (await self.worktree()).path
        if "\0" in name:
            raise ToolError("A path cannot hold a NUL character.")
        # In the sandbox the worktree is at the repo's own path, so commands print paths that start there.
        given = Path(name).relative_to(self.repo_path) if Path(name).is_relative_to(self.repo_path) else Path(name)
        path = Path(os.path.realpath(root / given))
        if given.is_absolute() or not path.is_relative_to(root) or os.path.realpath(path) != str(path):
            raise Denied(f"{name} is outside the repo. Give a path from the repo's root.{_likely_meant(given, root)}")
        if ".git" in map(str.casefold, path.relative_to(root).parts):
            raise Denied(f"{name} is git's own, which the file tools do not reach.")
        return path, str(path.relative_to(root))

    def address(self, asked: str) -> str:
        """Return the web address that the model means, if it is one that the model may open."""
        assert self.visit, "the launch gate demands sites"
        openable, origin = self.visit.openable, origin_of(asked.strip())
        if url := openable.find(asked):
            return url
        if origin not in openable.sites:
            raise Denied(f"{one_line(asked)} is not on one of your sites: {', '.join(map(str, openable.sites))}.")
        raise Denied(
            f"{one_line(asked)} is not an address that you were given, or a link that you have seen. "
            f"Copy one exactly, or start from {origin}/."
        )

    async def done(self, what: str, name: str) -> str:
        """Report a write to the model, with what the fence will say of it when it judges the final diff."""
        if self.fence and (fault := self.fence.path_fault(name)):
            remedy = (
                "remove it, by writing it again with empty content" if name in self.strays else "put it back as it was"
            )
            return f"{what} {name}. But {fault}: {remedy}, or the work will be turned down."
        if (
            self.fence
            and (await (await self.worktree()).git.attempt("check-ignore", "-q", "--", f"./{name}")).code == 0
        ):
            return f"{what} {name}. But git ignores it, so it will not be part of the change."
        return f"{what} {name}."


Arguments = dict[str, Any]


def parameters(required: dict[str, str], **optional: str) -> Schema:
    properties = {name: {"type": kind} for name, kind in {**required, **optional}.items()}
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def _likely_meant(given: Path, root: Path) -> str:
    """Suggest the real file for a path in a made-up folder. A weak model would copy any mere example."""
    for start in range(1, len(given.parts))[-_DEEPEST_HINT:]:
        path = root.joinpath(*given.parts[start:])
        if os.path.realpath(path) == str(path) and os.path.isfile(path):
            return f" Did you mean {path.relative_to(root)}?"
    return ""
