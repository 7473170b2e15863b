"""Decide on some of a proposal's tests. They share a file, so the others are taken out of it, and that is judged."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager

from msgspec import structs

from harness.errors import UsageError
from harness.formats.text import some
from harness.gates import new_tests
from harness.gates.candidate import Candidate
from harness.ledger.events import ProposedItem, TakenOut
from harness.ledger.proposal import is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.goals import Catch
from harness.policy.states import ProposalState
from harness.proposals import branch, merge, saved
from harness.review.regate import Regating, regating
from harness.workspace import Workspace


def open_tests(proposal: AnyProposal) -> list[ProposedItem]:
    items = proposal.items_with(proposal.parts(ProposalState.PENDING))
    return [item for item in items if isinstance(item.goal, Catch)]


def named_tests(proposal: AnyProposal, names: Sequence[str]) -> set[str]:
    """Return the ids of the tests that are named, by id or by their own name, if they are some and not all."""
    tests = open_tests(proposal)
    ids = {item.id: item.id for item in tests}
    ids |= {item.goal.test: item.id for item in tests if isinstance(item.goal, Catch)}
    named = {ids[name] for name in names if name in ids}
    if named and (others := [name for name in names if name not in ids]):
        raise UsageError(f"{proposal.id} holds no open test {others[0]}. It holds {some(item.id for item in tests)}.")
    return named if len(named) < len(tests) else set()


async def take_out(
    workspace: Workspace,
    ledger: Ledger,
    proposal: AnyProposal,
    ids: Collection[str],
    why: TakenOut,
    anyway: bool = False,
) -> AnyProposal:
    """Make the proposal's next revision, without these tests."""
    async with _revising(workspace, ledger, proposal) as (gates, whole, own_tip):
        rest = await gates.judge.tidied(await new_tests.without(gates.area, whole, ids))
        passed = await gates.passed(rest, "the tests that are left", anyway)
        items = [structs.replace(item, taken_out=why) if item.id in ids else item for item in proposal.content.items]
        latest = proposal.revisions[-1]._replace(content=structs.replace(proposal.content, items=items))
        marked = structs.replace(proposal, revisions=[*proposal.revisions[:-1], latest])
        return await gates.proposer_for(proposal).correct(marked, passed, own_tip)


async def put_back(
    workspace: Workspace, ledger: Ledger, now: AnyProposal, before: AnyProposal, ids: Collection[str]
) -> None:
    """Make the proposal's next revision, with the tests that were taken out of it."""
    async with _revising(workspace, ledger, now) as (gates, rest, own_tip):
        whole = await new_tests.joined(gates.area, [rest, await _moved(gates, before, ids)])
        passed = await gates.judge.overrule(await gates.judge.tidied(whole))
        await gates.proposer_for(now).correct(now, passed, own_tip)


@asynccontextmanager
async def _revising(
    workspace: Workspace, ledger: Ledger, proposal: AnyProposal
) -> AsyncIterator[tuple[Regating, Candidate, str | None]]:
    """Give the gates, what is pending on the base as it is now, and the tip of any commits of the person's own."""
    assert is_change(proposal)
    repo = await saved.repo_of(ledger, proposal)
    base, tip = await merge.tips(repo, proposal)
    async with regating(workspace, ledger, [proposal], repo, base) as gates:
        merged = await merge.merge(gates.area.private, proposal, base, tip)
        pending = await merge.candidate(ledger, gates.area, gates.lane, merged.tree, (proposal, merged.taken))
        yield gates, pending, tip if branch.is_edited(proposal, tip) else None


async def _moved(gates: Regating, old: AnyProposal, ids: Collection[str]) -> Candidate:
    items = [item for item in old.content.items if item.id in ids]
    return await new_tests.moved(gates.area, old.files[items[0].output], items)


async def propose_again(workspace: Workspace, ledger: Ledger, old: AnyProposal, ids: Collection[str]) -> AnyProposal:
    """Land some of the tests that a proposal had as a proposal of their own, on the base as it is now."""
    assert is_change(old)
    repo = await saved.repo_of(ledger, old)
    async with regating(workspace, ledger, [old], repo, (await merge.tips(repo, old))[0]) as gates:
        candidate = await gates.judge.tidied(await _moved(gates, old, ids))
        return await gates.proposer_for(old).propose(await gates.passed(candidate, "the other tests", False), "")
