"""Hand the worktree of an agent or a script to the judge."""

import asyncio
from contextlib import suppress

from harness.checks.subject import Subject
from harness.errors import HarnessError
from harness.formats import patch as patches
from harness.gates.chain import Candidate
from harness.gates.judge import FENCE, Passed, TurnedDown
from harness.host.worktree import Unfit
from harness.ledger.journal import MAX_TRANSCRIPT_BYTES
from harness.ledger.proposals import Part
from harness.policy.digest import digest
from harness.policy.fence import Change
from harness.run.job import Job


async def _change(job: Job) -> Change:
    """Under `landing: inbox` the worktree is scratch paper: nothing in it lands, so nothing in it is judged."""
    base = job.yard.base.commit
    tree = await job.yard.snapshot() if job.lane.landing == "proposal" else base
    return Change(base) if tree == base else await job.yard.private.change(base, tree)


async def submit(job: Job, subject: Subject) -> Passed | TurnedDown:
    job.journal.keep("output.txt", job.run.vault.masked(subject.output))
    job.journal.keep("input.txt", subject.input[:MAX_TRANSCRIPT_BYTES])
    try:
        change = await _change(job)
    except Unfit as error:
        return job.judge.turn_down(FENCE, str(error))
    _keep(job, change)
    judgement = await job.judge(Candidate(job.yard.base.commit, change, subject))
    result = digest(patches.essence(change.patch) or subject.output.strip())
    status = "passed" if isinstance(judgement, Passed) else "gate_failed"
    job.journal.record("item", repo=job.repo_name, path="", blob="", output="", status=status, words="", result=result)
    if isinstance(judgement, Passed) and (change.files or job.lane.landing == "inbox"):
        job.passed.append((Part("", "", "", result), judgement))
    return judgement


def _keep(job: Job, change: Change) -> None:
    job.journal.keep("change.patch", job.run.vault.masked(change.patch)[:MAX_TRANSCRIPT_BYTES])


async def keep_unfinished(job: Job) -> None:
    """So that `show` can say how far a failed run got."""
    with suppress(HarnessError, TimeoutError):
        async with asyncio.timeout(0.5):  # The deadline may have passed.
            _keep(job, await _change(job))
