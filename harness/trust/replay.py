"""Run a lane's recorded inputs again, land nothing, and compare."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from harness.declaration.lane import Backlog, GatedLane, ModelLane
from harness.errors import HarnessError, Outcome
from harness.host import files
from harness.host.folder import open_place
from harness.host.repo import Repo
from harness.ledger import proposals, runs
from harness.ledger.events import RepoOpened
from harness.ledger.places import Moves
from harness.ledger.proposal import is_change
from harness.ledger.runs import Run
from harness.ledger.store import Ledger
from harness.policy import globs
from harness.policy.items import WHOLE_REPO
from harness.policy.states import ItemStatus, ProposalState
from harness.proposals import saved
from harness.run.context import Options, Recorded
from harness.run.lifecycle import run_lane
from harness.workspace import Workspace

Case = tuple[str | None, str | None, str]
"""A repo, the branch of it if a glob matched that, and an item's id."""


@dataclass
class Score:
    models: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)
    cases: int = 0
    passed: int = 0
    accepted: int = 0
    """The cases for which the person accepted an output."""
    agreed: int = 0
    tokens: int = 0
    seconds: float = 0

    def add(self, ledger: Ledger, run: Run, cases: set[Case], accepted: dict[Case, str]) -> None:
        results = _results(ledger, run.id)
        self.models += [model for model in [run.end.model] if model and model not in self.models]
        self.runs.append(run.id)
        self.cases += len(cases)
        self.passed += sum(results.get(case) is not None for case in cases)
        self.accepted += len(accepted)
        self.agreed += sum(results.get(case) == result for case, result in accepted.items())
        self.tokens += run.end.tokens
        self.seconds = round(self.seconds + (run.duration or 0), 3)


def _results(ledger: Ledger, run_id: str) -> dict[Case, str | None]:
    """The id of each output that passed, and None for each that did not."""
    has_passed = (ItemStatus.PASSED, ItemStatus.UNCHANGED)
    repo_now = partial(Moves(ledger).repo, runs.rows_of(ledger, run_id)[0].seq)
    return {
        (repo_now(item.repo), item.branch, item.id): item.result if item.status in has_passed else None
        for item in runs.items_of(ledger, run_id)
    }


def _recorded(ledger: Ledger, run: Run, lane: ModelLane) -> list[Recorded]:
    results, recorded = _results(ledger, run.id), []
    is_input = globs.matcher(lane.inputs if lane.backlog is Backlog.FILES else ["*"])
    for given in runs.events_of(ledger, run.id, RepoOpened):
        repo = Moves(ledger).repo(runs.rows_of(ledger, run.id)[0].seq, given.repo)
        prepared = files.read(ledger.state.run(run.id) / f"prepared-{given.number}", 1 << 30)
        branch = given.branch if any(its_branch for _, its_branch, _ in results) else None
        items = [case[2] for case in results if case[:2] == (repo, branch) and is_input(case[2])]
        if items := [WHOLE_REPO] if lane.backlog is Backlog.REPO else items:
            recorded.append(Recorded(repo, branch, given.commit, items, None if prepared.fault else prepared.data))
    return recorded


async def _still_there(ledger: Ledger, lane: GatedLane, run: Run, recorded: Recorded) -> Recorded | None:
    """Return as much of a recorded input as can be given again."""
    if recorded.repo is None:
        return recorded
    repo = await open_place(ledger.state, recorded.repo, lane.in_folder)
    if not any(await repo.git.look_up([recorded.commit])):
        return None
    if not lane.in_folder:
        return recorded
    earlier = await _before_its_accepts(ledger, repo, run)
    changed = await repo.git.changed_files(recorded.commit, (await repo.base(None)).commit)
    lost = {file.path for file in changed if file.before and file.path not in earlier}
    items = [item for item in recorded.items if item not in lost]
    may_quote_what_is_lost = lost and recorded.prepared is not None
    return recorded._replace(items=items, earlier=earlier) if items and not may_quote_what_is_lost else None


async def _before_its_accepts(ledger: Ledger, folder: Repo, run: Run) -> dict[str, bytes]:
    """Return the earlier content of each file that a run rewrote, and that the person has left as they accepted it."""
    changes = list(filter(is_change, (proposals.get(ledger, proposal_id) for proposal_id in run.proposals)))
    rewritten = {
        file.path: file.before
        for change in changes
        for item in change.content.items
        if change.fate_of(item).state is ProposalState.ACCEPTED and saved.is_still_in_its_folder(change, item)
        for file in change.files_of(item)
        if file.before
    }
    async with saved.private_copy(ledger, folder, *changes) as private:
        return dict(zip(rewritten, await private.git.read(list(rewritten.values())), strict=True))


async def replay(
    workspace: Workspace, ledger: Ledger, name: str, model: str | None, how_many: int, progress: Callable[[str], None]
) -> tuple[Score, Score]:
    """The recorded score, and the new one."""
    lane, before, after = workspace.cleared(name).lane, Score(), Score()
    if not isinstance(lane, ModelLane):
        raise HarnessError(f"{name} is a script, which has no model to try again.")
    if lane.pages:
        raise HarnessError(f"{name} keeps no page's earlier texts, so its runs cannot be replayed.")
    for old in runs.that_asked_a_model(ledger, name, how_many):
        still_there = [await _still_there(ledger, lane, old, one) for one in _recorded(ledger, old, lane)]
        if not (recorded := list(filter(None, still_there))):
            continue
        new = await run_lane(workspace, ledger, name, Options(replay=recorded, model=model, progress=progress))
        if new.outcome in (Outcome.SKIPPED, Outcome.REFUSED, Outcome.STOPPED) or (
            new.outcome == Outcome.FAILED and not new.end.tokens
        ):
            error = HarnessError(f"the replay of {old.id} was {new.outcome}: {new.reason}")
            error.outcome = Outcome(new.outcome)
            raise error
        cases = {(one.repo, one.branch, path) for one in recorded for path in one.items}
        landed = [proposals.get(ledger, proposal_id) for proposal_id in old.proposals]
        accepted = {
            case: item.result
            for one in landed
            for item in one.content.items
            if one.fate_of(item).state is ProposalState.ACCEPTED
            and (case := (one.content.repo, one.content.matched_branch, item.id)) in cases
        }
        before.add(ledger, old, cases, accepted)
        after.add(ledger, new, cases, accepted)
    if not before.runs:
        raise HarnessError(f"no run of {name} has inputs that can be replayed. Run it first.")
    return before, after
