"""Find proposals, and fold each one's events into a `Proposal`."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeVar, cast

from msgspec import structs
from msgspec.structs import replace

from harness.ledger import older_formats
from harness.ledger.events import (
    BranchRebuilt,
    Change,
    Content,
    Decision,
    LaneResumed,
    Note,
    Report,
    Revised,
    RevisionAsked,
    RevisionFailed,
    RevisionWithdrawn,
)
from harness.ledger.places import Moves
from harness.ledger.proposal import Fate, Proposal, Revision, SendBack, is_change, parts_of
from harness.ledger.store import Ledger, Row
from harness.policy.states import UNDER_WAY, Decider, ProposalState

AnyProposal = Proposal[Content]
_C = TypeVar("_C", bound=Content)
_ANY_CONTENT = cast(type[Content], Change | Report | Note)
_LATEST = 50
_HAS_LANDED = "state NOT IN ('landing', 'dropped')"
_DECIDED = "state IN ('accepted', 'rejected', 'undone')"


def _as_of_today(content: _C, seq: int, moves: Moves) -> _C:
    repo, branch = moves.place(seq, content.repo, content.base_branch)
    return structs.replace(older_formats.content(content), repo=repo, base_branch=branch)


def _fold(rows: Sequence[Row], moves: Moves) -> AnyProposal:
    first = rows[0]
    content = _as_of_today(first.read(_ANY_CONTENT), first.seq, moves)
    parts = parts_of(content)
    proposal = Proposal(
        first.subject,
        first.lane,
        first.run,
        first.at,
        [Revision(content)],
        dict.fromkeys(parts, Fate()),
        first.seq,
        commits=[content.commit] if isinstance(content, Change) else [],
        on_branch=parts,
    )
    latest_step = max(row.seq for row in rows if row.state)
    for row in rows[1:]:
        if row.state in UNDER_WAY and row.seq < latest_step:
            continue  # An intent counts only until it is carried out or given up.
        if changes := _changes(proposal, row, moves):
            proposal = replace(proposal, **changes)
    return proposal


def _changes(proposal: AnyProposal, row: Row, moves: Moves) -> dict[str, Any]:
    match row.type:
        case Revised.TYPE:
            return _revised(proposal, row, moves)
        case RevisionAsked.TYPE:
            send_backs = [*(proposal.send_backs if proposal.request else ()), SendBack(row.seq, proposal.request)]
            return {"request": row.read(RevisionAsked), "send_backs": send_backs, "failed_request": "", "seq": row.seq}
        case RevisionWithdrawn.TYPE:
            request, send_backs = _after_withdrawal(proposal, row.read(RevisionWithdrawn))
            return {"request": request, "send_backs": send_backs, "seq": row.seq}
        case RevisionFailed.TYPE:
            return {"request": None, "failed_request": row.read(RevisionFailed).reason}
        case BranchRebuilt.TYPE:
            rebuilt = row.read(BranchRebuilt)
            return {"commits": [*proposal.commits, rebuilt.commit], "on_branch": rebuilt.paths}
    return _decided(proposal, row, ProposalState(row.state)) if row.state else {}


def _revised(proposal: AnyProposal, row: Row, moves: Moves) -> dict[str, Any]:
    revised = row.read(Revised)
    content = _as_of_today(revised.content, row.seq, moves)
    is_edit = revised.by is Decider.PERSON
    note = proposal.request.note if proposal.request and not is_edit else ""
    kept = {part: fate for part, fate in proposal.fates.items() if part not in revised.parts}
    commits = [revised.absorbs, content.commit] if isinstance(content, Change) else []
    return {
        "revisions": [*proposal.revisions, Revision(content, note, is_edit, revised.overruled)],
        "fates": {part: kept.get(part, Fate()) for part in parts_of(content)},
        "request": proposal.request if is_edit else None,
        "failed_request": "",
        "commits": [*proposal.commits, *filter(None, commits)],
        "on_branch": revised.parts,
        "run": row.run,
        "seq": row.seq,
    }


def _decided(proposal: AnyProposal, row: Row, state: ProposalState) -> dict[str, Any]:
    before = {part: fate.state for part, fate in proposal.fates.items()}
    decision = older_formats.decision(row.read(Decision), state, before)
    if state in UNDER_WAY:
        return {"step": state, "decision": decision}
    states = decision.fates or {}
    # Where a decision rejects some parts and not others, its reason is for those that it rejects.
    for_others = replace(decision, reason=None) if ProposalState.REJECTED in states.values() else decision
    fate_for = {
        new: Fate(new, decision if new is ProposalState.REJECTED else for_others, row.seq, row.at)
        for new in set(states.values())
    }
    fates = {part: fate_for[new] for part, new in states.items() if part in proposal.fates}
    accepts = {part: fate.decision for part, fate in fates.items() if fate.state is ProposalState.ACCEPTED}
    changes: dict[str, Any] = {"step": state, "decision": decision, "fates": {**proposal.fates, **fates}}
    changes |= {"accepts": {**proposal.accepts, **accepts}, "seq": row.seq if fates else proposal.seq}
    if proposal.request:
        changes["request"] = _still_asked(replace(proposal, **changes))
    return changes


def _after_withdrawal(
    proposal: AnyProposal, withdrawn: RevisionWithdrawn
) -> tuple[RevisionAsked | None, list[SendBack]]:
    """Return what is still asked, and the send-backs that still add to it."""
    if not (withdrawn.parts or withdrawn.tests):
        *send_backs, latest = proposal.send_backs
        return _still_asked(replace(proposal, request=latest.earlier)), send_backs

    def rest_of(request: RevisionAsked | None) -> RevisionAsked | None:
        parts = [part for part in replace(proposal, request=request).sent_back if part not in withdrawn.parts]
        if not (request and parts):
            return None
        notes = {item_id: note for item_id, note in request.notes.items() if item_id not in withdrawn.tests}
        return _still_asked(replace(proposal, request=RevisionAsked(notes, parts)))

    requests = [*(rest_of(one.earlier) for one in proposal.send_backs), rest_of(proposal.request)]
    steps = zip(proposal.send_backs, pairwise(requests), strict=True)
    return requests[-1], [SendBack(one.seq, before) for one, (before, after) in steps if before != after]


def _still_asked(proposal: AnyProposal) -> RevisionAsked | None:
    """A note ends with the decision on what it was sent back with."""
    asked = proposal.request.notes if proposal.request else {}
    waiting = {item.id for item in proposal.items_with(proposal.sent_back)}
    notes = {item_id: note for item_id, note in asked.items() if item_id in waiting}
    return RevisionAsked(notes, proposal.sent_back) if notes else None


def _select(ledger: Ledger, condition: str, *parameters: object) -> list[AnyProposal]:
    """Oldest first. `condition` speaks of the table `heads`."""
    chosen = f"(SELECT subject AS id FROM heads WHERE topic = 'proposal' AND {condition}) CROSS JOIN events"
    by_proposal = defaultdict(list)
    # Sorted here, since SQLite would copy each event to sort it, and one may hold megabytes.
    for row in sorted(ledger.rows("subject = id", *parameters, tables=chosen)):
        by_proposal[row.subject].append(row)
    moves = Moves(ledger)
    return [_fold(rows, moves) for rows in by_proposal.values()]


def get(ledger: Ledger, proposal_id: str) -> AnyProposal:
    [proposal] = _select(ledger, "subject = ?", proposal_id)
    return proposal


def get_change(ledger: Ledger, proposal_id: str) -> Proposal[Change]:
    proposal = get(ledger, proposal_id)
    assert is_change(proposal)
    return proposal


def everything(ledger: Ledger) -> list[AnyProposal]:
    return _select(ledger, "1")


def in_steps(ledger: Ledger, *steps: ProposalState, since: float = 0, until: float = 1e18) -> list[AnyProposal]:
    """Those that reached one of `steps` in that time, and are still there."""
    marks = ", ".join("?" * len(steps))
    return _select(ledger, f"state IN ({marks}) AND moved_at BETWEEN ? AND ?", *steps, since, until)


def pending(ledger: Ledger) -> list[AnyProposal]:
    found = in_steps(ledger, ProposalState.PENDING, ProposalState.ACCEPTING, ProposalState.UNDOING)
    return [proposal for proposal in found if proposal.state is ProposalState.PENDING]


def landed(ledger: Ledger, lane: str | None = None, newest: int = -1) -> list[AnyProposal]:
    """Oldest first."""
    condition = f"{_HAS_LANDED} ORDER BY first DESC LIMIT ?"
    return _select(ledger, f"lane = ? AND {condition}", lane, newest) if lane else _select(ledger, condition, newest)


def since_resumed(ledger: Ledger, lane: str) -> list[AnyProposal]:
    """The latest that have landed since the person last lifted the lane's pause."""
    resumed = ledger.latest_row(LaneResumed, lane)
    condition = f"lane = ? AND first > ? AND +{_HAS_LANDED} ORDER BY first DESC LIMIT {_LATEST}"
    return _select(ledger, condition, lane, resumed.seq if resumed else 0)


def may_have_rejections(ledger: Ledger, lane: str) -> bool:
    """Among the latest. It costs much less than to read them."""
    latest = f"SELECT subject AS id FROM heads WHERE topic = 'proposal' AND lane = ? AND +{_HAS_LANDED}"
    query = (
        f"SELECT 1 FROM ({latest} ORDER BY first DESC LIMIT {_LATEST}) CROSS JOIN events ON subject = id "
        """WHERE state = 'rejected' OR (state NOT IN ('landing', 'accepting') AND instr(data, '"rejected"')) LIMIT 1"""
    )
    return bool(list(ledger.query(query, lane)))


def mentioning(ledger: Ledger, lane: str, digest: str) -> list[AnyProposal]:
    """Those that have had this digest, as a revision or as the part of one that was turned down."""
    mentions = "SELECT 1 FROM events WHERE events.subject = heads.subject AND instr(data, ?)"
    return _select(ledger, f"lane = ? AND +{_HAS_LANDED} AND EXISTS ({mentions})", lane, digest)


def first_landed_at(ledger: Ledger) -> float:
    return float(next(ledger.query("SELECT min(opened_at) FROM heads WHERE topic = 'proposal'"))[0] or 0)


def count_decided(ledger: Ledger, since: float) -> int:
    query = f"SELECT count(*) FROM heads WHERE topic = 'proposal' AND {_DECIDED} AND moved_at > ?"
    return int(next(ledger.query(query, since))[0])


def count_landed(ledger: Ledger, since: float) -> int:
    query = "SELECT count(*) FROM heads WHERE topic = 'proposal' AND +state != 'dropped' AND opened_at > ?"
    return int(next(ledger.query(query, since))[0])
