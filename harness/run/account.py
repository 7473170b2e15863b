"""What became of a run's items on one repo: for the ledger, and as the run's outcome."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from harness.errors import Cause, Loss, Outcome
from harness.formats.duration import spell
from harness.formats.text import count, one_line, some
from harness.gates.verdict import TurnedDown
from harness.ledger.events import ItemFinished, ItemsParked, ItemsRecorded, StillFound, WorkPlanned
from harness.policy.history import PARK_AFTER, ItemState, Key
from harness.policy.items import PREPARED, WHOLE_REPO, Recurs, WorkItem
from harness.policy.states import ItemStatus, worst
from harness.run.context import Ending, RunContext
from harness.run.landing import Lander
from harness.run.loop import Done, Task
from harness.work import kept
from harness.work.plan import Plan
from harness.work.site import Site
from harness.work.workers.protocol import Failed, Unchanged

_NAMED_IN_LEDGER = 200
_LONGEST_REASON, _MOST_REASONS = 500, 3
_FAIR_CHANCE = 0.25
"""An item that had less than this share of the budget has not been shown to be too slow."""


def status_of(task: Task) -> tuple[ItemStatus, str]:
    match task.result:
        case Done():
            return ItemStatus.PASSED, ""
        case Unchanged(reason=reason):
            return ItemStatus.UNCHANGED, reason
        case TurnedDown(is_put_off=True, output=reason):
            return ItemStatus.UNFINISHED, reason
        case TurnedDown() as turned_down:
            return ItemStatus.GATE_FAILED, str(turned_down)
        case Failed(reason=reason, is_its_own_fault=is_its_own_fault):
            return ItemStatus.FAILED if is_its_own_fault else ItemStatus.UNFINISHED, reason
    return ItemStatus.UNFINISHED, ""


def _is_undecided(task: Task, lander: Lander) -> bool:
    is_unsettled = isinstance(task.result, Unchanged) and not task.result.is_settled
    return is_unsettled or task.assignment.item.id in lander.undecided


class Account:
    def __init__(self, run: RunContext, site: Site) -> None:
        self.remarks: list[str] = []
        self.tasks: list[Task] = []
        self.complete: list[WorkItem] = []
        """Those that needed no model."""
        self.gone: Sequence[str] = ()
        self.found: StillFound | None = None
        # The person may have another branch checked out. A glob's branch is named by the run.
        is_unnamed = site.area.repo and not (site.lane.in_folder or site.area.matched_branch)
        self.why_idle = f"nothing is due on {site.area.base.branch}." if is_unnamed else "nothing is due."
        self._parked: list[str] | None = None
        self._remembered: set[str] = set()
        """Later runs need to be told nothing more of these items."""
        self._run, self._site = run, site

    def found_nothing(self) -> None:
        """Note that `prepare` was silent. If a fault that was reported comes back after that, it is news again."""
        self.why_idle = "prepare had nothing to show."
        if self._site.lane.alerts and self._site.history.since_it_was_listed(PREPARED):
            self.gone = [PREPARED]

    def note_what_is_still_found(self) -> None:
        """Say that a run with nothing new to show has still found something, so that it does not pass for idle."""
        if self._site.lane.only_when_gates_fail and any(task.made for task in self.tasks):
            self.found = StillFound(self._site.area.repo_name, "the gates fail on the base", is_failure=True)
        if found := self.found:
            self._run.journal.record(found)
            self.remarks.insert(0, f"still failing: {found.text}" if found.is_failure else found.text)

    def planned(self, plan: Plan, left_out: Mapping[str, str], later: int) -> None:
        """All that is left out is named."""
        named = dict(list(left_out.items())[:_NAMED_IN_LEDGER])
        done = len(plan.having(ItemState.PENDING, ItemState.ACCEPTED, ItemState.REJECTED, ItemState.DONE))
        repo, self._parked = self._site.area.repo_name, list(plan.having(ItemState.PARKED))
        self._run.journal.record(WorkPlanned(repo, len(plan.standings), done, len(self.complete), later, named))
        if left_out:
            self._site.tell("note", "left out", "\n".join(f"{name}: {why}" for name, why in left_out.items()))
            self.remarks.append("left out: " + some(f"{name} ({why.rstrip('.')})" for name, why in left_out.items()))
        if self._parked:
            self.remarks.append(f"parked after {PARK_AFTER} failed runs: {some(self._parked)} (retry one with --item)")
        if later:
            self.remarks.append(f"{count(later, 'item')} left for later runs")

    def finish(self, task: Task) -> None:
        item, (status, reason) = task.assignment.item, status_of(task)
        journal, repo = self._run.journal, self._site.area.repo_name
        if isinstance(task.result, Done) and task.result.passed.candidate.is_guess:
            kept.keep(journal, repo, task.result.passed.candidate)
        reason = journal.vault.mask(reason)
        made, branch = (task.made, task.tries, task.losses), self._site.area.matched_branch
        finished = ItemFinished(repo, item.id, item.version, item.output, status, reason, *made, branch)
        finished = replace(finished, origin=item.origin or self._run.options.origin)
        allowance = task.assignment.allowance
        # A night on which the model was never reached costs an ask nothing.
        if item.limits and allowance.seconds and self._run.options.lands and not task.assignment.revising:
            finished = replace(finished, tokens=allowance.purse.spent, seconds=round(task.own_seconds, 3))
        journal.record(finished)
        self._run.options.progress(f"{item.id}: {status.replace('_', ' ')}")

    def settle(self, task: Task, lander: Lander) -> None:
        """Record a finished item at once if nothing of it is to land, so that it outlasts the run's death."""
        self.finish(task)
        self._run.journal.meter.add(finished=1, passed=isinstance(task.result, Done))
        if not isinstance(task.result, Done):
            self._remember([task], lander, {})

    def close(self, lander: Lander, apart: Mapping[str, TurnedDown], out_of_time: Ending | None) -> None:
        """Record what later runs must know. `apart` are the items that passed alone, and not with the rest."""
        if apart:
            whys = some(f"{item_id} ({why})" for item_id, why in apart.items())
            self.remarks.append(f"passed alone, but not together with the rest: {whys}")
        still_open = [task for task in self.tasks if not task.is_finished]
        if left := [task.assignment.item.id for task in still_open if task.assignment.item.id != WHOLE_REPO]:
            self.remarks.append(f"{count(len(left), 'item')} not finished: {some(left)}")
        for task in still_open:
            if out_of_time:
                self._cut_off(task, out_of_time)
            if task.tries:
                self.finish(task)
        self._remember(self.tasks, lander, apart, self.complete, self.gone)
        if self._run.options.lands and self._parked is not None:
            parked = self._parked
            self._run.journal.record(ItemsParked(len(parked), parked[:20], self._site.area.matched_branch))

    def _cut_off(self, task: Task, out_of_time: Ending) -> None:
        """Lay the end of the run's time to an item that used most of it, and not to one that stood behind that."""
        its_time, budget = task.own_seconds, self._site.lane.budget.time
        used_the_most = its_time >= self._run.journal.meter.seconds_on_items / 2
        if not (task.tries or used_the_most):
            self._remembered.add(task.assignment.item.id)
        task.cut_off(Loss.TIME)
        if used_the_most and its_time >= budget * _FAIR_CHANCE:
            limit = f"of the run's {spell(budget)}. Raise budget.time."
            if out_of_time.cause is Cause.NIGHT_OVER:
                limit = f"and then {out_of_time.reason} Schedule the lane earlier, or run it by hand."
            reason = f"it was not finished in {spell(its_time)}, {limit}"
            task.result, task.is_finished = Failed(reason, Loss.TIME, outcome=Outcome.TIMED_OUT), True

    def _remember(
        self,
        tasks: Sequence[Task],
        lander: Lander,
        apart: Mapping[str, TurnedDown],
        complete: Sequence[WorkItem] = (),
        gone: Sequence[str] = (),
    ) -> None:
        if not self._run.options.lands:
            return
        history, journal = self._site.history, self._run.journal
        unchanged, reasons = [item.key for item in complete], {}
        failed, unfinished = list[Key](), list[Key]()
        for task in tasks:
            item, (status, reason) = task.assignment.item, status_of(task)
            if item.id in self._remembered:
                continue
            self._remembered.add(item.id)
            asked_for_a_change = item.is_task and self._site.lane.makes_changes
            if item.id in apart:
                unfinished.append(item.key)
                reason = f"it passed alone, but not together with the rest. {apart[item.id]}"
            elif item.recurs is Recurs.EVERY_RUN or _is_undecided(task, lander) or not task.was_begun:
                pass
            elif item.id in lander.sender.repeats or (status is ItemStatus.UNCHANGED and not asked_for_a_change):
                unchanged.append(item.key)
            elif status is not ItemStatus.PASSED:
                (failed if task.is_finished and status is not ItemStatus.UNFINISHED else unfinished).append(item.key)
            if reason:
                reasons[item.id] = one_line(journal.vault.mask(reason), _LONGEST_REASON)
        if unchanged or failed or unfinished or reasons or gone:
            repo, branch = self._site.area.repo_name, self._site.area.matched_branch
            journal.record(ItemsRecorded(repo, history.recipe, unchanged, failed, unfinished, reasons, gone, branch))
        if self._parked is not None:
            self._parked += [key[0] for key in failed if history.failures[key] + 1 >= PARK_AFTER]

    def setback(self) -> Ending | None:
        """The worst that befell an item."""
        endings = {}
        for task in self.tasks:
            status, reason = status_of(task)
            if isinstance(task.result, Failed):
                endings[task.assignment.item.id] = Ending(task.result.outcome, reason, task.result.exit_code)
            elif status is ItemStatus.GATE_FAILED:
                endings[task.assignment.item.id] = Ending(Outcome.GATE_FAILED, reason)
        if not endings or WHOLE_REPO in endings:
            return endings.get(WHOLE_REPO)
        outcome = worst(ending.outcome for ending in endings.values())
        first = next(item_id for item_id, ending in endings.items() if ending.outcome is outcome)
        others = [item_id for item_id in endings if item_id != first]
        reason = f"{first}: {endings[first].reason}"
        return Ending(outcome, f"{reason.rstrip('.')}. Nor did {some(others)} pass." if others else reason)

    def why_nothing_is_new(self) -> str:
        reasons = Counter(reason for _, reason in map(status_of, self.tasks) if reason)
        if reasons and len(self.tasks) == 1:
            return next(iter(reasons))
        commonest = (f"{count(items, 'item')}: {reason}" for reason, items in reasons.most_common(_MOST_REASONS))
        return " ".join(["the outputs hold nothing new.", *commonest]) if self.tasks else self.why_idle
