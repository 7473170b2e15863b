"""The brief, for a phone or a mailbox.

It leaves the machine with nobody watching, so it is made only of the names of lanes, the harness's own words, ids and
numbers. No reason, title or item goes in: any of them may quote a model.
"""

from collections import Counter
from collections.abc import Iterator
from time import time

from harness.declaration.config import Notify, build_notify
from harness.errors import HarnessError, Refused
from harness.formats.text import count
from harness.host import process
from harness.host.secrets import Vault
from harness.ledger.events import Notified, SecretUsed
from harness.ledger.store import Ledger
from harness.review.status import Brief, Notice, gather
from harness.run import on_host
from harness.workspace import CONFIG, Workspace

_TIMEOUT = 60


def brief(workspace: Workspace, ledger: Ledger) -> str:
    try:
        lines = list(_lines(gather(workspace, ledger, time())))
    except Refused:
        lines = [f"{workspace.name}: needs you", "", f"{CONFIG} does not load, so no lane runs -> harness check"]
    return "\n".join([*lines, ""])


def _lines(status: Brief) -> Iterator[str]:
    urgent = [notice for notice in status.notices if notice.urgent]
    waiting = f"{count(len(status.pending), 'proposal')} pending" if status.pending else "nothing is pending"
    yield f"{status.workspace}: {waiting}{f', {len(urgent)} to look into' if urgent else ''}"
    if status.pending:
        yield "-> harness review"
    for title, notices in (("Needs you:", urgent), ("Worth knowing:", [n for n in status.notices if not n.urgent])):
        yield from ("", title, *dict.fromkeys(map(_notice, notices))) if notices else ()
    pending = Counter(proposal.lane for proposal in status.pending)
    yield from ("", "Lanes:") if status.lanes else ()
    for lane in status.lanes:
        outcome = lane.last.outcome if lane.last else "never ran"
        yield f"- {lane.name}: {outcome}{f', {pending[lane.name]} pending' if pending[lane.name] else ''}"


def _notice(notice: Notice) -> str:
    return f"- {f'{notice.lane}: ' if notice.lane else ''}{notice.kind} -> {_next(notice)}"


def _next(notice: Notice) -> str:
    return f"harness items {notice.lane}" if notice.names_an_item else notice.next


async def send(workspace: Workspace, ledger: Ledger, text: str) -> None:
    """Send the notice. A failure is recorded for `status`, which is the only place left to say so."""
    if "notify" not in workspace.document.entries and not workspace.document.fault:
        raise Refused(f"{CONFIG} has no notify. Add one, as in notify: {{command: [mail, -s, harness, me]}}.")
    failure = "it was cut short"
    try:
        await _run(workspace, ledger, _declared(workspace), text)
        failure = ""
    except HarnessError as error:
        failure = str(error)
        raise HarnessError(f"the brief was not sent: {failure}") from None
    finally:
        ledger.append(Notified(failure))


def _declared(workspace: Workspace) -> Notify:
    """Read `notify` alone, since a fault elsewhere in harness.yaml is just what the person should hear of."""
    if not (entries := workspace.document.get_valid("notify")):
        raise Refused(f"{CONFIG} does not load. Run `harness check`.")
    return build_notify(entries)


async def _run(workspace: Workspace, ledger: Ledger, notify: Notify, text: str) -> None:
    sources = workspace.document.get_valid("secrets", {})
    vault, secrets = Vault(sources, workspace.root), {}
    for variable, name in notify.secrets.items():
        if name not in sources:
            raise Refused(f'{CONFIG} has no secret "{name}".')
        secrets[variable] = vault.reveal(name)
        ledger.append(SecretUsed(name, "notify"))
    async with ledger.state.scratch() as folder:
        # What it leaves behind is let be: mail is often delivered by a child that outlives the command.
        finished = await process.run(
            on_host.argv(notify.command, workspace.home),
            cwd=workspace.root,
            env={**on_host.plain_environment(workspace.root, workspace.home, ledger.state, folder.name), **secrets},
            stdin=text.encode(errors="replace"),
            timeout=_TIMEOUT,
            keep=10_000,
            secrets=vault.spellings,
        )
    if finished.code != 0:
        raise HarnessError(f"its command {finished.brief}")
