"""Decide on some of a proposal's tests. They share a file, so the others are taken out of it, and that is judged."""

from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager

from msgspec import structs

from harness.errors import HarnessError, UsageError
from harness.formats.text import some
from harness.gates import new_tests
from harness.gates.candidate import Candidate
from harness.ledger.events import ProposedItem, RevisionAsked, TakenOut
from harness.ledger.proposal import is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.goals import Catch
from harness.policy.states import ProposalState
from harness.proposals import branch, choice, merge, saved
from harness.review.regate import Regating, regating
from harness.workspace import Workspace


def open_tests(proposal: AnyProposal) -> list[ProposedItem]:
    items = proposal.items_with(proposal.parts(ProposalState.PENDING))
    return [item for item in items if isinstance(item.goal, Catch)]


def _ids_by_name(tests: Iterable[ProposedItem]) -> dict[str, str]:
    return {name: item.id for item in tests if isinstance(item.goal, Catch) for name in (item.id, item.goal.test)}


def named_tests(proposal: AnyProposal, names: Sequence[str]) -> set[str]:
    """Return the ids of the tests that are named, by id or by their own name, if they are some and not all."""
    ids = _ids_by_name(tests := open_tests(proposal))
    named = {ids[name] for name in names if name in ids}
    if named and (others := [name for name in names if name not in ids]):
        raise UsageError(f"{proposal.id} holds no open test {others[0]}. It holds {some(item.id for item in tests)}.")
    return named if len(named) < len(tests) else set()


def spared_tests(proposal: AnyProposal) -> list[str]:
    """Return the ids of the tests that were sent back, if they are some and not all."""
    tests, notes = open_tests(proposal), proposal.request.notes if proposal.request else {}
    sent_back = [item.id for item in tests if item.id in notes]
    return sent_back if len(sent_back) < len(tests) else []


def tests_to_accept(proposal: AnyProposal, names: Sequence[str]) -> set[str]:
    """Return the ids of the tests that an accept takes, if they are some and not all."""
    if (named := named_tests(proposal, names)) or not (spared := spared_tests(proposal)):
        return named
    choice.named_parts(proposal, names, proposal.parts(ProposalState.PENDING))  # It refuses a name that is unknown.
    are_all_named = not _ids_by_name(open_tests(proposal)).keys().isdisjoint(names)
    return set() if are_all_named else {item.id for item in open_tests(proposal)}.difference(spared)


async def take_out(
    workspace: Workspace, ledger: Ledger, proposal: AnyProposal, why: Mapping[str, TakenOut], anyway: bool = False
) -> AnyProposal:
    """Make the proposal's next revision, without the tests whose ids are in `why`."""
    async with _revising(workspace, ledger, proposal) as (gates, whole, own_tip):
        rest = await gates.judge.tidied(await new_tests.without(gates.area, whole, why))
        passed = await gates.passed(rest, "the tests that are left", anyway)
        items = [structs.replace(item, taken_out=why.get(item.id, item.taken_out)) for item in proposal.content.items]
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


def rejected_tests(proposal: AnyProposal, names: Sequence[str]) -> list[str]:
    """Return the ids of the tests that are named, by id or by their own name, and were rejected by themselves."""
    rejected = (
        item for item in proposal.content.items if item.taken_out and item.taken_out.state is ProposalState.REJECTED
    )
    ids = _ids_by_name(rejected)
    named = {ids[name] for name in names if name in ids}
    if named and (others := [name for name in names if name not in ids]):
        raise UsageError(f"{proposal.id} holds no rejected test {others[0]}.")
    return sorted(named)


async def restore(workspace: Workspace, ledger: Ledger, proposal: AnyProposal, ids: Collection[str]) -> None:
    """Make the proposal's next revision, with each of these tests as it was when it was rejected."""
    if proposal.state is not ProposalState.PENDING:
        raise HarnessError(f"{proposal.id} is {proposal.state}, and a test can only return to a file that is pending.")
    async with _revising(workspace, ledger, proposal) as (gates, rest, own_tip):
        tests = [await _moved(gates, _when_it_held(proposal, test), [test]) for test in ids]
        whole = await gates.judge.tidied(await new_tests.joined(gates.area, [rest, *tests]))
        await gates.proposer_for(proposal).correct(proposal, await gates.passed(whole, "the tests", False), own_tip)


def _when_it_held(proposal: AnyProposal, test: str) -> AnyProposal:
    holding = [
        revision
        for revision in proposal.revisions
        if any(item.id == test and not item.taken_out for item in revision.content.items)
    ]
    return structs.replace(proposal, revisions=holding)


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
    """Land some of the tests that a proposal had as a proposal of their own, with their notes, on today's base."""
    assert is_change(old)
    repo = await saved.repo_of(ledger, old)
    async with regating(workspace, ledger, [old], repo, (await merge.tips(repo, old))[0]) as gates:
        candidate = await gates.judge.tidied(await _moved(gates, old, ids))
        new = await gates.proposer_for(old).propose(await gates.passed(candidate, "the other tests", False), "")
    if old.request and (notes := {test: note for test, note in old.request.notes.items() if test in ids}):
        new.record(ledger, RevisionAsked(notes))
    return new
