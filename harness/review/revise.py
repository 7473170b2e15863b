"""Send work back with a note. Only the lane's next run is given the note."""

from collections.abc import Sequence

from harness.declaration.lane import Lane
from harness.errors import HarnessError, UsageError
from harness.ledger.events import Note, RevisionAsked, RevisionWithdrawn
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import ProposalState
from harness.proposals import choice
from harness.proposals.reconcile import locked_queue
from harness.review import lookup, narrow
from harness.workspace import Workspace

LONGEST_NOTE = 8000


async def send_back(
    workspace: Workspace, ledger: Ledger, proposal_id: str, note: str, only: Sequence[str] = (), seen: str | None = None
) -> str:
    if not 0 < len(note := note.strip()) <= LONGEST_NOTE:
        raise UsageError(f"say what should change, in up to {LONGEST_NOTE} characters.")
    note.encode()  # What cannot be sent to a model is refused now, and not in the night.
    async with locked_queue(ledger):
        proposal = lookup.as_seen(ledger, proposal_id, seen)
        pending = lookup.require_parts(proposal, ProposalState.PENDING)
        require_a_model(workspace, proposal)
        parts = choice.named_parts(proposal, only, pending) or pending
        items = sorted(narrow.named_tests(proposal, only)) or [item.id for item in proposal.items_with(parts)]
        if not items:
            raise HarnessError(f"that part of {proposal_id} is your own, so the model has nothing to do again.")
        earlier = proposal.request.notes if proposal.request else {}
        notes = {item_id: _joined(earlier.get(item_id), note) for item_id in items}
        proposal.record(ledger, RevisionAsked({**earlier, **notes}, sorted({*proposal.sent_back, *parts})))
    return f"the lane's next run will revise it. To have that now: harness run {proposal.lane}"


async def withdraw(ledger: Ledger, proposal_id: str, seen: str | None = None, only: Sequence[str] = ()) -> None:
    """Take back the latest send-back, or each one of what `only` names, and leave what was decided after it."""
    async with locked_queue(ledger):
        proposal = lookup.as_seen(ledger, proposal_id, seen)
        if not proposal.sent_back:
            raise HarnessError(f"nothing of {proposal_id} waits for a revision.")
        tests = sorted(narrow.named_tests(proposal, only))
        parts = [] if tests else choice.named_parts(proposal, only, proposal.sent_back)
        proposal.record(ledger, RevisionWithdrawn(parts, tests))


def names_a_send_back(proposal: AnyProposal, names: Sequence[str]) -> bool:
    """Return whether some of what is named waits for a revision, and none of it is accepted or rejected."""
    if not (names and proposal.request):
        return False
    if tests := narrow.named_tests(proposal, names):
        return not tests.isdisjoint(proposal.request.notes)
    parts = set(choice.named_parts(proposal, names, proposal.fates))
    decided = proposal.parts(ProposalState.ACCEPTED, ProposalState.REJECTED)
    return parts.isdisjoint(decided) and not parts.isdisjoint(proposal.sent_back)


def awaits_the_person(proposal: AnyProposal) -> bool:
    """Return whether any of what is pending has not been sent back."""
    return bool(narrow.spared_tests(proposal)) or proposal.sent_back != proposal.parts(ProposalState.PENDING)


def waiting(proposal: AnyProposal) -> list[str]:
    """Return the files, items or tests that a plain accept leaves to be revised."""
    return narrow.spared_tests(proposal) or proposal.spared()


def _joined(unheard: str | None, note: str) -> str:
    """Add a note to one that the model has not yet been given."""
    return note if unheard in (None, note) else f"{unheard}\n{note}"


def require_a_model(workspace: Workspace, proposal: AnyProposal) -> None:
    lane = workspace.cleared(proposal.lane).lane if proposal.lane in workspace.lane_files else None
    if lane is None:
        raise HarnessError(f"the lane {proposal.lane} is gone, so no run would revise it. Accept or reject it.")
    if isinstance(proposal.content, Note) or proposal.content.model is None or not lane.models:
        raise HarnessError(f"{proposal.id} is not work that a model can do again. Accept, edit or reject it.")
    require_unsent(lane, proposal)


def require_unsent(lane: Lane, proposal: AnyProposal) -> None:
    if lane.effect and not any(item.is_held for item in proposal.content.items):
        raise HarnessError(f"{proposal.id} shows what its lane has already sent, so it cannot be changed.")
