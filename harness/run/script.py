"""Script lanes: on the host, or in a sandboxed worktree whose changes become a proposal."""

from harness.checks.subject import Subject
from harness.errors import Outcome
from harness.gates.judge import TurnedDown
from harness.host.process import CannotStart, Finished
from harness.policy.states import EXIT_CODES
from harness.run import on_host
from harness.run.job import Ending, Job, Run
from harness.run.submission import submit

_NOT_FOUND = 127


def _ending(finished: Finished) -> Ending:
    reason = f"the script {finished.brief}"
    if finished.code is None:
        return Ending(Outcome.TIMED_OUT if "timed out" in finished.ended_for else Outcome.FAILED, reason)
    if finished.code == EXIT_CODES[Outcome.SKIPPED]:
        return Ending(Outcome.SKIPPED, reason)
    return Ending(Outcome.FAILED if finished.code else Outcome.SUCCEEDED, reason, finished.code)


async def on_the_host(run: Run) -> Ending:
    lane = run.lane
    if not run.options.lands:
        return Ending(
            Outcome.NO_CHANGE, "dry run: a script on the host cannot be tried without acting, so it was not run."
        )
    secrets = on_host.secret_variables(run.vault, run.journal, lane.secrets, "script")
    try:
        finished = await on_host.run(
            run.cleared,
            run.journal,
            run.vault,
            lane.command or (),
            folder=run.folder,
            secrets=secrets,
            timeout=lane.budget.time,
        )
    except CannotStart as error:
        advice = "Check that it exists, is executable (chmod +x), and has a #! line with no CRLF."
        return Ending(Outcome.FAILED, f"{error} {advice}", _NOT_FOUND)
    return _ending(finished)


async def work(job: Job) -> Ending:
    finished = await job.yard.in_worktree(
        job.lane.command or (), writable=True, timeout=None, keep=on_host.KEPT_OUTPUT, scripts=job.run.scripts
    )
    job.journal.tell("output", f"the script {finished.status}", finished.words)
    if finished.code != 0:
        return _ending(finished)
    if isinstance(judgement := await submit(job, Subject(finished.stdout)), TurnedDown):
        return Ending(Outcome.GATE_FAILED, str(judgement))
    return Ending(Outcome.NO_CHANGE, "the script changed nothing.")
