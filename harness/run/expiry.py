"""Old transcripts and the saved copies of old rejects expire. The ledger's rows never do."""

from time import time

from harness.formats.duration import DAY
from harness.host import files, locks
from harness.ledger import proposals
from harness.ledger.store import Ledger
from harness.queue.reconcile import KEPT_FOR, saved_objects


async def expire_daily(ledger: Ledger) -> None:
    stamp = ledger.state.root / "expired"
    if not stamp.exists() or abs(time() - stamp.stat().st_mtime) > DAY:
        stamp.touch()
        await expire(ledger, time())


async def expire(ledger: Ledger, now: float) -> int:
    """Returns how many transcripts were deleted."""
    state, cutoff = ledger.state, now - KEPT_FOR
    needed = {proposal.run for proposal in proposals.pending(ledger)}
    old = [name for name in state.names_in("runs") if name not in needed and state.run(name).stat().st_mtime < cutoff]
    for name in old:
        if not state.is_alive(name):
            await files.remove_tree(state.run(name))
    async with locks.held(state.lock("queue")):
        for proposal in proposals.select(
            ledger, "h.state IN ('rejected', 'superseded', 'dropped') AND h.moved_at < ?", cutoff
        ):
            if saved_objects(ledger, proposal).exists():
                await files.remove_tree(state.proposal(proposal.id))
    for cache in (state.root / "history").glob("*/tip"):
        if cache.stat().st_mtime < cutoff:
            async with locks.held(cache.parent.with_suffix(".lock")):
                await files.remove_tree(cache.parent)
    return len(old)
