"""Add samples to a gate's folder: a run's own output, or a good sample that has been damaged."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from harness.checks.subject import Subject
from harness.declaration.lane import Gate
from harness.declaration.sources import File
from harness.errors import HarnessError
from harness.formats.text import lossy
from harness.gates.area import WorkArea
from harness.host import files
from harness.host.private_repo import Put
from harness.languages import BY_SUFFIX
from harness.ledger import runs
from harness.ledger.store import Ledger
from harness.policy.items import WHOLE_REPO
from harness.policy.states import ItemStatus
from harness.trust import samples
from harness.trust.calibrate import gather, load_gate
from harness.trust.samples import Sample
from harness.work import kept
from harness.workspace import Workspace

_RUBBISH = '{"cut off: ((( <<<\n'
_CODE = (*BY_SUFFIX, ".rs", ".c", ".cpp", ".java", ".rb", ".sh")
_MOST_DAMAGED_FILES = 20

# The fault that each check exists to catch. Any other gate gets output that is cut off.
_DAMAGE: dict[str | None, Callable[[Subject], str]] = {
    "subtitles": lambda good: lossy(good.output).strip().replace("\r", "").rpartition("\n\n")[0],
    "translation": lambda good: lossy(good.input),
    "note": lambda good: lossy(good.output) + "\nAdded.\n",
    "preserves": lambda _: "Nothing of the input is left.\n",
    "citations": lambda _: "The cause is commit 0badc0de1, in nowhere/missing.go:99.\n",
    "no_secrets": lambda good: lossy(good.output) + "\n-----BEGIN RSA " + "PRIVATE KEY-----\n",
}


def _write(workspace: Workspace, gate: str, case: str, contents: Mapping[str, File]) -> Path:
    return files.lay_out(workspace.root / "gates" / gate / case, contents)


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix or ".txt"


def save_run(workspace: Workspace, ledger: Ledger, gate: str, run_id: str, kind: str, only: str | None) -> list[Path]:
    load_gate(workspace, gate)
    saved = [
        _write(workspace, gate, f"{kind}/{name}", case) for name, case in _cases(ledger, run_id, kind, only) if case
    ]
    if not saved:
        raise HarnessError(
            f"run {run_id} has no such output to save. It may have had none, or its transcript has expired."
        )
    return saved


def _cases(ledger: Ledger, run_id: str, kind: str, only: str | None) -> Iterator[tuple[str, dict[str, File]]]:
    items = list({(item.repo, item.id): item for item in runs.items_of(ledger, run_id)}.values())
    # Unless one is named, a run's good samples are those that passed and its bad ones those that did not, if any.
    fitting = [item for item in items if (item.status is ItemStatus.GATE_FAILED) == (kind == "bad")] or items
    for item in [item for item in items if item.id == only] if only else fitting:
        sides = {
            "input": f"input{_suffix(item.id)}",
            "output": f"output{_suffix(item.output)}",
            "patch": "change.patch",
        }
        folder = ledger.state.run(run_id)
        read = {name: files.read(folder / kept.name(item.repo, item.id, side), 1 << 30) for side, name in sides.items()}
        label = f"-{re.sub(r'[^A-Za-z0-9]+', '-', item.id).strip('-')[-40:]}-{kept.stem(item.repo, item.id)[:4]}"
        yield (
            run_id + (label if item.id != WHOLE_REPO else ""),
            {name: file for name, file in read.items() if file.data},
        )


async def add(
    root: Path, ledger: Ledger, gate: str, run_id: str | None, kind: str, only: str | None, derived: bool
) -> list[Path]:
    """Each step reads the workspace afresh, to see what the last one wrote."""
    added = save_run(Workspace(root), ledger, gate, run_id, kind, only) if run_id else []
    return [*added, await derive(Workspace(root), ledger, gate)] if derived else added


async def derive(workspace: Workspace, ledger: Ledger, name: str) -> Path:
    gate = load_gate(workspace, name)
    async with ledger.state.scratch() as folder:
        area, judge, found = await gather(workspace, ledger, gate, folder, samples_only=False)
        if area.repo and await samples.looks_only_at_the_tree(gate, area, judge):
            return _write(workspace, name, "bad/derived", {"change.patch": File(await _broken_code(area))})
    if not (good := next((sample for sample in found if sample.is_good and sample.work.subject.output), None)):
        raise HarnessError(f"the gate {name} has no known-good output to damage. Add one to gates/{name}/good/.")
    return _write(workspace, name, "bad/derived", _damaged(gate, good))


def _damaged(gate: Gate, good: Sample) -> dict[str, File]:
    subject = good.work.subject
    output = _DAMAGE.get(gate.check, lambda _: _RUBBISH)(subject)
    return {
        f"input{_suffix(subject.input_name)}": File(subject.input),
        f"output{_suffix(subject.output_name)}": File(output.encode()),
    }


async def _broken_code(area: WorkArea) -> bytes:
    private, base = area.private, area.base.commit
    plain = {path: entry for path, entry in (await private.files(base)).items() if entry.is_plain_file}
    code = [path for path in plain if path.endswith(_CODE)] or list(plain)
    paths = sorted(code, key=lambda path: ("test" in path, path.count("/")))[:_MOST_DAMAGED_FILES]
    contents = await private.git.read([plain[path].blob for path in paths])
    puts = [
        Put(path, plain[path].mode, _RUBBISH.encode() + data)
        for path, data in zip(paths, contents, strict=True)
        if b"\0" not in data
    ]
    return (await private.diff(base, await private.tree_with(base, puts))).patch
