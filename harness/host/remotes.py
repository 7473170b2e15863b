"""Fetch and push single branches of a remote, with the person's own configuration."""

import asyncio
import re
from contextlib import suppress

from harness.declaration.lane import is_branch_glob
from harness.errors import HarnessError, Refused
from harness.formats.duration import spell
from harness.formats.text import lossy, one_line
from harness.host.git import GitError
from harness.host.repo import Base, Repo

_PUSH_TIME = 120
"""Others wait for the queue meanwhile, and give up after five minutes."""


async def _split(repo: Repo, name: str) -> tuple[str, str]:
    """Return the remote in a name such as origin/main, and what that remote calls the branch."""
    remotes = [remote for remote in (await repo.git.text("remote")).split("\n") if name.startswith(f"{remote}/")]
    if not remotes:
        raise Refused(f'{repo.path} has no remote "{name.partition("/")[0]}". Add it, or correct the lane\'s base.')
    remote = max(remotes, key=len)
    return remote, name.removeprefix(f"{remote}/")


async def fetch(repo: Repo, base: str, timeout: float) -> None:
    """Bring one branch up to date, or those of a glob with the default branch. Those that are gone are pruned."""
    try:
        remote, branch = await _split(repo, base)
    except Refused:
        if is_branch_glob(base):
            return  # It is for local branches, such as fix/*, which the launch gate cannot tell from a remote's.
        raise
    # A refspec has room for one `*`, and knows no other wildcard.
    branches = [re.sub(r"[*?\[].*", "*", branch)]
    if is_branch_glob(base):
        with suppress(Refused):
            if (default := await repo.default_branch(base)).is_remote:
                branches.append(default.branch.removeprefix(f"{remote}/"))
    refspecs = [f"+refs/heads/{name}:refs/remotes/{remote}/{name}" for name in branches]
    flags = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
    pruning = ("--prune", "--no-prune-tags") if is_branch_glob(base) else ("--no-prune",)
    try:
        async with asyncio.timeout(timeout):
            await repo.git("fetch", *flags, *pruning, "--", remote, *refspecs)
    except TimeoutError:
        raise HarnessError(
            f"the fetch of {base} took over {spell(timeout)}. Check the remote, or raise budget.command_time."
        ) from None
    except GitError as error:
        raise HarnessError(f"{base} could not be fetched, so nothing was done. {error}") from None


async def push(repo: Repo, base: Base, commit: str) -> None:
    """Fast-forward a remote's branch, but only if it is still at `base`: it may have been rewritten, or deleted."""
    remote, branch = await _split(repo, base.branch)
    lease = f"--force-with-lease=refs/heads/{branch}:{base.commit}"
    flags = ("--porcelain", "--no-follow-tags", "--recurse-submodules=no", lease)
    try:
        async with asyncio.timeout(_PUSH_TIME):
            pushed = await repo.git.attempt("push", *flags, "--", remote, f"{commit}:refs/heads/{branch}")
    except TimeoutError:
        raise HarnessError(
            f"the push to {base.branch} took over {spell(_PUSH_TIME)}. "
            f"Run `git fetch {remote}`, and `harness queue` then shows whether it arrived."
        ) from None
    if pushed.code != 0 and b"(stale info)" in pushed.stdout:
        raise HarnessError(
            f"{base.branch} has moved or gone since it was fetched. Nothing was changed. "
            f"Run `git fetch --prune {remote}`, and try again."
        )
    if pushed.code != 0:
        said = one_line(lossy(pushed.stderr + pushed.stdout), 600)
        raise HarnessError(f"the push to {base.branch} failed. Mend that, and try again. Git says: {said}")
    # Git does this itself, but not in a clone of a single branch.
    await repo.git("update-ref", "-m", "harness: push", f"refs/remotes/{base.branch}", commit)
