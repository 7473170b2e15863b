"""Events are never rewritten, so what an older release left unsaid is filled in as they are read."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from harness.ledger.events import UNSTATED_GOAL, Content, Decision, ProposedItem
from harness.policy.goals import AllPass, Goal, KeepGreen, Mend
from harness.policy.items import WHOLE_REPO
from harness.policy.states import ProposalState

C = TypeVar("C", bound=Content)


def content(saved: C) -> C:
    """Return a proposal's content as today's release would have stored it."""
    saved = _with_evidence(saved)
    if all(item.goal is not UNSTATED_GOAL for item in saved.items):
        return saved
    return replace(saved, items=[replace(item, goal=_goal_of(item)) for item in saved.items])


def _goal_of(item: ProposedItem) -> Goal:
    if item.tests:
        return Mend(item.id, item.tests)
    return KeepGreen() if item.text else AllPass()


def _with_evidence(saved: C) -> C:
    """In format 1, evidence went by position, an item's id was its input, and an agent's one item had no id."""
    if all(item.evidence for item in saved.items):
        return saved
    items = [
        replace(item, id=item.id or WHOLE_REPO, evidence=str(number), input=item.id)
        for number, item in enumerate(saved.items)
    ]
    # Each item was judged alone.
    return replace(saved, items=items, judged_whole=len(items) == 1)


def fates(state: ProposalState, decision: Decision, before: Mapping[str, ProposalState]) -> dict[str, ProposalState]:
    """In format 1, a decision was about the whole, but that `accept --only` rejected the rest."""
    if state is ProposalState.ACCEPTED and decision.only:
        return {part: state if part in decision.only else ProposalState.REJECTED for part in before}
    if state is ProposalState.UNDONE:
        return {part: state for part in before if before[part] is not ProposalState.REJECTED}
    return dict.fromkeys(before, state)
