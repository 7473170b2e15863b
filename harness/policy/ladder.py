"""Choose how widely to look at a failing test next, by what each step has mended for the time that it took."""

from collections import Counter
from collections.abc import Collection, Sequence
from enum import StrEnum
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

REMEMBERED = 500
"""Older tries are forgotten, so a step that did not pay gets another chance now and then."""


class Step(StrEnum):
    ONE = "one"
    """The model is shown one definition."""
    SEVERAL = "several"
    AGENT = "agent"


class Tried(NamedTuple):
    step: Step
    seconds: float
    has_passed: bool


# What a repair is taken to cost before the record says, in tries of one definition. A small window is the mark of a
# small model or a slow machine, for which a wide view is dear and seldom helps.
_FIRST_ESTIMATE = {Step.ONE: 3, Step.SEVERAL: 3, Step.AGENT: 10}
_FIRST_ESTIMATE_IF_SMALL = {Step.ONE: 3, Step.SEVERAL: 15, Step.AGENT: 60}
_LEAST_SECONDS = {Step.ONE: 1, Step.SEVERAL: 2, Step.AGENT: 6}
"""However fast the model fails, a try also costs a checkout and a run of the tests."""


def next_step(steps: Sequence[Step], taken: Counter[Step], record: Collection[Tried], favours_width: bool) -> Step:
    """Return which of `steps` an item gets next. Each try that it has `taken` of a step lowers the hope in that one.

    An item skips a step only for one that has mended something before. `favours_width` sets the first estimates.
    """
    costs = {step: [max(one.seconds, _LEAST_SECONDS[step]) for one in record if one.step is step] for step in Step}
    mended = Counter(one.step for one in record if one.has_passed)
    unit = fmean(costs[Step.ONE] or [1])
    estimate = _FIRST_ESTIMATE if favours_width else _FIRST_ESTIMATE_IF_SMALL

    def hope(step: Step) -> float:
        repairs_a_second = (mended[step] + 1) / (sum(costs[step]) + estimate[step] * unit)
        return repairs_a_second / (taken[step] + 1)

    within_reach = [steps[0], *(step for below, step in pairwise(steps) if taken[below] or mended[step])]
    return max(within_reach, key=hope)
