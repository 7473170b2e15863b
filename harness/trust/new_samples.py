"""Add samples to a gate's folder: a run's own output, or a good sample that has been damaged."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath

import msgspec

from harness.checks.subject import Subject
from harness.declaration.lane import Gate
from harness.declaration.sources import File
from harness.errors import HarnessError
from harness.formats.text import lossy
from harness.host import files
from harness.host.folder import Folder, open_place
from harness.host.folder_copy import private_repo_of
from harness.host.git import GitError
from harness.host.private_repo import PrivateRepo, as_puts
from harness.ledger import proposals, runs
from harness.ledger.events import ItemFinished
from harness.ledger.places import Moves
from harness.ledger.store import Ledger
from harness.policy.items import WHOLE_REPO
from harness.policy.states import ItemStatus
from harness.proposals import saved
from harness.trust import sample_file
from harness.trust.calibrate import gather, load_gate
from harness.trust.commits import RUBBISH
from harness.trust.samples import BEFORE, CHANGE, Sample
from harness.work import kept
from harness.work.kept import Facts
from harness.workspace import Workspace

# The fault that each check exists to catch. Any other gate gets output that is cut off.
_DAMAGE: dict[str | None, Callable[[Subject], str]] = {
    "subtitles": lambda good: lossy(good.output).strip().replace("\r", "").rpartition("\n\n")[0],
    "translation": lambda good: lossy(good.input),
    "note": lambda good: lossy(good.output) + "\nAdded.\n",
    "preserves": lambda _: "Nothing of the input is left.\n",
    "citations": lambda _: "The cause is commit 0badc0de1, in nowhere/missing.go:99.\n",
    "no_secrets": lambda good: lossy(good.output) + "\n-----BEGIN RSA " + "PRIVATE KEY-----\n",
}


async def add(
    root: Path, ledger: Ledger, gate: str, run_id: str | None, kind: str, only: str | None, derived: bool
) -> list[Path]:
    """Save a run's samples, then derive one. Each step reads the workspace afresh, to see what the last one wrote."""
    added = await save_run(Workspace(root), ledger, gate, run_id, kind, only) if run_id else []
    return [*added, await derive(Workspace(root), ledger, gate)] if derived else added


async def save_run(
    workspace: Workspace, ledger: Ledger, gate: str, run_id: str, kind: str, only: str | None
) -> list[Path]:
    load_gate(workspace, gate)
    items = list({(item.repo, item.id): item for item in runs.items_of(ledger, run_id)}.values())
    # Unless one is named, a run's good samples are those that passed and its bad ones those that did not, if any.
    fitting = [item for item in items if (item.status is ItemStatus.GATE_FAILED) == (kind == "bad")] or items
    cases = {}
    for item in [item for item in items if item.id == only] if only else fitting:
        label = f"-{re.sub(r'[^A-Za-z0-9]+', '-', item.id).strip('-')[-40:]}-{kept.stem(item.repo, item.id)[:4]}"
        cases[run_id if item.id == WHOLE_REPO else run_id + label] = item
    written = [
        await _write(workspace, gate, f"{kind}/{name}", case)
        for name, item in cases.items()
        if (case := await _case_of(workspace, ledger, run_id, item))
    ]
    if not written:
        raise HarnessError(
            f"run {run_id} has no such output to save. It may have had none, or its transcript has expired."
        )
    return written


async def _case_of(workspace: Workspace, ledger: Ledger, run_id: str, item: ItemFinished) -> dict[str, File]:
    """Return the files of a sample of what the run last made of the item, or none if that is not kept."""
    source, output, patch, stated = (
        files.read(ledger.state.run(run_id) / kept.name(item.repo, item.id, side), 1 << 30).data
        for side in ("input", "output", "patch", "facts")
    )
    if not (output or patch):
        return {}
    on_record = Facts(item.id, input_name=item.id, output_name=item.output)
    facts = msgspec.convert(json.loads(stated), Facts) if stated else on_record
    # An empty patch says that a report changed nothing.
    case = _sides(facts, source, output) | ({CHANGE: File(patch)} if stated or patch else {})
    if not (patch and facts.base and item.repo):
        return case
    path = Moves(ledger).repo(runs.rows_of(ledger, run_id)[0].seq, item.repo) or item.repo
    repo = await open_place(ledger.state, path, is_folder=ledger.state.folder_history(path).exists())
    async with ledger.state.scratch() as folder:
        private = private_repo_of(folder / "git", repo)
        try:
            if isinstance(repo, Folder):  # Its history has no contents, and the patch needs those of its files.
                await private.obtain(await private.files(facts.base))
                await private.git("hash-object", "-w", "--stdin", stdin=source)
                for proposal_id in runs.get(ledger, run_id).proposals:
                    await saved.restore(ledger, proposals.get(ledger, proposal_id), private)
            # The patch of a file that git takes for binary only names its blob.
            await private.git("hash-object", "-w", "--stdin", stdin=output)
            return case | await _patches(workspace, private, facts.base, await private.apply(facts.base, patch))
        except GitError as error:
            raise HarnessError(f"the change for {item.id} cannot be rebuilt ({error}). Save another run.") from None


async def derive(workspace: Workspace, ledger: Ledger, name: str) -> Path:
    gate = load_gate(workspace, name)
    async with ledger.state.scratch() as folder:
        commits, found = await gather(workspace, ledger, gate, folder, samples_only=False)
        if await commits.suit_the_gate(found):
            damaged = await (await commits.damaged()).candidate(commits.area)
            case = await _patches(workspace, commits.area.private, damaged.head, damaged.tree)
            return await _write(workspace, name, "bad/derived", case | _sides(Facts(base=damaged.head), b"", b""))
    if not (good := next((sample for sample in found if sample.is_good and sample.work.subject.output), None)):
        raise HarnessError(
            f"the gate {name} has no known-good output to damage. Add one to gates/{name}/good/. "
            "If it judges the tree, as a test suite does, give it `scope: tree`."
        )
    return await _write(workspace, name, "bad/derived", _damaged(gate, good))


def _damaged(gate: Gate, good: Sample) -> dict[str, File]:
    item, subject = good.work
    facts = Facts(item.id, item.goal, "", subject.input_name, subject.output_name, tuple(subject.known_tags))
    damaged = _DAMAGE.get(gate.check, lambda _: RUBBISH)(subject)
    return _sides(facts, subject.input, damaged.encode() or b"\n")


def _sides(facts: Facts, source: bytes, output: bytes) -> dict[str, File]:
    """Return a sample's files for its facts, and for its input and output where it has them."""
    sides = {f"input{_suffix(facts.input_name)}": source, f"output{_suffix(facts.output_name)}": output}
    return {name: File(data) for name, data in sides.items() if data} | {sample_file.NAME: sample_file.written(facts)}


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix or ".txt"


async def _patches(workspace: Workspace, private: PrivateRepo, head: str, tree: str) -> dict[str, File]:
    """Return the change, and a patch that creates the files it touches as `head` has them. Neither needs the repo."""
    nothing = await private.empty_commit()
    touched = await private.git.changed_files(head, tree)
    before = await private.tree_with(nothing, as_puts(file.reversed() for file in touched))
    options = ("diff-tree", "-r", "--patch", "--binary", "--no-renames")
    patches = {CHANGE: await private.git(*options, head, tree), BEFORE: await private.git(*options, nothing, before)}
    return {name: File(workspace.vault().masked(data)) for name, data in patches.items()}


async def _write(workspace: Workspace, gate: str, case: str, contents: Mapping[str, File]) -> Path:
    """Write a sample in place of any of that name, whose other files would not go with it."""
    await files.remove_tree(folder := workspace.root / "gates" / gate / case)
    return files.lay_out(folder, contents)
