"""A base that is a remote's branch: fetch it, and notice what has become of the changes that were delivered to it."""

from collections.abc import Awaitable, Callable, Iterator
from typing import NamedTuple

from harness.declaration.lane import GatedLane
from harness.host import locks, remotes
from harness.host.repo import Base, Repo
from harness.host.state import short_hash
from harness.ledger import effects, proposals
from harness.ledger.effects import EffectAttempt
from harness.ledger.events import ON_ACCEPT, Change, Decision
from harness.ledger.proposal import Proposal, is_change
from harness.ledger.store import Ledger
from harness.policy.states import Decider, DeliveryStatus, ProposalState
from harness.proposals import saved

AskStatus = Callable[[EffectAttempt], Awaitable[DeliveryStatus | None]]


class _OnItsWay(NamedTuple):
    """An accept that has not been seen on the remote."""

    change: Proposal[Change]
    accept: Decision
    parts: list[str]
    sent: EffectAttempt | None


async def fetch(ledger: Ledger, lane: GatedLane, repo: Repo, base: str | None = None) -> None:
    """Fetch `base`, or else the lane's own base if the lane asks for that."""
    if wanted := base or (lane.fetch and lane.base):
        # Two fetches of one ref would fail each other.
        async with locks.held(ledger.state.lock("fetch", short_hash(str(repo.git_dir)))):
            await remotes.fetch(repo, wanted, min(lane.budget.command_time, lane.budget.time))


async def refresh(ledger: Ledger, lane: GatedLane, repo: Repo, ask: AskStatus | None) -> None:
    """Fetch, and record what has become of each delivery. The forge is asked first, so the fetch has its merges."""
    statuses = {}
    if ask and lane.on_accept and lane.on_accept.status:
        statuses = {one.sent.id: await ask(one.sent) for one in list(_on_their_way(ledger, lane, repo)) if one.sent}
    await fetch(ledger, lane, repo)
    if not (bases := {base.branch: base for base in await repo.bases(lane.base) if base.is_remote}):
        return
    async with locks.held(ledger.state.lock("queue")):
        for one in list(_on_their_way(ledger, lane, repo)):
            status = statuses.get(one.sent.id) if one.sent else None
            base = bases.get(one.change.content.base_branch)
            if base and (decision := await _outcome(ledger, lane, repo, one, base, status)):
                proposals.get(ledger, one.change.id).decide(ledger, decision)


def _on_their_way(ledger: Ledger, lane: GatedLane, repo: Repo) -> Iterator[_OnItsWay]:
    for change in filter(is_change, proposals.landed(ledger, lane.name)):
        by_accept: dict[int, list[str]] = {}
        for part in change.parts(ProposalState.ACCEPTED) if change.content.repo == str(repo.path) else ():
            if (fate := change.fates[part]).decision.is_remote:
                by_accept.setdefault(fate.seq, []).append(part)
        standing = effects.standing(effects.of_proposal(ledger, change)) if by_accept else ()
        sent = {attempt.plan.accept: attempt for attempt in standing if attempt.plan.item == ON_ACCEPT}
        for seq, parts in by_accept.items():
            yield _OnItsWay(change, change.fates[parts[0]].decision, parts, sent.get(seq))


async def _outcome(
    ledger: Ledger, lane: GatedLane, repo: Repo, one: _OnItsWay, base: Base, status: DeliveryStatus | None
) -> Decision | None:
    """Return the decision that ends the wait, if any. After an accept, items are done only while the base has them."""
    accepted, commit = dict.fromkeys(one.parts, ProposalState.ACCEPTED), str(one.accept.after)[:10]
    lacks, clashes = await _compare(ledger, repo, one.change, one.accept, base)
    if not lacks:
        return Decision(accepted, Decider.GIT, f"{commit} reached {base.branch}")
    if status is DeliveryStatus.CLOSED:
        fates = dict.fromkeys(one.parts, ProposalState.REJECTED)
        rest = saved.digest_of(ledger, one.change, one.parts)
        return Decision(fates, Decider.FORGE, "its pull request was closed", rest=rest)
    # A lane that does not fetch may still have the base from before the merge, on which the work would be done again.
    if status is DeliveryStatus.MERGED and (lane.fetch or await _is_touched(repo, one.accept, base)):
        return Decision(accepted, Decider.GIT, f"its pull request was merged into {base.branch}, with changes")
    # With no forge to ask, a conflict means that it was merged with an edit, or can no longer be merged.
    if clashes and one.sent and not (lane.on_accept and lane.on_accept.status):
        return Decision(accepted, Decider.GIT, f"{base.branch} has changed the same lines as {commit}")
    return None


async def _is_touched(repo: Repo, accept: Decision, base: Base) -> bool:
    found = await repo.git.look_up([f"{base.commit}:{file.path}" for file in accept.files])
    return any((entry and entry[0]) != file.before for file, entry in zip(accept.files, found, strict=True))


async def has_arrived(ledger: Ledger, repo: Repo, change: Proposal[Change], accept: Decision, base: Base) -> bool:
    lacks, _ = await _compare(ledger, repo, change, accept, base)
    return not lacks


async def _compare(
    ledger: Ledger, repo: Repo, change: Proposal[Change], accept: Decision, base: Base
) -> tuple[bool, bool]:
    """Return whether the accept would still add to the base, and whether it conflicts. A squash leaves no ancestor."""
    if accept.before == base.commit:
        return True, False
    if await repo.git.is_ancestor(str(accept.after), base.commit):
        return False, False
    async with saved.private_copy(ledger, repo, change) as private:
        merged = await private.replay(accept.files, str(accept.before), base.commit)
        return bool(merged.conflicts) or merged.tree != await private.tree_of(base.commit), bool(merged.conflicts)
