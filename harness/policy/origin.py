"""Whose intent a run or an item was: the person's, a timer's, or that of the grant with this name."""

PERSON, TIMER = "person", "timer"
OWN = (PERSON, TIMER)
"""No grant may have these names."""


def is_grant(origin: str | None) -> bool:
    return origin is not None and origin not in OWN


def described(origin: str) -> str:
    """Return the words with which review names an origin."""
    return {PERSON: "begun by you", TIMER: "begun by a timer"}.get(
        origin, f"asked for by the grant {origin}, not by you"
    )
