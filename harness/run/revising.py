"""Do again what the person has sent back with a note. The same proposal then holds the result."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from harness.errors import HarnessError, Outcome
from harness.formats.text import some
from harness.gates import linking, new_tests
from harness.gates.candidate import Candidate
from harness.gates.verdict import Passed
from harness.host.private_repo import as_puts
from harness.ledger import proposals
from harness.ledger.events import ProposedItem, RevisionFailed
from harness.ledger.proposal import is_change
from harness.ledger.proposals import AnyProposal
from harness.policy.entries import Listed
from harness.policy.fence import Diff, Fence
from harness.policy.goals import Mend
from harness.policy.items import WorkItem
from harness.policy.states import ItemStatus, ProposalState
from harness.proposals import branch, merge, reports, saved
from harness.proposals.land import Overtaken
from harness.run.account import status_of
from harness.run.context import Ending
from harness.run.landing import Lander
from harness.run.loop import Done, Loop, Task, TryResult
from harness.work import erased
from harness.work.models import Allowance, Purse
from harness.work.site import Site
from harness.work.workers.protocol import Assignment, Revising, Unchanged

_ONLY_THESE = "Reply in the same shape, with only the entries that take the place of those."


def sent_back(site: Site) -> list[AnyProposal]:
    ours = (one for one in proposals.pending(site.ledger) if one.request and one.lane == site.lane.name)
    # If the lane's base is not a glob, `revise` says of any other base what to do about it.
    repo, branch = site.area.repo_name, site.area.matched_branch
    return [one for one in ours if one.content.repo == repo and branch in (None, one.content.base_branch)]


async def revise(
    loop: Loop,
    lander: Lander,
    proposal: AnyProposal,
    listed: Sequence[WorkItem],
    fence_for: Callable[[WorkItem], Fence],
) -> Ending:
    site, request = loop.site, proposal.request
    assert request is not None
    if proposal.files and (its_base := proposal.content.base_branch) != site.area.base.branch:
        advice = f"Check {its_base} out, or set the lane's base."
        return Ending(Outcome.FAILED, f"{proposal.id} is still to be revised, on {its_base}. {advice}")
    try:
        before, absorbs = await _as_it_stands(site, proposal)
    except HarnessError as error:  # One branch in a bad way must not hold up the lane, night after night.
        return _given_up(lander, proposal, str(error))
    by_id, tree = {item.id: item for item in listed}, before.tree if before.diff.files else None
    tasks, refused = [], proposal.parts(ProposalState.REJECTED)
    for work in (work for work in before.works if work.item.id in request.notes):
        item = by_id.get(work.item.id) or _as_it_was_listed(work.item)
        note, shown = request.notes[work.item.id], work.subject.output
        if _positions(proposal, work.item):
            note, shown = (
                f"{note}\n{_ONLY_THESE}",
                reports.output_of(site.ledger, proposal, work.item, proposal.sent_back),
            )
        elif await erased.may_be_quoted(site, work.item, proposal.revisions[0].content.base):
            shown = b""
        revising = Revising(note, tree, shown)
        allowance = Allowance(Purse(site.lane.budget.tokens))
        tasks.append(Task(Assignment(item, fence_for(item).without(refused), allowance, revising)))
    screened = await loop.worker.screen([task.assignment.item for task in tasks], len(tasks))
    tasks = [task for task in tasks if task.assignment.item.id not in screened]

    async def take(task: Task, done: Done) -> TryResult:
        is_new = _differs(_among_the_rest(site, proposal, done.passed.candidate), before)
        return done if is_new else Unchanged("the model changed nothing.")

    await replace(loop, take=take).run(tasks)
    redone = [task.result for task in tasks if isinstance(task.result, Done)]
    setbacks = {task.assignment.item.id: status_of(task) for task in tasks if not isinstance(task.result, Done)}
    reason = some(f"{item_id}: {why}" for item_id, (_, why) in setbacks.items()) or "none of it can be worked on now."
    if redone:
        candidates = [_among_the_rest(site, proposal, done.passed.candidate) for done in redone]
        judgement = await site.judge(await _with(site, before, candidates))
        if isinstance(judgement, Passed):
            judgement = await site.judge.compared(judgement)
            return await _land(lander, proposal, judgement, redone[0].summary, absorbs, reason if setbacks else "")
        reason = str(judgement)
    if setbacks and all(status is ItemStatus.UNFINISHED for status, _ in setbacks.values()):
        return Ending(Outcome.FAILED, f"{proposal.id} is still to be revised. {reason}")
    return _given_up(lander, proposal, reason)


async def _land(
    lander: Lander, old: AnyProposal, passed: Passed, summary: str, absorbs: str | None, setback: str
) -> Ending:
    try:
        new = await lander.proposer.revise(old, passed, summary, absorbs)
    except Overtaken as error:
        return Ending(Outcome.NO_CHANGE, str(error))
    if setback:
        _record_failure(lander, new, setback)
    rest = f" The rest stays as it was: {setback}" if setback else ""
    return Ending(Outcome.PROPOSED, f"{new.id} is now at revision {len(new.revisions)}.{rest}")


def _given_up(lander: Lander, proposal: AnyProposal, reason: str) -> Ending:
    _record_failure(lander, proposal, reason)
    return Ending(Outcome.GATE_FAILED, f"{proposal.id} could not be revised, and stays as it was. {reason}")


def _record_failure(lander: Lander, proposal: AnyProposal, reason: str) -> None:
    """A note that the person has written meanwhile is still to be heard."""
    proposer = lander.proposer
    if proposals.get(proposer.ledger, proposal.id).request == proposal.request:
        proposal.record(proposer.ledger, RevisionFailed(reason), run=proposer.run_id)


async def _as_it_stands(site: Site, proposal: AnyProposal) -> tuple[Candidate, str | None]:
    """What is pending, on the base as it is now, and the tip of any commits of the person's own."""
    area, pending = site.area, proposal.parts(ProposalState.PENDING)
    if not (is_change(proposal) and area.repo):
        return await merge.candidate(site.ledger, area, site.lane, None, (proposal, pending)), None
    await saved.restore(site.ledger, proposal, area.private)
    _, tip = await merge.tips(area.repo, proposal)
    merged = await merge.merge(area.private, proposal, area.base, tip)
    candidate = await merge.candidate(site.ledger, area, site.lane, merged.tree, (proposal, merged.taken))
    return candidate, tip if branch.is_edited(proposal, tip) else None


def _as_it_was_listed(item: ProposedItem) -> WorkItem:
    files = item.files or ((item.input,) if item.input == item.id else ())
    failures = dict.fromkeys(item.goal.tests if isinstance(item.goal, Mend) else (), "")
    return WorkItem(item.id, item.version, item.goal, item.text, files, item.output, item.title, failures=failures)


def _positions(proposal: AnyProposal, item: ProposedItem) -> list[int]:
    """Return where the item's entries that were sent back stand, if they are some and not all."""
    positions = [position for position, label in enumerate(item.entries) if label.id in proposal.sent_back]
    return positions if len(positions) < len(item.entries) else []


def _among_the_rest(site: Site, proposal: AnyProposal, redone: Candidate) -> Candidate:
    """Put entries that were done again among the others of their report, which stay as the person saw them."""
    [work] = redone.works
    old = next((item for item in proposal.content.items if item.id == work.item.id), work.item)
    if not (positions := _positions(proposal, old)):
        return redone
    report, answers = reports.listed(site.ledger, proposal, old), Listed(old.id, work.subject.output).entries
    output = report.replacing(positions, answers) if answers else report.holding(report.entries)
    # The others may cite what has since left the input.
    shown = b"\n".join(dict.fromkeys([work.subject.input, saved.sides(site.ledger, proposal, old)[0]]))
    return replace(redone, works=[work._replace(subject=replace(work.subject, input=shown, output=output))])


def _differs(redone: Candidate, before: Candidate) -> bool:
    [work] = redone.works
    if before.diff.files and not work.item.output:
        return bool(redone.diff.files) and redone.tree != before.tree
    earlier = next(one for one in before.works if one.item.id == work.item.id)
    return work.subject.output != earlier.subject.output and bool(redone.diff.files) == bool(before.diff.files)


async def _with(site: Site, before: Candidate, redone: Sequence[Candidate]) -> Candidate:
    """The pending work, with each item that was done again in place of its old self."""
    works = {work.item.id: work for one in redone for work in one.works}
    if before.adds_tests:
        rest = [await new_tests.without(site.area, before, works)] if len(works) < len(before.works) else []
        return await site.judge.tidied(await new_tests.joined(site.area, [*rest, *redone]))
    if len(before.works) == 1 and not before.works[0].item.output:
        return redone[0]
    replaced = {work.item.output for work in before.works if work.item.id in works}
    files = [file for file in before.diff.files if file.path not in replaced]
    files += [file for one in redone for file in one.diff.files]
    private, head = site.area.private, before.head
    diff = await private.diff(head, await private.tree_with(head, as_puts(files))) if files else Diff(head)
    revised = Candidate(head, diff, [works.get(work.item.id, work) for work in before.works])
    return await linking.linked(site.area, revised)
