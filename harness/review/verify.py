"""Check the ledger against itself, and against the branches and files that it speaks of."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import NamedTuple

from harness.errors import Refused
from harness.host import files
from harness.host.folder import open_place
from harness.host.repo import BRANCH_PREFIX, Repo
from harness.ledger import integrity, proposals
from harness.ledger.events import Change
from harness.ledger.proposal import Proposal, is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.digest import digest
from harness.policy.states import ProposalState
from harness.proposals import moves, saved
from harness.proposals.reconcile import locked_queue
from harness.run.recovery import recover
from harness.workspace import Workspace

_RESTORE = "Restore ledger.db from a backup, or move it aside to start a new one."


class Inconsistency(NamedTuple):
    problem: str
    repair: str


async def verify(workspace: Workspace, ledger: Ledger) -> list[Inconsistency]:
    # Nothing is appended to a ledger that is not sound.
    if broken := integrity.first_fault(ledger):
        return [Inconsistency(broken, _RESTORE)]
    await recover(ledger)
    await moves.follow(ledger, named := workspace.places())
    async with locked_queue(ledger):
        known = proposals.everything(ledger)
        changes = list(filter(is_change, known))
        places = {path: place.is_folder for path, place in named.items()}
        places |= {Path(change.content.repo): change.content.in_folder for change in changes}
        lanes = {*workspace.lane_files, *(one.lane for one in known)}
        findings = list(_file_faults(ledger, known))
        for path, is_folder in sorted(places.items()):
            findings += [finding async for finding in _branch_faults(ledger, path, is_folder, changes, lanes)]
    return findings


def _file_faults(ledger: Ledger, known: list[AnyProposal]) -> Iterator[Inconsistency]:
    state = ledger.state
    for proposal in known:
        reject = f"Restore it from a backup, or run `harness reject {proposal.id}`."
        if proposal.step is not ProposalState.PENDING:
            continue
        if is_change(proposal):
            if not saved.packs(ledger, proposal):
                yield Inconsistency(
                    f"The saved copy of {proposal.id} is missing from {state.proposal(proposal.id)}.", reject
                )
        elif (file := files.read(state.inbox(proposal.id), 1 << 30)).fault:
            yield Inconsistency(f"{state.inbox(proposal.id)}: {file.fault}", reject)
        elif digest(file.data.decode(errors="replace").strip().encode()) != proposal.content.digest:
            yield Inconsistency(f"{state.inbox(proposal.id)} is not what the gates passed.", reject)
    ids = {proposal.id for proposal in known}
    for path in sorted((state.root / "inbox").glob("[!.]*")):
        if path.stem not in ids:
            yield Inconsistency(f"{path} is in the inbox, but not in the ledger.", "Move it elsewhere, or delete it.")


async def _branch_faults(
    ledger: Ledger, path: Path, is_folder: bool, changes: list[Proposal[Change]], lanes: set[str]
) -> AsyncIterator[Inconsistency]:
    ours = {one.content.branch: one for one in changes if one.content.repo == str(path)}
    try:
        repo = await open_place(ledger.state, path, is_folder)
    except Refused as error:
        if waiting := [one.id for one in ours.values() if one.state is ProposalState.PENDING]:
            yield Inconsistency(
                f"{waiting[0]} cannot be checked: {error}", f"Bring the repo back, or `harness reject {waiting[0]}`."
            )
        return
    tips = await repo.branches()
    for branch, tip in tips.items():
        lane = branch.removeprefix(BRANCH_PREFIX).partition("/")[0]
        if not branch.startswith(BRANCH_PREFIX) or lane not in lanes:
            continue
        if (proposal := ours.get(branch)) is None:
            yield Inconsistency(
                f"{path} has the branch {branch}, which no run of this workspace made.",
                f"If another workspace made it, rename one of the two lanes. Otherwise: git branch -D {branch}",
            )
        elif proposal.state is ProposalState.PENDING and not await _holds_our_commit(repo, proposal, tip):
            problem = f"{branch} in {path} no longer holds the commit that the gates passed."
            yield Inconsistency(
                problem, f"git branch -f {branch} {proposal.commits[-1]}, or accept it, which gates it again."
            )
    for branch, proposal in ours.items():
        if proposal.state is ProposalState.PENDING and not {branch, proposal.content.base_branch} <= tips.keys():
            problem = (
                f"{proposal.id} is pending, but {path} lacks its branch or its base, {proposal.content.base_branch}."
            )
            yield Inconsistency(problem, f"Restore that branch, or run `harness reject {proposal.id}`.")


async def _holds_our_commit(repo: Repo, change: Proposal[Change], tip: str) -> bool:
    return tip in change.commits or any([await repo.git.is_ancestor(commit, tip) for commit in change.commits])
