"""The person's own program, asked before each unattended effect. It can narrow a permit, and nothing else."""

import json
import re
from typing import Any

import msgspec
from msgspec.structs import replace

from harness.declaration import validate
from harness.declaration.config import Ruling
from harness.errors import Refused
from harness.formats.duration import seconds, spell
from harness.formats.text import lossy, one_line
from harness.host import process
from harness.host.process import CannotStart
from harness.ledger.events import ProcessStarted
from harness.ledger.journal import Journal
from harness.policy.digest import digest
from harness.policy.permission import Permit
from harness.run import on_host
from harness.run.effect import About

_TIMEOUT = 30
_LONGEST_ANSWER = 100_000


class _Answer(msgspec.Struct, forbid_unknown_fields=True):
    decision: Ruling
    reason: str = ""
    command_time: float | str | None = None


async def consult(permit: Permit, journal: Journal, payload: bytes, about: About) -> Permit:
    source, command = permit.cleared.source, permit.cleared.config.guard
    if command is None or permit.waits_for_accept:
        return permit
    try:
        finished = await process.run(
            on_host.argv(command, source.home),
            cwd=source.root,
            # Not the lane's `env`, by which a lane could choose what judges it.
            env=on_host.plain_environment(source.root, source.home, journal.ledger.state, journal.run_id),
            stdin=json.dumps(_facts(permit, journal.run_id, payload, about)).encode() + b"\n",
            timeout=min(_TIMEOUT, permit.command_time),
            keep=_LONGEST_ANSWER,
            secrets=journal.vault.spellings,
            may_detach=True,
            on_start=lambda pid: journal.record(ProcessStarted(*on_host.identity(pid))),
        )
    except CannotStart as error:
        raise Refused(f"the guard failed, so nothing was sent: {error}") from None
    journal.tell("output", f"the guard {finished.status}", finished.output)
    if finished.code != 0:
        raise Refused(f"the guard failed, so nothing was sent: it {finished.brief}")
    return _narrowed(permit, _read(finished.stdout))


def _facts(permit: Permit, run_id: str, payload: bytes, about: About) -> dict[str, Any]:
    lane, effect = permit.cleared.lane, permit.effect
    assert effect
    return {
        "lane": lane.name,
        "run": run_id,
        "reversibility": lane.reversibility,
        "category": effect.category,
        "command": effect.command,
        "retract": effect.retract,
        **({"form": effect.form} if effect.form else {}),
        "secrets": sorted(set(effect.secrets.values())),
        "command_time": permit.command_time,
        "repo": about.repo,
        "item": about.item,
        "payload": lossy(payload),
        "digest": digest(payload),
    }


def _read(output: bytes) -> _Answer:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(keys := dict(pairs)) < len(pairs):
            raise ValueError("a key is given twice")
        return keys

    try:
        return msgspec.convert(json.loads(output, object_pairs_hook=without_repeats), _Answer)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise Refused(
            f"the guard's answer is not valid, so nothing was sent: {one_line(str(error))}. "
            'It must print {"decision": "allow", "ask" or "deny", "reason": TEXT}.'
        ) from None


def _narrowed(permit: Permit, answer: _Answer) -> Permit:
    reason, limit = one_line(answer.reason, 300), answer.command_time
    if answer.decision is Ruling.DENY:
        raise Refused(f"the guard denied the effect: {reason or 'it gave no reason.'}")
    if isinstance(limit, str):
        limit = seconds(limit) if re.fullmatch(validate.schema("lane")["$defs"]["duration"]["pattern"], limit) else 0
    if limit is not None and not 0 < limit <= permit.command_time:
        raise Refused(
            f"the guard may only lower command_time, which is {spell(permit.command_time)}, "
            f"but it answered {one_line(str(answer.command_time), 40)}. Nothing was sent."
        )
    waits = answer.decision is Ruling.ASK
    return replace(permit, waits_for_accept=waits, command_time=limit or permit.command_time)
