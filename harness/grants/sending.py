"""Hand asks to peers. Each is recorded first, and is sent under one id until the peer has answered."""

from contextlib import AbstractAsyncContextManager, suppress
from typing import NamedTuple

from harness.errors import HarnessError, Refused, UsageError
from harness.grants import messages, peers
from harness.grants.peers import Unreachable
from harness.host import locks
from harness.host.state import new_id
from harness.ledger import outbox
from harness.ledger.events import AskClosed, AskDelayed, AskOwed
from harness.ledger.outbox import Owed
from harness.ledger.store import Ledger
from harness.review.asking import checked
from harness.workspace import Workspace


class Sent(NamedTuple):
    id: str
    obstacle: HarnessError | None
    """It is None if the ask has arrived."""


def _one_at_a_time(ledger: Ledger) -> AbstractAsyncContextManager[int]:
    return locks.held(ledger.state.lock("outbox"))


async def ask(workspace: Workspace, ledger: Ledger, peer: str, lane: str, text: str, repo: str | None) -> Sent:
    """If the peer cannot be reached, the ask waits. If the peer turns down its first try, that is raised."""
    new = AskOwed(peers.named(workspace, peer).name, lane, workspace.vault().mask(checked(text)), repo)
    async with _one_at_a_time(ledger):
        # Whoever types it again, having seen it fail, means the same ask.
        earlier = next((one.id for one in outbox.owed(ledger) if one.ask == new), None)
        its_id = earlier or new_id("a")
        if not earlier:
            ledger.append(new, its_id)
        [sent] = (one for one in await _send_all(workspace, ledger, peer) if one.id == its_id)
        if sent.obstacle and not (earlier or isinstance(sent.obstacle, Unreachable)):
            ledger.append(AskClosed(was_delivered=False), its_id)
            raise sent.obstacle
    return sent


async def deliver(workspace: Workspace, ledger: Ledger, peer: str | None = None) -> list[Sent]:
    """Try again all that is owed, to one peer or to each."""
    async with _one_at_a_time(ledger):
        return await _send_all(workspace, ledger, peer)


async def withdraw(workspace: Workspace, ledger: Ledger, peer: str, its_id: str) -> messages.Item | None:
    """Stop sending it, and take it back if it has arrived. Return None if it never did."""
    call = messages.Withdraw(its_id)
    async with _one_at_a_time(ledger):
        if not any(one.id == its_id and one.ask.peer == peer for one in outbox.owed(ledger)):
            return await peers.call(workspace, peer, call, messages.Item)
        ledger.append(AskClosed(was_delivered=False), its_id)
    try:
        with suppress(UsageError):
            return await peers.call(workspace, peer, call, messages.Item)
    except (Unreachable, Refused) as error:
        doubt = "An earlier try may have arrived, so run this again when it answers."
        raise type(error)(f"{its_id} will not be sent again, but {error} {doubt}") from None
    return None


async def _send_all(workspace: Workspace, ledger: Ledger, peer: str | None) -> list[Sent]:
    results, silent = [], dict[str, Unreachable]()
    for one in (one for one in outbox.owed(ledger) if peer in (None, one.ask.peer)):
        obstacle = silent.get(one.ask.peer) or await _send(workspace, one)
        if isinstance(obstacle, Unreachable):
            silent[one.ask.peer] = obstacle
        if not obstacle:
            ledger.append(AskClosed(was_delivered=True), one.id)
        elif str(obstacle) != one.reason:
            ledger.append(AskDelayed(str(obstacle)), one.id)
        results.append(Sent(one.id, obstacle))
    return results


async def _send(workspace: Workspace, owed: Owed) -> HarnessError | None:
    call = messages.Ask(owed.ask.lane, owed.ask.text, owed.id, owed.ask.repo)
    try:
        await peers.call(workspace, owed.ask.peer, call, messages.Item)
    except HarnessError as error:
        return error
    return None
