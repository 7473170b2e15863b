"""Run git, with everything that could ask a question or run the user's programs switched off."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from harness.errors import HarnessError
from harness.formats.text import lossy, one_line
from harness.host import process
from harness.host.process import Finished
from harness.policy.fence import FileChange

OLDEST = (2, 38)
"""For `merge-tree --write-tree`."""
OWN_EMAIL = "harness@localhost"
_TIMEOUT = 900
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
)
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
}
_IDENTITY = {
    "GIT_AUTHOR_NAME": "harness",
    "GIT_AUTHOR_EMAIL": OWN_EMAIL,
    "GIT_COMMITTER_NAME": "harness",
    "GIT_COMMITTER_EMAIL": OWN_EMAIL,
}


class GitError(HarnessError):
    pass


class Git(Struct, frozen=True):
    cwd: Path
    env: Mapping[str, str]
    settings: Sequence[str] = ()
    holding: Sequence[int] = ()
    """Locks that git inherits, so that they stay held until it finishes even if we die first."""

    as_the_person: bool = False

    def with_env(self, **env: str | Path) -> "Git":
        return replace(self, env={**self.env, **{name: str(value) for name, value in env.items()}})

    async def attempt(self, *args: str | Path, stdin: bytes = b"", keep: int | None = None) -> Finished:
        options = [word for setting in (*_SETTINGS, *self.settings) for word in ("-c", setting)]
        identity = {} if self.as_the_person else _IDENTITY
        return await process.run(
            ["git", "-C", self.cwd, *options, *args],
            env={"PATH": os.environ.get("PATH", os.defpath), **self.env, **_ENVIRONMENT, **identity},
            stdin=stdin,
            timeout=_TIMEOUT,
            keep=keep,
            inherit=self.holding,
        )

    async def __call__(self, *args: str | Path, stdin: bytes = b"") -> bytes:
        finished = await self.attempt(*args, stdin=stdin)
        if finished.code != 0:
            raise GitError(f"git {args[0]}: {one_line(lossy(finished.stderr), 600) or finished.status}")
        return finished.stdout

    async def text(self, *args: str | Path, stdin: bytes = b"") -> str:
        return os.fsdecode(await self(*args, stdin=stdin)).rstrip("\n")

    async def fields(self, *args: str | Path, stdin: bytes = b"") -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(await self(*args, stdin=stdin)).split("\0")[:-1]

    async def configured(self, pattern: str, *options: str) -> list[tuple[str, str]]:
        """Return the person's settings whose keys match, in order, and none that the harness has laid over them."""
        listing = await self.attempt("config", "-z", "--show-scope", *options, "--get-regexp", pattern)
        fields = os.fsdecode(listing.stdout).split("\0")[:-1]
        entries = (entry for scope, entry in zip(fields[::2], fields[1::2], strict=True) if scope != "command")
        return [(key, value if has_value else "true") for key, has_value, value in (e.partition("\n") for e in entries)]

    async def without_hooks(self) -> "Git":
        """Switch off the hooks that the configuration names, as it can since git 2.54. No hooksPath stops those."""
        names = {key.removesuffix(".event") for key, _ in await self.configured(r"^hook\..*\.event$")}
        env = {"GIT_CONFIG_COUNT": str(len(names))}
        for number, name in enumerate(names):
            env |= {f"GIT_CONFIG_KEY_{number}": f"{name}.enabled", f"GIT_CONFIG_VALUE_{number}": "false"}
        return self.with_env(**env)

    async def look_up(self, names: Sequence[str]) -> list[tuple[str, int] | None]:
        """The id and size of each object, or None where there is none."""
        if not names:
            return []
        answers = await self.text("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=joined(names, "\n"))
        pairs = (answer.rpartition(" ") for answer in answers.split("\n"))
        return [(name, int(size)) if size.isdigit() else None for name, _, size in pairs]

    async def read(self, blobs: Sequence[str]) -> list[bytes]:
        stream = await self("cat-file", "--batch=%(objectsize)", stdin=joined(blobs, "\n")) if blobs else b""
        contents, at = [], 0
        for blob in blobs:
            start = stream.index(b"\n", at) + 1
            if not stream[at : start - 1].isdigit():
                raise GitError(f"the repo lacks the object {blob}. If it is a partial clone, fetch its files.")
            at = start + int(stream[at:start]) + 1
            contents.append(stream[start : at - 1])
        return contents

    async def changed_files(self, before: str, after: str) -> list[FileChange]:
        return file_changes(await self("diff-tree", "-r", "-z", "--raw", "--no-renames", before, after))

    async def is_ancestor(self, commit: str, of: str) -> bool:
        return (await self.attempt("merge-base", "--is-ancestor", commit, of)).code == 0


def file_changes(listing: bytes) -> list[FileChange]:
    fields = os.fsdecode(listing).rstrip("\0").split("\0") if listing else []
    return [FileChange(path, *facts[1:].split()[:4]) for facts, path in zip(fields[::2], fields[1::2], strict=True)]


def joined(names: Sequence[str], end: str = "\0") -> bytes:
    return os.fsencode("".join(name + end for name in names))
