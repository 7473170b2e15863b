"""What the person might want a lane to learn. Learning is their step: nothing here reaches a model by itself."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from harness.ledger import proposals
from harness.ledger.events import Note
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import Decider, ProposalState
from harness.workspace import Workspace

_RECENT = 200


def signals(workspace: Workspace, ledger: Ledger, lane: str) -> dict[str, Any]:
    recent = proposals.landed(ledger, lane, _RECENT)
    return {
        "lane": lane,
        "file": str(workspace.memory_path(lane)),
        "reasons": [refusal for proposal in recent for refusal in _refusals(proposal)],
        "notes": [
            {"id": one.id, "state": one.state, "text": one.content.summary}
            for one in recent
            if isinstance(one.content, Note)
        ],
    }


def _refusals(proposal: AnyProposal) -> Iterator[dict[str, Any]]:
    """One for each decision that had a reason, or that picked among the items."""
    by_decision = defaultdict(list)
    for part in proposal.parts(ProposalState.REJECTED):
        if (fate := proposal.fates[part]).decision.by is Decider.PERSON:
            by_decision[fate.seq].append(part)
    for parts in by_decision.values():
        reason = proposal.fates[parts[0]].decision.reason
        if reason or len(parts) < len(proposal.fates):
            entries = [proposal.entries[part].title for part in parts if part in proposal.entries]
            items = entries or [item.id for item in proposal.items_with(parts)]
            yield {"id": proposal.id, "reason": reason or "", "files": parts if proposal.files else [], "items": items}
