"""Open the ledger, and first record and clear whatever died."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from harness.errors import Outcome
from harness.host import files, folder_history, locks, process_table
from harness.host.process_table import RUN_VARIABLE, Process
from harness.host.state import State
from harness.ledger import effects, runs, store
from harness.ledger.events import ProcessStarted, RunEnded, StopAsked
from harness.ledger.journal import Journal
from harness.ledger.runs import Run
from harness.ledger.store import Ledger
from harness.policy.states import EXIT_CODES, EffectState
from harness.proposals import saved

# What an effect becomes when its sender dies at each step.
_CUT_SHORT = {EffectState.PREPARED: EffectState.FAILED, EffectState.SUBMITTED: EffectState.UNKNOWN}


@asynccontextmanager
async def open_ledger(state: State) -> AsyncIterator[Ledger]:
    async with store.connect(state) as ledger:
        await recover(ledger)
        await saved.take_from_folder_histories(ledger)
        await folder_history.drop_all_contents(state)
        yield ledger


async def recover(ledger: Ledger) -> None:
    state = ledger.state

    def dead_owners() -> set[str]:
        sending = [attempt for step in _CUT_SHORT for attempt in effects.in_state(ledger, step)]
        owners = {
            *(run.id for run in runs.running(ledger)),
            *(one.plan.owner for one in sending),
            *state.names_in("work"),
            *state.names_in("locks/alive"),
        }
        return {owner for owner in owners if not state.is_alive(owner)}

    if not dead_owners():
        return
    async with locks.held(state.lock("recovery")):
        # Read again once each owner is known to be dead: it may have ended in good order meanwhile.
        dead = dead_owners()
        for step, verdict in _CUT_SHORT.items():
            for attempt in effects.in_state(ledger, step):
                if attempt.plan.owner in dead:
                    await _end_processes(ledger, runs.get(ledger, attempt.run))
                    attempt.move(ledger, verdict, reason="was cut short by the death of the harness")
        for run in runs.running(ledger):
            if run.id in dead:
                await _end_processes(ledger, run)
                _record_death(ledger, run)
        for owner in dead:
            await files.remove_tree(state.work(owner))
        locks.living_claims(state.lock("alive"))


def _record_death(ledger: Ledger, run: Run) -> None:
    outcome, reason = Outcome.INTERRUPTED, "its process died: it was killed, or the machine went down."
    if runs.events_of(ledger, run.id, StopAsked):
        outcome, reason = Outcome.STOPPED, "it was stopped, and had to be killed."
    code = EXIT_CODES[outcome]
    if any(attempt.state is EffectState.UNKNOWN for attempt in effects.of_run(ledger, run.id)):
        outcome, reason = Outcome.UNKNOWN, f"{reason} Its effect may or may not have happened."
    duration = max(runs.rows_of(ledger, run.id)[-1].at - run.started_at, 0)
    Journal(ledger, run.id, run.lane).end(outcome, RunEnded(reason, code, round(duration, 3), tokens=run.end.tokens))


async def _end_processes(ledger: Ledger, run: Run) -> None:
    """A sandbox dies with its run, but a program on the host does not. A pid alone proves nothing."""
    boot = process_table.boot_id()
    records = runs.events_of(ledger, run.id, ProcessStarted)
    known = {(record.pid, record.ticks) for record in records if record.boot == boot}

    def is_ours(process: Process) -> bool:
        is_younger = run.start.boot == boot and process.started >= run.start.ticks
        is_marked = (is_younger or bool(known)) and process_table.has_variable(process, RUN_VARIABLE, run.id)
        return (process.pid, process.started) in known or is_marked

    await process_table.end(is_ours, grace=0.5)
