"""Events are never rewritten, so what an older release left unsaid is filled in as they are read."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from harness.ledger.events import UNSTATED_GOAL, Content, Decision, ProposedItem
from harness.policy.goals import AllPass, Goal, KeepGreen, Mend
from harness.policy.items import WHOLE_REPO
from harness.policy.states import ProposalState

C = TypeVar("C", bound=Content)
_AIMS = {ProposalState.ACCEPTING: ProposalState.ACCEPTED, ProposalState.UNDOING: ProposalState.UNDONE}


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


def decision(saved: Decision, state: ProposalState, before: Mapping[str, ProposalState]) -> Decision:
    """Return a decision or an intent with the fate of each part.

    In format 1, a decision was about the whole, except that `accept --only` rejected the rest.
    """
    if saved.fates is not None:
        return saved
    state = _AIMS.get(state, state)
    fates = dict.fromkeys(before, state)
    if state is ProposalState.ACCEPTED and saved.only:
        fates = {part: state if part in saved.only else ProposalState.REJECTED for part in before}
    elif state is ProposalState.UNDONE:
        fates = {part: state for part in before if before[part] is not ProposalState.REJECTED}
    return replace(saved, fates=fates)
