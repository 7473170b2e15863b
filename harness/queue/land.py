"""Put a proposal in the queue. The intent is recorded first, and the branch or the inbox file is made last."""

from collections.abc import Mapping
from dataclasses import asdict, replace

from harness.formats.text import one_line
from harness.host import files
from harness.host.private_repo import PrivateRepo
from harness.host.repo import BRANCH_PREFIX
from harness.host.state import new_id
from harness.ledger import proposals
from harness.ledger.journal import Journal
from harness.ledger.proposals import Offer, Proposal
from harness.ledger.store import Ledger
from harness.policy.fence import Change
from harness.queue.reconcile import settled_queue


def twin(ledger: Ledger, lane: str, offer: Offer) -> Proposal | None:
    """A pending or rejected proposal that says the same, or one of which `accept --only` rejected just this."""
    same = proposals.select(
        ledger,
        "h.lane = ? AND +h.state IN ('pending', 'rejected', 'accepted') AND ? = "
        "iif(h.state = 'accepted', json_extract(z.data, '$.rest'), json_extract(a.data, '$.digest'))",
        lane,
        offer.digest,
    )
    return next((other for other in same if (other.offer.kind, other.offer.repo) == (offer.kind, offer.repo)), None)


def commit_message(subject: str, lane: str, run_id: str, offer: Offer) -> str:
    """No word of the model's goes in, so it cannot forge a trailer or close an issue."""
    model = offer.model and offer.model + (" (fallback)" if offer.by_fallback else "")
    gates = ", ".join(dict.fromkeys(verdict["gate"] for verdict in offer.verdicts))
    trailers = {"Lane": lane, "Run": run_id, "Model": model, "Gates": gates}
    lines = [f"Harness-{name}: {one_line(value)}" for name, value in trailers.items() if value]
    return "\n".join([subject, "", *lines, ""])


def _fresh_id(ledger: Ledger) -> str:
    while ledger.state_of(proposal_id := new_id("p", 7)):
        pass
    return proposal_id


def _open(journal: Journal, proposal_id: str, offer: Offer, saved: Mapping[str, bytes]) -> Proposal:
    ledger = journal.ledger
    ledger.append("proposal.landing", proposal_id, journal.lane, journal.run_id, "landing", **asdict(offer))
    files.save_new(ledger.state.proposal(proposal_id), saved)
    return proposals.get(ledger, proposal_id)


async def land_text(journal: Journal, offer: Offer, text: str, evidence: Mapping[str, bytes]) -> str:
    """A report or a memory note."""
    ledger = journal.ledger
    async with settled_queue(ledger):
        proposal_id = _fresh_id(ledger)
        proposal = _open(journal, proposal_id, replace(offer, added=len(text.splitlines())), evidence)
        files.save(ledger.state.inbox(proposal_id), text.encode())
        proposal.move(ledger, "pending")
    return proposal_id


async def land_change(
    journal: Journal, offer: Offer, private: PrivateRepo, change: Change, evidence: Mapping[str, bytes]
) -> str:
    ledger, repo = journal.ledger, private.source
    assert repo is not None
    what = change.paths[0] if len(change.files) == 1 else f"{len(change.files)} files"
    message = commit_message(f"{journal.lane}: change {one_line(what, 60)}", journal.lane, journal.run_id, offer)
    commit = await private.commit(change.tree, [offer.base], message)
    pack = await private.pack(commit, [offer.base])
    async with settled_queue(ledger) as lock:
        proposal_id = _fresh_id(ledger)
        branch = f"{BRANCH_PREFIX}{journal.lane}/{proposal_id}"
        offer = replace(
            offer, branch=branch, commit=commit, files=list(change.files), added=change.added, removed=change.removed
        )
        await repo.receive(pack)
        proposal = _open(journal, proposal_id, offer, {**evidence, "objects.pack": pack})
        await repo.holding(lock).create_branch(branch, commit)
        proposal.move(ledger, "pending")
    return proposal_id
