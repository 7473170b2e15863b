"""Measure a gate on its samples, and record whether it is live."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from harness.declaration.lane import Gate, Lane, build_gate
from harness.errors import HarnessError, Refused, UsageError
from harness.formats.text import count, did_you_mean, one_line
from harness.gates.chain import GateRunner
from harness.gates.yard import Yard
from harness.host.git import GitError
from harness.host.repo import open_repo
from harness.host.sandbox import working_bwrap
from harness.ledger.store import Ledger
from harness.policy.coherence import gate_faults
from harness.policy.digest import gate_digest
from harness.trust import samples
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
            yard, found = await gather(workspace, ledger, gate, folder, samples_only)
            runner = GateRunner(yard)
            for sample in found:
                await _try(result, runner, gate, yard, sample)
    except UsageError:
        raise
    except HarnessError as error:
        result.errors[name] = str(error)
    else:
        ledger.append("gate.calibrated", gate_digest(gate), **result.document())
    return result


async def gather(
    workspace: Workspace, ledger: Ledger, gate: Gate, folder: Path, samples_only: bool
) -> tuple[Yard, list[Sample]]:
    lanes = [one.lane for one in workspace.cleared_lanes() if any(used.name == gate.name for used in one.lane.gates)]
    yard = await _yard(workspace, ledger, gate, lanes, folder)
    found = list(samples.from_folders(gate))
    if not samples_only:
        found += samples.from_accepted(ledger, gate, lanes, str(yard.repo.path) if yard.repo else None)
        if yard.repo and samples.judges_a_tree(gate) and (wanting := MIN_GOOD - sum(one.is_good for one in found)) > 0:
            found += await samples.from_commits(yard, wanting)
    return yard, found


async def _yard(workspace: Workspace, ledger: Ledger, gate: Gate, lanes: list[Lane], folder: Path) -> Yard:
    """In the first repo that a lane of this gate has, with that lane's mounts and env."""
    vault, bwrap = workspace.vault(), await working_bwrap() if gate.command else None
    for lane, path in ((one, path) for one in lanes for path in one.repos):
        repo = base = None
        with suppress(Refused):
            base = await (repo := await open_repo(path)).base(lane.base)
        if base:
            return await Yard.open(folder, ledger.state, vault, lane, repo, base, bwrap)
    homeless = (
        replace(lanes[0], mounts=tuple(name for name in lanes[0].mounts if name.startswith("/"))) if lanes else None
    )
    return await Yard.open(folder, ledger.state, vault, homeless, None, None, bwrap)


async def _try(result: Calibration, runner: GateRunner, gate: Gate, yard: Yard, sample: Sample) -> None:
    result.good += sample.is_good
    result.bad += not sample.is_good
    try:
        candidate = await sample.candidate(yard)
    except GitError as error:
        result.errors[sample.name] = f"it does not apply to the lane's repo ({error}). Renew or remove it."
        return
    first, second = [await runner.verdict(gate, candidate) for _ in range(2)]
    if broken := next((verdict for verdict in (first, second) if verdict.status == "error"), None):
        result.errors[sample.name] = broken.words
    elif first.status != second.status:
        result.flaky.append(sample.name)
    elif sample.is_good and first.status == "fail":
        result.false_alarms[sample.name] = one_line(first.words)
    elif not sample.is_good and first.status == "pass":
        result.misses.append(sample.name)
