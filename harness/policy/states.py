"""Outcomes and state machines, as tables."""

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

_EFFECT_MOVES: dict[str | None, set[str]] = {
    None: {"prepared"},
    "prepared": {"submitted", "failed"},
    "submitted": {"confirmed", "failed", "unknown"},
    "unknown": {"confirmed", "failed"},
}

# The ledger refuses any other move. A state in -ing is written before git or a file is touched, so that after a
# crash the next command knows what to look for.
MOVES: dict[str, dict[str | None, set[str]]] = {
    "run": {None: {"running"}, "running": set(Outcome)},
    "proposal": {
        None: {"landing"},
        "landing": {"pending", "dropped"},
        "pending": {"accepting", "accepted", "rejected", "superseded"},
        "accepting": {"accepted", "pending"},
        "accepted": {"undoing", "undone"},
        "undoing": {"undone", "accepted"},
        "rejected": {"pending", "accepted"},
        "superseded": {"accepting", "accepted", "rejected"},
    },
    "effect": _EFFECT_MOVES,
    "retraction": _EFFECT_MOVES,
}


def worst(outcomes: list[Outcome]) -> Outcome:
    return max(outcomes, key=list(Outcome).index)


def effect_state(exit_code: int | None) -> str:
    return "confirmed" if exit_code == 0 else "failed" if exit_code == NOTHING_SENT else "unknown"
