"""Run a lane's recorded inputs again, land nothing, and compare."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from harness.declaration.lane import Lane
from harness.errors import HarnessError, Outcome
from harness.host import files
from harness.host.repo import open_repo
from harness.ledger import proposals, runs
from harness.ledger.runs import Run
from harness.ledger.store import Ledger
from harness.policy import globs
from harness.run.job import Options, Recorded
from harness.run.lifecycle import run_lane
from harness.workspace import Workspace

Case = tuple[str | None, str]
"""A repo and an item's path. An agent's one case has no path."""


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
        self.models += [model for model in [run.end.get("model")] if model and model not in self.models]
        self.runs.append(run.id)
        self.cases += len(cases)
        self.passed += sum(results.get(case) is not None for case in cases)
        self.accepted += len(accepted)
        self.agreed += sum(results.get(case) == result for case, result in accepted.items())
        self.tokens += run.end.get("tokens", 0)
        self.seconds = round(self.seconds + (run.duration or 0), 3)


def _results(ledger: Ledger, run_id: str) -> dict[Case, str | None]:
    """The id of each output that passed, and None for each that did not."""
    items = (event.data for event in runs.events_of(ledger, run_id) if event.type == "run.item")
    return {
        (one["repo"], one["path"]): one["result"] if one["status"] in ("passed", "unchanged") else None for one in items
    }


def _recorded(ledger: Ledger, run: Run, lane: Lane) -> list[Recorded]:
    results, recorded, is_input = _results(ledger, run.id), [], globs.matcher(lane.inputs or ["*"])
    for given in (event.data for event in runs.events_of(ledger, run.id) if event.type == "run.input"):
        prepared = files.read(ledger.state.run(run.id) / f"prepared-{given['number']}", 1 << 30)
        items = [path for repo, path in results if repo == given["repo"] and is_input(path)]
        if paths := [""] if lane.kind == "agent" else items:
            recorded.append(Recorded(given["repo"], given["commit"], paths, None if prepared.fault else prepared.data))
    return recorded


async def _still_exists(recorded: Recorded) -> bool:
    return recorded.repo is None or await (await open_repo(Path(recorded.repo))).git.look_up([recorded.commit]) != [
        None
    ]


async def replay(
    workspace: Workspace, ledger: Ledger, name: str, model: str | None, how_many: int, progress: Callable[[str], None]
) -> tuple[Score, Score]:
    """The recorded score, and the new one."""
    lane, before, after = workspace.cleared(name).lane, Score(), Score()
    asked_a_model = "json_extract(a.data, '$.mode') = 'normal' AND json_extract(z.data, '$.tokens') > 0"
    for old in runs.select(ledger, f"h.lane = ? AND {asked_a_model} ORDER BY h.first DESC LIMIT ?", name, how_many):
        if not (recorded := [one for one in _recorded(ledger, old, lane) if await _still_exists(one)]):
            continue
        new = await run_lane(workspace, ledger, name, Options(replay=recorded, model=model, progress=progress))
        if new.outcome in (Outcome.SKIPPED, Outcome.REFUSED, Outcome.STOPPED) or (
            new.outcome == Outcome.FAILED and not new.end["tokens"]
        ):
            error = HarnessError(f"the replay of {old.id} was {new.outcome}: {new.reason}")
            error.outcome = Outcome(new.outcome)
            raise error
        cases = {(one.repo, path) for one in recorded for path in one.paths}
        landed = [proposals.get(ledger, proposal_id) for proposal_id in old.proposals]
        accepted = {
            (one.offer.repo, part.path): part.result
            for one in landed
            for part in one.offer.parts
            if one.state_of(part) == "accepted" and (one.offer.repo, part.path) in cases
        }
        before.add(ledger, old, cases, accepted)
        after.add(ledger, new, cases, accepted)
    if not before.runs:
        raise HarnessError(f"no run of {name} has inputs that can be replayed. Run it first.")
    return before, after
