"""What a grant allows. What it does not name is refused."""

from harness.declaration.config import Config, Grant, Right
from harness.declaration.lane import Lane
from harness.errors import Refused
from harness.policy.items import Limits


def named(config: Config, name: str) -> Grant:
    if name not in config.grants:
        raise Refused(f'there is no grant "{name}". The person gives one under `grants` in harness.yaml.')
    return config.grants[name]


def ends_at(config: Config, grant: Grant) -> float | None:
    expires = grant.expires
    return expires.replace(tzinfo=expires.tzinfo or config.zone).timestamp() if expires else None


def in_force(config: Config, name: str, now: float) -> Grant:
    grant = named(config, name)
    if (end := ends_at(config, grant)) is not None and now >= end:
        raise Refused(f'the grant "{name}" has expired.')
    return grant


def require_right(grant: Grant, right: Right) -> None:
    if right not in grant.may:
        raise Refused(f'the grant "{grant.name}" may not {right}.')


def require_lane(grant: Grant, lane: str) -> None:
    """The words are the same whether or not there is such a lane."""
    if lane not in grant.lanes:
        raise Refused(f'the grant "{grant.name}" is only for {", ".join(grant.lanes)}.')


def narrowest(grant: Grant, lane: Lane, tokens: int | None, time: float | None) -> Limits:
    """Return what one ask may use, if it asks for these amounts."""
    return Limits(
        min(amount for amount in (lane.budget.tokens, grant.budget.tokens, tokens) if amount is not None),
        min(amount for amount in (lane.budget.time, grant.budget.time, time) if amount is not None),
    )
