"""Take back a proposal's latest decision: revert an accept, restore a reject or withdraw a send-back."""

from collections.abc import Sequence

from harness.errors import HarnessError
from harness.formats.text import some
from harness.host.authorship import Author, commits_between
from harness.host.repo import Base, Repo
from harness.ledger import proposals
from harness.ledger.events import Change, Decision, Note, RevisionWithdrawn
from harness.ledger.proposal import Proposal, is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.states import Decider
from harness.policy.states import ProposalState as State
from harness.proposals import branch, choice, memory, merge, own_lines, remote, saved
from harness.proposals.reconcile import finish_step, locked_queue
from harness.review import lookup, narrow, revise
from harness.review.base_branch import move_base, tidy_branch
from harness.review.effects import NoRetract, retract, sending_for, sent_by_accept
from harness.workspace import owner_of


def latest_decision(proposal: AnyProposal) -> tuple[State, list[str]] | None:
    """What `undo` would take back, and its parts. Of an accept that rejected the rest, the accept goes first."""
    standing = {part: proposal.fates[part] for part in proposal.parts(State.ACCEPTED, State.REJECTED)}
    if not standing:
        return None
    latest = max(standing.values(), key=lambda fate: (fate.seq, fate.state is State.ACCEPTED))
    return latest.state, [
        part for part, fate in standing.items() if (fate.seq, fate.state) == (latest.seq, latest.state)
    ]


def was_last_sent_back(proposal: AnyProposal) -> bool:
    """Return whether `undo` would withdraw a send-back, since no accept or reject stands after it."""
    decided = (proposal.fates[part].seq for part in proposal.parts(State.ACCEPTED, State.REJECTED))
    return bool(proposal.sent_back) and proposal.send_backs[-1].seq > max(decided, default=0)


async def undo(ledger: Ledger, proposal_id: str, seen: str | None = None, only: Sequence[str] = ()) -> str:
    """Take back the latest decision, or that on the items and files in `only`.

    What an accept sent is retracted first. If that fails, the accept stands.
    """
    proposal = proposals.get(ledger, proposal_id)
    if tests := narrow.rejected_tests(proposal, only):
        await narrow.restore(owner_of(ledger.state), ledger, lookup.as_seen(ledger, proposal_id, seen), tests)
        return _pending_again(tests)
    if revise.names_a_send_back(proposal, only):
        await revise.withdraw(ledger, proposal_id, seen or lookup.mark(proposal), only)
        return f"your note on {some(only)} is withdrawn"
    async with sending_for(ledger, proposal.lane):
        retracted = await _retract(ledger, proposal_id, seen, only)
        return await _undo(ledger, proposal_id, seen, only) + retracted


def _require_decision(proposal: AnyProposal, only: Sequence[str]) -> tuple[State, list[str]]:
    if not (latest := latest_decision(proposal)):
        raise HarnessError(f"{proposal.id} is {proposal.state}, so there is no decision to undo.")
    if not only:
        return latest
    parts = choice.named_parts(proposal, only, proposal.parts(State.ACCEPTED, State.REJECTED))
    fates = [proposal.fates[part] for part in parts]
    if all(fate.state is State.REJECTED for fate in fates):
        return State.REJECTED, parts
    if len({(fate.state, fate.seq) for fate in fates}) > 1:
        raise HarnessError(f"{some(parts)} were not decided alike and together. Undo them one at a time.")
    together = [part for part in proposal.parts(State.ACCEPTED) if proposal.accepts[part] is proposal.accepts[parts[0]]]
    if proposal.accepts[parts[0]].sends and set(together) != set(parts):
        raise HarnessError(f"{some(together)} were sent as one, so they can only be undone together.")
    return State.ACCEPTED, parts


def _pending_again(names: Sequence[str]) -> str:
    return f"{some(names)} {'is' if len(names) == 1 else 'are'} pending again"


async def _retract(ledger: Ledger, proposal_id: str, seen: str | None, only: Sequence[str]) -> str:
    if not any(accept.sends for accept in proposals.get(ledger, proposal_id).accepts.values()):
        return ""
    async with locked_queue(ledger, about=proposal_id):
        proposal = lookup.as_seen(ledger, proposal_id, seen)
        if was_last_sent_back(proposal) and not only:
            return ""
        state, parts = _require_decision(proposal, only)
        if state is State.REJECTED or not (sent := sent_by_accept(ledger, proposal, parts)):
            return ""
        if is_change(proposal):  # Nothing is retracted for an undo that cannot be finished.
            await _revert_commit(ledger, await saved.repo_of(ledger, proposal), proposal, parts)
    try:
        await retract(owner_of(ledger.state), ledger, sent)
    except NoRetract as error:
        if not is_change(proposal) or proposal.fates[parts[0]].decision.is_remote:
            raise
        return f"; what it sent stays, since {str(error).rstrip('.')}"
    return "; what it sent is retracted"


async def _undo(ledger: Ledger, proposal_id: str, seen: str | None, only: Sequence[str]) -> str:
    async with locked_queue(ledger, about=proposal_id) as lock:
        proposal = lookup.as_seen(ledger, proposal_id, seen)
        if was_last_sent_back(proposal) and not only:
            proposal.record(ledger, RevisionWithdrawn())
            return "your latest note is withdrawn" if len(proposal.send_backs) > 1 else "it is no longer sent back"
        state, parts = _require_decision(proposal, only)
        if is_change(proposal):
            repo = (await saved.repo_of(ledger, proposal)).holding(lock)
            if state is State.ACCEPTED:
                return await _revert(ledger, repo, proposal, parts)
            await _restore(ledger, repo, proposal, parts)
        elif state is State.REJECTED:
            proposal.decide(ledger, Decision(dict.fromkeys(parts, State.PENDING), Decider.PERSON))
        if state is State.REJECTED:
            return _pending_again(parts) if only else "it is pending again"
        if isinstance(proposal.content, Note):
            return await _forget(ledger, proposal, parts)
        proposal.decide(ledger, Decision(dict.fromkeys(parts, State.UNDONE), Decider.PERSON))
        return f"your accept of {some(parts)} is taken back" if only else "it is no longer filed"


async def _forget(ledger: Ledger, note: AnyProposal, parts: Sequence[str]) -> str:
    path = owner_of(ledger.state).memory_path(note.lane)
    if not memory.holds(path, note.content.summary):
        raise HarnessError(f"the note is no longer in {path} as it was added. Edit that file yourself.")
    note.record(
        ledger, Decision(dict.fromkeys(parts, State.UNDONE), Decider.PERSON, memory_file=str(path)), State.UNDOING
    )
    memory.remove(path, note.content.summary)
    await finish_step(ledger, proposals.get(ledger, note.id))
    return f"removed from {path}"


async def _restore(ledger: Ledger, repo: Repo, change: Proposal[Change], parts: Sequence[str]) -> None:
    content = change.content
    saved.require_contents(ledger, change)
    # What went with the branch would come back with it, so that becomes the person's own reject.
    deleted = [part for part in change.parts(State.REJECTED) if change.fates[part].decision.by is Decider.GIT]
    if stays := [part for part in deleted if part not in parts]:
        reason = change.fates[stays[0]].decision.reason
        change.decide(ledger, Decision(dict.fromkeys(stays, State.REJECTED), Decider.PERSON, reason))
    if content.branch not in await repo.branches():
        if not saved.packs(ledger, change):
            raise HarnessError(f"{change.id} was rejected more than 30 days ago, and its saved copy has expired.")
        if await repo.git.look_up([content.base]) == [None]:
            raise HarnessError(f"the commit that {change.id} was made on is no longer in {repo.path}.")
        await saved.restore(ledger, change, repo)
        await repo.create_branch(content.branch, change.commits[-1])
    change.decide(ledger, Decision(dict.fromkeys(parts, State.PENDING), Decider.PERSON))
    await tidy_branch(ledger, repo, change.id)


def _was_pushed(change: Proposal[Change], parts: Sequence[str]) -> bool:
    """Return whether the person's accept moved a remote's branch itself, as the undo then does."""
    accept = change.accepts[parts[0]]
    return change.content.base_is_matched and accept.by is Decider.PERSON and not accept.is_remote


async def _revert(ledger: Ledger, repo: Repo, change: Proposal[Change], parts: Sequence[str]) -> str:
    base, commit = await _revert_commit(ledger, repo, change, parts)
    fates = dict.fromkeys(parts, State.UNDONE)
    if base.is_remote and not _was_pushed(change, parts):
        change.decide(ledger, Decision(fates, Decider.PERSON))
        return f"it is no longer on its way to {base.branch}"
    if commit is None:
        # That is no verdict on the work, so its items are due again.
        change.decide(ledger, Decision(fates, Decider.GIT, f"{base.branch} no longer held it"))
        return f"{base.branch} no longer held it, so nothing was reverted"
    if (author := await Author.of(repo)).is_the_person:  # As with `git revert`, no hook can refuse it.
        commit = await author.remake((await commits_between(repo.git, base.commit, commit))[-1])
    intent = Decision(fates, Decider.PERSON, before=base.commit, after=commit)
    await move_base(ledger, repo, State.UNDOING, base, [(change, intent)])
    return f"put back in {repo.path}" if change.content.in_folder else f"reverted on {base.branch} by {commit[:10]}"


async def _revert_commit(
    ledger: Ledger, repo: Repo, change: Proposal[Change], parts: Sequence[str]
) -> tuple[Base, str | None]:
    """The base, and the commit that takes the parts out of it. There is none if the base does not hold them."""
    content, accept = change.content, change.accepts[parts[0]]
    base, _ = await merge.tips(repo, change)
    if base.is_remote and not _was_pushed(change, parts):
        if not accept.is_remote or await remote.has_arrived(ledger, repo, change, accept, base):
            finding = accept.reason if accept.by is Decider.GIT else f"it has reached {base.branch}"
            raise HarnessError(f"{finding}, and harness does not move that branch. Revert it there.")
        return base, None
    async with saved.private_copy(ledger, repo, change) as private:
        own = await merge.as_accepted(private, change, parts[0], parts)
        reverted = await own_lines.reverted(private, own, base.commit)
        if reverted.conflicts:
            raise HarnessError(
                f"{base.branch} has since changed the same lines, so the revert conflicts. Nothing was changed."
            )
        if reverted.tree == await private.tree_of(base.commit):
            return base, None
        message = branch.commit_message(f"Revert {content.branch}", change.lane, change.run, content)
        commit = await private.commit(reverted.tree, [base.commit], message)
        await repo.receive(await private.pack(commit, [base.commit]))
        if content.in_folder:  # Its history takes no contents.
            changed = await private.git.changed_files(base.commit, commit)
            saved.keep_pack(ledger, change, saved.LATEST_UNDO, await private.pack_blobs(changed))
    return base, commit
