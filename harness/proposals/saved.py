"""What is kept of a proposal beside the ledger: its objects, its patch, and what the gates were shown."""

from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from difflib import unified_diff
from itertools import groupby
from pathlib import Path
from textwrap import indent

from harness.errors import Refused
from harness.formats import patch
from harness.formats.duration import DAY
from harness.formats.text import lossy
from harness.host import files, folder_files, folder_history
from harness.host.folder import open_place
from harness.host.folder_copy import private_repo_of
from harness.host.git import GitError
from harness.host.private_repo import PrivateRepo, blobs_of
from harness.host.repo import Repo
from harness.ledger import proposals
from harness.ledger.events import Change, ProposedItem
from harness.ledger.proposal import Proposal, input_file, is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.digest import digest
from harness.policy.items import PREPARED, WHOLE_REPO
from harness.policy.states import UNDER_WAY, ProposalState

KEPT_FOR = 30 * DAY
"""After a reject."""
LATEST_UNDO = "undo"
"""The name of the pack that holds what an undo writes to a plain folder."""
FOUND = "found"
"""The name of the file that holds all that a source found, for a report. Each revision has the same."""
_LARGEST = 1 << 30


def prefix(revision: int) -> str:
    """What the names of a revision's files start with."""
    return f"r{revision}-" if revision > 1 else ""


def _read(ledger: Ledger, proposal: AnyProposal, name: str) -> bytes:
    return files.read(ledger.state.proposal(proposal.id) / name, _LARGEST).data


def sides(ledger: Ledger, proposal: AnyProposal, item: ProposedItem) -> tuple[bytes, bytes]:
    """The item's input and output, as the gates were shown them."""
    return _read(ledger, proposal, f"{item.evidence}.input"), _read(ledger, proposal, f"{item.evidence}.output")


def has_evidence(ledger: Ledger, proposal: AnyProposal) -> bool:
    return ledger.state.proposal(proposal.id).exists()


def by_path(paths: Iterable[str], whole: bytes) -> dict[str, bytes]:
    """Git gives two patches, under one header, for a file that has changed its type."""
    patches = groupby(patch.by_file(whole), key=lambda its: its.partition(b"\n")[0])
    return dict(zip(paths, (b"".join(its) for _, its in patches), strict=False))


def patches(ledger: Ledger, change: Proposal[Change], revision: int | None = None) -> dict[str, bytes]:
    """The patch of each file, in the latest revision or an earlier one. None, once they have expired."""
    revision = revision or len(change.revisions)
    paths = (file.path for file in change.revisions[revision - 1].content.files)
    return by_path(paths, _read(ledger, change, f"{prefix(revision)}change.patch"))


def since_name(revision: int) -> str:
    return f"{prefix(revision)}since.patch"


def patch_since(ledger: Ledger, proposal: AnyProposal, revision: int) -> bytes:
    """What a revision changed of the one before it."""
    return _read(ledger, proposal, since_name(revision))


def text_patch(name: str, before: str, after: str) -> str:
    """A patch in git's form, of text that git does not hold, or takes for binary."""
    lines = list(unified_diff(before.splitlines(), after.splitlines(), f"a/{name}", f"b/{name}", lineterm=""))
    return "\n".join([f"diff --git a/{name} b/{name}", *lines, ""]) if lines else ""


def digest_of(ledger: Ledger, change: Proposal[Change], paths: Collection[str]) -> str:
    """The digest that a change of only these files would have."""
    return digest(patch.essence(b"".join(its for path, its in patches(ledger, change).items() if path in paths)))


def as_report(outputs: Mapping[str, bytes]) -> str:
    """One text from the output of each item."""
    if outputs.keys() <= {WHOLE_REPO, PREPARED}:
        return "".join(map(lossy, outputs.values()))
    return "\n".join(f"## {item_id}\n\n{lossy(output).rstrip()}\n" for item_id, output in outputs.items())


def found(ledger: Ledger, proposal: AnyProposal) -> str:
    return lossy(_read(ledger, proposal, FOUND))


def led_by(its_facts: str, text: str) -> str:
    """A report as it is filed. The facts are indented, so that a site's words are not read as Markdown."""
    if not its_facts:
        return text
    return (
        f"# What the lane found, with no model\n\n{indent(its_facts, '    ')}\n\n# What the model made of it\n\n{text}"
    )


def report(ledger: Ledger, proposal: AnyProposal, items: Iterable[ProposedItem]) -> str:
    return led_by(found(ledger, proposal), as_report({item.id: sides(ledger, proposal, item)[1] for item in items}))


def packs(ledger: Ledger, change: AnyProposal) -> list[Path]:
    return sorted(ledger.state.proposal(change.id).glob("*.pack"))


def pack_named(ledger: Ledger, change: AnyProposal, name: str) -> Path:
    return ledger.state.proposal(change.id) / f"{name}.pack"


def keep_pack(ledger: Ledger, change: AnyProposal, name: str, pack: bytes) -> None:
    files.save(pack_named(ledger, change, name), pack)


async def restore(ledger: Ledger, change: AnyProposal, into: PrivateRepo | Repo) -> None:
    """Git may have collected the change's objects."""
    require_contents(ledger, change)
    for pack in packs(ledger, change):
        await into.receive(pack.read_bytes())


def require_contents(ledger: Ledger, change: AnyProposal) -> None:
    """Refuse a change to a plain folder whose saved copy is gone, since its branch holds no contents."""
    if is_change(change) and change.content.in_folder and not packs(ledger, change):
        raise Refused(f"the saved copy of {change.id} has expired. To have the work again, run {change.lane}.")


async def take_from_folder_histories(ledger: Ledger) -> None:
    """Save the files of each change that was taken up again after its copy expired, while its history has them."""
    histories = folder_history.with_contents(ledger.state)
    in_use = (ProposalState.PENDING, ProposalState.ACCEPTED, ProposalState.UNDONE, *UNDER_WAY)
    for change in filter(is_change, proposals.in_steps(ledger, *in_use) if histories else ()):
        git_dir = ledger.state.folder_history(change.content.repo)
        if git_dir in histories and not pack_named(ledger, change, "blobs").exists():
            with suppress(GitError):  # Another command may just have done all this.
                pack = await blobs_of(folder_history.git_of(git_dir), change.files.values())
                keep_pack(ledger, change, "blobs", pack)


def is_still_in_its_folder(proposal: AnyProposal, item: ProposedItem) -> bool:
    """Return whether an accepted item's files and input are unchanged, so that its saved copy has nothing deleted."""
    expected = {file.path: file.after for file in proposal.files_of(item)}
    if input_file(item):
        expected.setdefault(item.input, item.version)
    root = Path(str(proposal.content.repo))
    return bool(expected) and all(blob and folder_files.holds(root / path, blob) for path, blob in expected.items())


async def repo_of(ledger: Ledger, change: Proposal[Change], about: Collection[str] = ()) -> Repo:
    return await open_place(ledger.state, change.content.repo, change.content.in_folder, about)


@asynccontextmanager
async def private_copy(ledger: Ledger, repo: Repo, *changes: Proposal[Change]) -> AsyncIterator[PrivateRepo]:
    async with ledger.state.scratch() as folder:
        private = private_repo_of(folder / "git", repo)
        for change in changes:
            await restore(ledger, change, private)
        yield private
