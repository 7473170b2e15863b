"""Read the person's commits for review."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.errors import Refused
from harness.formats.text import lossy, one_line
from harness.host.git import Git, GitError
from harness.host.repo import open_repo

_MOST = 20


async def subjects(git: Git, since: Sequence[str], until: str) -> list[str]:
    """The first lines of the commits up to `until` that none of `since` holds, oldest first."""
    options = ("--ignore-missing", f"--max-count={_MOST}", "--reverse", "--no-commit-header", "--format=%s")
    listing = await git("rev-list", *options, "--encoding=UTF-8", until, "--not", *since, "--")
    return [one_line(lossy(subject), 60) for subject in listing.splitlines()]


def contents(place: Path, blobs: Sequence[str]) -> list[bytes] | None:
    """None if the repo or any of them is gone. It blocks, for callers that cannot await, inside a loop or not."""

    async def read() -> list[bytes] | None:
        try:
            return await (await open_repo(place)).git.read(blobs)
        except (Refused, GitError):
            return None

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, read()).result()
