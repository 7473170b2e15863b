"""What `ask`, `status`, `show` and `stop` do with `--on PEER`."""

import click
from msgspec import to_builtins

from harness.cli.common import opened
from harness.cli.output import coloured, emit, say, table, warn
from harness.errors import HarnessError, Outcome
from harness.formats.text import count, one_line
from harness.grants import messages, peers, sending
from harness.ledger import outbox
from harness.policy.states import EXIT_CODES

option = click.option("--on", "peer", metavar="PEER", help="Do it on a paired machine, named under `peers`.")


async def ask(peer: str, lane: str, text: str, repo: str | None, as_json: bool) -> int | None:
    async with opened() as (workspace, ledger):
        sent = await sending.ask(workspace, ledger, peer, lane, text, repo)
    if as_json:
        reason = str(sent.obstacle) if sent.obstacle else None
        emit({"peer": peer, "lane": lane, "id": sent.id, "delivered": not sent.obstacle, "reason": reason})
    elif sent.obstacle:
        say(f"{sent.id} waits here, since {sent.obstacle} To try again now: harness status --on {peer}")
    else:
        say(f"Queued on {peer} as {sent.id}. To see how it stands: harness show {sent.id} --on {peer}")
    return EXIT_CODES[Outcome.SKIPPED] if sent.obstacle else 0


async def withdraw(peer: str, lane: str, its_id: str, as_json: bool) -> int:
    async with opened() as (workspace, ledger):
        item = await sending.withdraw(workspace, ledger, peer, its_id)
    pending = [item.proposal] if item and item.state == "pending" else []
    if as_json:
        emit({"peer": peer, "lane": item.lane if item else lane, "id": its_id, "withdrawn": True, "pending": pending})
    else:
        say(f"{its_id} is withdrawn.", *(f" {one} already answers it, and is pending on {peer}." for one in pending))
    return 0


async def status(peer: str, as_json: bool) -> int | None:
    async with opened() as (workspace, ledger):
        peers.named(workspace, peer)
        await sending.deliver(workspace, ledger, peer)
        owed = [one for one in outbox.owed(ledger) if one.ask.peer == peer]
    document = {
        "peer": peer,
        "owed": [{"id": one.id, "lane": one.ask.lane, "text": one.ask.text, "reason": one.reason} for one in owed],
    }
    if owed and not as_json:
        say((f"Still owed to {peer}", "red"))
        table([(one.id, one.ask.lane, one_line(one.ask.text, 60), one.reason) for one in owed], indent="  ")
    try:
        overview = await peers.call(workspace, peer, messages.Status(), messages.Overview)
    except HarnessError as error:
        warn(f"harness: {error}")
        code = EXIT_CODES[error.outcome]
        if as_json:
            emit({**document, "error": str(error), "exit_code": code})
        return code
    if as_json:
        emit({**document, **to_builtins(overview)})
    else:
        _show_overview(peer, overview)
    return 0


def _show_overview(peer: str, overview: messages.Overview) -> None:
    left = f"{count(overview.asks_left, 'ask')} and {count(overview.bytes_left, 'byte')} left today"
    say((peer, "bold"), f": {count(len(overview.pending), 'proposal')} pending. {overview.grant} has {left}.")
    lanes = [(one.name, coloured(one.last_run or "never ran"), one.next_run or "-") for one in overview.lanes]
    table(lanes, ("lane", "last run", "next run"), "  ")
    answered = {one.proposal for one in overview.asks}
    if items := [*overview.asks, *(one for one in overview.pending if one.id not in answered)]:
        say()
        rows = [
            (one.id, one.lane, one.origin or "-", one.at, coloured(one.state), one.proposal or "-") for one in items
        ]
        table(rows, ("id", "lane", "origin", "at", "state", "proposal"), "  ")


async def show(peer: str, its_id: str, as_json: bool) -> None:
    async with opened() as (workspace, ledger):
        await sending.deliver(workspace, ledger, peer)
    shown = await peers.call(workspace, peer, messages.Show(its_id), messages.Shown)
    if as_json:
        emit({"peer": peer, **to_builtins(shown)})
        return
    answer = f", as {shown.proposal}" if shown.proposal not in (None, shown.id) else ""
    say((shown.id, "bold"), f"  {shown.lane} on {peer}  ", coloured(shown.state), answer)
    if shown.content:
        say("\n", shown.content.rstrip("\n"))
    if shown.is_cut:
        warn("harness: that is not all of it. The grant has used its bytes of the last 24 hours.")
    elif shown.content is None and shown.proposal:
        say(("The grant has no budget of bytes, so the rest can be read only there.", "dim"))


async def stop(peer: str, lane: str, as_json: bool) -> None:
    async with opened() as (workspace, _):
        stopped = await peers.call(workspace, peer, messages.Stop(lane), messages.Stopped)
    if as_json:
        emit([{"peer": peer, "lane": lane, "run": run} for run in stopped.runs])
    else:
        say(f"{lane} on {peer}: ", f"stopped {', '.join(stopped.runs)}." if stopped.runs else "nothing is running.")
