"""The pages that only show."""

from collections.abc import Sequence
from datetime import datetime
from itertools import zip_longest
from time import time
from typing import Any, Generic, NamedTuple, TypeVar

from flask import render_template, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import escape

from harness.errors import HarnessError, Unreadable, UsageError
from harness.formats.text import decode
from harness.ledger import proposals, runs, search
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.digest import digest
from harness.policy.states import ProposalState, Topic
from harness.review import contents, delivery, edit, lookup, overlaps, revise, sendings, status
from harness.review.commit_rules import HookRefusal
from harness.review.consequences import what_it_sends
from harness.review.nights import MARKS
from harness.review.order import easiest_first
from harness.review.regate import GateRefusal
from harness.review.undo import latest_decision, was_last_sent_back
from harness.web import charts, diffs, drafts, offers, reading, receipts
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


def reasons(decided: AnyProposal) -> list[str]:
    """Return the reasons that stand for its files, items and tests, each once."""
    fates = [*decided.fates.values(), *(decided.fate_of(item) for item in decided.content.items if item.taken_out)]
    given = (fate.decision.reason for fate in fates if fate.state is not ProposalState.PENDING)
    return list(dict.fromkeys(filter(None, given)))


def _banner(ledger: Ledger) -> dict[str, Any]:
    """Return the action that led here, to confirm it and offer to undo it, and what was refused out of sight."""
    unseen = {"unseen_refusals": receipts.unseen_refusals(ledger)}
    if not (done := request.args.get("done")):
        return unseen
    decided = find(ledger, done)
    return {**unseen, "decided": decided, "receipt": receipts.find(request.args.get("receipt", ""), decided)}


def words_of(error: HarnessError) -> str:
    return error.without_advice if isinstance(error, GateRefusal | HookRefusal) else str(error)


def _trouble(error: HarnessError | None) -> dict[str, Any]:
    action, said = (request.view_args or {}).get("action"), {"error": words_of(error) if error else ""}
    if isinstance(error, GateRefusal):
        # A reject of some tests is gated too, and "Accept anyway" would take just those.
        return {**said, "failed_gate": error.gate, "can_overrule": action in ("accept", "edit")}
    if isinstance(error, HookRefusal) and action == "accept":
        return {**said, "hook_refusal": error, "can_overrule": True}
    return said


def _answer(page: str, error: HarnessError | None, address: str) -> ResponseReturnValue:
    """A refusal answers a form, so it says at which address the page that it shows belongs."""
    return (page, 409, {"Content-Location": address}) if error else page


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
        sending={one.id for one in brief.pending if delivery.acts_of(workspace, one)},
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
        sent=sendings.in_brief(ledger, decided),
        runs=_page(past, first_run),
        **_banner(ledger),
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
        offers=offers.of(workspace, ledger, shown, read),
        draft=drafts.read(ledger, shown),
        readings=reading.first_of(parts),
        steps=[(step, diffs.side_by_side(step.diff, all_prose=not shown.files)) for step in read.steps],
        shared_rest=diffs.side_by_side(read.shared_file.rest) if read.shared_file else [],
        was_last_sent_back=was_last_sent_back(shown),
        latest_decision=latest_decision(shown),
        position=at + 1,
        waiting=len(waiting),
        previous=waiting[at - 1] if at > 0 else None,
        following=next(iter(waiting[at + 1 :]), None),
        **_trouble(error),
        **({} if error else _banner(ledger)),
    )
    if not error:
        receipts.forget_refusal(shown)
    return _answer(page, error, url_for("proposal", prefix=shown.id))


async def part(_: Workspace, ledger: Ledger, prefix: str) -> ResponseReturnValue:
    """One that the proposal's page had no room for."""
    shown, name = find(ledger, prefix), request.args["name"]
    read = await contents.alone(ledger, shown)
    if request.args.get("shown") != read.mark:
        raise lookup.Stale(f"{shown.id} has changed since it was shown. Load it again.")
    if not (found := next((one for one in read.parts if one.name == name), None)):
        raise UsageError(f"{shown.id} does not hold {name}.")
    can_edit = "editable" in request.args
    return render_template("part.html", proposal=shown, part=found, reading=reading.of(found), can_edit=can_edit)


async def editor(
    workspace: Workspace, ledger: Ledger, prefix: str, error: HarnessError | None = None
) -> ResponseReturnValue:
    """Open a part, or the unsaved edit of it. If the text has moved on since that edit, it is shown beside it."""
    shown, name = find(ledger, prefix), request.values.get("name")
    edits = drafts.read(ledger, shown).edits
    try:
        original = await edit.original(ledger, shown, name)
    except HarnessError as refusal:
        if not name or name not in edits:
            return await proposal(workspace, ledger, prefix, refusal)
        page = render_template("unsaved.html", proposal=shown, name=name, unsaved=edits[name], error=str(refusal))
        return _answer(page, refusal, url_for("editor", prefix=shown.id, name=name))
    try:
        text = decode(original.data)
    except Unreadable:
        raise HarnessError(f"{original.part} is not Unicode text. Use `harness edit {shown.id}`.") from None
    read, unsaved = await contents.of_proposal(workspace, ledger, shown), edits.get(original.part)
    sources = (one.source for one in read.parts if one.name == original.part and one.source_name not in ("", one.name))
    has_moved_on = bool(unsaved and unsaved.version != original.version)
    line = request.args.get("line", _first_difference(text, unsaved.text) if unsaved else 0, type=int)
    taken = edit.accepted_with(shown, original.part)
    page = render_template(
        "edit.html",
        proposal=shown,
        contents=read,
        original=original,
        text=escape(
            unsaved.text if unsaved else text
        ),  # Not made inert like the rest, since it comes back to be saved.
        unedited=digest(text),
        unsaved=unsaved,
        line=line,
        line_beside=line if has_moved_on else request.args.get("source_line", line, type=int),
        has_moved_on=has_moved_on,
        beside=text if has_moved_on else next(sources, ""),
        taken=taken,
        spared=[one for one in revise.waiting(shown) if one not in taken],
        sendings=list(what_it_sends(workspace, shown)),
        **_trouble(error),
    )
    return _answer(page, error, url_for("editor", prefix=shown.id, name=original.part))


def _first_difference(old: str, new: str) -> int:
    """Return the number of the first line that differs."""
    lines = zip_longest(old.split("\n"), new.split("\n"))
    return next((number for number, (before, after) in enumerate(lines, 1) if before != after), 1)


async def run(_: Workspace, ledger: Ledger, prefix: str) -> ResponseReturnValue:
    story = contents.of_run(ledger, lookup.resolve(ledger, prefix, Topic.RUN)[1])
    began = datetime.fromisoformat(story["started_at"]).timestamp()
    return render_template("run.html", run=story, began=began, files=diffs.side_by_side(story["patch"]))
