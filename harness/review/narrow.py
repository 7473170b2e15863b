"""Decide on some of a proposal's tests. They share a file, so the others are taken out of it, and that is judged."""

from collections.abc import Collection, Sequence

from msgspec import structs

from harness.errors import UsageError
from harness.formats.text import some
from harness.gates import new_tests
from harness.ledger.events import ProposedItem, TakenOut
from harness.ledger.proposal import is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.goals import Catch
from harness.policy.states import ProposalState
from harness.proposals import branch, merge, saved
from harness.review.regate import regating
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
    assert is_change(proposal)
    repo, content = await saved.repo_of(ledger, proposal), proposal.content
    base, tip = await merge.tips(repo, proposal)
    async with regating(workspace, ledger, [proposal], repo, base) as gates:
        merged = await merge.merge(gates.area.private, proposal, base, tip)
        whole = await merge.candidate(ledger, gates.area, gates.lane, merged.tree, (proposal, merged.taken))
        rest = await gates.judge.tidied(await new_tests.without(gates.area, whole, ids))
        passed = await gates.passed(rest, "the tests that are left", anyway)
        items = [structs.replace(item, taken_out=why) if item.id in ids else item for item in content.items]
        latest = proposal.revisions[-1]._replace(content=structs.replace(content, items=items))
        marked = structs.replace(proposal, revisions=[*proposal.revisions[:-1], latest])
        own_tip = tip if branch.is_edited(proposal, tip) else None
        return await gates.proposer_for(proposal).correct(marked, passed, own_tip)


async def propose_again(workspace: Workspace, ledger: Ledger, old: AnyProposal, ids: Collection[str]) -> AnyProposal:
    """Land some of the tests that a proposal had as a proposal of their own, on the base as it is now."""
    assert is_change(old)
    repo = await saved.repo_of(ledger, old)
    async with regating(workspace, ledger, [old], repo, (await merge.tips(repo, old))[0]) as gates:
        items = [item for item in old.content.items if item.id in ids]
        candidate = await gates.judge.tidied(await new_tests.moved(gates.area, old.files[items[0].output], items))
        return await gates.proposer_for(old).propose(await gates.passed(candidate, "the other tests", False), "")
