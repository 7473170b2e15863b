"""The morning brief."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from pathlib import Path
from shlex import quote
from statistics import median
from typing import NamedTuple

from harness.declaration.config import Config
from harness.declaration.lane import GatedLane
from harness.errors import Cause, Outcome
from harness.formats import cron, filled_form
from harness.formats.duration import DAY, spell
from harness.formats.text import count, lossy, one_line, some
from harness.ledger import effects, installs, outbox, proposals, runs
from harness.ledger.calibrations import not_live
from harness.ledger.events import Installed, Notified, StillFound
from harness.ledger.proposals import AnyProposal
from harness.ledger.runs import Run
from harness.ledger.store import Ledger
from harness.policy import launch
from harness.policy.launch import Cleared
from harness.policy.slots import is_daily
from harness.policy.states import FAILURES, EffectState, ProposalState, RunState
from harness.policy.tools import APPROVED
from harness.proposals import capacity
from harness.review import funnel, overlaps, sendings, superseded
from harness.review.funnel import Funnel
from harness.review.nights import NIGHTS, Nights, missed_slots
from harness.review.sendings import Whereabouts
from harness.run import approval
from harness.run.admission import skipped_slot
from harness.workspace import Workspace

_RECENT_RUNS = 30
_RECENT_PROPOSALS = 30
_SUPERSEDED_SHOWN_FOR = 7 * DAY
_BRIEF_GRACE = 3600
_DELIVERY_GRACE = 600


class Notice(NamedTuple):
    lane: str
    kind: str
    text: str
    next: str
    """The command to run about it."""
    urgent: bool = False
    names_an_item: bool = False
    """That command names an item, whose id may hold a model's words."""
    run: str | None = None
    proposal: str | None = None
    """What there is to read about it."""


@dataclass
class LaneStatus:
    name: str
    nights: list[str | None]
    funnel: Funnel
    last: Run | None = None
    next_run: str | None = None
    missed: list[str] = field(default_factory=list)
    accepted: int = 0
    rejected: int = 0
    """The person rejected this many items of its latest proposals, although the gates had passed them."""


@dataclass
class Brief:
    workspace: str
    dates: list[str]
    pending: list[AnyProposal]
    sent: dict[str, Whereabouts] = field(default_factory=dict)
    lanes: list[LaneStatus] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    @property
    def needs_attention(self) -> bool:
        return any(notice.urgent for notice in self.notices)


def local(moment: float, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(moment, zone):%a %Y-%m-%d %H:%M}"


def gather(workspace: Workspace, ledger: Ledger, now: float) -> Brief:
    config = workspace.config
    nights = Nights(config.zone, now)
    grid, installed = nights.outcomes(ledger), installs.current(ledger)
    status = Brief(workspace.name, list(map(str, nights.dates)), proposals.pending(ledger))
    status.sent = sendings.in_brief(ledger, status.pending)
    status.notices += _workspace_notices(ledger, config, status.pending, now)
    status.notices += _outbox_notices(ledger, now)
    status.notices += _overlap_notices(ledger, status.pending)
    for name in sorted({*workspace.lane_files, *installed.schedules}):
        past, recent = runs.recent_real(ledger, name, _RECENT_RUNS), proposals.landed(ledger, name, _RECENT_PROPOSALS)
        # A run at work goes first, though the starts that it caused to be skipped came later.
        past.sort(key=lambda run: run.outcome is not RunState.RUNNING)
        its_nights = grid.get(name, [None] * NIGHTS)
        lane = LaneStatus(name, its_nights, funnel.of(ledger, name), past[0] if past else None)
        status.lanes.append(lane)
        _count_decisions(lane, recent)
        status.notices += _proposal_notices(recent, now)
        status.notices += _delivery_notices(ledger, recent)
        verdict = launch.clear(workspace.lane(name))
        if not isinstance(verdict, Cleared):
            is_urgent = name in installed.schedules or bool(past and past[0].outcome in FAILURES)
            mend = "harness check" if name in workspace.lane_files else "harness install"
            status.notices.append(Notice(name, "refused", str(verdict[0]), mend, is_urgent))
        elif verdict.lane.enabled:
            status.notices += _permission_notices(workspace, ledger, verdict, name in installed.schedules)
            status.notices += _run_notices(ledger, name, past, now)
            status.notices += _queue_notices(ledger, verdict, status.pending)
            status.notices += _make_up_notices(ledger, verdict, now)
            status.notices += _schedule_notices(ledger, verdict, installed, lane, nights, now)
    status.notices.sort(key=lambda notice: not notice.urgent)
    return status


def _of_run(run: Run, kind: str, text: str, urgent: bool = False) -> Notice:
    return Notice(run.lane, kind, text, f"harness show {run.id}", urgent, run=run.id)


def _of_proposal(lane: str, kind: str, text: str, its_id: str) -> Notice:
    return Notice(lane, kind, text, f"harness show {its_id}", proposal=its_id)


def _count_decisions(lane: LaneStatus, recent: Sequence[AnyProposal]) -> None:
    states = [one.fate_of(item).state for one in recent for item in one.content.items if not item.entries]
    states += [one.fates[entry].state for one in recent for entry in one.entries]
    lane.accepted = states.count(ProposalState.ACCEPTED)
    lane.rejected = states.count(ProposalState.REJECTED) + states.count(ProposalState.UNDONE)


def _workspace_notices(ledger: Ledger, config: Config, pending: list[AnyProposal], now: float) -> Iterator[Notice]:
    if runs.is_paused(ledger):
        yield Notice("", "paused", "all runs are paused", "harness resume")
    for one in effects.in_state(ledger, EffectState.UNKNOWN):
        form = filled_form.in_output(payload := (ledger.state.effect(one.id) / "payload").read_bytes())
        sent = one_line(form.in_brief() if form else lossy(payload), 160)
        text = f'its {one.account}. That may or may not have taken effect. It sent: "{sent}"'
        yield Notice(one.lane, "unknown", text, f"harness settle {one.run} confirmed|failed", True, run=one.run)
    if reason := capacity.over_pace(ledger, config, pending, now):
        yield Notice("", "paced", reason, "harness review")
    if config.notify and (last := ledger.latest(Notified)) and last.failure:
        yield Notice("", "notify_failed", f"the brief was not sent: {one_line(last.failure)}", "harness notify", True)
    elif is_brief_due(config, ledger, now - _BRIEF_GRACE):
        yield Notice("", "notify_missed", "no brief was sent when its schedule last came round", "harness install")


def _outbox_notices(ledger: Ledger, now: float) -> Iterator[Notice]:
    for its_id, since, ask, reason in outbox.owed(ledger):
        if now - since >= _DELIVERY_GRACE:
            text = (
                f'{its_id} has been owed to {ask.lane} on {ask.peer} for {spell(now - since)}: "{one_line(ask.text)}"'
            )
            yield Notice("", "undelivered", f"{text}. {reason}", f"harness status --on {ask.peer}", urgent=True)


def is_brief_due(config: Config, ledger: Ledger, now: float) -> bool:
    if not (config.notify and config.notify.schedule):
        return False
    last = max((row.at for row in (ledger.latest_row(Notified), ledger.latest_row(Installed)) if row), default=0)
    return cron.latest_slot(config.notify.schedule, config.zone, now) > last


def _overlap_notices(ledger: Ledger, pending: list[AnyProposal]) -> Iterator[Notice]:
    lanes = {proposal.id: proposal.lane for proposal in pending}
    for its_id, other in overlaps.each_pair_once(overlaps.among(ledger, pending)):
        yield _of_proposal(lanes[its_id], "overlap", f"{its_id}: {other.id} {other.warning}", its_id)


def _delivery_notices(ledger: Ledger, recent: Sequence[AnyProposal]) -> Iterator[Notice]:
    for proposal in recent:
        if effects.owed(ledger, proposal):
            text = f"{proposal.id} is accepted, but has not been sent"
            yield Notice(proposal.lane, "unsent", text, f"harness accept {proposal.id}", True, proposal=proposal.id)


def _permission_notices(workspace: Workspace, ledger: Ledger, cleared: Cleared, has_timer: bool) -> Iterator[Notice]:
    """Yield the refusals that the launch gate cannot know of, since it has no record to look at."""
    name = cleared.lane.name
    if cleared.lane.reversibility == APPROVED and (cause := approval.lapse(workspace, ledger, cleared.source)):
        yield Notice(name, "unapproved", cause, f"harness approve {name}", has_timer)


def _run_notices(ledger: Ledger, lane: str, past: list[Run], now: float) -> Iterator[Notice]:
    worked = [run for run in past if run.outcome not in (Outcome.SKIPPED, Outcome.STOPPED, RunState.RUNNING)]
    if past and past[0].outcome is RunState.RUNNING:
        so_far = ": ".join(filter(None, (f"begun {spell(now - past[0].started_at)} ago", past[0].reason)))
        yield Notice(lane, past[0].state, so_far, f"harness stop {lane}", run=past[0].id)
    elif past and past[0].end.cause is Cause.UNREACHABLE:
        lost_nights = [run for run in past[:2] if run.is_scheduled and run.end.cause is Cause.UNREACHABLE]
        yield Notice(lane, "skipped", one_line(past[0].reason), "harness doctor", len(lost_nights) == 2, run=past[0].id)
    elif past and past[0].end.cause is Cause.NIGHT_OVER:
        lost_nights = [run for run in past[:2] if run.end.cause is Cause.NIGHT_OVER]
        text = f"{one_line(past[0].reason, 300)} It landed nothing. Schedule it earlier, or raise its priority"
        yield Notice(lane, past[0].outcome, text, f"harness show {past[0].id}", len(lost_nights) == 2, run=past[0].id)
    if past and past[0].end.waiting:
        yield Notice(lane, "waiting", f"the queue had no room for {some(past[0].end.waiting)}", "harness review")
    if not worked:
        return
    last = worked[0]
    failures = [run for run in worked if run.outcome in FAILURES - {Outcome.UNKNOWN}]
    if failures and failures[0] is last:
        yield _of_run(last, last.outcome, one_line(last.reason, 300), urgent=True)
    elif failures and now - failures[0].started_at < DAY:
        yield _of_run(failures[0], failures[0].outcome, f"earlier: {one_line(failures[0].reason)}")
    for one in (found := runs.events_of(ledger, last.id, StillFound)):
        place = f"{Path(one.repo).name} is " if one.repo else "it is "
        text = f"{place}still failing: {one.text}" if one.is_failure else one.text
        yield _of_run(last, "failing" if one.is_failure else "unchanged", one_line(text, 300))
    if last.outcome is Outcome.NO_CHANGE and not found:
        idle = next((n for n, run in enumerate(worked) if run.outcome is not Outcome.NO_CHANGE), len(worked))
        yield _of_run(last, "idle", f"nothing new in its last {count(idle, 'run')}: {one_line(last.reason)}")
    usual = [run.duration or 0 for run in worked[1:] if run.outcome == last.outcome]
    if len(usual) >= 3 and (took := last.duration or 0) > 3 * median(usual) + 2:
        yield _of_run(last, "slow", f"it took {spell(took)}, against a usual {spell(median(usual))}")
    per_repo = runs.parked(ledger, lane)
    if ids := [item_id for parked in per_repo for item_id in parked.ids]:
        names = (
            item_id if parked.branch in (None, item_id) else f"{item_id} on {parked.branch}"
            for parked in per_repo
            for item_id in parked.ids
        )
        text = f"{count(sum(parked.count for parked in per_repo), 'item')} failed three runs: {some(names)}"
        yield Notice(lane, "parked", text, f"harness run {lane} --item={quote(ids[0])}", names_an_item=True)


def _proposal_notices(recent: Sequence[AnyProposal], now: float) -> Iterator[Notice]:
    """Yield notices of revisions, and of superseded items until they are decided again or a week has passed."""
    for proposal in recent:
        lane, lost = proposal.lane, proposal.parts(ProposalState.SUPERSEDED)
        if proposal.request:
            yield Notice(
                lane, "revising", f"{proposal.id} waits for its revision", f"harness run {lane}", proposal=proposal.id
            )
        elif proposal.failed_request and proposal.state is ProposalState.PENDING:
            text = f"{proposal.id} could not be revised, and stays as it was: {one_line(proposal.failed_request)}"
            yield _of_proposal(lane, "unrevised", text, proposal.id)
        if not lost or now - (fate := proposal.fates[lost[0]]).at > _SUPERSEDED_SHOWN_FOR:
            continue
        if fate.decision.base_is_gone:
            text = f"{proposal.id} left the queue, since {fate.decision.reason}"
            yield _of_proposal(lane, "superseded", text, proposal.id)
            continue
        successor = superseded.successor(proposal, recent)
        text = f"{proposal.id} lost {some(lost)}, since {fate.decision.reason}"
        if successor is None:
            yield Notice(lane, "superseded", f"{text}. That is due again", f"harness run {lane}", proposal=proposal.id)
        elif successor.state is ProposalState.PENDING:
            yield _of_proposal(lane, "superseded", f"{text}. {successor.id} replaces it", successor.id)


def _queue_notices(ledger: Ledger, cleared: Cleared, pending: list[AnyProposal]) -> Iterator[Notice]:
    lane = cleared.lane
    if not isinstance(lane, GatedLane):
        return
    if reason := capacity.distrust(ledger, lane, cleared.config):
        yield Notice(lane.name, "paused", reason, f"harness resume {lane.name}")
    elif reason := capacity.full(lane, cleared.config, pending):
        yield Notice(lane.name, "full", reason, "harness review")


def _make_up_notices(ledger: Ledger, cleared: Cleared, now: float) -> Iterator[Notice]:
    """Yield a notice of a skipped slot. A daily lane needs none, since its next slot comes as soon."""
    lane, zone = cleared.lane, cleared.config.zone
    if lane.schedule and not is_daily(lane.schedule) and (slot := skipped_slot(ledger, cleared, now)):
        text = f"its slot of {local(slot, zone)} was skipped, and is still to be made up"
        yield Notice(lane.name, "owed", text, "harness catch-up", urgent=now - slot > DAY)


def _schedule_notices(
    ledger: Ledger, cleared: Cleared, installed: Installed, status: LaneStatus, nights: Nights, now: float
) -> Iterator[Notice]:
    lane, zone = cleared.lane, cleared.config.zone
    timer, began = installed.schedules.get(lane.name), installed.since.get(lane.name, now)
    if lane.schedule and (names := not_live(ledger, lane)):
        text = f"the gate {names[0]} is not live, so a scheduled run is refused"
        yield Notice(lane.name, "not_live", text, f"harness calibrate {names[0]}")
    if timer and (timer != lane.schedule or installed.zone != str(zone)):
        yield Notice(lane.name, "edited", "its schedule has changed since it was installed", "harness install")
    elif lane.schedule and not timer and (first_run := installs.first_firing_by_other_means(ledger, lane.name)):
        timer, began = lane.schedule, first_run
    elif lane.schedule and not timer:
        yield Notice(lane.name, "not_installed", "it has a schedule, but no timer is on record", "harness install")
    if not timer:
        return
    status.next_run = local(next(cron.slots_after(timer, zone, now)), zone)
    # A rare lane's latest slots may lie before the nights that are shown.
    last_but_one = cron.latest_slot(timer, zone, cron.latest_slot(timer, zone, now) - 1)
    since = max(began, min(nights.start, last_but_one - 1))
    firings = runs.firings(ledger, lane.name, since)
    missed = missed_slots(timer, zone, since, firings, now)
    status.missed = [local(slot, zone) for slot in missed]
    for index in (nights.index(slot) for slot in missed if slot >= nights.start):
        status.nights[index] = status.nights[index] or "missed"
    if missed:
        text = f"{count(len(missed), 'slot')} missed, the last at {status.missed[-1]}"
        yield Notice(lane.name, "missed", text, "harness doctor", urgent=not firings or firings[-1] < missed[-1])
