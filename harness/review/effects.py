"""The person's word on effects: say what became of one, or retract one."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager

from harness.errors import HarnessError
from harness.host import files, locks
from harness.host.capture import MASK
from harness.ledger import effects, proposals, runs
from harness.ledger.effects import EffectAttempt
from harness.ledger.events import ON_ACCEPT
from harness.ledger.journal import Journal
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.permission import Act
from harness.policy.states import Decider, EffectState, Topic
from harness.run import approval, effect
from harness.workspace import Workspace

_KNOWN = (EffectState.CONFIRMED, EffectState.FAILED)


class NoRetract(HarnessError):
    pass


def sending_for(ledger: Ledger, lane: str) -> AbstractAsyncContextManager[int]:
    """Held from a decision until all that it sends is on record, so that two cannot both find it unsent."""
    return locks.held(ledger.state.lock("sending", lane))


def settle(ledger: Ledger, run_id: str, verdict: EffectState, receipt: str | None) -> str:
    unknown = [attempt for attempt in effects.of_run(ledger, run_id) if attempt.state is EffectState.UNKNOWN]
    if not unknown:
        raise HarnessError(f"run {run_id} has no unknown effect, so there is nothing to settle.")
    for attempt in unknown:
        if receipt is not None:
            files.save(ledger.state.effect(attempt.id) / "receipt", receipt.encode(errors="replace"))
        attempt.move(ledger, verdict, "was settled by hand", Decider.PERSON)
    said = f"its {unknown[0].topic} is {verdict}, and the lane {unknown[0].lane} can run again"
    if proposal := unknown[0].plan.proposal:
        if unknown[0].topic is Topic.RETRACTION:
            return f"{said}. To finish the undo, run `harness undo {proposal}`"
        if effects.owed(ledger, proposals.get(ledger, proposal)):
            return f"{said}. To send what is left, run `harness accept {proposal}`"
    return said


def _require_known(attempts: Sequence[EffectAttempt]) -> None:
    if unknown := next((attempt for attempt in attempts if attempt.state not in _KNOWN), None):
        raise HarnessError(
            f"the {unknown.topic} of run {unknown.run} is {unknown.state}. {effect.how_to_settle(unknown)}"
        )


def sent_by_accept(ledger: Ledger, proposal: AnyProposal, parts: Sequence[str]) -> list[EffectAttempt]:
    """What the accept of these parts has sent, and still stands."""
    fate = proposal.fates[parts[0]]
    attempts = effects.of_proposal(ledger, proposal) if fate.decision.sends else []
    _require_known(attempts)
    return [attempt for attempt in effects.standing(attempts) if attempt.plan.accept == fate.seq]


def _sent_by_run(ledger: Ledger, run_id: str) -> list[EffectAttempt]:
    attempts = [attempt for attempt in effects.of_run(ledger, run_id) if not attempt.plan.proposal]
    _require_known(attempts)
    if left := effects.standing(attempts):
        return left
    if any(attempt.state is EffectState.CONFIRMED for attempt in attempts):
        raise HarnessError(f"the effect of run {run_id} is already retracted.")
    landed = runs.get(ledger, run_id).proposals
    advice = (
        f"To undo a decision, and what it sent, name its proposal: {', '.join(landed)}."
        if landed
        else "What a script did cannot be undone here."
    )
    raise HarnessError(f"run {run_id} has no confirmed effect to retract. {advice}")


def _receipt(ledger: Ledger, sent: EffectAttempt, secrets: list[str]) -> bytes:
    """What the effect printed. A secret in it was masked, and is put back if there is only one that it can be."""
    receipt, mask = files.read(ledger.state.effect(sent.id) / "receipt", 1_000_000), MASK.encode()
    if receipt.fault or (mask in receipt.data and len(secrets) != 1):
        raise HarnessError(f"the effect of run {sent.run} left no whole receipt. Retract it by hand.")
    return receipt.data.replace(mask, secrets[0].encode()) if secrets else receipt.data


async def retract_run(workspace: Workspace, ledger: Ledger, run_id: str) -> str:
    async with sending_for(ledger, runs.get(ledger, run_id).lane):
        await retract(workspace, ledger, _sent_by_run(ledger, run_id))
    return "its effect is retracted"


async def retract(workspace: Workspace, ledger: Ledger, sent: Sequence[EffectAttempt]) -> None:
    """The caller holds `sending_for`."""
    vault = workspace.vault()
    async with ledger.state.scratch() as folder:
        for one in sent:
            if one.plan.form:
                raise NoRetract("the form was sent, and harness cannot take a form back. Ask the site to.")
            act = Act.RETRACT_DELIVERY if one.plan.item == ON_ACCEPT else Act.RETRACT
            permit = approval.permit(workspace, ledger, workspace.lane(one.lane), act)
            if not (permit.effect and permit.effect.retract):
                raise NoRetract(f"the lane {one.lane} has no retract command, so harness cannot take its effect back.")
            if one.plan.command != permit.effect.command:
                raise HarnessError(
                    "the lane's effect has changed since that run, so its retract may not fit. Retract it by hand."
                )
            journal = Journal(ledger, one.run, one.lane)
            journal.vault = vault
            receipt = _receipt(ledger, one, [vault.reveal(name) for name in set(permit.effect.secrets.values())])
            about = effect.About(retracts=one.id, proposal=one.plan.proposal, variables=one.plan.variables)
            result = await effect.send(permit, journal, folder, receipt, about)
            if result.state is EffectState.UNKNOWN:
                raise HarnessError(f"the retraction is unknown: it {result.reason}. {effect.how_to_settle(result)}")
            if result.state is EffectState.FAILED:
                raise HarnessError(f"the retraction sent nothing, and can be tried again: it {result.reason}")
