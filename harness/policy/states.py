"""Outcomes and state machines, as tables."""

from collections.abc import Iterable
from enum import StrEnum

from harness.errors import Outcome

EXIT_CODES: dict[Outcome, int | None] = {
    Outcome.PROPOSED: 0,
    Outcome.NO_CHANGE: 0,
    Outcome.SUCCEEDED: 0,
    Outcome.GATE_FAILED: 1,
    Outcome.FAILED: 1,
    Outcome.UNKNOWN: 1,
    Outcome.SKIPPED: 75,
    Outcome.REFUSED: 78,
    Outcome.TIMED_OUT: 124,
    Outcome.STOPPED: 143,
    Outcome.INTERRUPTED: None,
}
FAILURES = frozenset(
    {Outcome.GATE_FAILED, Outcome.FAILED, Outcome.REFUSED, Outcome.TIMED_OUT, Outcome.INTERRUPTED, Outcome.UNKNOWN}
)
NOTHING_SENT = 69
"""The exit code by which an effect says that it certainly did not happen."""


class Topic(StrEnum):
    """The things that have a state."""

    RUN = "run"
    PROPOSAL = "proposal"
    EFFECT = "effect"
    RETRACTION = "retraction"


class RunState(StrEnum):
    """A run's state until it has an `Outcome`."""

    RUNNING = "running"


class ProposalState(StrEnum):
    """Of a proposal, and of each item in it. The first five are in the order in which items speak for the whole."""

    PENDING = "pending"
    ACCEPTED = "accepted"
    UNDONE = "undone"
    REJECTED = "rejected"
    SUPERSEDED = "superseded"
    DROPPED = "dropped"
    # These are recorded before git or a file is touched, so that after a crash the next command knows what to look for.
    LANDING = "landing"
    ACCEPTING = "accepting"
    UNDOING = "undoing"


class EffectState(StrEnum):
    PREPARED = "prepared"
    SUBMITTED = "submitted"
    CONFIRMED = "confirmed"
    FAILED = "failed"
    UNKNOWN = "unknown"


class GateStatus(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    ERROR = "error"
    """The gate's own: it says nothing of the candidate, and blocks too."""


class ItemStatus(StrEnum):
    """What one run made of an item."""

    PASSED = "passed"
    UNCHANGED = "unchanged"
    GATE_FAILED = "gate_failed"
    FAILED = "failed"
    UNFINISHED = "unfinished"
    """Through no fault of its own, so it does not count towards parking."""


class Decider(StrEnum):
    PERSON = "person"
    GIT = "git"
    """The harness noticed what had been done with plain git."""
    FORGE = "forge"
    """Someone closed the pull request that delivered it."""


class DeliveryStatus(StrEnum):
    """What a lane's `on_accept.status` prints."""

    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


_P, _E = ProposalState, EffectState
UNDER_WAY = (_P.LANDING, _P.ACCEPTING, _P.UNDOING)
_AT_REST = {_P.PENDING, _P.ACCEPTED, _P.UNDONE, _P.REJECTED, _P.SUPERSEDED}
_EFFECT_MOVES: dict[str | None, set[str]] = {
    None: {_E.PREPARED},
    _E.PREPARED: {_E.SUBMITTED, _E.FAILED},
    _E.SUBMITTED: {_E.CONFIRMED, _E.FAILED, _E.UNKNOWN},
    _E.UNKNOWN: {_E.CONFIRMED, _E.FAILED},
}
# The ledger refuses any other move.
MOVES: dict[Topic, dict[str | None, set[str]]] = {
    Topic.RUN: {None: {RunState.RUNNING}, RunState.RUNNING: set(Outcome)},
    Topic.PROPOSAL: {
        None: {_P.LANDING},
        _P.LANDING: {_P.PENDING, _P.DROPPED},
        _P.PENDING: {*_AT_REST, _P.ACCEPTING, _P.UNDOING},
        _P.ACCEPTING: {*_AT_REST},
        _P.ACCEPTED: {*_AT_REST, _P.ACCEPTING, _P.UNDOING},
        _P.UNDOING: {_P.PENDING, _P.ACCEPTED, _P.UNDONE},
        _P.UNDONE: {_P.PENDING, _P.ACCEPTING, _P.ACCEPTED, _P.UNDONE},
        _P.REJECTED: {_P.PENDING, _P.ACCEPTING, _P.ACCEPTED, _P.REJECTED},
        _P.SUPERSEDED: {_P.ACCEPTING, _P.ACCEPTED, _P.REJECTED},
    },
    Topic.EFFECT: _EFFECT_MOVES,
    Topic.RETRACTION: _EFFECT_MOVES,
}


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return max(outcomes, key=list(Outcome).index)


def overall(states: Iterable[ProposalState]) -> ProposalState:
    """A whole is pending while any part is, then accepted if any part was, and so on."""
    return min(set(states), key=list(ProposalState).index)


def effect_state(exit_code: int | None) -> EffectState:
    return _E.CONFIRMED if exit_code == 0 else _E.FAILED if exit_code == NOTHING_SENT else _E.UNKNOWN
