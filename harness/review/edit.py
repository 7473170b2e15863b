"""Correct one part of a proposal by hand. The gates judge the result, and it becomes the next revision."""

from msgspec import Struct, structs
from msgspec.structs import replace

from harness.errors import HarnessError, Unreadable, UsageError
from harness.formats.schema import parse_json
from harness.formats.text import decode, lossy, some
from harness.gates.candidate import Candidate, Work
from harness.host.folder import open_place
from harness.host.private_repo import PLAIN_FILE, Put, blob_id
from harness.host.repo import Base, Repo
from harness.ledger import proposals
from harness.ledger.events import Note
from harness.ledger.proposal import is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.doubts import after_an_edit
from harness.policy.entries import Listed, as_json
from harness.policy.states import ProposalState
from harness.proposals import branch, choice, merge, reports, saved
from harness.proposals.reconcile import bring_up_to_date
from harness.review import lookup
from harness.review.accept import Terms, accept
from harness.review.regate import Regating, regating
from harness.review.revise import require_unsent
from harness.workspace import Workspace


class Original(Struct, frozen=True):
    """A part as it would be accepted now."""

    part: str
    data: bytes
    proposal_mark: str

    @property
    def version(self) -> str:
        return blob_id(self.data)[:12]

    @property
    def mark(self) -> str:
        """The mark covers the text too, since an edit of older text would take back what the base has done to it."""
        return f"{self.proposal_mark}-{self.version}"


class Correction(Struct, frozen=True):
    part: str
    data: bytes
    seen: str
    """The mark of the original that it was made from."""
    anyway: bool = False


async def original(ledger: Ledger, proposal: AnyProposal, name: str | None) -> Original:
    part = _part_named(proposal, name)
    if not is_change(proposal):
        [item] = proposal.items_with([part])
        entry = next((entry for label, entry in reports.labelled(ledger, proposal, item) if label.id == part), None)
        data = as_json(entry.value) if entry else saved.sides(ledger, proposal, item)[1]
        return Original(part, data, lookup.mark(proposal))
    repo = await saved.repo_of(ledger, proposal)
    base, tip = await merge.tips(repo, proposal)
    async with saved.private_copy(ledger, repo, proposal) as private:
        merged = await merge.merge(private, proposal, base, tip, [part])
        [found] = await private.git.look_up([f"{merged.tree}:{part}"])
        if found is None:
            raise HarnessError(f"{part} would be gone after {proposal.id}, so there is nothing to edit.")
        [data] = await private.git.read([found[0]])
    return Original(part, data, lookup.mark(proposal, _own_tip(proposal, tip)))


async def edit(workspace: Workspace, ledger: Ledger, proposal_id: str, correction: Correction) -> str:
    await bring_up_to_date(ledger)
    proposal = lookup.as_seen(ledger, proposal_id, correction.seen)
    repo, base, tip = await _place(ledger, proposal)
    now = await original(ledger, proposal, correction.part)
    if now.mark != correction.seen:
        raise lookup.Stale(f"{now.part} has changed since it was shown. Nothing was done.")
    if now.data == correction.data:
        return f"{now.part} is as it was"
    async with regating(workspace, ledger, [proposal], repo, base) as gates:
        require_unsent(gates.lane, proposal)
        candidate = await _edited(ledger, gates, proposal, tip, now.part, correction.data)
        passed = await gates.passed(candidate, "your edit", correction.anyway)
        new = await gates.proposer_for(proposal).correct(proposal, passed, _own_tip(proposal, tip))
    verdict = f"overruling {some(passed.overruled)}" if passed.overruled else "and the gates passed it"
    return f"your edit of {now.part} is revision {len(new.revisions)}, {verdict}"


def accepted_with(proposal: AnyProposal, part: str) -> list[str]:
    """Return the pending parts of the item that `part` belongs to, less the others that wait for a revision."""
    items = [] if part in proposal.entries else proposal.items_with([part])
    own = {part, *(one for item in items for one in proposal.parts_of_item(item))}
    return sorted(own.intersection(proposal.parts(ProposalState.PENDING)).difference(proposal.spared([part])))


async def accept_edited(workspace: Workspace, ledger: Ledger, proposal_id: str, part: str, anyway: bool) -> str:
    """Accept the item that `part` belongs to. Any others stay pending."""
    proposal = proposals.get(ledger, proposal_id)
    own = accepted_with(proposal, part)
    only = own if len(own) < len(proposal.parts(ProposalState.PENDING)) or proposal.spared() else []
    return await accept(workspace, ledger, proposal_id, Terms(only, keep=bool(only), anyway=anyway))


def _part_named(proposal: AnyProposal, name: str | None) -> str:
    if isinstance(proposal.content, Note):
        raise HarnessError(f"{proposal.id} is a memory note. Accept it, and edit the memory with `harness distill`.")
    pending = lookup.require_parts(proposal, ProposalState.PENDING)
    if len(parts := choice.named_parts(proposal, [name], pending) if name else pending) > 1:
        raise UsageError(f"name the one file or item of {proposal.id} to edit: {some(parts)}.")
    return parts[0]


def _own_tip(proposal: AnyProposal, tip: str | None) -> str | None:
    return tip if is_change(proposal) and branch.is_edited(proposal, tip) else None


async def _place(ledger: Ledger, proposal: AnyProposal) -> tuple[Repo | None, Base | None, str | None]:
    """Return the proposal's repo, its base as that is now, and its branch's tip."""
    content = proposal.content
    if is_change(proposal):
        repo = await saved.repo_of(ledger, proposal)
        return repo, *await merge.tips(repo, proposal)
    if content.repo is None:
        return None, None, None
    repo = await open_place(ledger.state, content.repo, content.in_folder)
    return repo, await repo.base(content.base_branch), None


async def _edited(
    ledger: Ledger, gates: Regating, proposal: AnyProposal, tip: str | None, part: str, data: bytes
) -> Candidate:
    area, tree, parts = gates.area, None, proposal.parts(ProposalState.PENDING)
    if is_change(proposal):
        private, head = area.private, area.base.commit
        merged = await merge.merge(private, proposal, area.base, tip)
        mode = proposal.files[part].new_mode if proposal.files[part].after else PLAIN_FILE
        tree = await private.tree_with(await private.commit(merged.tree, [head], "Merged"), [Put(part, mode, data)])
        diff = await private.normalised(head, await private.diff(head, tree))
        if part not in diff.paths:
            raise HarnessError(f"that is {part} as {area.base.branch} has it. To leave it so, reject it.")
        tree, parts = diff.tree, list(merged.taken)
    candidate = await merge.candidate(ledger, area, gates.lane, tree, (proposal, parts))

    def by_hand(work: Work) -> Work:
        subject = work.subject if tree else replace(work.subject, output=_output_with(work, part, data))
        result = area.private.blob_id(subject.output) if work.item.output else work.item.result
        before = saved.sides(ledger, proposal, work.item)[1]
        doubts = after_an_edit(work.item.doubts, lossy(before), lossy(subject.output))
        return Work(structs.replace(work.item, is_edited=True, result=result, doubts=doubts), subject)

    works = [by_hand(work) if part in proposal.parts_of_item(work.item) else work for work in candidate.works]
    return replace(candidate, works=works)


def _output_with(work: Work, part: str, data: bytes) -> bytes:
    """Return a report's output with the person's text for one part, which may be one entry of it."""
    if not work.item.entries:
        return data
    report, position = Listed(work.item.id, work.subject.output), [one.id for one in work.item.entries].index(part)
    try:
        value = parse_json(decode(data))
    except Unreadable as error:
        raise HarnessError(f"your edit of {part} cannot be read: {error} Nothing was changed.") from None
    entries = list(report.entries)
    if isinstance(value, dict) != isinstance(entries[position].value, dict):
        raise HarnessError(f"your edit of {part} is no longer one entry of its list. Nothing was changed.")
    entries[position] = entries[position]._replace(value=value)
    return report.holding(entries)
