"""One repo's part of a run: preflight, worktree, work, land."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from importlib import import_module
from pathlib import Path
from time import monotonic

from harness.errors import HarnessError, Outcome
from harness.formats.duration import spell
from harness.formats.text import count, lossy
from harness.gates.judge import GateError, Judge, fence_for
from harness.gates.yard import Yard
from harness.host import files
from harness.host.repo import open_repo
from harness.ledger.store import LedgerError
from harness.policy import globs
from harness.queue import reconcile, room
from harness.run import landing
from harness.run.job import Ending, Job, Recorded, Run
from harness.run.planning import MAX_INPUT_BYTES
from harness.run.submission import keep_unfinished


async def run_on(run: Run, number: int, path: Path | None, recorded: Recorded | None) -> Ending:
    lane, ledger, folder = run.lane, run.journal.ledger, run.folder / str(number)
    repo = await open_repo(path) if path else None
    base = await repo.base(lane.base) if repo else None
    if repo and lane.landing == "proposal":
        await repo.require_room_for(lane.name)
    if base and recorded:
        base = base._replace(commit=recorded.commit)
    async with AsyncExitStack() as stack:
        if len(lane.repos) > 1:  # One worktree at a time is on the disk.
            stack.push_async_callback(files.remove_tree, folder)
        yard = await Yard.open(folder, ledger.state, run.vault, lane, repo, base, run.bwrap)
        if run.options.lands:
            await stack.enter_async_context(
                room.reserved(ledger, lane, run.cleared.config, run.journal.run_id, run.options.scheduled)
            )
        else:
            await reconcile.settle(ledger)
        deadline = monotonic() + lane.budget.time
        run.models.renew_budget(deadline)
        judge = Judge(
            lane, yard, fence_for(lane, repo.path if repo else None, run.walled), run.vault, deadline, run.report
        )
        job = Job(run, yard, judge, recorded)
        worked, is_blocked = await _work_until(job, deadline, number)
        if worked.outcome in (Outcome.FAILED, Outcome.TIMED_OUT):
            await keep_unfinished(job)
        ending = _combined(job, worked, await landing.conclude(job), is_blocked)
    return ending._replace(reason=_sentences(ending.reason, *job.remarks))


def _sentences(first: str, *rest: str) -> str:
    parts = [part for part in (first, *(part[:1].upper() + part[1:] for part in rest)) if part]
    return " ".join(part if part.endswith((".", "?")) else part + "." for part in parts)


async def _work_until(job: Job, deadline: float, number: int) -> tuple[Ending, bool]:
    """How the work ended, and whether that was by a gate's own error."""
    try:
        async with asyncio.timeout_at(deadline):
            await _note_uncommitted(job)
            if not await _prepare(job, number):
                return Ending(Outcome.NO_CHANGE, "prepare had nothing to show."), False
            work: Callable[[Job], Awaitable[Ending]] = import_module(f"harness.run.{job.lane.kind}").work
            return await work(job), False
    except TimeoutError:
        reason = f"its time of {spell(job.lane.budget.time)} ran out. Raise budget.time."
        return Ending(Outcome.TIMED_OUT, reason), False
    except LedgerError:
        raise
    except HarnessError as error:
        return Ending(error.outcome, str(error)), isinstance(error, GateError)


def _combined(job: Job, worked: Ending, landed: Ending | None, is_blocked: bool) -> Ending:
    if landed is None:
        return worked
    # Items that passed make a proposal, whatever became of the rest. A memory note does not redeem a failure.
    has_failed = worked.outcome != Outcome.NO_CHANGE
    stands = has_failed and (is_blocked or not job.passed) and landed.outcome not in (Outcome.UNKNOWN, Outcome.FAILED)
    reason = f"{landed.reason} {worked.reason}" if has_failed else landed.reason
    return Ending(worked.outcome if stands else landed.outcome, reason)


async def _note_uncommitted(job: Job) -> None:
    if job.yard.repo and not job.recorded:
        matches = globs.matcher(job.lane.inputs or ["*"])
        if left_out := sum(map(matches, await job.yard.repo.uncommitted())):
            job.remarks.append(f"left out {count(left_out, 'uncommitted ' + ('input' if job.lane.inputs else 'file'))}")


async def _prepare(job: Job, number: int) -> bool:
    """Whether there is work to do."""
    lane, yard = job.lane, job.yard
    if job.recorded and job.recorded.prepared is not None:
        job.prepared = job.recorded.prepared
    elif lane.prepare:
        command, given = yard.with_scripts(lane.prepare, job.run.scripts)
        timeout = lane.budget.command_time
        finished = await yard.on_bench(
            command, yard.base.commit, None, timeout=timeout, keep=MAX_INPUT_BYTES, given=given, env={}
        )
        job.journal.tell("output", f"prepare {finished.status}", finished.words)
        if finished.code != 0:
            raise HarnessError(f"prepare {finished.brief}")
        if finished.is_cut:
            raise HarnessError("prepare printed more than 1 MB. Make it print less: nothing is cut silently.")
        if not finished.stdout.strip():
            return False
        job.prepared = lossy(finished.stdout).replace("\0", "\n").encode()
        job.journal.keep(f"prepared-{number}", job.prepared)
    job.journal.record("input", number=number, repo=job.repo_name, branch=yard.base.branch, commit=yard.base.commit)
    return True
