"""The morning brief."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from statistics import median
from typing import NamedTuple

from harness.declaration.config import Config
from harness.formats import cron
from harness.formats.duration import DAY, spell
from harness.formats.text import count, lossy, one_line, some
from harness.gates.liveness import not_live
from harness.ledger import effects, installs, proposals, runs
from harness.ledger.proposals import Proposal
from harness.ledger.store import Ledger
from harness.policy import launch
from harness.policy.launch import Cleared
from harness.policy.states import FAILURES
from harness.queue import room
from harness.review.nights import NIGHTS, Nights, missed_slots
from harness.workspace import Workspace

_RECENT_RUNS = 30


class Notice(NamedTuple):
    lane: str
    kind: str
    text: str
    next: str
    """The command to run about it."""
    urgent: bool = False


class Past(NamedTuple):
    id: str
    outcome: str
    started_at: float
    scheduled: bool
    duration: float
    reason: str


@dataclass
class LaneStatus:
    name: str
    nights: list[str | None]
    last: Past | None = None
    next_run: str | None = None
    missed: list[str] = field(default_factory=list)
    accepted: int = 0
    rejected: int = 0
    """Of its latest decided proposals: how often the person said no to what the gates had passed."""


@dataclass
class Status:
    workspace: str
    dates: list[str]
    pending: list[Proposal]
    lanes: list[LaneStatus] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    @property
    def needs_attention(self) -> bool:
        return any(notice.urgent for notice in self.notices)


def local(moment: float, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(moment, zone):%a %Y-%m-%d %H:%M}"


def gather(workspace: Workspace, ledger: Ledger, now: float) -> Status:
    config = workspace.config
    nights = Nights(config.zone, now)
    grid, installed = nights.outcomes(ledger), installs.current(ledger)
    status = Status(workspace.name, list(map(str, nights.dates)), proposals.pending(ledger))
    status.notices += _workspace_notices(ledger, config, status.pending, now)
    for name in sorted({*workspace.lane_files, *installed.schedules}):
        past = _recent_runs(ledger, name)
        lane = LaneStatus(name, grid.get(name, [None] * NIGHTS), past[0] if past else None)
        status.lanes.append(lane)
        _count_decisions(ledger, lane)
        verdict = launch.clear(workspace.lane(name))
        if not isinstance(verdict, Cleared):
            is_urgent = name in installed.schedules or bool(past and past[0].outcome in FAILURES)
            mend = "harness check" if name in workspace.lane_files else "harness install"
            status.notices.append(Notice(name, "refused", str(verdict[0]), mend, is_urgent))
        elif verdict.lane.enabled:
            status.notices += _run_notices(ledger, name, past, now)
            status.notices += _queue_notices(ledger, verdict, status.pending)
            status.notices += _schedule_notices(ledger, verdict, installed, lane, nights, now)
    status.notices.sort(key=lambda notice: not notice.urgent)
    return status


def _recent_runs(ledger: Ledger, lane: str) -> list[Past]:
    """The latest two, and more that were not skipped: a string of skips must not hide a failure."""
    latest = ledger.heads("run", "h.lane = ? ORDER BY h.first DESC LIMIT 2", lane)
    before = latest[-1].first.seq if latest else 0
    earlier = "h.lane = ? AND h.first < ? AND +h.state != 'skipped' ORDER BY h.first DESC LIMIT ?"
    return [
        Past(
            first.subject,
            str(last.state),
            first.at,
            first.data["trigger"] == "scheduled",
            last.data.get("duration_s", 0),
            last.data.get("reason", ""),
        )
        for first, last in latest + ledger.heads("run", earlier, lane, before, _RECENT_RUNS)
        if first.data["mode"] == "normal"
    ]


def _count_decisions(ledger: Ledger, lane: LaneStatus) -> None:
    query = "SELECT state FROM heads WHERE topic = 'proposal' AND lane = ? ORDER BY first DESC LIMIT 100"
    states = [state for (state,) in ledger.rows(query, lane.name)]
    lane.accepted, lane.rejected = states.count("accepted"), states.count("rejected") + states.count("undone")


def _workspace_notices(ledger: Ledger, config: Config, pending: list[Proposal], now: float) -> Iterator[Notice]:
    if runs.is_paused(ledger):
        yield Notice("", "paused", "all runs are paused", "harness resume")
    for one in effects.in_state(ledger, "unknown"):
        sent = one_line(lossy((ledger.state.effect(one.id) / "payload").read_bytes()), 160)
        text = f'its {one.topic} {one.result["reason"]}, and may or may not have happened. It sent: "{sent}"'
        yield Notice(one.lane, "unknown", text, f"harness settle {one.run} confirmed|failed", True)
    if reason := room.over_pace(ledger, config, pending, now):
        yield Notice("", "paced", reason, "harness review")


def _run_notices(ledger: Ledger, lane: str, past: list[Past], now: float) -> Iterator[Notice]:
    worked = [run for run in past if run.outcome not in ("skipped", "stopped", "running")]
    if past and past[0].outcome == "running":
        yield Notice(lane, "running", f"for {spell(now - past[0].started_at)} so far", f"harness stop {lane}")
    elif past and past[0].outcome == "skipped" and "unreachable" in past[0].reason:
        lost_nights = [run for run in past[:2] if run.scheduled and "unreachable" in run.reason]
        yield Notice(lane, "skipped", one_line(past[0].reason), "harness doctor", len(lost_nights) == 2)
    if not worked:
        return
    last, show = worked[0], f"harness show {worked[0].id}"
    if last.outcome in FAILURES - {"unknown"}:
        yield Notice(lane, last.outcome, one_line(last.reason, 300), show, True)
    elif failed := next(
        (run for run in worked if run.outcome in FAILURES - {"unknown"} and now - run.started_at < DAY), None
    ):
        yield Notice(lane, failed.outcome, f"earlier: {one_line(failed.reason)}", f"harness show {failed.id}")
    if last.outcome == "no_change":
        idle = next((n for n, run in enumerate(worked) if run.outcome != "no_change"), len(worked))
        yield Notice(lane, "idle", f"nothing new in its last {count(idle, 'run')}: {one_line(last.reason)}", show)
    usual = [run.duration for run in worked[1:] if run.outcome == last.outcome]
    if len(usual) >= 3 and last.duration > 3 * median(usual) + 2:
        yield Notice(lane, "slow", f"it took {spell(last.duration)}, against a usual {spell(median(usual))}", show)
    if latest := ledger.latest("run.parked", lane):
        per_repo = [event.data for event in ledger.events("run = ? AND +type = 'run.parked'", latest.run)]
        if parked := sum(data["count"] for data in per_repo):
            names = some(path for data in per_repo for path in data["paths"])
            yield Notice(
                lane, "parked", f"{count(parked, 'item')} failed three runs: {names}", f"harness run {lane} --redo"
            )


def _queue_notices(ledger: Ledger, cleared: Cleared, pending: list[Proposal]) -> Iterator[Notice]:
    lane = cleared.lane
    if lane.on_host:
        return
    if reason := room.distrust(ledger, lane.name, cleared.config):
        yield Notice(lane.name, "paused", reason, f"harness resume {lane.name}")
    elif reason := room.full(lane, cleared.config, pending):
        yield Notice(lane.name, "full", reason, "harness review")


def _schedule_notices(
    ledger: Ledger, cleared: Cleared, installed: installs.Installed, status: LaneStatus, nights: Nights, now: float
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
