"""Bring the ledger into line with git: finish what a crash cut short, and record what the person did by hand."""

from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from time import time

from harness.errors import Refused
from harness.host import files, locks
from harness.host.git import GitError
from harness.host.repo import Repo
from harness.ledger import proposals
from harness.ledger.events import Change, Decision, Moved, Report
from harness.ledger.proposal import Proposal, is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import UNDER_WAY, Decider, ProposalState
from harness.proposals import branch, file_metadata, memory, saved
from harness.proposals.compare import Comparison


@asynccontextmanager
async def locked_queue(ledger: Ledger, about: str | None = None) -> AsyncIterator[int]:
    """Lock the queue and bring it up to date with git. A step found half done was left by a process that died."""
    async with locks.held(ledger.state.lock("queue")) as lock:
        for proposal in proposals.in_steps(ledger, *UNDER_WAY):
            with suppress(Refused, GitError):  # While a repo is missing, nothing is concluded.
                await finish_step(ledger, proposal)
        if about:
            await _find_the_base(ledger, about)
        by_repo = defaultdict(list)
        since = time() - saved.KEPT_FOR
        turned_down = proposals.in_steps(ledger, ProposalState.SUPERSEDED, ProposalState.REJECTED, since=since)
        for proposal in proposals.in_steps(ledger, ProposalState.PENDING) + turned_down:
            if is_change(proposal):
                by_repo[proposal.content.repo].append(proposal)
            elif len(proposal.revisions) > 1:
                file_report(ledger, proposal)
        for changes in by_repo.values():
            with suppress(Refused, GitError):
                paths = {path for change in changes for path in (*change.files, *change.input_files)}
                await _reconcile(ledger, (await saved.repo_of(ledger, changes[0], paths)).holding(lock), changes)
        yield lock


async def bring_up_to_date(ledger: Ledger, about: str | None = None) -> None:
    async with locked_queue(ledger, about):
        pass


def file_report(ledger: Ledger, report: AnyProposal) -> None:
    """Make the inbox hold a report's latest revision."""
    assert isinstance(report.content, Report)
    text, path = saved.report(ledger, report, report.content.items).encode(), ledger.state.inbox(report.id)
    if saved.has_evidence(ledger, report) and files.read(path, len(text)).data != text:
        files.save(path, text)


async def finish_step(ledger: Ledger, proposal: AnyProposal) -> None:
    """Record whether a step that was under way has reached git or the file."""
    intent, is_landing = proposal.decision, proposal.step is ProposalState.LANDING
    if is_change(proposal):
        repo, content = await saved.repo_of(ledger, proposal), proposal.content
        if is_landing:
            happened = content.branch in await repo.branches()
        else:
            kind = "remotes" if content.base_is_remote else "heads"
            happened = await repo.git.is_ancestor(str(intent.after), f"refs/{kind}/{content.base_branch}")
            if happened and not content.base_is_remote:
                await file_metadata.give_back(ledger, repo, proposal, intent)
    elif is_landing:
        happened = ledger.state.inbox(proposal.id).exists()
    else:
        is_in_memory = memory.holds(memory.file_of(intent), proposal.content.summary)
        happened = is_in_memory == (proposal.step is ProposalState.ACCEPTING)
    if is_landing:
        proposal.record(ledger, Decision({}), ProposalState.PENDING if happened else ProposalState.DROPPED)
    else:
        proposal.decide(ledger, intent if happened else Decision({}))


async def _reconcile(ledger: Ledger, repo: Repo, changes: Sequence[Proposal[Change]]) -> None:
    tips = await repo.branches()
    by_base = defaultdict(list)
    for change in changes:
        by_base[change.content.base_branch].append(change)
    for name, its_changes in by_base.items():
        # A glob's branches go all the time, and to search for each again would slow every command.
        is_missed = any(one.state is ProposalState.PENDING or not one.content.base_is_matched for one in its_changes)
        if name not in tips and is_missed and (new_name := await _follow_rename(ledger, repo, its_changes[-1])):
            name, its_changes = new_name, [proposals.get_change(ledger, change.id) for change in its_changes]
        if name in tips:
            await _compare(ledger, repo, its_changes, tips[name], tips)
        else:
            await _drop_with_their_base(ledger, repo, its_changes)


async def _drop_with_their_base(ledger: Ledger, repo: Repo, changes: Sequence[Proposal[Change]]) -> None:
    """Take what was made for a glob's branch out of the queue. A base that a lane names may only be away."""
    for change in changes:
        content = change.content
        if content.base_is_matched and (pending := change.parts(ProposalState.PENDING)):
            fates, reason = dict.fromkeys(pending, ProposalState.SUPERSEDED), f"{content.base_branch} is gone"
            change.decide(ledger, Decision(fates, Decider.GIT, reason, base_is_gone=True))
            await repo.delete_branch(content.branch, change.commits)


async def _follow_rename(ledger: Ledger, repo: Repo, change: Proposal[Change]) -> str | None:
    name, content = change.content.base_branch, change.content
    # A branch that was merged and deleted must not pass for the one that it was merged into.
    if new_name := await repo.new_name_of(name, None if content.base_is_matched else content.base):
        ledger.append(Moved(str(repo.path), new_name, name))
    return new_name


async def _find_the_base(ledger: Ledger, proposal_id: str) -> None:
    """Follow a renamed base for a change that is decided, since only a pending one is kept up to date."""
    if is_change(change := proposals.get(ledger, proposal_id)) and change.state is not ProposalState.PENDING:
        with suppress(Refused, GitError):
            repo = await saved.repo_of(ledger, change)
            if change.content.base_branch not in await repo.branches():
                await _follow_rename(ledger, repo, change)


async def _compare(
    ledger: Ledger, repo: Repo, changes: Sequence[Proposal[Change]], base_tip: str, tips: dict[str, str]
) -> None:
    def is_as_it_landed(change: Proposal[Change]) -> bool:
        is_whole = change.parts(ProposalState.PENDING) == list(change.on_branch)
        return is_whole and (base_tip, tips.get(change.content.branch)) == (change.content.base, change.commits[-1])

    if not (moved := [change for change in changes if not is_as_it_landed(change)]):
        return
    merged = await repo.branches(f"--merged={base_tip}")
    blobs = await repo.blobs_at(base_tip, [path for one in moved for path in (*one.files, *one.input_files)])
    for change, knows_base in zip(moved, await repo.git.look_up([one.content.base for one in moved]), strict=True):
        tip = tips.get(change.content.branch)
        if not knows_base:  # Another repository stands at this path.
            continue
        comparison = Comparison(ledger, repo, change, base_tip, tip, change.content.branch in merged, blobs)
        for decision in await comparison.decisions():
            change.decide(ledger, decision)
            change = proposals.get_change(ledger, change.id)
        if orphans := _made_from_deleted_files(change, blobs):
            fates = dict.fromkeys(orphans, ProposalState.SUPERSEDED)
            change.decide(ledger, Decision(fates, Decider.GIT, "the file that it was made from is gone"))
            change = proposals.get_change(ledger, change.id)
        await branch.keep_in_step(ledger, repo, change, tip)


def _made_from_deleted_files(change: Proposal[Change], blobs: Mapping[str, str | None]) -> list[str]:
    """Return the pending outputs that would bring back what the person has deleted from a plain folder."""
    gone = {path for path in change.input_files if not blobs[path] and path not in change.files}
    parts = {part for item in change.content.items if item.input in gone for part in change.parts_of_item(item)}
    return sorted(parts.intersection(change.parts(ProposalState.PENDING))) if change.content.in_folder else []
