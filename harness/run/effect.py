"""Effects: written down before they start, sent at most once, and never guessed at."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from harness.declaration.commands import Command
from harness.errors import Skipped
from harness.host import files
from harness.host.process import CannotStart, Finished
from harness.host.sandbox import start_fault
from harness.host.state import new_id
from harness.ledger import effects
from harness.ledger.effects import EffectAttempt
from harness.ledger.events import EffectPlanned
from harness.ledger.journal import Journal
from harness.ledger.store import Ledger
from harness.policy.digest import digest
from harness.policy.permission import Permit
from harness.policy.states import EffectState, Topic, effect_state
from harness.run import on_host


class About(NamedTuple):
    """The item that an effect sends, or the effect that a retraction takes back."""

    repo: str | None = None
    item: str = ""
    version: str = ""
    retracts: str | None = None
    proposal: str | None = None
    accept: int = 0
    variables: Mapping[str, str] = {}


def require_none_unknown(ledger: Ledger, lane: str) -> None:
    for attempt in effects.in_state(ledger, EffectState.UNKNOWN):
        if attempt.lane == lane:
            raise Skipped(f"the {attempt.topic} of run {attempt.run} is unknown. {how_to_settle(attempt)}")


def how_to_settle(attempt: EffectAttempt) -> str:
    return f"Find out whether it happened, then run `harness settle {attempt.run} confirmed` (or `failed`)."


def _never_started(command: Command, finished: Finished) -> str | None:
    """The shell's words, if it had one program to start and could not. With more, one may have run."""
    if not isinstance(command, str) or re.search(r"[;&|(`\n]", command.strip()):
        return None
    fault = start_fault(finished)
    return fault if fault and f": {command.split()[0]}: " in fault else None


def _prepared(journal: Journal, topic: Topic, plan: EffectPlanned, payload: bytes) -> EffectAttempt:
    attempt = EffectAttempt(topic, new_id("e"), journal.lane, journal.run_id, plan)
    files.save(journal.ledger.state.effect(attempt.id) / "payload", payload)
    attempt.prepare(journal.ledger)
    return attempt


async def _submit(permit: Permit, journal: Journal, payload: bytes, attempt: EffectAttempt) -> EffectAttempt:
    from harness.run import submission  # Imported late: it loads the HTTP client.

    ledger, state, reason = journal.ledger, EffectState.FAILED, "was cut short"

    def submitted() -> None:
        nonlocal state
        attempt.move(ledger, EffectState.SUBMITTED)
        state = EffectState.UNKNOWN

    try:
        state, reason, receipt = await submission.send(permit, journal, payload, submitted)
        if receipt:
            files.save(ledger.state.effect(attempt.id) / "receipt", journal.vault.mask(receipt).encode())
            journal.tell("output", "the site's answer to the form", receipt)
    finally:
        ended = attempt.move(ledger, state, reason)
    return ended


async def send(permit: Permit, journal: Journal, folder: Path, payload: bytes, about: About) -> EffectAttempt:
    """`folder` is the scratch folder whose life marks ours."""
    ledger, declared = journal.ledger, permit.effect
    assert declared and (about.proposal or not permit.waits_for_accept)
    if declared.form:
        plan = EffectPlanned([], digest(payload), folder.name, *about, form=declared.form)
        return await _submit(permit, journal, payload, _prepared(journal, Topic.EFFECT, plan, payload))
    topic, command = (Topic.RETRACTION, declared.retract) if about.retracts else (Topic.EFFECT, declared.command)
    assert command
    variables = {**about.variables, **on_host.secret_variables(journal, declared.secrets, topic)}
    if about.proposal:  # The person is there, and a push may need their keys.
        variables |= {name: os.environ[name] for name in ("SSH_AUTH_SOCK",) if name in os.environ}
    plan = EffectPlanned(command if isinstance(command, str) else list(command), digest(payload), folder.name, *about)
    attempt = _prepared(journal, topic, plan, payload)
    attempt.move(ledger, EffectState.SUBMITTED)
    state, reason = EffectState.UNKNOWN, "was cut short"
    try:
        finished = await on_host.run(
            permit.cleared,
            journal,
            command,
            folder=folder,
            variables=variables,
            timeout=permit.command_time,
            stdin=payload,
        )
        if finished.code == 0 and not finished.is_cut:
            files.save(ledger.state.effect(attempt.id) / "receipt", finished.stdout)
        state, reason = effect_state(finished.code), finished.brief
        if fault := _never_started(command, finished):
            raise CannotStart(fault)
    except CannotStart as error:
        state, reason = EffectState.FAILED, f"did not start: {error}"
    finally:
        attempt = attempt.move(ledger, state, reason)
    return attempt
