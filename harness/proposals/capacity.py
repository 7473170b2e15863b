"""Is there room in the queue? Asked before any model call, and reserved until the work lands."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from time import time
from typing import NamedTuple

from harness.declaration.config import Config
from harness.declaration.lane import GatedLane
from harness.errors import QueueFull, Skipped
from harness.formats.duration import DAY
from harness.formats.text import count, some
from harness.host import locks
from harness.host.state import new_id
from harness.ledger import proposals
from harness.ledger.events import Change, Report
from harness.ledger.progress import Meter, Wait
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy import backpressure
from harness.policy.backpressure import Claim
from harness.policy.digest import recipe_digest
from harness.policy.origin import is_grant
from harness.policy.states import ProposalState
from harness.proposals.rivals import Rivals

_POLL = 0.2
_FOR_A_TRY, _FOR_A_RUN = "try", "run"


class _Reservation(NamedTuple):
    lane: str
    is_for_a_try: bool
    """It ends soon, and comes to nothing if the try fails. Any other lasts as long as its run."""


class Capacity:
    """One run's claim on the queue."""

    def __init__(
        self, ledger: Ledger, lane: GatedLane, config: Config, is_scheduled: bool, rivals: Rivals, meter: Meter
    ) -> None:
        self._ledger, self._lane, self._config, self._is_scheduled = ledger, lane, config, is_scheduled
        self._rivals, self._meter = rivals, meter
        self._claims = ledger.state.lock("reserved", _kind(lane))
        self._held = 0
        self._freed = asyncio.Condition()
        self._line = asyncio.Lock()
        """First come, first served: a try that fails must not take the last place straight back."""

    def require_room(self) -> None:
        """Refuse unless there is room now, or may be when the tries of other runs have ended."""
        self._require_room(proposals.pending(self._ledger), sum(not one.is_for_a_try for one in self._reservations()))

    def has_room(self, besides: int) -> bool:
        return not self._shortage(self._reservations(), besides)

    async def another_place(self, stack: AsyncExitStack) -> bool:
        """Take one more place for as long as `stack` lasts, if there is one now."""
        has_one = await self._reserve(stack.enter_context(ExitStack()))
        self._held += has_one
        return has_one

    @asynccontextmanager
    async def place(self) -> AsyncIterator[None]:
        """Hold room for one proposal. While tries that may fail hold the last places, it waits for their end."""
        with ExitStack() as stack:
            async with self._line, self._freed:
                while not await self._reserve(stack):
                    if self._held:
                        await self._freed.wait()
                        continue
                    with self._meter.waiting_for(Wait.ROOM):
                        await asyncio.sleep(_POLL)
                self._held += 1
            try:
                yield
            finally:
                stack.close()
                self._held -= 1
                async with self._freed:
                    self._freed.notify_all()

    async def _reserve(self, stack: ExitStack) -> bool:
        async with locks.held(self._ledger.state.lock("queue")):
            reservations = self._reservations()
            if not self._shortage(reservations):
                purpose = _FOR_A_RUN if self._lane.lands_together else _FOR_A_TRY
                stack.enter_context(locks.claim(self._claims / f"{self._lane.name} {purpose} {new_id('c')}"))
                return True
            if not self._held and (lasting := self._shortage([one for one in reservations if not one.is_for_a_try])):
                raise lasting
        return False

    def _reservations(self) -> list[_Reservation]:
        names = map(str.split, locks.living_claims(self._claims))
        return [_Reservation(words[0], _FOR_A_TRY in words[1:]) for words in names]

    def _shortage(self, reservations: Sequence[_Reservation], besides: int = 0) -> QueueFull | None:
        """Return why the lane may not have one more place, `besides` some that it has yet to take, if it may not."""
        pending, kept_for = proposals.pending(self._ledger), Counter[str]()
        reserved = Counter(one.lane for one in reservations) + Counter({self._lane.name: besides})
        try:
            self._require_room(pending, reserved.total(), besides)
            kept_for = self._kept_for_others(pending, reserved)
            self._require_room(pending, reserved.total() + kept_for.total(), besides)
        except QueueFull as shortage:
            advice = "Clear some with `harness review`, or raise review.max_pending."
            kept = f"the queue is short of room, and what is left is kept for {some(kept_for)}. {advice}"
            return QueueFull(kept) if kept_for else shortage
        return None

    def _require_room(self, pending: Sequence[AnyProposal], taken: int, besides: int = 0) -> None:
        ledger, lane, config = self._ledger, self._lane, self._config
        if reason := full(lane, config, pending, taken, self._held + besides):
            raise QueueFull(reason)
        if reason := distrust(ledger, lane, config):
            raise Skipped(reason)
        if self._is_scheduled and (reason := over_pace(ledger, config, _alike(lane, pending), time(), taken)):
            raise QueueFull(reason)

    def _kept_for_others(self, pending: Sequence[AnyProposal], reserved: Counter[str]) -> Counter[str]:
        """Count the places of each lane whose claim comes before this lane's next."""
        held = reserved + Counter(proposal.lane for proposal in _alike(self._lane, pending))
        kept = Counter[str]()
        for rival, likely in self._rivals.tonight():
            lane = rival.lane
            wanted = min(likely - reserved[lane.name], lane.max_pending - held[lane.name])
            if wanted > 0 and not distrust(self._ledger, lane, self._config):
                own = Claim(self._rivals.own.weight, self._lane.priority, held[self._lane.name])
                kept[lane.name] = Claim(rival.weight, lane.priority, held[lane.name], wanted).places_before(own)
        return +kept


def _kind(lane: GatedLane) -> str:
    return Change.KIND if lane.makes_changes else Report.KIND


def _alike(lane: GatedLane, pending: Sequence[AnyProposal]) -> list[AnyProposal]:
    return [proposal for proposal in pending if _kind(lane) == proposal.content.KIND]


def full(
    lane: GatedLane, config: Config, pending: Sequence[AnyProposal], reserved: int = 0, reserved_by_it: int = 0
) -> str | None:
    alike = _alike(lane, pending)
    own = sum(proposal.lane == lane.name for proposal in alike)
    advice = "Clear some with `harness review`, or raise"
    if own + reserved_by_it >= lane.max_pending:
        return f"its queue is full, with {count(own, 'proposal')} pending. {advice} its max_pending."
    if len(alike) + reserved >= config.max_pending:
        making = f" and {reserved} being made" if reserved else ""
        return f"the queue is full, with {count(len(alike), _kind(lane))} pending{making}. {advice} review.max_pending."
    return None


def distrust(ledger: Ledger, lane: GatedLane, config: Config) -> str | None:
    if not (config.adaptive and proposals.may_have_rejections(ledger, lane.name)):
        return None
    recipe = recipe_digest(lane)
    by_decision: defaultdict[int, list[ProposalState]] = defaultdict(list)
    for proposal in proposals.since_resumed(ledger, lane.name):
        # To reject what another asked for says nothing of the lane.
        counts = proposal.content.recipe == recipe and not is_grant(proposal.content.origin)
        for fate in map(proposal.fate_of, proposal.content.items if counts else ()):
            by_decision[fate.seq].append(fate.state)
    newest_first = (states for _, states in sorted(by_decision.items(), reverse=True))
    was_taken = {ProposalState.ACCEPTED, ProposalState.UNDONE}
    if backpressure.is_distrusted(
        (sum(state in was_taken for state in states), states.count(ProposalState.REJECTED)) for states in newest_first
    ):
        return (
            f"it is paused: you rejected its work five times in a row. See why with `harness distill {lane.name}`, "
            f"then change its prompt, or run `harness resume {lane.name}`."
        )
    return None


def over_pace(
    ledger: Ledger, config: Config, pending: Sequence[AnyProposal], now: float, coming: int = 0
) -> str | None:
    if not (config.adaptive and pending):
        return None
    cleared = proposals.count_decided(ledger, since=now - backpressure.PACE_WINDOW)
    # A little under a day, so that last night's runs do not count against tonight's.
    tonight = proposals.count_landed(ledger, since=now - 0.75 * DAY)
    allowance = backpressure.nightly_allowance(cleared, proposals.first_landed_at(ledger), pending[0].landed_at, now)
    if allowance is None or tonight + coming < allowance:
        return None
    return (
        f"you cleared {count(cleared, 'proposal')} in two weeks and some still wait, "
        f"so a night adds at most {allowance}. Clear the queue, run the lane by hand, or set review.adaptive: false."
    )
