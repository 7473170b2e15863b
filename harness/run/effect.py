"""Effects: written down before they start, sent at most once, and never guessed at."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.declaration import commands
from harness.declaration.commands import Command
from harness.errors import Refused, Skipped
from harness.host import files
from harness.host.process import CannotStart, Finished
from harness.host.sandbox import start_fault
from harness.host.secrets import Vault
from harness.host.state import new_id
from harness.ledger import effects
from harness.ledger.effects import Sending
from harness.ledger.journal import Journal
from harness.ledger.store import Ledger
from harness.policy.digest import digest
from harness.policy.launch import Cleared
from harness.policy.states import effect_state
from harness.run import on_host


def require_none_unknown(ledger: Ledger, lane: str) -> None:
    for sending in effects.in_state(ledger, "unknown"):
        if sending.lane == lane:
            raise Skipped(f"the {sending.topic} of run {sending.run} is unknown. {how_to_settle(sending)}")


def how_to_settle(sending: Sending) -> str:
    return f"Find out whether it happened, then run `harness settle {sending.run} confirmed` (or `failed`)."


def _never_started(command: Command, finished: Finished) -> str | None:
    """The shell's words, if it had one program to start and could not. With more, one may have run."""
    if not isinstance(command, str) or re.search(r"[;&|(`\n]", command.strip()):
        return None
    fault = start_fault(finished)
    return fault if fault and f": {command.split()[0]}: " in fault else None


async def send(
    cleared: Cleared,
    journal: Journal,
    vault: Vault,
    folder: Path,
    topic: str,
    command: Command,
    payload: bytes,
    facts: Mapping[str, Any],
) -> Sending:
    """`topic` is `effect` or `retraction`. `folder` is the scratch folder whose life marks ours."""
    ledger, lane = journal.ledger, cleared.lane
    if edited := set(on_host.edited_programs(cleared)) - set(commands.programs(command)):
        raise Refused(
            f"{min(edited)} was edited during the run, so the effect was not sent. Run `harness approve {lane.name}`."
        )
    secrets = on_host.secret_variables(vault, journal, lane.effect.secrets if lane.effect else {}, topic)
    plan = {**facts, "command": command, "payload": digest(payload), "owner": folder.name}
    sending = Sending(topic, new_id("e"), lane.name, journal.run_id, "prepared", plan, {})
    files.save(ledger.state.effect(sending.id) / "payload", payload)
    sending.move(ledger, "prepared", **plan)
    sending.move(ledger, "submitted")
    state, reason = "unknown", "was cut short"
    try:
        timeout = min(lane.budget.command_time, lane.budget.time)
        finished = await on_host.run(
            cleared, journal, vault, command, folder=folder, secrets=secrets, timeout=timeout, stdin=payload
        )
        if finished.code == 0 and not finished.is_cut:
            files.save(ledger.state.effect(sending.id) / "receipt", finished.stdout)
        state, reason = effect_state(finished.code), finished.brief
        if fault := _never_started(command, finished):
            raise CannotStart(fault)
    except CannotStart as error:
        state, reason = "failed", f"did not start: {error}"
    finally:
        sending.move(ledger, state, reason=reason)
    return Sending(topic, sending.id, lane.name, journal.run_id, state, plan, {"reason": reason})
