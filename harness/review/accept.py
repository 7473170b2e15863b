"""Accept a proposal, or some of it: that succeeds whole, or changes nothing. Then send what it has to send."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harness.errors import HarnessError, PartlyDone, UsageError
from harness.formats.text import count, some
from harness.host.private_repo import PrivateRepo
from harness.host.repo import Base, Repo
from harness.ledger import effects, proposals
from harness.ledger.events import Change, Decision, Note
from harness.ledger.proposal import Proposal, is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.permission import Act
from harness.policy.states import Decider, GateStatus
from harness.policy.states import ProposalState as State
from harness.proposals import branch, choice, memory, merge, saved
from harness.proposals.merge import Merged
from harness.proposals.reconcile import bring_up_to_date, finish_step, locked_queue
from harness.review import lookup
from harness.review.base_branch import move_base, tidy_branch
from harness.review.delivery import Delivery, NothingSent, acts_of
from harness.review.effects import sending_for
from harness.review.regate import regating
from harness.workspace import Workspace

_TRIES = 3
_OPEN = (State.PENDING, State.UNDONE, State.SUPERSEDED)


class Terms(Struct, frozen=True):
    only: Sequence[str] = ()
    keep: bool = False
    """Leave the rest pending. Otherwise it is rejected."""
    anyway: bool = False
    seen: str | None = None
    """The proposal's mark when the person read it."""


async def accept(workspace: Workspace, ledger: Ledger, proposal_id: str, terms: Terms) -> str:
    await bring_up_to_date(ledger, about=proposal_id)
    proposal = lookup.as_seen(ledger, proposal_id, terms.seen)
    if not (acts_of(workspace, proposal) or effects.owed(ledger, proposal)):
        return await _decide(Delivery(workspace, ledger, {}), proposal, terms)
    async with sending_for(ledger, proposal.lane):
        proposal = lookup.as_seen(ledger, proposal_id, terms.seen)
        delivery = Delivery.permitted(workspace, ledger, proposal)
        if effects.owed(ledger, proposal):
            rest = "; nothing more was accepted" if proposal.state is State.PENDING else ""
            return await _deliver(delivery, proposal.id, "it was accepted before", None) + rest
        return await _deliver(delivery, proposal.id, await _decide(delivery, proposal, terms), proposal)


async def _decide(delivery: Delivery, proposal: AnyProposal, terms: Terms) -> str:
    workspace, ledger = delivery.workspace, delivery.ledger
    if proposal.state is State.SUPERSEDED or proposal.state is State.UNDONE or not terms.only:
        _require_open(proposal)
    if is_change(proposal):
        return await _accept_change(delivery, proposal, terms)
    async with locked_queue(ledger):
        proposal = lookup.as_seen(ledger, proposal.id, lookup.mark(proposal))
        if isinstance(proposal.content, Note):
            return await _accept_note(workspace, ledger, proposal, terms)
        parts = choice.named_parts(proposal, terms.only, proposal.parts(*_OPEN)) or lookup.require_parts(
            proposal, *_OPEN
        )
        only, sends = parts if terms.only else None, delivery.sends(proposal, parts)
        fates, overruled = _fates(proposal, parts, terms), proposal.revisions[-1].overruled
        proposal.decide(ledger, Decision(fates, Decider.PERSON, only=only, overruled=overruled, sends=sends))
    return f"filed as {ledger.state.inbox(proposal.id)}"


async def _deliver(delivery: Delivery, proposal_id: str, done: str, before: AnyProposal | None) -> str:
    """`before` is the proposal as it was ahead of the accept, if that was made just now."""
    ledger = delivery.ledger
    proposal = proposals.get(ledger, proposal_id)
    owed, again = effects.owed(ledger, proposal), f"Mend that, and run `harness accept {proposal_id}` again."
    has_moved_the_base = is_change(proposal) and not any(one.decision.is_remote for one in owed)
    try:
        sent = await delivery.deliver(proposal)
    except NothingSent as error:
        if before is None or has_moved_the_base or effects.owed(ledger, proposal) != owed:
            raise PartlyDone(f"{done}, but {error} {again}") from None
        await _take_back(ledger, before, owed[0].decision)
        raise HarnessError(f"{error} It is {before.state} as before. {again}") from None
    except HarnessError as error:
        raise PartlyDone(f"{done}, but {error}") from None
    if is_change(proposal) and not has_moved_the_base:
        async with locked_queue(ledger) as lock:
            sent += await tidy_branch(ledger, (await saved.repo_of(ledger, proposal)).holding(lock), proposal_id)
    return f"{done}; {sent}" if sent else done


async def _take_back(ledger: Ledger, before: AnyProposal, accept: Decision) -> None:
    """An accept that has changed nothing, here or elsewhere, leaves its proposal in the queue."""
    fates = {part: before.fates[part].state for part in accept.fates or ()}
    async with locked_queue(ledger):
        proposals.get(ledger, before.id).decide(ledger, Decision(fates, Decider.PERSON, "it could not be sent"))


def _require_open(proposal: AnyProposal) -> None:
    """What was superseded is taken unasked only if nothing else was ever decided."""
    lookup.require_parts(proposal, *(_OPEN if proposal.state is State.SUPERSEDED else _OPEN[:2]))


def _fates(proposal: AnyProposal, taken: Sequence[str], terms: Terms) -> Mapping[str, State]:
    rest = [] if terms.keep else proposal.parts(State.PENDING)
    return dict.fromkeys(rest, State.REJECTED) | {part: State.ACCEPTED for part in taken if part in proposal.fates}


async def _accept_note(workspace: Workspace, ledger: Ledger, note: AnyProposal, terms: Terms) -> str:
    if terms.only:
        raise UsageError(f"{note.id} is a memory note, which has no items to pick from.")
    path = workspace.memory_path(note.lane)
    memory.holds(path, note.content.summary)  # A file that cannot be read stops us before anything is recorded.
    intent = Decision(dict.fromkeys(note.fates, State.ACCEPTED), Decider.PERSON, memory_file=str(path))
    note.record(ledger, intent, State.ACCEPTING)
    memory.add(path, note.content.summary)
    await finish_step(ledger, proposals.get(ledger, note.id))
    return f"added to {path}"


async def _accept_change(delivery: Delivery, change: Proposal[Change], terms: Terms) -> str:
    workspace, ledger = delivery.workspace, delivery.ledger
    repo = await saved.repo_of(ledger, change)
    for _ in range(_TRIES):
        # Gates can take minutes, so the merge is built and judged before the queue is held.
        tips = base, branch_tip = await merge.tips(repo, change)
        if base.is_remote and Act.DELIVER not in delivery.permits:
            raise HarnessError(
                f"{base.branch} is a remote's branch, and the lane has no on_accept to deliver a change there. "
                f"Add one, or push {change.content.branch} yourself."
            )
        edited_tip = branch_tip if branch.is_edited(change, branch_tip) else None
        if terms.seen not in (None, lookup.mark(change, edited_tip)):
            raise lookup.Stale(f"the branch of {change.id} has changed since it was shown. Nothing was done.")
        async with saved.private_copy(ledger, repo, change) as private:
            merged = await merge.merge(private, change, base, branch_tip, terms.only)
            is_as_judged = change.content.judged_whole and merged.tree == await private.tree_of(change.content.commit)
            passed, overruled = list(change.gate_evidence()), list[str]()
            if not is_as_judged:
                passed, overruled = await _judge(workspace, ledger, repo, base, change, private, merged, terms.anyway)
            commit = await _commit(repo, private, change, tips, merged, passed, overruled)
            files = await private.git.changed_files(base.commit, commit)
            saved.keep_pack(ledger, change, commit, await private.pack_blobs(files))
            if base.is_remote:  # No branch will hold the commit while it waits to be sent.
                saved.keep_pack(ledger, change, f"{commit}-whole", await private.pack(commit, [base.commit]))
        fates = _fates(change, merged.taken, terms)
        rest = [part for part, state in fates.items() if state is State.REJECTED]
        intent = Decision(
            fates, Decider.PERSON, files=files, overruled=overruled, sends=delivery.sends(change, merged.taken)
        )
        if terms.only and (rest or terms.keep or edited_tip):
            intent = replace(intent, only=merged.taken, rest=saved.digest_of(ledger, change, rest) if rest else None)
        async with locked_queue(ledger) as lock:
            lookup.as_seen(ledger, change.id, lookup.mark(change))
            if await merge.tips(repo, change) != tips:
                continue
            if base.is_remote:
                change.decide(ledger, replace(intent, before=base.commit, after=commit, is_remote=True))
                return _told(change, base, fates, is_as_judged, overruled)
            await move_base(ledger, repo.holding(lock), change, State.ACCEPTING, base, commit, intent)
            aftermath = await tidy_branch(ledger, repo.holding(lock), change.id)
        return _told(change, base, fates, is_as_judged, overruled) + aftermath
    raise HarnessError(f"{change.content.base_branch} kept moving while the gates ran. Nothing was changed. Try again.")


async def _judge(
    workspace: Workspace,
    ledger: Ledger,
    repo: Repo,
    base: Base,
    change: Proposal[Change],
    private: PrivateRepo,
    merged: Merged,
    anyway: bool,
) -> tuple[list[str], list[str]]:
    """The gates that pass the merged result, and those that are overruled."""
    async with regating(workspace, ledger, change, repo, base) as gates:
        commit = await private.commit(merged.tree, [base.commit], "Merged")
        await gates.area.private.receive(await private.pack(commit, [base.commit]))
        candidate = await merge.candidate(ledger, gates.area, gates.lane, change, merged.tree, merged.taken)
        verdicts = await gates.verdicts(candidate, "the merged result", anyway)
    passed = [verdict.gate for verdict in verdicts if verdict.status is GateStatus.PASS]
    return passed, [verdict.gate for verdict in verdicts if verdict.gate not in passed]


async def _commit(
    repo: Repo,
    private: PrivateRepo,
    change: Proposal[Change],
    tips: tuple[Base, str | None],
    merged: Merged,
    passed: Sequence[str],
    overruled: Sequence[str],
) -> str:
    """The commit that the base will move to. It is in `repo` and in `private`."""
    (base, branch_tip), content, signs = tips, change.content, await repo.signs_commits()
    is_edited = branch.is_edited(change, branch_tip)
    # Where commits are signed, the night's own unsigned one stays out of the history.
    keeps_the_branch = is_edited or (branch_tip == content.commit and content.judged_whole and not signs)
    # After a rewrite of the base, a merge commit would bring the old history back.
    is_merge = merged.fork is not None and keeps_the_branch and await private.git.is_ancestor(merged.fork, base.commit)
    parents = [base.commit, str(branch_tip)] if is_merge else [base.commit]
    if is_merge and merged.fork == base.commit and not (overruled or signs):
        return parents[-1]
    subject = f"Accept {'' if set(merged.taken) >= change.files.keys() else 'part of '}{content.branch}"
    message = branch.commit_message(subject, change.lane, change.run, content, passed, overruled)
    commit = await private.commit(merged.tree, parents, message)
    await repo.receive(await private.pack(commit, [base.commit]))
    return await repo.signed(commit) if signs else commit


def _told(
    change: Proposal[Change], base: Base, fates: Mapping[str, State], is_as_judged: bool, overruled: Sequence[str]
) -> str:
    said = f"written to {change.content.repo}" if change.content.in_folder else f"merged into {base.branch}"
    said = f"taken for {base.branch}" if base.is_remote else said
    if overruled:
        said += f", overruling {some(overruled)}"
    elif not is_as_judged:
        said += ", after the gates passed the merged result"
    if left := [part for part in change.parts(State.PENDING) if part not in fates]:
        said += f"; {count(len(left), 'file')} still pending"
    if lost := [part for part in change.parts(State.SUPERSEDED) if part not in fates]:
        said += f"; {some(lost)} conflicts with {base.branch}, was left alone and is due again"
    return said
