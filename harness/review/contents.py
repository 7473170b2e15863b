"""What there is to read of a proposal or a run."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from harness.errors import HarnessError, Outcome, Refused
from harness.formats import filled_form
from harness.formats.filled_form import FilledForm
from harness.formats.text import lossy, some
from harness.host import files, history
from harness.host.git import GitError
from harness.ledger import asks, effects, proposals, runs
from harness.ledger.events import Change, Note, ProposedItem
from harness.ledger.journal import read_transcript
from harness.ledger.proposal import Fate, Proposal, is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.entries import Entry
from harness.policy.goals import Catch
from harness.policy.origin import is_grant
from harness.policy.states import ProposalState
from harness.proposals import branch, merge, reports, saved
from harness.review import lookup, overlaps, sendings, shown_tests, superseded
from harness.review.consequences import is_sure_to_be_refused, what_accept_does, what_it_sends
from harness.review.doubts import Passage, passages
from harness.review.overlaps import Overlap
from harness.review.sendings import Sending
from harness.work import kept
from harness.workspace import Workspace

_LIMIT = 200_000_000
_OPEN = (ProposalState.PENDING, ProposalState.UNDONE, ProposalState.SUPERSEDED)


class Part(Struct, frozen=True):
    """A file of a change, or an item or an entry of a report."""

    name: str
    fate: Fate
    patch: str = ""
    source_name: str = ""
    """What it was made from, if that is one text."""
    source: str = ""
    output: str = ""
    is_edited: bool = False
    note: str = ""
    """What the person has asked of it, while that is still to be done."""
    catch: Catch | None = None
    """What it catches, if it is one of the new tests of a file."""
    doubts: Sequence[Passage] = ()
    entry: Entry | None = None
    """It is set for an entry of a report's list, whose `output` is then its text."""

    @property
    def state(self) -> ProposalState:
        return self.fate.state

    @property
    def form(self) -> FilledForm | None:
        """Return the form that it is the draft of, if it is one."""
        return None if self.patch else filled_form.in_output(self.output.encode())


class Step(NamedTuple):
    """From one revision to the next."""

    revision: int
    edited: bool
    note: str
    diff: str


class SharedFile(NamedTuple):
    patch: str
    rest: str
    """The patch without the tests: their imports, and the heads of their groups."""


class Contents(Struct, frozen=True):
    mark: str
    """Stands for all that is shown, so that a decision can be held to it."""
    parts: Sequence[Part]
    steps: Sequence[Step]
    text: str = ""
    """Of a report or a note."""
    preface: str = ""
    """These are the fields that stand beside a report's entries."""
    warning: str = ""
    overlaps: Sequence[Overlap] = ()
    consequences: Sequence[str] = ()
    """What an accept will do."""
    sendings: Sequence[Sending] = ()
    acceptable: Sequence[str] = ()
    """The files or items that a plain accept would take, before any are left to be revised."""
    is_unsent: bool = False
    """An earlier accept has something left to send, and until then `accept` does only that."""
    supersession: str = ""
    shared_file: SharedFile | None = None
    """The file that the parts are in, if they are tests."""
    asked: str = ""
    """All of the text that a grant asked for, of which the title is only the start."""

    @property
    def diff(self) -> str:
        return self.shared_file.patch if self.shared_file else "".join(part.patch for part in self.parts)

    @property
    def doubts(self) -> list[Passage]:
        """Return the passages of the pending parts that most need a person's eye, the most suspect first."""
        pending = (passage for part in self.having(ProposalState.PENDING) for passage in part.doubts)
        return sorted(pending, key=lambda passage: -passage.signs.weight)

    @property
    def is_a_form(self) -> bool:
        return len(self.parts) == 1 and self.parts[0].form is not None

    def having(self, state: ProposalState) -> list[Part]:
        return [part for part in self.parts if part.state is state]


class _OwnCommits(NamedTuple):
    tip: str
    patches: Mapping[str, bytes]
    subjects: Sequence[str]


def _text(path: Path) -> str:
    return lossy(files.read(path, _LIMIT).data)


def short_names(repos: Iterable[str | None]) -> dict[str | None, str]:
    """Each repo by its folder's name, or by its path where two have the same."""
    names = {repo: Path(repo or "").name for repo in repos}
    uses = Counter(names.values())
    return {repo: name if uses[name] == 1 else repo or "" for repo, name in names.items()}


async def of_proposal(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> Contents:
    contents = await alone(ledger, proposal)
    contents = replace(contents, supersession=superseded.explain(ledger, proposal), asked=_asked(ledger, proposal))
    contents = replace(contents, sendings=sendings.of(ledger, proposal))
    if effects.owed(ledger, proposal):
        sentences = ["Accept only sends what was accepted before.", *what_it_sends(workspace, proposal)]
        return replace(contents, is_unsent=True, consequences=sentences)
    if not (acceptable := await _acceptable(ledger, proposal)):
        return contents
    neighbours = [one for one in proposals.pending(ledger) if not one.files.keys().isdisjoint(proposal.files)]
    touching = overlaps.among(ledger, neighbours).get(proposal.id, ())
    return replace(
        contents,
        overlaps=touching,
        consequences=what_accept_does(workspace, proposal),
        acceptable=[] if is_sure_to_be_refused(workspace, proposal) else acceptable,
    )


def _asked(ledger: Ledger, proposal: AnyProposal) -> str:
    found = (asks.find(ledger, item.id) for item in proposal.content.items if is_grant(proposal.content.origin))
    return "\n\n".join(ask.task.text for ask in found if ask)


async def _acceptable(ledger: Ledger, proposal: AnyProposal) -> Sequence[str]:
    """Return what is pending, or else what was undone or superseded and still applies to the base."""
    if pending := proposal.parts(ProposalState.PENDING):
        return pending
    is_superseded = proposal.state is ProposalState.SUPERSEDED
    parts = proposal.parts(ProposalState.SUPERSEDED if is_superseded else ProposalState.UNDONE)
    if not (parts and is_change(proposal)):
        return parts
    with suppress(HarnessError):
        repo = await saved.repo_of(ledger, proposal)
        async with saved.private_copy(ledger, repo, proposal) as private:
            merged = await merge.merge(private, proposal, *await merge.tips(repo, proposal))
        return [part for part in parts if part in merged.taken]
    return []


async def alone(ledger: Ledger, proposal: AnyProposal) -> Contents:
    """Without what depends on its lane, and on the rest of the queue."""
    steps = [
        Step(number, revision.is_edit, revision.note, lossy(saved.patch_since(ledger, proposal, number)))
        for number, revision in enumerate(proposal.revisions[1:], 2)
    ]
    if is_change(proposal):
        return await _of_change(ledger, proposal, steps)
    text = _text(ledger.state.inbox(proposal.id))
    if isinstance(proposal.content, Note) or not (proposal.content.items and saved.has_evidence(ledger, proposal)):
        whole = Part(next(iter(proposal.fates)), Fate(proposal.state), output=text)
        return Contents(lookup.mark(proposal), [whole], steps, text)
    items = proposal.content.items
    parts = [part for item in items for part in _parts_in_a_report(ledger, proposal, item)]
    rests = ((item.id, reports.listed(ledger, proposal, item).rest) for item in items if item.entries)
    preface = "\n\n".join(f"{its_id}\n{rest}" if len(items) > 1 else rest for its_id, rest in rests if rest)
    return Contents(lookup.mark(proposal), parts, steps, text, preface)


def _parts_in_a_report(ledger: Ledger, report: AnyProposal, item: ProposedItem) -> list[Part]:
    if not item.entries:
        return [_part(ledger, report, item.id, item)]
    note = report.request.notes.get(item.id, "") if report.request else ""
    source = lossy(saved.sides(ledger, report, item)[0])
    return [
        Part(
            label.id,
            report.fates[label.id],
            source=source if label is item.entries[-1] else "",  # They share it, so it is shown once.
            output=entry.text,
            is_edited=label.is_edited,
            note=note if label.id in report.sent_back else "",
            entry=entry,
        )
        for label, entry in reports.labelled(ledger, report, item)
    ]


async def _of_change(ledger: Ledger, change: Proposal[Change], steps: Sequence[Step]) -> Contents:
    """What is shown as pending must be what `accept` would merge."""
    patches, own = saved.patches(ledger, change), await _own_commits(ledger, change)
    owners = {path: item for item in change.content.items for path in change.parts_of_item(item)}
    parts = {path: _part(ledger, change, path, owners.get(path), patches.get(path, b"")) for path in change.files}
    warning = "" if patches else "Its saved copy has expired."
    if own:
        still_open = set(change.parts(ProposalState.PENDING, ProposalState.SUPERSEDED))
        parts = {path: part for path, part in parts.items() if part.state is not ProposalState.PENDING}
        for path in own.patches.keys() - (change.files.keys() - still_open):
            parts[path] = Part(path, change.fates.get(path, Fate()), lossy(own.patches[path]))
        yours = f" ({some(own.subjects)})" if own.subjects else ""
        warning = f"Its branch has changed since the gates passed it{yours}. This is how it is now."
    mark = lookup.mark(change, own.tip if own else None)
    contents = Contents(mark, [parts[path] for path in sorted(parts)], steps, warning=warning)
    return contents if warning else _by_test(change, contents)


def _by_test(change: Proposal[Change], contents: Contents) -> Contents:
    """Show a file of new tests test by test, each with its fault. Together with the rest, that is all of the change."""
    tests = [(item, item.goal) for item in change.content.items if isinstance(item.goal, Catch) and not item.taken_out]
    if not tests or len(contents.parts) != 1:
        return contents
    [file], content = contents.parts, change.content
    blobs = list(filter(None, (change.files[file.name].before, change.files[file.name].after)))
    if not (sides := history.contents(Path(content.repo), blobs)):
        return contents
    patches, rest = shown_tests.split(file.name, b"".join(sides[:-1]), sides[-1], [goal.test for _, goal in tests])
    notes = change.request.notes if change.request else {}
    parts = [
        Part(item.id, file.fate, patches[goal.test], note=notes.get(item.id, ""), catch=goal)
        for item, goal in tests
        if goal.test in patches
    ]
    return replace(contents, parts=parts, shared_file=SharedFile(file.patch, rest)) if parts else contents


def _part(ledger: Ledger, proposal: AnyProposal, name: str, item: ProposedItem | None, patch: bytes = b"") -> Part:
    if item is None:
        return Part(name, proposal.fates[name], lossy(patch))
    is_one_text = item.output == name or not proposal.files
    source, output = map(lossy, saved.sides(ledger, proposal, item)) if is_one_text else ("", "")
    shown = lossy(patch)
    if "\nBinary files " in shown and output and "\0" not in output:  # Git takes UTF-16 for binary.
        shown = saved.text_patch(name, source if item.input == name else "", output) or shown
    note = proposal.request.notes.get(item.id, "") if proposal.request and name in proposal.sent_back else ""
    source_name = item.input if is_one_text else ""
    is_edited, doubts = item.is_edited and is_one_text, list(passages(name, item.doubts, source, output))
    return Part(name, proposal.fates[name], shown, source_name, source, output, is_edited, note, doubts=doubts)


async def _own_commits(ledger: Ledger, change: Proposal[Change]) -> _OwnCommits | None:
    content = change.content
    with suppress(Refused, GitError):
        repo = await saved.repo_of(ledger, change)
        tips = await repo.branches() if change.parts(*_OPEN) else {}
        if (tip := tips.get(content.branch)) and branch.is_edited(change, tip):
            async with saved.private_copy(ledger, repo, change) as private:
                fork, _ = await branch.on_branch(private, change, tips.get(content.base_branch, content.base), tip)
                diff = await private.diff(fork, tip)
            subjects = await history.subjects(repo.git, since=[fork, *change.commits], until=tip)
            return _OwnCommits(tip, saved.by_path(diff.paths, diff.patch), subjects)
    return None


def of_run(ledger: Ledger, run_id: str) -> dict[str, Any]:
    run = runs.get(ledger, run_id)
    events = [{"type": row.type, "at": runs.timestamp(row.at), **row.fields()} for row in runs.rows_of(ledger, run_id)]
    sendings = [
        {
            "kind": one.topic,
            "state": one.state,
            **{name: _text(ledger.state.effect(one.id) / name) for name in ("payload", "receipt")},
        }
        for one in effects.of_run(ledger, run_id)
    ]
    patch = "" if run.outcome is Outcome.PROPOSED else _text(ledger.state.run(run_id) / kept.LAST_PATCH)
    return {
        **run.document(),
        "transcript": read_transcript(ledger.state, run_id),
        "patch": patch,
        "effects": sendings,
        "events": events,
    }
