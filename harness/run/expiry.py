"""Old transcripts and the saved copies of old rejects expire. The ledger's rows never do."""

from time import time

from harness.formats.duration import DAY
from harness.host import files, locks
from harness.ledger import proposals
from harness.ledger.store import Ledger
from harness.policy.states import ProposalState
from harness.proposals import saved
from harness.testing import memory


async def expire_daily(ledger: Ledger) -> None:
    stamp = ledger.state.root / "expired"
    if not stamp.exists() or abs(time() - stamp.stat().st_mtime) > DAY:
        stamp.touch()
        await expire(ledger, time())


async def expire(ledger: Ledger, now: float) -> int:
    """Returns how many transcripts were deleted."""
    state, cutoff = ledger.state, now - saved.KEPT_FOR
    needed = {proposal.run for proposal in proposals.pending(ledger)}
    old = [name for name in state.names_in("runs") if name not in needed and state.run(name).stat().st_mtime < cutoff]
    for name in old:
        if not state.is_alive(name):
            await files.remove_tree(state.run(name))
    async with locks.held(state.lock("queue")):
        turned_down = (ProposalState.REJECTED, ProposalState.SUPERSEDED, ProposalState.DROPPED)
        for proposal in proposals.in_steps(ledger, *turned_down, until=cutoff):
            if saved.packs(ledger, proposal):
                await files.remove_tree(state.proposal(proposal.id))
    await clear_history_caches(ledger, unused_since=cutoff)
    await forget_tested_trees(ledger, older_than=now - memory.KEPT_FOR)
    return len(old)


async def forget_tested_trees(ledger: Ledger, older_than: float) -> None:
    for folder in (ledger.state.root / "tested").glob("*"):
        if folder.stat().st_mtime <= older_than:
            await files.remove_tree(folder)
        for record in folder.glob("[0-9a-f]" * 40 + "*"):
            if record.stat().st_mtime <= older_than:
                record.unlink(missing_ok=True)


async def clear_history_caches(ledger: Ledger, unused_since: float) -> None:
    """A run that is at work has its own links to the packs."""
    for cache in (ledger.state.root / "history").glob("*"):
        if cache.is_dir() and cache.stat().st_mtime <= unused_since:
            async with locks.held(cache.with_suffix(".lock")):
                await files.remove_tree(cache)
