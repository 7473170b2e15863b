"""What the person might want a lane to learn. Learning is their step: nothing here reaches a model by itself."""

from typing import Any

from harness.ledger import proposals
from harness.ledger.store import Ledger
from harness.workspace import Workspace

_RECENT = 200


def signals(workspace: Workspace, ledger: Ledger, lane: str) -> dict[str, Any]:
    recent = proposals.landed(ledger, lane, _RECENT)
    said_no = [one for one in recent if one.state == "rejected" and one.decision.get("by") == "person"]
    return {
        "lane": lane,
        "file": str(workspace.memory_path(lane)),
        "reasons": [
            {"id": one.id, "reason": one.decision["reason"], "files": one.paths}
            for one in said_no
            if one.decision["reason"]
        ],
        "notes": [
            {"id": one.id, "state": one.state, "text": one.offer.summary}
            for one in recent
            if one.offer.kind == "memory"
        ],
    }
