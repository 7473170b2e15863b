"""Fast-forward the person's checkout whole, or leave it as it was."""

import os
import stat
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.formats.text import lossy, one_line, some
from harness.host.git import Git, joined
from harness.policy.items import parents

_FLAGS = ("--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", "--quiet")


class _Saved(NamedTuple):
    mode: int
    data: bytes


def _save(path: Path) -> _Saved | None:
    if path.is_symlink():
        return _Saved(stat.S_IFLNK, os.fsencode(path.readlink()))
    return _Saved(path.stat().st_mode, path.read_bytes()) if path.is_file() else None


async def fast_forward(git: Git, branch: str, old: str, new: str) -> None:
    git = replace(git, settings=(*git.settings, f"branch.{branch}.mergeOptions="))
    names = await git.fields("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)
    # Git guards every other uncommitted edit, but would bring a deleted file back.
    if deleted := sorted(set(names) & set(await git.fields("ls-files", "-z", "--deleted"))):
        raise HarnessError(
            f"nothing was changed in {git.cwd}: you have deleted {some(deleted)}. Commit or restore that."
        )
    try:
        saved = {name: _save(git.cwd / name) for name in names}
    except OSError as error:
        raise HarnessError(
            f"nothing was changed in {git.cwd}: {error.filename} cannot be read. Mend its mode."
        ) from None
    merge = await git.attempt("merge", *_FLAGS, new)
    if merge.code != 0 and not await git.is_ancestor(new, "HEAD"):
        # Git writes the files before the branch, so a held lock or a failing filter stops it half-way.
        await _put_back(git, {name: file for name, file in saved.items() if _save(git.cwd / name) != file})
        said = one_line(lossy(merge.stderr), 600).removeprefix("error: ").removesuffix(" Aborting")
        raise HarnessError(f"nothing was changed in {git.cwd}. Git says: {said or merge.status}")


async def _put_back(git: Git, touched: dict[str, _Saved | None]) -> None:
    for name in touched:
        with suppress(OSError):
            (git.cwd / name).unlink()
            for folder in parents(name) if touched[name] is None else ():
                (git.cwd / folder).rmdir()
    for name, file in touched.items():
        path = git.cwd / name
        if file:
            path.parent.mkdir(parents=True, exist_ok=True)
            if file.mode == stat.S_IFLNK:
                path.symlink_to(os.fsdecode(file.data))
            else:
                path.write_bytes(file.data)
                path.chmod(file.mode)
    if touched:
        paths = joined([f":(literal){name}" for name in touched])
        await git("reset", "-q", "--no-refresh", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD", stdin=paths)
