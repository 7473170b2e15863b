"""Proposals, as the ledger tells them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from harness.ledger.runs import timestamp
from harness.ledger.store import Head, Ledger
from harness.policy.fence import FileChange

# What a proposal counts as while a step on it is under way.
_SETTLED = {"accepting": "pending", "undoing": "accepted"}


class Part(NamedTuple):
    """One output that the gates passed: a transform's item, or the whole work of an agent or a script."""

    path: str
    blob: str
    output: str
    result: str
    """The id of the output's content."""


@dataclass(frozen=True)
class Offer:
    """What is known of a proposal when it lands."""

    kind: str
    digest: str
    summary: str = ""
    lane_kind: str = ""
    model: str | None = None
    by_fallback: bool = False
    recipe: str = ""
    verdicts: list[dict[str, Any]] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    repo: str | None = None
    base_branch: str = ""
    base: str = ""
    branch: str | None = None
    commit: str | None = None
    files: list[FileChange] = field(default_factory=list)
    added: int = 0
    removed: int = 0


@dataclass(frozen=True)
class Proposal:
    id: str
    lane: str
    run: str
    step: str
    """Its state in the ledger, which may be one that is under way."""
    landed_at: float
    offer: Offer
    decision: dict[str, Any]

    @property
    def state(self) -> str:
        return _SETTLED.get(self.step, self.step)

    @property
    def paths(self) -> list[str]:
        return [file.path for file in self.offer.files]

    @property
    def size(self) -> str:
        return f"+{self.offer.added} -{self.offer.removed}" if self.offer.files else f"{self.offer.added} lines"

    def state_of(self, part: Part) -> str:
        """`accept --only` rejects the rest."""
        taken = self.decision.get("only")
        return "rejected" if self.state == "accepted" and taken and part.output not in taken else self.state

    def gate_evidence(self) -> dict[str, str]:
        """The last line that each gate printed, such as a test suite's count."""
        return {verdict["gate"]: verdict["words"].strip().rpartition("\n")[2] for verdict in self.offer.verdicts}

    def evidence(self, ledger: Ledger, number: int, side: str) -> Path:
        return ledger.state.proposal(self.id) / f"{number}.{side}"

    def move(self, ledger: Ledger, step: str, **data: Any) -> None:
        ledger.append(f"proposal.{step}", self.id, self.lane, self.run, step, **data)

    def document(self) -> dict[str, Any]:
        offer = self.offer
        return {
            "id": self.id,
            "kind": offer.kind,
            "lane": self.lane,
            "run": self.run,
            "state": self.state,
            "repo": offer.repo,
            "branch": offer.branch,
            "commit": offer.commit,
            "files": self.paths,
            "accepted_only": self.decision.get("only"),
            "added": offer.added,
            "removed": offer.removed,
            "model": offer.model,
            "fallback": offer.by_fallback,
            "landed_at": timestamp(self.landed_at),
            "reason": self.decision.get("reason"),
        }


def _proposal(head: Head) -> Proposal:
    first, last = head
    lists = {
        "parts": list(map(Part._make, first.data["parts"])),
        "files": list(map(FileChange._make, first.data["files"])),
    }
    offer = Offer(**{**first.data, **lists})
    return Proposal(first.subject, first.lane, first.run, str(last.state), first.at, offer, last.data)


def select(ledger: Ledger, condition: str, *parameters: object) -> list[Proposal]:
    return list(map(_proposal, ledger.heads("proposal", condition, *parameters)))


def get(ledger: Ledger, proposal_id: str) -> Proposal:
    [proposal] = select(ledger, "h.subject = ?", proposal_id)
    return proposal


def in_steps(ledger: Ledger, *steps: str, since: float = 0) -> list[Proposal]:
    marks = ", ".join("?" * len(steps))
    return select(ledger, f"h.state IN ({marks}) AND h.moved_at >= ? ORDER BY +h.first", *steps, since)


def pending(ledger: Ledger) -> list[Proposal]:
    return in_steps(ledger, "pending", "accepting")


def landed(ledger: Ledger, lane: str | None = None, newest: int = -1) -> list[Proposal]:
    """Oldest first."""
    condition = "h.state NOT IN ('landing', 'dropped') ORDER BY h.first DESC LIMIT ?"
    found = select(ledger, f"h.lane = ? AND {condition}", lane, newest) if lane else select(ledger, condition, newest)
    return found[::-1]
