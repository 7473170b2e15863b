"""The other lanes that will want room in the queue tonight."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import dropwhile, takewhile
from time import time

from harness.declaration.lane import AddTests, GatedLane
from harness.errors import Cause, Outcome
from harness.formats import cron
from harness.formats.duration import DAY
from harness.ledger import installs, proposals, runs
from harness.ledger.runs import Run
from harness.ledger.store import Ledger
from harness.policy import backpressure, launch, slots
from harness.policy.launch import Cleared
from harness.policy.states import ProposalState
from harness.workspace import Workspace

_RECENT_PROPOSALS = 30
_RECENT_RUNS = 8
_LONGEST_NIGHT = DAY / 2
_IN_USE_FOR = 8 * DAY


class Record:
    """What a lane's past says of its claim on the queue."""

    def __init__(self, ledger: Ledger, lane: GatedLane) -> None:
        self.lane, self._ledger = lane, ledger

    @cached_property
    def past(self) -> Sequence[Run]:
        """These are its latest runs that have ended, newest first."""
        recent = runs.newest(self._ledger, self.lane.name, _RECENT_RUNS)
        return [run for run in recent if run.start.mode == runs.NORMAL and not run.progress]

    @cached_property
    def weight(self) -> float:
        recent = proposals.landed(self._ledger, self.lane.name, _RECENT_PROPOSALS)
        states = [proposal.state for proposal in recent]
        rejected = states.count(ProposalState.REJECTED) + states.count(ProposalState.UNDONE)
        earlier_nights = (run for run in self.past if time() - run.started_at > _LONGEST_NIGHT)
        nights_shut_out = {run.started_at // DAY for run in takewhile(_was_shut_out, earlier_nights)}
        return backpressure.weight(states.count(ProposalState.ACCEPTED), rejected, len(nights_shut_out))

    @property
    def was_idle(self) -> bool:
        return bool(self.past) and self.past[0].outcome is Outcome.NO_CHANGE

    def likely_proposals(self, run: Run | None) -> int:
        """Guess how many more proposals it will make tonight. `run` is the one that it has at work."""
        if self.lane.lands_together and not isinstance(self.lane, AddTests):
            return max(len(self.lane.repos), 1)
        if run and run.progress and run.progress.items:
            return run.progress.items - run.progress.finished
        if self.past and _was_shut_out(self.past[0]):
            # A full queue turns a lane away before it has looked for work. One place lets an idle lane look.
            last_let_in = next(dropwhile(_was_shut_out, self.past), None)
            return 1 if last_let_in and last_let_in.outcome is Outcome.NO_CHANGE else self.lane.max_pending
        return 1 + max((len(one.proposals) for one in self.past), default=0)


def _was_shut_out(run: Run) -> bool:
    return run.end.cause is Cause.QUEUE_FULL


class Rivals:
    def __init__(self, workspace: Workspace, ledger: Ledger, lane: GatedLane, is_scheduled: bool) -> None:
        self.own = Record(ledger, lane)
        self._workspace, self._ledger, self._config = workspace, ledger, workspace.config
        self._lane, self._is_scheduled = lane, is_scheduled
        self._records: dict[str, Record | None] = {lane.name: None}

    def tonight(self) -> Iterator[tuple[Record, int]]:
        """Yield each lane that is at work or still to come, with the number of proposals that it is likely to make.

        A run by hand leaves room only for those at work.
        """
        at_work = {run.lane: run for run in runs.running(self._ledger) if run.start.mode == runs.NORMAL}
        for name in self._workspace.lane_files if self._is_scheduled else at_work:
            if not (record := self._record(name)):
                continue
            if name in at_work:
                yield record, record.likely_proposals(at_work[name])
            elif not self._is_still_to_come(record):
                continue
            elif not record.was_idle:
                yield record, record.likely_proposals(None)
            elif record.lane.priority > self._lane.priority:
                yield record, 1

    def _record(self, name: str) -> Record | None:
        if name not in self._records:
            verdict = launch.clear(self._workspace.lane(name))
            lane = verdict.lane if isinstance(verdict, Cleared) else None
            self._records[name] = None
            if isinstance(lane, GatedLane) and lane.enabled and lane.makes_changes == self._lane.makes_changes:
                self._records[name] = Record(self._ledger, lane)
        return self._records[name]

    def _is_still_to_come(self, record: Record) -> bool:
        lane, zone, now = record.lane, self._config.zone, time()
        has_run_lately = bool(record.past) and now - record.past[0].started_at < _IN_USE_FOR
        if not lane.schedule or not (has_run_lately or lane.name in installs.current(self._ledger).schedules):
            return False
        own_slot = cron.latest_slot(self._lane.schedule or lane.schedule, zone, now)
        if runs.firings(self._ledger, lane.name, max(own_slot, now - _LONGEST_NIGHT)):
            return False  # It has had its chance tonight.
        last_slot = cron.latest_slot(lane.schedule, zone, now)
        is_late = now - last_slot < DAY and not runs.firings(self._ledger, lane.name, last_slot)
        return is_late or next(cron.slots_after(lane.schedule, zone, now)) < self._morning

    @cached_property
    def _morning(self) -> float:
        config = self._config
        if config.night_ends and self._lane.schedule:
            return slots.end_of_night(self._lane.schedule, config.night_ends, config.zone, time())
        return time() + _LONGEST_NIGHT
