"""Run a gate's command on a candidate."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from harness.declaration import commands
from harness.declaration.lane import Gate, Scope
from harness.declaration.sources import File
from harness.gates.area import WorkArea
from harness.gates.candidate import Candidate, Work
from harness.gates.checkout import Checkout
from harness.gates.verdict import CutShort, GateError, Verdict
from harness.host import files
from harness.host.git import joined
from harness.host.process import Finished
from harness.host.sandbox import OWN, start_fault
from harness.policy.states import GateStatus

_MAX_OUTPUT = 100_000


async def verdict(area: WorkArea, gate: Gate, candidate: Candidate, work: Work) -> Verdict:
    async with area.gate_checkout() as checkout:
        checkout.reset(candidate.head, candidate.tree)
        finished = await run(area, checkout, gate, candidate, work, keep=_MAX_OUTPUT)
    if finished.code is None:
        raise CutShort(f"it {finished.status}")
    status = GateStatus.PASS if finished.code == 0 else GateStatus.FAIL
    output = finished.output or ("" if finished.code == 0 else f"It {finished.status}.")
    return Verdict(gate.name, status, output)


async def run(
    area: WorkArea,
    checkout: Checkout,
    gate: Gate,
    candidate: Candidate,
    work: Work,
    *,
    keep: int,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    given: Mapping[Path, Path] | None = None,
    logs: Mapping[Path, Path] | None = None,
    fills_cache: bool = False,
) -> Finished:
    """Run the gate's command for one item, in a checkout that already holds the candidate."""
    own = area.folder / "gates" / gate.name
    if not own.exists():
        files.lay_out(own, gate.files)
    subject = work.subject
    sides = {
        "HARNESS_OUTPUT": ("output" + PurePosixPath(subject.output_name).suffix[:20], subject.output),
        "HARNESS_INPUT": ("input" + PurePosixPath(subject.input_name).suffix[:20], subject.input),
    }
    if gate.scope is Scope.TREE and not gate.check:
        sides = {}
    shown = {"HARNESS_CHANGED": ("changed", joined(candidate.diff.paths, "\n")), **sides}
    folder = _lay_out_afresh(checkout.folder / "shown", dict(shown.values()))
    variables = {variable: str(OWN / "shown" / name) for variable, (name, _) in shown.items()}
    variables |= {"HARNESS_ITEM": work.item.id, "HARNESS_GATE": str(OWN / "gate"), "PATH": str(OWN / "gate")}

    def in_own_folder(word: str) -> str | None:
        return str(OWN / "gate" / word) if os.path.normpath(word) in gate.files else None

    finished = await checkout.run(
        commands.relocate(gate.command or (), in_own_folder),
        timeout=timeout or gate.timeout,
        keep=keep,
        given={OWN / "gate": own, OWN / "shown": folder, **(given or {})},
        env={**variables, **(env or {})},
        logs=logs,
        fills_cache=fills_cache,
    )
    if fault := start_fault(finished):
        raise GateError(f"it could not start: {fault}. Check its command, and the lane's mounts and env.")
    return finished


def _lay_out_afresh(folder: Path, contents: Mapping[str, bytes]) -> Path:
    for earlier in folder.glob("*"):
        earlier.unlink()
    return files.lay_out(folder, {name: File(data) for name, data in contents.items()})
