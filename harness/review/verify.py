"""Check the ledger against itself, and against the branches and files that it speaks of."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import NamedTuple

from harness.errors import Refused
from harness.host import files
from harness.host.repo import BRANCH_PREFIX, open_repo
from harness.ledger import proposals
from harness.ledger.proposals import Proposal
from harness.ledger.store import Ledger, link
from harness.policy.digest import digest
from harness.queue.reconcile import saved_objects, settled_queue
from harness.run.recovery import recover
from harness.workspace import Workspace

_RESTORE = "Restore ledger.db from a backup, or move it aside to start a new one."
_GUARDS = (
    "events_no_update",
    "events_no_delete",
    "events_no_replace",
    "heads_follow",
    "heads_no_update",
    "heads_no_delete",
)


class Finding(NamedTuple):
    problem: str
    repair: str


async def verify(workspace: Workspace, ledger: Ledger) -> list[Finding]:
    # Nothing is appended to a ledger that is not sound.
    with ledger.snapshot():
        if broken := next(_ledger_faults(ledger), None):
            return [Finding(broken, _RESTORE)]
    await recover(ledger)
    async with settled_queue(ledger):
        known = proposals.select(ledger, "1")
        repos = {Path(one.offer.repo) for one in known if one.offer.repo}
        repos.update(repo.resolve() for cleared in workspace.cleared_lanes() for repo in cleared.lane.repos)
        lanes = {*workspace.lane_files, *(one.lane for one in known)}
        findings = list(_file_faults(ledger, known))
        for path in sorted(repos):
            findings += [finding async for finding in _branch_faults(path, known, lanes)]
    return findings


def _ledger_faults(ledger: Ledger) -> Iterator[str]:
    for (line,) in list(ledger.rows("PRAGMA integrity_check(1)")):
        if line != "ok":
            yield f"The ledger's file is damaged: {line}"
    previous, count = "", 0
    heads: dict[str, tuple[object, ...]] = {}
    for count, (*row, sealed) in enumerate(ledger.rows("SELECT * FROM events ORDER BY seq"), 1):
        seq, at, event_type, subject, lane, _, state, _ = row
        if seq != count or any(isinstance(value, bytes) for value in row) or link(previous, row) != sealed:
            yield f"The hash chain breaks at event {count}: an event was changed or removed."
        previous = sealed
        if state:
            _, topic, lane, _, first, _, opened, _ = heads.get(
                subject, (0, event_type.partition(".")[0], lane, 0, seq, 0, at, 0)
            )
            heads[subject] = (subject, topic, lane, state, first, seq, opened, at)
    if any(written != count for (written,) in list(ledger.rows("SELECT seq FROM sqlite_sequence"))):
        yield f"The hash chain is cut short: events after {count} were removed."
    if set(ledger.rows("SELECT * FROM heads")) != set(heads.values()):
        yield "The index of runs and proposals does not agree with the events."
    if missing := set(_GUARDS) - {name for (name,) in ledger.rows("SELECT name FROM sqlite_master")}:
        yield f"The ledger is no longer append-only: the trigger {min(missing)} was removed."


def _file_faults(ledger: Ledger, known: list[Proposal]) -> Iterator[Finding]:
    state = ledger.state
    for proposal in known:
        reject = f"Restore it from a backup, or run `harness reject {proposal.id}`."
        if proposal.step != "pending":
            continue
        if proposal.offer.kind == "change":
            if not saved_objects(ledger, proposal).exists():
                yield Finding(f"The saved copy of {proposal.id} is missing from {state.proposal(proposal.id)}.", reject)
        elif (file := files.read(state.inbox(proposal.id), 1 << 30)).fault:
            yield Finding(f"{state.inbox(proposal.id)}: {file.fault}", reject)
        elif digest(file.data.decode(errors="replace").strip().encode()) != proposal.offer.digest:
            yield Finding(f"{state.inbox(proposal.id)} is not what the gates passed.", reject)
    ids = {proposal.id for proposal in known}
    for path in sorted((state.root / "inbox").glob("[!.]*")):
        if path.stem not in ids:
            yield Finding(f"{path} is in the inbox, but not in the ledger.", "Move it elsewhere, or delete it.")


async def _branch_faults(path: Path, known: list[Proposal], lanes: set[str]) -> AsyncIterator[Finding]:
    ours = {one.offer.branch: one for one in known if one.offer.repo == str(path) and one.offer.branch}
    try:
        repo = await open_repo(path)
    except Refused as error:
        if waiting := [one.id for one in ours.values() if one.state == "pending"]:
            yield Finding(
                f"{waiting[0]} cannot be checked: {error}", f"Bring the repo back, or `harness reject {waiting[0]}`."
            )
        return
    tips = await repo.branches()
    for branch, tip in tips.items():
        lane = branch.removeprefix(BRANCH_PREFIX).partition("/")[0]
        if not branch.startswith(BRANCH_PREFIX) or lane not in lanes:
            continue
        if (proposal := ours.get(branch)) is None:
            yield Finding(
                f"{path} has the branch {branch}, which no run of this workspace made.",
                f"If another workspace made it, rename one of the two lanes. Otherwise: git branch -D {branch}",
            )
        elif proposal.state == "pending" and not await repo.git.is_ancestor(str(proposal.offer.commit), tip):
            problem = f"{branch} in {path} no longer holds the commit that the gates passed."
            yield Finding(
                problem, f"git branch -f {branch} {proposal.offer.commit}, or accept it, which gates it again."
            )
    for branch, proposal in ours.items():
        if proposal.state == "pending" and not {branch, proposal.offer.base_branch} <= tips.keys():
            problem = (
                f"{proposal.id} is pending, but {path} lacks its branch or its base, {proposal.offer.base_branch}."
            )
            yield Finding(problem, f"Restore that branch, or run `harness reject {proposal.id}`.")
