"""What has been sent of a proposal, by its run or by an accept."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from harness.formats.text import lossy, one_line
from harness.host import files
from harness.ledger import effects
from harness.ledger.effects import EffectAttempt
from harness.ledger.events import ON_ACCEPT
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import EffectState, Topic
from harness.run.effect import how_to_settle


class Whereabouts(StrEnum):
    """The one that most needs the person comes first."""

    UNKNOWN = "perhaps sent"
    UNDER_WAY = "being sent"
    PERHAPS_RETRACTED = "perhaps retracted"
    SENT = "sent"
    NOT_SENT = "not sent"
    RETRACTED = "retracted"


_OF_AN_EFFECT = {
    EffectState.CONFIRMED: Whereabouts.SENT,
    EffectState.FAILED: Whereabouts.NOT_SENT,
    EffectState.UNKNOWN: Whereabouts.UNKNOWN,
}


class Sending(NamedTuple):
    state: Whereabouts
    text: str
    receipt: str
    cause: str
    """Why it is not confirmed. It may hold a site's words or a program's, which `text` does not."""


def _latest(ledger: Ledger, proposal: AnyProposal) -> list[tuple[EffectAttempt, Whereabouts]]:
    """Return each effect, but for a failed one that was tried again."""
    attempts = effects.behind(ledger, proposal)
    retractions = {one.plan.retracts: one.state for one in attempts if one.state is not EffectState.FAILED}
    sent = [one for one in attempts if one.topic is Topic.EFFECT]
    last = {one.plan.item: one for one in sent}

    def whereabouts(one: EffectAttempt) -> Whereabouts:
        if retraction := retractions.get(one.id):
            return Whereabouts.RETRACTED if retraction is EffectState.CONFIRMED else Whereabouts.PERHAPS_RETRACTED
        return _OF_AN_EFFECT.get(one.state, Whereabouts.UNDER_WAY)

    return [
        (one, whereabouts(one)) for one in sent if one.state is not EffectState.FAILED or last[one.plan.item] is one
    ]


def in_brief(ledger: Ledger, listed: Iterable[AnyProposal]) -> dict[str, Whereabouts]:
    """Return a word for each proposal of which anything was sent, or tried."""
    found = {one.id: [state for _, state in _latest(ledger, one)] for one in listed}
    return {its_id: min(states, key=list(Whereabouts).index) for its_id, states in found.items() if states}


def of(ledger: Ledger, proposal: AnyProposal) -> list[Sending]:
    return [
        Sending(
            state,
            _sentence(proposal, one, state),
            one_line(receipt(ledger, one), 500) if one.state is EffectState.CONFIRMED else "",
            one_line(f"The {one.account}.", 600) if state in (Whereabouts.UNKNOWN, Whereabouts.NOT_SENT) else "",
        )
        for one, state in _latest(ledger, proposal)
    ]


def receipt(ledger: Ledger, attempt: EffectAttempt) -> str:
    return lossy(files.read(ledger.state.effect(attempt.id) / "receipt", 1_000_000).data).strip()


def _sentence(proposal: AnyProposal, attempt: EffectAttempt, state: Whereabouts) -> str:
    is_whole = attempt.plan.item == ON_ACCEPT or len(proposal.content.items) == 1
    what = f"This {proposal.content.noun}" if is_whole else one_line(attempt.plan.item)
    by = "your accept" if attempt.plan.proposal else "its run"
    match state:
        case Whereabouts.SENT if not attempt.plan.proposal:
            retract = "" if attempt.plan.form else f" To retract it, run `harness undo {attempt.run}`."
            return f"{what} was already sent, by its run. Rejecting it does not take that back.{retract}"
        case Whereabouts.SENT:
            return f"{what} was sent, by {by}."
        case Whereabouts.RETRACTED:
            return f"{what} was sent, by {by}, and then retracted."
        case Whereabouts.PERHAPS_RETRACTED:
            return f"{what} was sent, by {by}, and its retraction is not confirmed. See `harness status`."
        case Whereabouts.NOT_SENT:
            return f"{what} was not sent."
        case Whereabouts.UNKNOWN:
            return f"{what} may or may not have arrived. {how_to_settle(attempt)}"
    return f"{what} is being sent, by {by}."
