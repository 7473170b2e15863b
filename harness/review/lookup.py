"""Find a run or a proposal by a unique prefix of its id."""

from harness.errors import HarnessError, UsageError
from harness.formats.text import some
from harness.ledger import proposals
from harness.ledger.proposals import Proposal
from harness.ledger.store import Ledger


def resolve(ledger: Ledger, prefix: str, *topics: str) -> tuple[str, str]:
    """The topic and the full id. A proposal's branch name works too."""
    start = prefix.rpartition("/")[2].encode(errors="replace").decode()
    query = "SELECT topic, subject, state FROM heads WHERE subject >= ? AND subject < ? LIMIT 50"
    rows = ledger.rows(query, start, start + "~") if start else ()
    found = [
        (topic, subject) for topic, subject, state in rows if topic in topics and state not in ("landing", "dropped")
    ]
    if not found:
        raise UsageError(f'there is no {" or ".join(topics)} "{prefix}". See `harness queue --all` and `harness log`.')
    if len(found) > 1:
        raise UsageError(f'"{prefix}" is ambiguous: {some(subject for _, subject in found)}. Give more of the id.')
    return found[0]


def undecided(ledger: Ledger, proposal_id: str) -> Proposal:
    """A superseded change counts: the person may have resolved its conflict."""
    proposal = proposals.get(ledger, proposal_id)
    if proposal.step not in ("pending", "superseded"):
        advice = f" `harness undo {proposal_id}` takes that back." if proposal.step in ("accepted", "rejected") else ""
        raise HarnessError(f"{proposal_id} is already {proposal.step}.{advice}")
    return proposal
