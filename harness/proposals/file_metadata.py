"""A file that a decision rewrites or brings back keeps its metadata, and a new one is as private as its sources.

Git keeps none of it. So it is noted down before the base moves, and given back afterwards, also after a kill.
"""

from collections.abc import Collection, Iterable
from pathlib import Path

from harness.host import files, metadata
from harness.host.metadata import Metadata
from harness.host.private_repo import files_of
from harness.host.repo import Repo
from harness.ledger.events import Change, Decision
from harness.ledger.proposal import Proposal, input_file
from harness.ledger.store import Ledger
from harness.policy.fence import FileChange
from harness.policy.states import ProposalState


def _note(ledger: Ledger, change: Proposal[Change]) -> Path:
    return ledger.state.proposal(change.id) / "metadata"


async def _checkout(repo: Repo, content: Change) -> Path | None:
    return repo.path if content.in_folder else await repo.checkout_of(content.base_branch)


async def note_down(
    ledger: Ledger, repo: Repo, step: ProposalState, change: Proposal[Change], intent: Decision
) -> dict[str, Metadata]:
    """Return the metadata that the files of a step are to have, where it is not that of any new file."""
    if not (root := await _checkout(repo, change.content)):
        return {}
    earlier, wanted = metadata.read_saved(_note(ledger, change)), {}
    changed = await repo.git.changed_files(str(intent.before), str(intent.after))
    has_new_files = step is ProposalState.ACCEPTING and not all(file.before for file in changed)
    tree = await files_of(repo.git, str(intent.before)) if has_new_files else {}
    for file in changed:
        if file.before:
            its = metadata.of(root / file.path)
            if its and step is ProposalState.ACCEPTING:
                its = its.no_more_open_than(metadata.for_output(root / file.path, _made_anew_from(root, change, file)))
        elif step is ProposalState.UNDOING:
            its = earlier.get(file.path, metadata.private() if change.content.in_folder else None)
        else:
            its = metadata.for_output(root / file.path, _sources(root, tree, change, file))
        earlier.pop(file.path, None)
        if its := metadata.after(file, its):
            wanted[file.path] = its
    files.save(_note(ledger, change), metadata.encode(earlier | wanted))
    return wanted


def _made_anew_from(root: Path, change: Proposal[Change], output: FileChange) -> list[Path]:
    """Return the source of a file that is the output for another, as a translation is."""
    inputs = (input_file(item) for item in change.items_with([output.path]) if item.output == output.path)
    return list(filter(metadata.of, (root / name for name in inputs if name and name != output.path)))


def _sources(root: Path, tree: Collection[str], change: Proposal[Change], output: FileChange) -> list[Path]:
    """Return what a new file may have been made from: its item's files, and any that the change removes.

    In a plain folder, an item that names no file may have drawn on them all.
    """

    def present(paths: Iterable[str]) -> list[Path]:
        return list(filter(metadata.of, (root / path for path in paths if path in tree)))

    items = change.items_with([output.path]) or change.content.items
    named = [root / item.input for item in items if input_file(item)]
    named += present(path for item in items for path in (item.id, *item.files))
    removed = present(file.path for file in change.files.values() if not file.after)
    return (named or present(tree if change.content.in_folder else ())) + removed


async def give_back(ledger: Ledger, repo: Repo, change: Proposal[Change], intent: Decision) -> None:
    """Give the files that git has written in a checkout what was noted down. A plain folder's have it already."""
    noted = {} if change.content.in_folder else metadata.read_saved(_note(ledger, change))
    if not (noted and intent.before and (root := await _checkout(repo, change.content))):
        return
    for file in await repo.git.changed_files(intent.before, str(intent.after)):
        if file.path in noted and metadata.of(path := root / file.path) not in (None, noted[file.path]):
            noted[file.path].give_to(path)
