"""The person's word on effects: say what became of one, or retract one."""

from harness.errors import HarnessError
from harness.host import files, locks
from harness.host.capture import MASK
from harness.ledger import effects, runs
from harness.ledger.effects import Sending
from harness.ledger.journal import Journal
from harness.ledger.store import Ledger
from harness.run import effect
from harness.workspace import Workspace


def settle(ledger: Ledger, run_id: str, verdict: str, receipt: str | None) -> str:
    unknown = [sending for sending in effects.of_run(ledger, run_id) if sending.state == "unknown"]
    if not unknown:
        raise HarnessError(f"run {run_id} has no unknown effect, so there is nothing to settle.")
    for sending in unknown:
        if receipt is not None:
            files.save(ledger.state.effect(sending.id) / "receipt", receipt.encode(errors="replace"))
        sending.move(ledger, verdict, by="person", reason="was settled by hand")
    return f"its {unknown[0].topic} is {verdict}, and the lane {unknown[0].lane} can run again"


def _to_retract(ledger: Ledger, run_id: str) -> list[Sending]:
    sendings = effects.of_run(ledger, run_id)
    if unknown := next((sending for sending in sendings if sending.state not in ("confirmed", "failed")), None):
        raise HarnessError(f"the {unknown.topic} of run {run_id} is {unknown.state}. {effect.how_to_settle(unknown)}")
    confirmed = [sending for sending in sendings if sending.state == "confirmed"]
    retracted = {sending.plan.get("retracts") for sending in confirmed}
    if left := [sending for sending in confirmed if sending.topic == "effect" and sending.id not in retracted]:
        return left
    if confirmed:
        raise HarnessError(f"the effect of run {run_id} is already retracted.")
    landed = runs.get(ledger, run_id).proposals
    advice = (
        f"To undo a decision, name its proposal: {', '.join(landed)}."
        if landed
        else "What a script did cannot be undone here."
    )
    raise HarnessError(f"run {run_id} has no confirmed effect to retract. {advice}")


def _receipt(ledger: Ledger, sent: Sending, secrets: list[str]) -> bytes:
    """What the effect printed. A secret in it was masked, and is put back if there is only one that it can be."""
    receipt, mask = files.read(ledger.state.effect(sent.id) / "receipt", 1_000_000), MASK.encode()
    if receipt.fault or (mask in receipt.data and len(secrets) != 1):
        raise HarnessError(f"the effect of run {sent.run} left no whole receipt. Retract it by hand.")
    return receipt.data.replace(mask, secrets[0].encode()) if secrets else receipt.data


async def retract(workspace: Workspace, ledger: Ledger, run_id: str) -> str:
    async with locks.held(ledger.state.lock("retraction")), ledger.state.scratch() as folder:
        sent = _to_retract(ledger, run_id)
        cleared = workspace.cleared(sent[0].lane)
        declared = cleared.lane.effect
        if not (declared and declared.retract):
            raise HarnessError(
                f"the lane {cleared.lane.name} has no retract command, so harness cannot take its effect back."
            )
        journal, vault = Journal(ledger, run_id, cleared.lane.name), workspace.vault()
        journal.mask = vault.mask
        for one in sent:
            if one.plan["command"] != declared.command:
                raise HarnessError(
                    "the lane's effect has changed since that run, so its retract may not fit. Retract it by hand."
                )
            receipt = _receipt(ledger, one, [vault.reveal(name) for name in set(declared.secrets.values())])
            result = await effect.send(
                cleared, journal, vault, folder, "retraction", declared.retract, receipt, {"retracts": one.id}
            )
            if result.state == "unknown":
                raise HarnessError(
                    f"the retraction is unknown: it {result.result['reason']}. {effect.how_to_settle(result)}"
                )
            if result.state == "failed":
                raise HarnessError(f"the retraction sent nothing, and can be tried again: it {result.result['reason']}")
    return "its effect is retracted"
