"""Send a run's outputs through its lane's effect, each payload once, and nothing after one has gone wrong."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from harness.declaration.lane import Effect
from harness.errors import HarnessError, Outcome, Refused, Skipped
from harness.gates.candidate import Work
from harness.ledger import effects
from harness.ledger.events import ON_ACCEPT
from harness.policy.digest import digest
from harness.policy.permission import Act, for_origin
from harness.policy.states import EffectState
from harness.run import approval, effect, guard
from harness.run.context import RunContext
from harness.work.site import Site
from harness.workspace import Workspace


class EffectStopped(HarnessError):
    """An effect was refused, failed, or may have happened. Nothing more is sent."""

    def __init__(self, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.outcome = outcome


class Delivery(NamedTuple):
    sent: Sequence[Work]
    held: Sequence[Work]
    """These wait for the person's accept."""
    stopped_at: Work | None = None


class Sender:
    def __init__(self, run: RunContext, site: Site) -> None:
        self.repeats: set[str] = set()
        """An effect has sent the output of these items before."""
        self._run, self._site = run, site
        self._stopped: EffectStopped | None = None

    def raise_if_stopped(self) -> None:
        if self._stopped:
            raise self._stopped

    async def deliver(self, declared: Effect, works: Sequence[Work], origin: str | None) -> Delivery:
        """A stop is not raised here, so that what went out before it can be shown first."""
        self.raise_if_stopped()
        sent, held = list[Work](), list[Work]()
        attempts = effects.confirmed(self._site.ledger, self._site.lane.name)
        before = {attempt.plan.payload for attempt in attempts if attempt.plan.item != ON_ACCEPT}
        try:
            for work in works:
                if digest(work.subject.output) in before:
                    self.repeats.add(work.item.id)
                elif await self._send(declared, work, origin):
                    before.add(digest(work.subject.output))
                    sent.append(work)
                else:
                    held.append(work)
        except EffectStopped as error:
            self._stopped = error
            return Delivery(sent, held, work)
        return Delivery(sent, held)

    async def _send(self, declared: Effect, work: Work, origin: str | None) -> bool:
        """Send one output. Return False if a rule, its origin or the guard leaves that to the person."""
        run, payload = self._run, work.subject.output
        about = effect.About(self._site.area.repo_name, work.item.id, work.item.version)
        # A rule that the person has made since the run began holds too.
        source = replace(run.cleared.source, config=Workspace(run.workspace.root).document)
        try:
            permit = approval.permit(run.workspace, self._site.ledger, source, Act.RUN, declared.command)
            permit = await guard.consult(for_origin(permit, origin), run.journal, payload, about)
            if permit.waits_for_accept:
                return False
            effect.require_none_unknown(self._site.ledger, self._site.lane.name)  # An accept may have left one.
            attempt = await effect.send(permit, run.journal, run.folder, payload, about)
        except (Refused, Skipped) as refusal:
            raise EffectStopped(refusal.outcome, str(refusal)) from None
        sender = "form" if declared.form else "effect"
        if attempt.state is EffectState.UNKNOWN:
            raise EffectStopped(Outcome.UNKNOWN, f"the {sender} {attempt.reason}. {effect.how_to_settle(attempt)}")
        if attempt.state is EffectState.FAILED:
            raise EffectStopped(Outcome.FAILED, f"the {sender} sent nothing: it {attempt.reason}")
        return True
