"""What has become of a transform's items."""

from harness.ledger import effects, proposals
from harness.ledger.store import Ledger
from harness.policy.items import History


def read(ledger: Ledger, lane: str, repo: str | None, recipe: str) -> History:
    history = History()
    for proposal in proposals.landed(ledger, lane):
        offer = proposal.offer
        if offer.repo != repo or offer.lane_kind != "transform":
            continue
        for part in offer.parts:
            state = proposal.state_of(part)
            if state in ("pending", "accepted") or (state == "rejected" and offer.recipe == recipe):
                history.done.add((part.path, part.blob))
                if part.output == part.path and offer.kind == "change":
                    history.done.add((part.path, part.result))
            if state in ("pending", "rejected"):
                history.offered[part.output, part.result] = state
            if offer.kind == "change" and part.output != part.path:
                history.written.add((part.output, part.result))
                history.derived.add(part.output)
    for effect in effects.confirmed(ledger, lane):
        if effect.plan["repo"] == repo:
            history.done.add((effect.plan["path"], effect.plan["blob"]))
    for event in ledger.events("type = 'run.items' AND lane = ? ORDER BY seq", lane):
        if (event.data["repo"], event.data["recipe"]) == (repo, recipe):
            history.done.update(map(tuple, event.data["unchanged"]))
            history.failures.update(map(tuple, event.data["failed"]))
            history.tried.update(map(tuple, event.data["failed"] + event.data["unfinished"]))
    return history
