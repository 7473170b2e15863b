"""Fast-forward the person's checkout whole, or leave it as it was."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harness.errors import HarnessError
from harness.formats.text import lossy, one_line, some
from harness.host import files, metadata
from harness.host.git import Git, joined
from harness.host.metadata import Metadata
from harness.policy.items import parents

_FLAGS = ("--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures", "--quiet")
_NAMES_AT_ONCE = 500
# Stored with CRLF, under an attribute that has git convert it.
_NEVER_CLEAN = re.compile(r"i/(crlf|mixed) .* attr/text(?!=)")


class _Saved(NamedTuple):
    data: bytes
    metadata: Metadata | None
    """A link has none, and its data is its target."""


def _save(path: Path) -> _Saved | None:
    if path.is_symlink():
        return _Saved(os.fsencode(path.readlink()), None)
    return _Saved(path.read_bytes(), metadata.of(path)) if path.is_file() else None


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
    has_moved = merge.code == 0 or await git.is_ancestor(new, "HEAD")
    # Git only warns of a file that it cannot delete, and says nothing of one that it will never find clean.
    unfit = await _unlike_head(git, names) if has_moved else []
    if has_moved and not unfit:
        return
    if has_moved:
        await git("update-ref", "-m", "harness: take back", "HEAD", old, new)
    # Git writes the files before the branch, so a held lock or a failing filter stops it half-way.
    touched = {name: file for name, file in saved.items() if _save(git.cwd / name) != file}
    await _put_back(git, touched, names if has_moved else list(touched))
    said = one_line(lossy(merge.stderr), 600).removeprefix("error: ").removesuffix(" Aborting")
    if unfit:
        advice = said or "Check its folder's mode, and what .gitattributes says of its line ends"
        raise HarnessError(f"nothing was changed in {git.cwd}: {some(unfit)} would not be as committed. {advice}.")
    raise HarnessError(f"nothing was changed in {git.cwd}. Git says: {said or merge.status}")


async def _unlike_head(git: Git, names: list[str]) -> list[str]:
    """Those of `names` that a merge has left behind, or has written in a form that git will call modified."""
    unfit = []
    for start in range(0, len(names), _NAMES_AT_ONCE):
        batch = names[start : start + _NAMES_AT_ONCE]
        listing = await git.fields("ls-files", "-z", "--eol", "--", *(f":(literal){name}" for name in batch))
        line_ends = {path: facts for facts, _, path in (line.partition("\t") for line in listing)}
        unfit += [name for name in batch if name not in line_ends and (git.cwd / name).is_file()]
        unfit += [name for name in batch if _NEVER_CLEAN.match(line_ends.get(name, ""))]
    return unfit


async def _put_back(git: Git, touched: dict[str, _Saved | None], staged: list[str]) -> None:
    for name in touched:
        with suppress(OSError):
            (git.cwd / name).unlink()
            for folder in parents(name) if touched[name] is None else ():
                (git.cwd / folder).rmdir()
    for name, file in touched.items():
        path = git.cwd / name
        if file:
            path.parent.mkdir(parents=True, exist_ok=True)
            if file.metadata is None:
                path.symlink_to(os.fsdecode(file.data))
            else:
                files.create(path, file.data, 0o600, file.metadata)
    if staged:
        paths = joined([f":(literal){name}" for name in staged])
        await git("reset", "-q", "--no-refresh", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD", stdin=paths)
