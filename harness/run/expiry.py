"""Old transcripts, the saved copies of old rejects and unused environments expire. The ledger's rows never do."""

from contextlib import suppress
from time import time

from harness.declaration.lane import GatedLane
from harness.errors import Refused
from harness.formats.duration import DAY
from harness.gates import setup
from harness.host import environments, files, locks
from harness.host.git import GitError
from harness.host.private_repo import files_of
from harness.host.repo import open_repo
from harness.ledger import proposals, runs
from harness.ledger.store import Ledger
from harness.policy.states import ProposalState
from harness.proposals import saved
from harness.testing import memory
from harness.workspace import Workspace


async def expire_daily(workspace: Workspace, ledger: Ledger) -> None:
    stamp = ledger.state.root / "expired"
    # Lanes that start together would each delete what the other is looking at.
    with locks.attempt(ledger.state.lock("expiry")) as lock:
        if lock is not None and (not stamp.exists() or abs(time() - stamp.stat().st_mtime) > DAY):
            stamp.touch()
            await expire(ledger, time())
            await environments.prune(ledger.state, await needed_environments(workspace, ledger), time() - DAY)


async def needed_environments(workspace: Workspace, ledger: Ledger) -> set[str]:
    """Return the keys of the environments for the lanes' bases as they are now, and for their default branches."""
    if not environments.keys(ledger.state):
        return set()
    lanes = [one.lane for one in workspace.cleared_lanes() if isinstance(one.lane, GatedLane) and one.lane.setup]
    needed = set()
    for lane, path in ((one, path) for one in lanes for path in one.repos):
        with suppress(Refused, GitError):
            repo = await open_repo(path)
            bases = await repo.bases(lane.base)
            with suppress(Refused):
                bases += [await repo.default_branch(lane.base)] if lane.base else []
            for base in bases:
                needed.add(setup.key_of(lane, repo.path, await files_of(repo.git, base.commit)))
    return needed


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
    for lane in state.checkpoints("").glob("*"):
        if all(run.started_at < cutoff for run in runs.newest(ledger, lane.name, 1)):
            await files.remove_tree(lane)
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
