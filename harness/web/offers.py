"""Which boxes and buttons a proposal's page has. It has none that is sure to be refused."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.errors import HarnessError
from harness.formats.text import decode
from harness.host import history
from harness.ledger.events import Note, ProposedItem
from harness.ledger.proposal import is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.digest import digest
from harness.policy.states import ProposalState as State
from harness.proposals import saved
from harness.review import delivery, revise, undo
from harness.review.consequences import can_be_retracted
from harness.review.contents import Contents
from harness.review.effects import sent_by_accept
from harness.workspace import Workspace


class Offers(NamedTuple):
    boxes: Mapping[str, bool]
    """The parts that have a tick box, and whether each is ticked at first."""
    spared: Sequence[str]
    can_accept: bool
    is_unrevised: bool
    """All that an accept could take was sent back."""
    sends: bool
    can_reject: bool
    can_revise: bool
    can_undo: bool
    editable: Collection[str]
    restorable: Collection[str]
    rejected_tests: Sequence[ProposedItem]


def promise(contents: Contents) -> str:
    """Digest what the page says that an accept will do. A lane or a base can change that while the proposal stands."""
    return digest([contents.consequences, contents.acceptable])[-16:]


def of(workspace: Workspace, ledger: Ledger, proposal: AnyProposal, contents: Contents) -> Offers:
    is_pending, spared = proposal.state is State.PENDING, revise.waiting(proposal)
    taken_out = [item for item in proposal.content.items if item.taken_out and item.taken_out.state is State.REJECTED]
    restorable = [*proposal.parts(State.REJECTED), *(item.id for item in taken_out if is_pending)]
    return Offers(
        boxes=_boxes(proposal, contents, spared),
        spared=spared,
        can_accept=bool(contents.acceptable),
        is_unrevised=is_pending and not revise.awaits_the_person(proposal),
        sends=bool(delivery.acts_of(workspace, proposal)),
        can_reject=is_pending or proposal.state is State.SUPERSEDED,
        can_revise=is_pending and _passes(lambda: revise.require_a_model(workspace, proposal)),
        can_undo=can_undo(workspace, ledger, proposal),
        editable=_editable(workspace, ledger, proposal, contents),
        restorable=set(restorable if _is_still_saved(ledger, proposal) else ()),
        rejected_tests=taken_out,
    )


def _passes(check: Callable[[], object]) -> bool:
    try:
        check()
    except HarnessError:
        return False
    return True


def _boxes(proposal: AnyProposal, contents: Contents, spared: Sequence[str]) -> dict[str, bool]:
    if proposal.state is State.PENDING:
        open_parts = (part for part in contents.parts if part.state in (State.PENDING, State.UNDONE))
        boxes = {part.name: part.state is State.PENDING and part.name not in spared for part in open_parts}
    else:  # A file's tests can be told apart only while it is pending, so they have no boxes here.
        boxes = {part.name: True for part in contents.parts if part.name in contents.acceptable}
    return boxes if len(boxes) > 1 else {}


def _is_still_saved(ledger: Ledger, proposal: AnyProposal) -> bool:
    return not is_change(proposal) or bool(saved.packs(ledger, proposal))


def can_undo(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> bool:
    if undo.was_last_sent_back(proposal):
        return True
    if not (latest := undo.latest_decision(proposal)):
        return False
    state, parts = latest
    if state is State.REJECTED:
        return _is_still_saved(ledger, proposal)
    try:
        was_sent = bool(sent_by_accept(ledger, proposal, parts))
    except HarnessError:
        return False  # What became of it must be settled first.
    was_merged_here = is_change(proposal) and not proposal.fates[parts[0]].decision.is_remote
    return not was_sent or was_merged_here or can_be_retracted(workspace, proposal)


def _editable(workspace: Workspace, ledger: Ledger, proposal: AnyProposal, contents: Contents) -> set[str]:
    """Return the pending parts that are text, if the lane is there to judge an edit."""
    pending = contents.having(State.PENDING)
    if isinstance(proposal.content, Note) or not pending:
        return set()
    if not _passes(lambda: revise.require_unsent(workspace.cleared(proposal.lane).lane, proposal)):
        return set()
    if not is_change(proposal):
        return {part.name for part in pending}
    content = proposal.content
    blobs = {path: blob for path in proposal.parts(State.PENDING) if (blob := proposal.files[path].after)}
    if content.in_folder:  # Its history has no contents.
        files = {item.output: saved.sides(ledger, proposal, item)[1] for item in content.items if item.output in blobs}
    else:
        files = dict(zip(blobs, history.contents(Path(content.repo), list(blobs.values())) or (), strict=False))
    texts = blobs.keys() - {path for path, data in files.items() if not _is_text(data)}
    return {part.name for part in pending if part.catch or part.name in texts}


def _is_text(data: bytes) -> bool:
    return _passes(lambda: decode(data))
