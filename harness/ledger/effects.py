"""Effects and their retractions, as the ledger tells them."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from harness.errors import Outcome
from harness.ledger.events import ON_ACCEPT, Decision, EffectMoved, EffectPlanned, ProcessStarted
from harness.ledger.places import Moves
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import Decider, EffectState, ProposalState, Topic

TOPICS = (Topic.EFFECT, Topic.RETRACTION)
_PRESUMED_SPAN = 30
"""Seconds, for a program whose end is not on record."""


class EffectAttempt(Struct, frozen=True):
    topic: Topic
    id: str
    lane: str
    run: str
    plan: EffectPlanned
    state: EffectState = EffectState.PREPARED
    reason: str = ""
    seq: int = 0

    @property
    def account(self) -> str:
        """Say what became of it, to follow "the" or "its"."""
        sender = "form" if self.plan.form else "command" if self.topic is Topic.EFFECT else "retraction"
        return f"{sender} {self.reason.rstrip('.')}"

    def prepare(self, ledger: Ledger) -> None:
        ledger.append(self.plan, self.id, self.lane, self.run, (self.topic, EffectState.PREPARED))

    def move(self, ledger: Ledger, state: EffectState, reason: str = "", by: Decider | None = None) -> "EffectAttempt":
        ledger.append(EffectMoved(reason, by), self.id, self.lane, self.run, (self.topic, state))
        return replace(self, state=state, reason=reason)


def _select(ledger: Ledger, topic: Topic, condition: str, *parameters: object) -> list[EffectAttempt]:
    return [
        EffectAttempt(
            topic,
            first.subject,
            first.lane,
            first.run,
            first.read(EffectPlanned),
            EffectState(str(last.state)),
            last.read(EffectMoved).reason,
            first.seq,
        )
        for first, last in ledger.heads(topic, condition, *parameters)
    ]


def in_state(ledger: Ledger, state: EffectState) -> list[EffectAttempt]:
    return [attempt for topic in TOPICS for attempt in _select(ledger, topic, "h.state = ?", state)]


def of_run(ledger: Ledger, run_id: str) -> list[EffectAttempt]:
    of_it = "h.subject IN (SELECT subject FROM events WHERE run = ?) ORDER BY +h.first"
    return [attempt for topic in TOPICS for attempt in _select(ledger, topic, of_it, run_id)]


def confirmed(ledger: Ledger, lane: str) -> list[EffectAttempt]:
    return _select(ledger, Topic.EFFECT, "h.lane = ? AND +h.state = ?", lane, EffectState.CONFIRMED)


def of_proposal(ledger: Ledger, proposal: AnyProposal) -> list[EffectAttempt]:
    """What its accepts have sent, and the retractions of that."""
    of_it = "h.lane = ? AND json_extract(a.data, '$.proposal') = ? ORDER BY h.first"
    return [attempt for topic in TOPICS for attempt in _select(ledger, topic, of_it, proposal.lane, proposal.id)]


def behind(ledger: Ledger, proposal: AnyProposal) -> list[EffectAttempt]:
    """What its run and its accepts have sent of it, and the retractions of that."""
    of_its_runs = "SELECT subject FROM events WHERE run IN (SELECT run FROM events WHERE subject = ? AND run != '')"
    condition = f"h.subject IN ({of_its_runs}) ORDER BY +h.first"
    if not (attempts := _select(ledger, Topic.EFFECT, condition, proposal.id)):
        return []
    first, moves = proposal.revisions[0].content, Moves(ledger)
    its_own = {(first.repo, item.id, item.version) for item in first.items if not item.is_held}
    sent = [
        one
        for one in attempts
        if one.plan.proposal == proposal.id
        or (not one.plan.proposal and (moves.repo(one.seq, one.plan.repo), one.plan.item, one.plan.version) in its_own)
    ]
    ids = {one.id for one in sent}
    retractions = _select(ledger, Topic.RETRACTION, condition, proposal.id)
    return sent + [one for one in retractions if one.plan.retracts in ids]


def standing(attempts: Iterable[EffectAttempt]) -> list[EffectAttempt]:
    """The effects that were sent, and have not been taken back."""
    done = [attempt for attempt in attempts if attempt.state is EffectState.CONFIRMED]
    retracted = {attempt.plan.retracts for attempt in done}
    return [attempt for attempt in done if attempt.topic is Topic.EFFECT and attempt.id not in retracted]


def standing_payloads(ledger: Ledger, lane: str) -> set[str]:
    attempts = [attempt for topic in TOPICS for attempt in _select(ledger, topic, "h.lane = ?", lane)]
    return {attempt.plan.payload for attempt in standing(attempts) if attempt.plan.item != ON_ACCEPT}


class Owed(NamedTuple):
    """Something that an accept has to send, and certainly has not."""

    accept: int
    """The number of its event."""
    decision: Decision
    item: str


def owed(ledger: Ledger, proposal: AnyProposal) -> list[Owed]:
    fates = (fate for fate in proposal.fates.values() if fate.state is ProposalState.ACCEPTED)
    if not (accepts := {fate.seq: fate.decision for fate in fates if fate.decision.sends}):
        return []
    attempts = (one for one in of_proposal(ledger, proposal) if one.state is not EffectState.FAILED)
    begun = {(attempt.plan.accept, attempt.plan.item) for attempt in attempts}
    return [
        Owed(seq, decision, item)
        for seq, decision in sorted(accepts.items())
        for item in decision.sends
        if (seq, item) not in begun
    ]


class Span(NamedTuple):
    lane: str
    start: float
    end: float


def spans_on_the_host(ledger: Ledger) -> list[Span]:
    """When each script, effect and guard was at work.

    A process is recorded just after it has started. An effect counts from its submission, in case a kill came between.
    """
    before = "SELECT max(at) FROM events WHERE run = p.run AND seq < p.seq"
    ends = "state IS NOT NULL AND type NOT LIKE 'proposal.%'"
    closing = f"SELECT min(seq) FROM events WHERE run = p.run AND seq > p.seq AND {ends}"
    query = f"SELECT p.lane, p.at, ({before}), z.at, z.state FROM events p LEFT JOIN events z ON z.seq = ({closing}) "
    spans = []
    starts = ProcessStarted.TYPE, f"{Topic.EFFECT}.{EffectState.SUBMITTED}"
    for lane, at, earlier, end, state in ledger.query(query + "WHERE p.type IN (?, ?)", *starts):
        if state in (None, Outcome.INTERRUPTED, EffectState.UNKNOWN):  # A death is recorded only when it is noticed.
            end = min(end or at + _PRESUMED_SPAN, at + _PRESUMED_SPAN)
        spans.append(Span(lane, max(earlier, at - 1), end))
    return spans
