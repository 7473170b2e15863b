"""Ask a lane's `on_accept.status` what has become of something that it delivered."""

from harness.errors import HarnessError
from harness.formats.text import lossy
from harness.host import files
from harness.ledger.effects import EffectAttempt
from harness.policy.states import DeliveryStatus
from harness.run import on_host
from harness.run.context import RunContext

_LONGEST_RECEIPT = 1_000_000


async def ask(run: RunContext, sent: EffectAttempt) -> DeliveryStatus | None:
    """Return the command's answer. Without one the run goes on, since a forge that is down must not cost the night."""
    lane, journal = run.cleared.lane, run.journal
    assert lane.on_accept and lane.on_accept.status
    receipt = files.read(journal.ledger.state.effect(sent.id) / "receipt", _LONGEST_RECEIPT).data
    try:
        finished = await on_host.run(
            run.cleared,
            journal,
            lane.on_accept.status,
            folder=run.folder,
            variables={**sent.plan.variables, **on_host.secret_variables(journal, lane.on_accept.secrets, "status")},
            timeout=min(lane.budget.command_time, lane.budget.time),
            stdin=receipt,
        )
    except HarnessError as error:
        fault = str(error)
    else:
        if finished.code == 0 and (word := lossy(finished.stdout).strip()) in list(DeliveryStatus):
            return DeliveryStatus(word)
        fault = f"on_accept.status {finished.brief}"
    journal.tell("note", f"What became of {sent.plan.proposal} is not known", fault)
    run.options.progress(f"what became of {sent.plan.proposal} is not known: {fault}")
    return None
