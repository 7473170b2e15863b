"""What has become of a transform's items."""

from harness.ledger import effects, proposals
from harness.ledger.store import Ledger
from harness.policy.items import History, Item


def read(ledger: Ledger, lane: str, repo: str | None, kind: str, recipe: str) -> History:
    history = History()
    replaced_at: dict[str, float] = {}
    """When each input last got an output. An input that returns to an older content needs a new one."""
    for proposal in reversed(proposals.landed(ledger, lane)):
        offer = proposal.offer
        if (offer.repo, offer.kind, offer.lane_kind) != (repo, kind, "transform"):
            continue
        for part in offer.parts:
            state, item = proposal.state_of(part), Item(part.path, part.blob, part.output)
            in_place = kind == "change" and part.output == part.path
            if state == "pending" or (state == "rejected" and offer.recipe == recipe):
                history.held.add(item)
            if state == "accepted" and (in_place or part.path not in replaced_at):
                history.held.add(item._replace(blob=part.result) if in_place else item)
            if state == "accepted" or (state == "pending" and kind == "report"):
                replaced_at.setdefault(part.path, proposal.landed_at)
            if state in ("pending", "rejected"):
                history.offered[part.output, part.result] = state
            if kind == "change" and not in_place:
                history.written.add((part.output, part.result))
                history.derived.add(part.output)
    for effect in effects.confirmed(ledger, lane):
        if effect.plan["repo"] == repo:
            history.settled.add((effect.plan["path"], effect.plan["blob"]))
    for event in ledger.events("type = 'run.items' AND lane = ? ORDER BY seq", lane):
        if (event.data["repo"], event.data["recipe"]) == (repo, recipe):
            unchanged = event.data["unchanged"]
            history.settled.update((path, blob) for path, blob in unchanged if event.at > replaced_at.get(path, 0))
            history.failures.update(map(tuple, event.data["failed"]))
            history.tried.update(map(tuple, event.data["failed"] + event.data["unfinished"]))
    return history
