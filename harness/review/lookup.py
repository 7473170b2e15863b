"""Find a run or a proposal by a unique prefix of its id, and make sure that it is as the person saw it."""

from harness.errors import HarnessError, UsageError
from harness.formats.text import some
from harness.ledger import proposals
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import UNDER_WAY, ProposalState, Topic


class Stale(HarnessError):
    """The proposal has changed since it was shown."""


def resolve(ledger: Ledger, prefix: str, *topics: Topic) -> tuple[Topic, str]:
    """The topic and the full id. A proposal's branch name works too."""
    start = prefix.rpartition("/")[2].encode(errors="replace").decode()
    never_landed = (ProposalState.LANDING, ProposalState.DROPPED)
    matches = ledger.starting_with(start) if start else []
    found = [(topic, subject) for topic, subject, state in matches if topic in topics and state not in never_landed]
    if not found:
        raise UsageError(f'there is no {" or ".join(topics)} "{prefix}". See `harness queue --all` and `harness log`.')
    if len(found) > 1:
        raise UsageError(f'"{prefix}" is ambiguous: {some(subject for _, subject in found)}. Give more of the id.')
    return found[0]


def proposal_id(ledger: Ledger, prefix: str) -> str:
    return resolve(ledger, prefix, Topic.PROPOSAL)[1]


def mark(proposal: AnyProposal, edited_tip: str | None = None) -> str:
    """Stands for all that was shown of a proposal. `edited_tip` is its branch's, if the person has moved that."""
    return f"{proposal.seq}-{edited_tip}" if edited_tip else str(proposal.seq)


def as_seen(ledger: Ledger, its_id: str, seen: str | None) -> AnyProposal:
    """The proposal, unless it has changed since its `mark` was `seen`."""
    proposal = proposals.get(ledger, its_id)
    if seen is not None and seen.partition("-")[0] != mark(proposal):
        raise Stale(f"{its_id} has changed since it was shown, and is now {proposal.state}. Nothing was done.")
    if proposal.step in UNDER_WAY:
        raise HarnessError(f"{its_id} was cut short while {proposal.step}. Bring its repo back, and try again.")
    return proposal


def require_parts(proposal: AnyProposal, *states: ProposalState) -> list[str]:
    """The parts that are in the first of `states` that any is in."""
    if parts := next(filter(None, map(proposal.parts, states)), None):
        return parts
    is_decided = proposal.state in (ProposalState.ACCEPTED, ProposalState.REJECTED)
    advice = f" `harness undo {proposal.id}` takes that back." if is_decided else ""
    if any(proposal.accepts[part].sends for part in proposal.parts(ProposalState.ACCEPTED)):
        advice = f" `harness show {proposal.id}` says what was sent."
    raise HarnessError(f"{proposal.id} is already {proposal.state}.{advice}")


def run_of(ledger: Ledger, prefix: str) -> str:
    """A run, or the run that made a proposal."""
    topic, found = resolve(ledger, prefix, Topic.RUN, Topic.PROPOSAL)
    return found if topic is Topic.RUN else proposals.get(ledger, found).run
