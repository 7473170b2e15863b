"""The pages that only show."""

from collections.abc import Sequence
from datetime import datetime
from time import time
from typing import Any, Generic, NamedTuple, TypeVar

from flask import render_template, request
from flask.typing import ResponseReturnValue
from markupsafe import escape

from harness.errors import HarnessError, Unreadable, UsageError
from harness.formats.text import decode
from harness.ledger import proposals, runs, search
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import ProposalState, Topic
from harness.review import contents, edit, lookup, overlaps, revise, status
from harness.review.nights import MARKS
from harness.review.order import easiest_first
from harness.review.regate import GateRefusal
from harness.review.undo import latest_decision, was_last_sent_back
from harness.web import charts, diffs, reading, receipts
from harness.workspace import Workspace

T = TypeVar("T")
_PAGE = 50
_FARTHEST = 10**9


class Page(NamedTuple, Generic[T]):
    rows: Sequence[T]
    before: int | None
    after: int | None
    """Where the pages on each side start."""


def _start(name: str) -> int:
    return min(max(request.args.get(name, 0, type=int), 0), _FARTHEST)


def _page(rows: Sequence[T], start: int) -> Page[T]:
    """`rows` begin at `start`, and go on past the page if there is another."""
    return Page(rows[:_PAGE], max(start - _PAGE, 0) if start else None, start + _PAGE if len(rows) > _PAGE else None)


def find(ledger: Ledger, prefix: str) -> AnyProposal:
    return proposals.get(ledger, lookup.proposal_id(ledger, prefix))


def _banner(ledger: Ledger) -> dict[str, Any]:
    """The action that led here, so that the page can confirm it and offer to undo it."""
    if not (done := request.args.get("done")):
        return {}
    decided = find(ledger, done)
    return {"decided": decided, "receipt": receipts.find(request.args.get("receipt", ""), decided)}


def _trouble(error: HarnessError | None) -> dict[str, Any]:
    if isinstance(error, GateRefusal):
        # A reject of some tests is gated too, and "Accept anyway" would take just those.
        action = (request.view_args or {}).get("action")
        return {"error": error.without_advice, "can_overrule": action in ("accept", "edit")}
    return {"error": str(error or "")}


def failure(error: Exception) -> ResponseReturnValue:
    return render_template("base.html", error=str(error)), 404 if isinstance(error, UsageError) else 409


async def queue(workspace: Workspace, ledger: Ledger) -> ResponseReturnValue:
    brief, start = status.gather(workspace, ledger, time()), _start("start")
    return render_template(
        "queue.html",
        status=brief,
        page=_page(easiest_first(brief.pending)[start:], start),
        overlaps=overlaps.among(ledger, brief.pending),
        marks=MARKS,
        **_banner(ledger),
    )


async def history(workspace: Workspace, ledger: Ledger) -> ResponseReturnValue:
    words, start, first_run = request.args.get("q", "").strip(), _start("start"), _start("runs")
    decided = [proposals.get(ledger, one) for one in search.latest(ledger, Topic.PROPOSAL, words, start, _PAGE + 1)]
    past = [runs.get(ledger, one) for one in search.latest(ledger, Topic.RUN, words, first_run, _PAGE + 1)]
    lanes = [] if words or start or first_run else status.gather(workspace, ledger, time()).lanes
    return render_template(
        "history.html",
        words=words,
        lanes=lanes,
        durations={lane.name: charts.duration_bars(runs.newest(ledger, lane.name, charts.BARS)) for lane in lanes},
        settled=_page(decided, start),
        runs=_page(past, first_run),
    )


async def proposal(
    workspace: Workspace, ledger: Ledger, prefix: str, error: HarnessError | None = None
) -> ResponseReturnValue:
    shown = find(ledger, prefix)
    read = await contents.of_proposal(workspace, ledger, shown)
    waiting = [one.id for one in easiest_first(proposals.pending(ledger))]
    at = waiting.index(shown.id) if shown.id in waiting else -1
    parts = sorted(read.parts, key=lambda part: list(ProposalState).index(part.state))
    page = render_template(
        "proposal.html",
        proposal=shown,
        contents=read,
        parts=parts,
        offered=_offered(shown),
        readings=reading.first_of(parts),
        steps=[(step, diffs.side_by_side(step.diff, all_prose=not shown.files)) for step in read.steps],
        shared_rest=diffs.side_by_side(read.shared_file.rest) if read.shared_file else [],
        can_revise=shown.content.model is not None,
        spared=revise.waiting(shown),
        can_withdraw=was_last_sent_back(shown),
        undoable=None if was_last_sent_back(shown) else latest_decision(shown),
        position=at + 1,
        waiting=len(waiting),
        previous=waiting[at - 1] if at > 0 else None,
        following=next(iter(waiting[at + 1 :]), None),
        **_trouble(error),
        **({} if error else _banner(ledger)),
    )
    return page, 409 if error else 200


def _offered(shown: AnyProposal) -> ProposalState | None:
    """The state of the parts that a plain accept would take."""
    if shown.state is ProposalState.SUPERSEDED:
        return shown.state
    return next((state for state in (ProposalState.PENDING, ProposalState.UNDONE) if shown.parts(state)), None)


async def part(_: Workspace, ledger: Ledger, prefix: str) -> ResponseReturnValue:
    """One that the proposal's page had no room for."""
    shown, name = find(ledger, prefix), request.args["name"]
    read = await contents.alone(ledger, shown)
    if request.args.get("shown") != read.mark:
        raise lookup.Stale(f"{shown.id} has changed since it was shown. Load it again.")
    if not (found := next((one for one in read.parts if one.name == name), None)):
        raise UsageError(f"{shown.id} does not hold {name}.")
    return render_template("part.html", proposal=shown, part=found, reading=reading.of(found))


async def editor(_: Workspace, ledger: Ledger, prefix: str, error: HarnessError | None = None) -> ResponseReturnValue:
    """After an `error` it still holds what was typed. If the text has moved on meanwhile, that is shown beside it."""
    shown = find(ledger, prefix)
    original = await edit.original(ledger, shown, request.values.get("name"))
    try:
        text = decode(original.data)
    except Unreadable:
        raise HarnessError(f"{original.part} is not Unicode text. Use `harness edit {shown.id}`.") from None
    parts = (await contents.alone(ledger, shown)).parts
    sources = (one.source for one in parts if one.name == original.part and one.source_name not in ("", one.name))
    has_moved_on = error and not request.form.get("shown", "").endswith(original.version)
    page = render_template(
        "edit.html",
        proposal=shown,
        original=original,
        text=escape(request.form.get("text", text)),  # Not made inert like the rest, since it comes back to be saved.
        beside=("As it is now", text) if has_moved_on else ("What it was made from", next(sources, "")),
        **_trouble(error),
    )
    return page, 409 if error else 200


async def run(_: Workspace, ledger: Ledger, prefix: str) -> ResponseReturnValue:
    story = contents.of_run(ledger, lookup.resolve(ledger, prefix, Topic.RUN)[1])
    began = datetime.fromisoformat(story["started_at"]).timestamp()
    return render_template("run.html", run=story, began=began, files=diffs.side_by_side(story["patch"]))
