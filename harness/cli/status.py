from collections.abc import Mapping
from time import time
from typing import Any

import click

from harness.cli import on_peer
from harness.cli.common import json_option, opened, verb
from harness.cli.output import COLOURS, Span, coloured, emit, say, table
from harness.cli.views import queue_table
from harness.formats.text import count
from harness.ledger.runs import Run
from harness.review import funnel
from harness.review.funnel import Funnel
from harness.review.nights import MARKS
from harness.review.status import Brief, LaneStatus, gather

_SHOWN = 8


@verb("harness status --check")
@click.option("--check", is_flag=True, help="Exit 1 when a failure, a missed night or an unknown effect needs you.")
@on_peer.option
@json_option
async def command(check: bool, peer: str | None, as_json: bool) -> int | None:
    """Show the morning brief."""
    if peer is not None:
        if check:
            raise click.UsageError("Give either --check or --on.")
        return await on_peer.status(peer, as_json)
    async with opened(reconciled=True) as (workspace, ledger):
        status = gather(workspace, ledger, time())
    if as_json:
        emit(_document(status))
    else:
        _show_queue(status)
        _show_notices(status)
        _show_lanes(status.lanes)
        _show_funnels({lane.name: lane.funnel for lane in status.lanes})
    return 1 if check and status.needs_attention else 0


def _document(status: Brief) -> dict[str, Any]:
    return {
        "workspace": status.workspace,
        "needs_attention": status.needs_attention,
        "pending": [{**one.document(), "sent": status.sent.get(one.id)} for one in status.pending],
        "notices": [notice._asdict() for notice in status.notices],
        "dates": status.dates,
        "lanes": [
            {**vars(lane), "last": lane.last and _last(lane.last), "funnel": lane.funnel._asdict()}
            for lane in status.lanes
        ],
    }


def _last(run: Run) -> dict[str, Any]:
    return {
        "id": run.id,
        "outcome": run.outcome,
        "started_at": run.started_at,
        "scheduled": run.is_scheduled,
        "duration": run.duration or 0,
        "reason": run.reason,
        "progress": run.document()["progress"],
    }


def _show_queue(status: Brief) -> None:
    if not status.pending:
        say((status.workspace, "bold"), ": nothing waits for you.")
        return
    lines = sum(one.content.added + one.content.removed for one in status.pending)
    waiting = f"{count(len(status.pending), 'proposal')} pending, {count(lines, 'line')} in all"
    say((status.workspace, "bold"), f": {waiting}  ", ("→ harness review", "cyan"))
    queue_table(status.pending[:_SHOWN], status.sent, "  ")
    if len(status.pending) > _SHOWN:
        say(f"  and {len(status.pending) - _SHOWN} more  ", ("→ harness queue", "cyan"))


def _show_notices(status: Brief) -> None:
    for title, is_urgent in (("Needs you", True), ("Worth knowing", False)):
        if notices := [notice for notice in status.notices if notice.urgent == is_urgent]:
            say("\n", (title, "red" if is_urgent else "bold"))
        for notice in notices:
            label = (f"{notice.lane} {notice.kind.replace('_', ' ')}".strip(), "bold")
            say("  ", label, f": {' '.join(notice.text.split())}  ", (f"→ {notice.next}", "cyan"))


def _show_lanes(lanes: list[LaneStatus]) -> None:
    if not lanes:
        say("There are no lanes yet  ", ("→ harness init --lane tidy-notes --repo PATH", "cyan"))
        return
    say("\n", ("Lanes", "bold"))
    rows: list[tuple[Span | list[Span], ...]] = [
        (
            lane.name,
            [(MARKS.get(night, "x"), COLOURS.get(night or "", "dim")) for night in lane.nights],
            coloured(lane.last.state) if lane.last else "never ran",
            f"{lane.rejected} of {decided}" if (decided := lane.accepted + lane.rejected) else "-",
            lane.next_run or "-",
        )
        for lane in lanes
    ]
    table(rows, ("lane", "last 14 nights", "last run", "you rejected", "next run"), "  ")
    say(("  ● proposed or succeeded  ○ nothing new  - skipped  x failed  ! missed", "dim"))


def _show_funnels(funnels: Mapping[str, Funnel]) -> None:
    rows: list[tuple[Span | list[Span], ...]] = [
        (
            name,
            *map(str, (one.items, one.tries, one.passed, one.accepted)),
            [f"{one.loss}  ", (f"→ {one.remedy}", "cyan")] if one.loss else "-",
        )
        for name, one in funnels.items()
        if one.items
    ]
    if rows:
        say("\n", (f"Yield of the last {funnel.RUNS} runs with work to do", "bold"))
        table(rows, ("lane", "items", "tries", "passed", "accepted", "most tries were lost to"), "  ")
