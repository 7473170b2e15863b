"""Measure a gate on its samples, and record whether it is live."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from harness.declaration.build import build_gate
from harness.declaration.lane import Gate, GatedLane
from harness.errors import HarnessError, Refused, UsageError
from harness.formats.text import count, did_you_mean, one_line
from harness.gates.area import WorkArea
from harness.gates.judge import Judge
from harness.host.folder import open_place
from harness.host.git import GitError
from harness.host.sandbox import working_bwrap
from harness.ledger.events import GateCalibrated
from harness.ledger.store import Ledger
from harness.policy.coherence import gate_faults
from harness.policy.digest import gate_digest
from harness.policy.states import GateStatus
from harness.trust import samples
from harness.trust.commits import Commits
from harness.trust.samples import Sample
from harness.workspace import Workspace

MIN_GOOD = 5
MAX_FALSE_ALARMS = 0.05


@dataclass
class Calibration:
    gate: str
    good: int = 0
    bad: int = 0
    false_alarms: dict[str, str] = field(default_factory=dict)
    misses: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def shortcomings(self) -> list[str]:
        if self.gate in self.errors:
            return ["it could not be tried"]
        found, folder, again = [], f"gates/{self.gate}", f"harness calibrate {self.gate}"
        if self.good < MIN_GOOD:
            found.append(
                f"it needs {MIN_GOOD} known-good samples and has {self.good}. Add some to {folder}/good/, accept some "
                f"of the lane's output, or save a run's with `{again} --save RUN`"
            )
        if not self.bad:
            found.append(f"it needs a known-bad sample. Add one to {folder}/bad/, or run `{again} --derive`")
        if len(self.false_alarms) > MAX_FALSE_ALARMS * self.good:
            found.append(f"it flags {len(self.false_alarms)} of {self.good} known-good samples, and at most 5% may be")
        if self.misses:
            found.append(f"it misses {count(len(self.misses), 'known-bad sample')}")
        if self.flaky:
            found.append(f"it is flaky: it judged {count(len(self.flaky), 'sample')} two ways")
        return [*found, f"it had {count(len(self.errors), 'error')}"] if self.errors else found

    @property
    def live(self) -> bool:
        return not self.shortcomings

    def document(self) -> dict[str, Any]:
        return {**asdict(self), "live": self.live, "shortcomings": self.shortcomings}


def load_gate(workspace: Workspace, name: str) -> Gate:
    if name not in workspace.gate_files:
        raise UsageError(
            f'there is no gate "{name}" in {workspace.root / "gates"}.{did_you_mean(name, workspace.gate_files)}'
        )
    if faults := gate_faults(source := workspace.gate(name)):
        raise Refused("\n".join(faults))
    return build_gate(name, source)


async def calibrate(workspace: Workspace, ledger: Ledger, name: str, samples_only: bool = False) -> Calibration:
    result = Calibration(name)
    try:
        gate = load_gate(workspace, name)
        async with ledger.state.scratch() as folder:
            commits, found = await gather(workspace, ledger, gate, folder, samples_only)
            wanting = 0 if samples_only else MIN_GOOD - sum(sample.is_good for sample in found)
            if wanting > 0 and await commits.suit_the_gate(found):
                found += await commits.recent(wanting)
            for sample in found:
                await _try(result, commits.judge, gate, commits.area, sample)
    except UsageError:
        raise
    except HarnessError as error:
        result.errors[name] = str(error)
    else:
        ledger.append(GateCalibrated(**result.document()), gate_digest(gate))
    return result


async def gather(
    workspace: Workspace, ledger: Ledger, gate: Gate, folder: Path, samples_only: bool
) -> tuple[Commits, list[Sample]]:
    """Return a place to try the gate, with the samples of its folders and of what the person has accepted."""
    lanes = [
        lane
        for cleared in workspace.cleared_lanes()
        if isinstance(lane := cleared.lane, GatedLane) and any(used.name == gate.name for used in lane.gates)
    ]
    area = await _area(workspace, ledger, gate, lanes, folder)
    context = await area.read([name for lane in lanes for name in lane.context])
    found = await samples.from_folders(gate, area, context)
    if not samples_only:
        found += await samples.from_accepted(ledger, gate, lanes, area)
    return Commits(gate, area, Judge([gate], area, workspace.vault())), found


async def _area(workspace: Workspace, ledger: Ledger, gate: Gate, lanes: list[GatedLane], folder: Path) -> WorkArea:
    """Open a work area in the first repo that a lane of this gate has, with that lane's mounts and env."""
    vault, bwrap = workspace.vault(), await working_bwrap() if gate.runs_in_sandbox else None
    for lane, path in ((one, path) for one in lanes for path in one.repos):
        repo = base = None
        with suppress(Refused):
            base = await (repo := await open_place(ledger.state, path, lane.in_folder)).base(lane.base)
        if base:
            return await WorkArea.open(folder, ledger.state, vault, lane, repo, base, bwrap)
    homeless = (
        replace(lanes[0], mounts=tuple(name for name in lanes[0].mounts if name.startswith("/"))) if lanes else None
    )
    return await WorkArea.open(folder, ledger.state, vault, homeless, None, None, bwrap)


async def _try(result: Calibration, judge: Judge, gate: Gate, area: WorkArea, sample: Sample) -> None:
    result.good += sample.is_good
    result.bad += not sample.is_good
    try:
        candidate = await sample.candidate(area)
    except GitError as error:
        result.errors[sample.name] = f"it does not apply to the lane's repo ({error}). Renew or remove it."
        return
    first, second = [await judge.verdict(gate, candidate) for _ in range(2)]
    if broken := next((verdict for verdict in (first, second) if verdict.status is GateStatus.ERROR), None):
        result.errors[sample.name] = broken.output
    elif first.status != second.status:
        result.flaky.append(sample.name)
    elif sample.is_good and first.status is GateStatus.FAIL:
        result.false_alarms[sample.name] = one_line(first.output)
    elif not sample.is_good and first.status is GateStatus.PASS:
        result.misses.append(sample.name)
