"""A base that is a remote's branch: fetch it, and notice what has arrived there."""

from harness.declaration.lane import GatedLane
from harness.host import locks, remotes
from harness.host.repo import Base, Repo
from harness.host.state import short_hash
from harness.ledger import proposals
from harness.ledger.events import Change, Decision
from harness.ledger.proposal import Proposal, is_change
from harness.ledger.store import Ledger
from harness.policy.states import Decider, ProposalState
from harness.proposals import saved


async def fetch(ledger: Ledger, lane: GatedLane, repo: Repo, base: str | None = None) -> None:
    """Fetch the lane's base, or the `base` that it had when it made a proposal."""
    if lane.fetch and lane.base:
        # Two fetches of one ref would fail each other.
        async with locks.held(ledger.state.lock("fetch", short_hash(str(repo.git_dir)))):
            await remotes.fetch(repo, base or lane.base, min(lane.budget.command_time, lane.budget.time))


async def refresh(ledger: Ledger, lane: GatedLane, repo: Repo) -> None:
    await fetch(ledger, lane, repo)
    if bases := {base.branch: base for base in await repo.bases(lane.base) if base.is_remote}:
        async with locks.held(ledger.state.lock("queue")):
            for change in filter(is_change, proposals.landed(ledger, lane.name)):
                if change.content.repo == str(repo.path) and (base := bases.get(change.content.base_branch)):
                    await _note_arrival(ledger, repo, change, base)


async def _note_arrival(ledger: Ledger, repo: Repo, change: Proposal[Change], base: Base) -> None:
    """From then on its items are done only while the base has them. The caller holds the queue."""
    for accept, parts in _on_their_way(change).items():
        if await has_arrived(ledger, repo, change, change.accepts[parts[0]], base):
            reason = f"{accept[:10]} reached {base.branch}"
            change.decide(ledger, Decision(dict.fromkeys(parts, ProposalState.ACCEPTED), Decider.GIT, reason))


def _on_their_way(change: Proposal[Change]) -> dict[str, list[str]]:
    """The parts that were accepted and have not been seen on the remote, by the commit that delivers them."""
    found: dict[str, list[str]] = {}
    for part in change.parts(ProposalState.ACCEPTED):
        if (accept := change.fates[part].decision).is_remote:
            found.setdefault(str(accept.after), []).append(part)
    return found


async def has_arrived(ledger: Ledger, repo: Repo, change: Proposal[Change], accept: Decision, base: Base) -> bool:
    """A squash or a rebase leaves no ancestor, so see whether the accept would still add anything."""
    if accept.before == base.commit:
        return False
    if await repo.git.is_ancestor(str(accept.after), base.commit):
        return True
    async with saved.private_copy(ledger, repo, change) as private:
        merged = await private.replay(accept.files, str(accept.before), base.commit)
        return not merged.conflicts and merged.tree == await private.tree_of(base.commit)
