"""All that a cleared lane must get past before it does any work."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from time import time

from msgspec.structs import replace

from harness.errors import Refused, Skipped
from harness.formats import cron
from harness.formats.duration import spell
from harness.host import locks
from harness.host.sandbox import working_bwrap
from harness.ledger import effects, runs
from harness.ledger.calibrations import not_live
from harness.ledger.store import Ledger
from harness.policy import slots
from harness.policy.launch import Cleared
from harness.policy.states import EffectState
from harness.run import effect, night
from harness.run.context import RunContext

MIN_FREE_BYTES = 200_000_000
_RUNS_LOOKED_AT = 30


@asynccontextmanager
async def admitted(run: RunContext) -> AsyncIterator[RunContext]:
    """Take the lane's lock, slot and turn, and try the sandbox if the lane needs one."""
    lane, config, ledger = run.cleared.lane, run.cleared.config, run.journal.ledger
    if not lane.enabled:
        raise Skipped("it is disabled. Set enabled: true to run it.")
    _require_not_paused(ledger)
    if run.options.scheduled:
        _require_schedulable(run)
    with locks.attempt(ledger.state.lock("lanes", lane.name)) as lock:
        if lock is None:
            raise Skipped(f"it is already running. End that run with `harness stop {lane.name}`.")
        effect.require_none_unknown(ledger, lane.name)
        if run.options.scheduled:
            _claim_slot(run)
        try:
            async with night.before(run.curfew, config, "its turn came"):
                if not await run.turn.take(config.max_wait):
                    raise Skipped(
                        f"its turn did not come within {spell(config.max_wait)}. Raise parallel_runs or max_wait."
                    )
            _require_not_paused(ledger)
            _preflight(run)
            yield replace(run, bwrap=await working_bwrap() if lane.needs_sandbox else None)
        finally:
            await run.turn.give_up()


def _require_not_paused(ledger: Ledger) -> None:
    if runs.is_paused(ledger):
        raise Skipped("all runs are paused. Run `harness resume`.")


def _require_schedulable(run: RunContext) -> None:
    if names := not_live(run.journal.ledger, run.cleared.lane):
        raise Refused(
            f'the gate "{names[0]}" is not live, so the lane runs only by hand. Run `harness calibrate {names[0]}`.'
        )
    if run.cleared.lane.schedule is None:
        raise Refused("it has no schedule. Add one, or run `harness install` to remove its timer.")


def why_slot_is_taken(ledger: Ledger, cleared: Cleared, slot: float, now: float) -> str | None:
    earlier = runs.claims(ledger, cleared.lane.name, slot)
    had_effect = any(
        attempt.state is not EffectState.FAILED for one in earlier for attempt in effects.of_run(ledger, one.id)
    )
    age = now - earlier[-1].started_at if earlier else 0
    return slots.why_taken(cleared.lane, [one.outcome for one in earlier if _has_worked(one)], had_effect, age)


def skipped_slot(ledger: Ledger, cleared: Cleared, now: float) -> float | None:
    """Return the lane's latest slot, if it fired and no run has done its work since, whether scheduled or by hand."""
    lane = cleared.lane
    if not (lane.schedule and lane.enabled):
        return None
    slot = cron.latest_slot(lane.schedule, cleared.config.zone, now)
    claims = runs.claims(ledger, lane.name, slot)
    if claims and not lane.repeatable:
        return None  # It may have acted before it said that it skipped.
    since = [run for run in runs.recent_real(ledger, lane.name, _RUNS_LOOKED_AT) if run.started_at >= slot]
    worked = {run.id for run in claims + since if _has_worked(run)}
    if worked and claims and not _has_worked(claims[-1]) and not why_slot_is_taken(ledger, cleared, slot, now):
        worked -= {run.id for run in claims}  # It was interrupted, and the run that came to finish it was skipped.
    return slot if runs.firings(ledger, lane.name, slot) and not worked else None


def _has_worked(run: runs.Run) -> bool:
    """Return whether the run did any work. It may be skipped or refused on one repo, and have worked on another."""
    return run.outcome not in slots.LEAVES_IT_FREE or bool(run.proposals or run.end.tokens)


def _claim_slot(run: RunContext) -> None:
    lane, ledger, zone, now = run.cleared.lane, run.journal.ledger, run.cleared.config.zone, time()
    slot = cron.latest_slot(str(lane.schedule), zone, now)
    if why := why_slot_is_taken(ledger, run.cleared, slot, now):
        raise Skipped(f"its slot of {datetime.fromtimestamp(slot, zone):%Y-%m-%d %H:%M} {why}.")
    if run.options.lands:
        runs.claim(ledger, lane.name, slot, run.journal.run_id)


def _preflight(run: RunContext) -> None:
    lane = run.cleared.lane
    for folder in (run.folder, *filter(lambda repo: repo.is_dir(), lane.repos)):
        if (free := shutil.disk_usage(folder).free) < MIN_FREE_BYTES:
            raise Refused(
                f"only {free // 1_000_000} MB of disk space is free for {folder}, and a run needs 200 MB. "
                "Try `harness prune`."
            )
    # The fallback's key is needed only if it comes to that.
    for name in sorted(run.cleared.secrets - {model.secret for model in lane.models[1:]}):
        run.journal.vault.reveal(name)
