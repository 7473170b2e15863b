"""The end of the night, by which a scheduled run has left the model."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from math import inf
from time import time

from harness.declaration.config import Config
from harness.errors import Cause, Skipped
from harness.host.deadline import Deadline
from harness.policy import slots
from harness.policy.launch import Cleared

_CLEARING_UP = 2
"""A run needs these seconds to write its proposal, record its end and exit."""


class NightOver(Skipped):
    cause = Cause.NIGHT_OVER


def ended(config: Config) -> str:
    return f"the night ended at {config.night_ends:%H:%M}"


def curfew_for(cleared: Cleared, is_scheduled: bool) -> float:
    """Return the time by which the run must have judged its work."""
    lane, config = cleared.lane, cleared.config
    if not (is_scheduled and lane.schedule and lane.models and config.night_ends):
        return inf
    return slots.end_of_night(lane.schedule, config.night_ends, config.zone, time()) - _CLEARING_UP


@asynccontextmanager
async def before(curfew: float, config: Config, step: str) -> AsyncIterator[None]:
    """Skip the run if the night ends before a step that leads up to the work does."""
    if (deadline := Deadline(curfew=curfew)).left > 0:
        try:
            async with deadline.enforced():
                yield
                return
        except TimeoutError:
            if deadline.left > 0:
                raise
    raise NightOver(f"{ended(config)}, before {step}.")
