"""The git folder that holds a plain folder's history: commits and trees, which name files, and no file's content."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from harness.host import files, locks
from harness.host.git import Git, GitError, joined
from harness.host.private_repo import Entry, make_git_dir
from harness.host.state import State

BRANCH = "main"
WRITING = "writing"
"""A note of the commit whose files the folder still has, kept while those of the next are being written."""
_OWN_EDITS = "Your own edits"
_MARK_OF_CONTENTS = "index*"
"""Release 0.2.0 stored the files too, and only it leaves an index."""


def git_of(git_dir: Path) -> Git:
    env = {"GIT_DIR": str(git_dir), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    return Git(git_dir, env, ("core.fsync=objects,reference", "core.fsyncMethod=batch"))


def lock_of(git_dir: Path) -> Path:
    return git_dir.with_suffix(".lock")


async def create(git_dir: Path) -> None:
    """Make the git folder, unless it is whole. The caller holds its lock."""
    if not (attributes := git_dir / "info/attributes").exists():
        await files.remove_tree(git_dir)
        make_git_dir(git_dir, None, f"ref: refs/heads/{BRANCH}")
        files.save(git_dir / "config", (git_dir / "config").read_bytes() + b"bare = true\n")
        files.save(attributes, b"* -text -ident -filter -working-tree-encoding\n")


async def commit(git: Git, entries: Mapping[str, Entry], parent: str | None) -> str:
    """Return a commit of just these files, which is `parent` if that has them. The caller holds the lock."""
    index = git.cwd / "next-tree"
    for stale in (index, index.with_suffix(".lock")):
        stale.unlink(missing_ok=True)
    git = git.with_env(GIT_INDEX_FILE=index)
    rows = [f"{entry.mode} {entry.blob}\t{name}" for name, entry in sorted(entries.items())]
    await git("update-index", "-z", "--index-info", stdin=joined(rows))
    tree = await git.text("write-tree", "--missing-ok")
    index.unlink(missing_ok=True)
    if parent and tree == await git.text("rev-parse", f"{parent}^{{tree}}"):
        return parent
    return await git.text("commit-tree", tree, *(["-p", parent] if parent else []), "-m", _OWN_EDITS)


async def proposed_paths(git: Git) -> set[str]:
    """Return the paths that an accepted or a waiting proposal has changed."""
    not_the_persons = ("--invert-grep", f"--grep=^{_OWN_EDITS}$")
    return set(await git.fields("log", "--all", *not_the_persons, "--format=", "--name-only", "--no-renames", "-z"))


async def all_but_contents(git: Git) -> bytes:
    """List the commits and trees that `git` has, for `git pack-objects`."""
    listing = await git.text("cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)")
    rows = (row.partition(" ") for row in listing.split("\n"))
    return joined([name for kind, _, name in rows if kind in ("commit", "tree")], "\n")


async def drop_contents(state: State, git: Git) -> None:
    """Take the files out of a history that has them. The caller holds the lock.

    Every commit keeps its id, which the ledger names, and each proposal has its own copy of the files that it changes.
    The mark goes last, so after a kill all of this is done again.
    """
    git_dir = git.cwd
    if not (marks := list(git_dir.glob(_MARK_OF_CONTENTS))) or (git_dir / WRITING).exists():
        return
    objects = git_dir / "objects"
    kept = await git.text("pack-objects", "-q", objects / "pack/pack", stdin=await all_but_contents(git))
    others = (path for path in (*objects.iterdir(), *objects.glob("pack/*")) if kept not in path.name)
    unwanted = [path for path in others if path.name not in ("info", "pack")]
    await files.remove_tree(state.history(git_dir), *unwanted)
    for mark in marks:
        mark.unlink()


def with_contents(state: State) -> set[Path]:
    return {mark.parent for mark in state.root.glob(f"folders/*/{_MARK_OF_CONTENTS}")}


async def drop_all_contents(state: State) -> None:
    """Take the files out of every history, also of a folder that has moved, or that no lane names any more."""
    for git_dir in with_contents(state):
        async with locks.held(lock_of(git_dir)) as lock:
            with suppress(GitError):  # It is reported to whoever opens that folder.
                await drop_contents(state, replace(git_of(git_dir), holding=(lock,)))
