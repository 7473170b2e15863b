"""Accept a proposal, or some of it: that succeeds whole, or changes nothing. Then send what it has to send."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from harness.declaration.lane import GatedLane
from harness.errors import HarnessError, PartlyDone, UsageError
from harness.formats.text import count, some
from harness.host.repo import Base, Repo
from harness.ledger import effects, proposals
from harness.ledger.events import Change, Decision, Note, Report, TakenOut
from harness.ledger.proposal import Proposal, is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy import permission
from harness.policy.permission import Act
from harness.policy.states import Decider
from harness.policy.states import ProposalState as State
from harness.proposals import choice, memory, merge, remote, saved
from harness.proposals.reconcile import bring_up_to_date, finish_step, locked_queue
from harness.review import chain, lookup, narrow
from harness.review.base_branch import move_base, tidy_branch
from harness.review.chain import Branch, Link
from harness.review.commit_rules import CommitRules, Wishes
from harness.review.delivery import Delivery, NothingSent, acts_of, is_pushed
from harness.review.effects import sending_for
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
    reason: str | None = None
    """Why the rest is rejected."""
    commit: Wishes = Wishes()


async def accept(workspace: Workspace, ledger: Ledger, proposal_id: str, terms: Terms) -> str:
    await bring_up_to_date(ledger, about=proposal_id)
    proposal = lookup.as_seen(ledger, proposal_id, terms.seen)
    if tests := narrow.tests_to_accept(proposal, terms.only):
        return await _accept_some_tests(workspace, ledger, proposal, tests, terms)
    if not may_send(workspace, ledger, proposal):
        return await _decide(Delivery(workspace, ledger, {}), proposal, terms)
    async with sending_for(ledger, proposal.lane):
        proposal = lookup.as_seen(ledger, proposal_id, terms.seen)
        delivery = Delivery.permitted(workspace, ledger, proposal)
        if again := await _reopened_by_a_rewrite(workspace, ledger, proposal):
            proposal, terms = (
                proposals.get(ledger, proposal.id),
                replace(again, anyway=terms.anyway, commit=terms.commit),
            )
        if effects.owed(ledger, proposal):
            rest = "; nothing more was accepted" if proposal.state is State.PENDING else ""
            return await _deliver(delivery, proposal.id, "it was accepted before", None) + rest
        return await _deliver(delivery, proposal.id, await _decide(delivery, proposal, terms), proposal)


async def _reopened_by_a_rewrite(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> Terms | None:
    """Take back an unsent accept that builds on commits which the remote has dropped. Returns how to make it anew."""
    unsent = next((one.decision for one in effects.owed(ledger, proposal) if one.decision.is_remote), None)
    if not (unsent and is_change(proposal)):
        return None
    repo = await saved.repo_of(ledger, proposal)
    await _fetch(workspace, ledger, repo, proposal)
    base, _ = await merge.tips(repo, proposal)
    if await repo.git.is_ancestor(str(unsent.before), base.commit):
        return None
    parts = [part for part, state in (unsent.fates or {}).items() if state is State.ACCEPTED]
    async with locked_queue(ledger):
        reason = f"{base.branch} was rewritten before it was sent"
        proposals.get(ledger, proposal.id).decide(
            ledger, Decision(dict.fromkeys(parts, State.PENDING), Decider.GIT, reason)
        )
    await bring_up_to_date(ledger)
    return Terms(unsent.only or (parts if proposal.parts(State.PENDING) else ()), keep=True)


async def _fetch(workspace: Workspace, ledger: Ledger, repo: Repo, change: Proposal[Change]) -> None:
    """Fetch the base. On a stale tip, a delivery would push again what the team has removed from the history.

    So that happens whatever the lane's `fetch` says. The harness's own push needs no fetch, since it holds a lease.
    """
    if not isinstance(lane := workspace.cleared(change.lane).lane, GatedLane):
        return
    is_left_to_the_lane = change.content.base_is_matched and (lane.fetch or is_pushed(workspace, change))
    await remote.fetch(ledger, lane, repo, None if is_left_to_the_lane else change.content.base_branch)


async def _accept_some_tests(
    workspace: Workspace, ledger: Ledger, proposal: AnyProposal, tests: Collection[str], terms: Terms
) -> str:
    rest = [item.id for item in narrow.open_tests(proposal) if item.id not in tests]
    kept = [test for test in rest if terms.keep or test in narrow.spared_tests(proposal)]
    why = dict.fromkeys(rest, TakenOut(State.REJECTED, terms.reason))
    why |= dict.fromkeys(kept, TakenOut(State.SUPERSEDED, "it was kept for later"))
    narrowed = await narrow.take_out(workspace, ledger, proposal, why, terms.anyway)
    try:
        said = await accept(workspace, ledger, proposal.id, Terms(anyway=terms.anyway, commit=terms.commit))
    except HarnessError:
        if proposals.get(ledger, proposal.id).seq == narrowed.seq:
            await narrow.put_back(workspace, ledger, narrowed, proposal, rest)
        raise
    if rejected := len(rest) - len(kept):
        said += f"; {count(rejected, 'other test')} rejected"
    if not kept:
        return said
    others = count(len(kept), "other test")
    try:
        return f"{said}; {(await narrow.propose_again(workspace, ledger, proposal, kept)).id} holds the {others}"
    except HarnessError:
        return f"{said}; the {others} did not pass on that, and will be written again"


def may_send(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> bool:
    return bool(acts_of(workspace, proposal) or effects.owed(ledger, proposal))


async def _decide(delivery: Delivery, proposal: AnyProposal, terms: Terms) -> str:
    workspace, ledger = delivery.workspace, delivery.ledger
    if proposal.state is State.SUPERSEDED or proposal.state is State.UNDONE or not terms.only:
        _require_open(proposal)
    if is_change(proposal):
        return (await accept_changes(delivery, [proposal], terms))[0]
    async with locked_queue(ledger):
        proposal = lookup.as_seen(ledger, proposal.id, lookup.mark(proposal))
        if isinstance(proposal.content, Note):
            return await _accept_note(workspace, ledger, proposal, terms)
        parts = choice.named_parts(proposal, terms.only, proposal.parts(*_OPEN)) or lookup.require_parts(
            proposal, *_OPEN
        )
        spared = proposal.spared(terms.only)
        parts = choice.without_spared(proposal, parts, spared)
        only, sends = parts if terms.only or spared else None, delivery.sends(proposal, parts)
        fates, overruled = _fates(proposal, parts, terms), proposal.revisions[-1].overruled
        proposal.decide(
            ledger, Decision(fates, Decider.PERSON, terms.reason, only=only, overruled=overruled, sends=sends)
        )
    return f"filed as {ledger.state.inbox(proposal.id)}{_of_send_backs(proposal, parts)}"


def _of_send_backs(proposal: AnyProposal, taken: Sequence[str]) -> str:
    """Say what became of the parts that were sent back."""
    if waiting := [part for part in proposal.sent_back if part not in taken]:
        return f"; {some(waiting)} {'waits for its' if len(waiting) == 1 else 'wait for their'} revision"
    return "; it was taken unrevised, and your note is dropped" if proposal.sent_back else ""


async def _deliver(delivery: Delivery, proposal_id: str, done: str, before: AnyProposal | None) -> str:
    """Send what is owed. `before` is the proposal as it was ahead of the accept, if that was made just now."""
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
        if isinstance(proposal.content, Report) and proposal.content.is_a_form:
            again += f" If the form has changed, ask for a new draft with `harness revise {proposal_id} NOTE`."
        raise HarnessError(f"{error} It is {before.state} as before. {again}") from None
    except HarnessError as error:
        raise PartlyDone(f"{done}, but {error}") from None
    if is_change(proposal) and not has_moved_the_base:
        async with locked_queue(ledger) as lock:
            sent += await tidy_branch(ledger, (await saved.repo_of(ledger, proposal)).holding(lock), proposal_id)
    return f"{done}; {sent}" if sent else done


async def _take_back(ledger: Ledger, before: AnyProposal, accept: Decision) -> None:
    """Put the proposal back in the queue, since its accept has changed nothing, here or elsewhere."""
    fates = {part: before.fates[part].state for part in accept.fates or ()}
    async with locked_queue(ledger):
        proposals.get(ledger, before.id).decide(ledger, Decision(fates, Decider.PERSON, "it could not be sent"))


def _require_open(proposal: AnyProposal) -> None:
    """Raise unless some part can be accepted. A superseded part counts only if no other part was ever decided."""
    lookup.require_parts(proposal, *(_OPEN if proposal.state is State.SUPERSEDED else _OPEN[:2]))


def _fates(proposal: AnyProposal, taken: Sequence[str], terms: Terms) -> Mapping[str, State]:
    sent_back = set(proposal.sent_back)
    rest = [] if terms.keep else [part for part in proposal.parts(State.PENDING) if part not in sent_back]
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


async def accept_changes(delivery: Delivery, changes: Sequence[Proposal[Change]], terms: Terms) -> list[str]:
    """Merge all of these changes into the base that they share, or none. Returns what to tell the person of each."""
    workspace, ledger = delivery.workspace, delivery.ledger
    repo = await saved.repo_of(ledger, changes[0])
    is_delivered, pushes = Act.DELIVER in delivery.permits, is_pushed(workspace, changes[0])
    if pushes:
        permission.require_leave_to_push(workspace.config.rules, changes[0].content.base_branch)
    if is_sent := changes[0].content.base_is_remote and (is_delivered or pushes):
        await _fetch(workspace, ledger, repo, changes[0])
    for _ in range(_TRIES):
        # Gates can take minutes, so the merges are built and judged before the queue is held.
        tips = [await merge.tips(repo, change) for change in changes]
        base, branches = tips[0][0], [Branch(change, tip) for change, (_, tip) in zip(changes, tips, strict=True)]
        if base.is_remote and not is_sent:
            raise HarnessError(
                f"{base.branch} is a remote's branch, and the lane has no on_accept to deliver a change there. "
                f"Add one, or push {changes[0].content.branch} yourself."
            )
        for one in branches:
            if terms.seen not in (None, lookup.mark(one.change, one.edited_tip)):
                raise lookup.Stale(f"the branch of {one.change.id} has changed since it was shown. Nothing was done.")
        rules = await CommitRules.of(workspace, ledger, repo, base, terms.commit)
        links = await chain.build(workspace, ledger, repo, base, branches, terms.only, terms.anyway, rules)
        intents = [(link.branch.change, _intent(delivery, link, terms)) for link in links]
        told = [_told(link, base, terms, pushes) for link in links]
        if is_sent:  # Gates, hooks and a passphrase all take time.
            await _fetch(workspace, ledger, repo, changes[0])
        async with locked_queue(ledger) as lock:
            for change in changes:
                lookup.as_seen(ledger, change.id, lookup.mark(change))
            if [await merge.tips(repo, change) for change in changes] != tips:
                continue
            if base.is_remote and is_delivered:
                for change, intent in intents:
                    change.decide(ledger, replace(intent, is_remote=True))
                return told
            await move_base(ledger, repo.holding(lock), State.ACCEPTING, base, intents)
            aftermaths = [await tidy_branch(ledger, repo.holding(lock), change.id) for change in changes]
        return [said + aftermath for said, aftermath in zip(told, aftermaths, strict=True)]
    raise HarnessError(f"{base.branch} kept moving while the gates ran. Nothing was changed. Try again.")


def _intent(delivery: Delivery, link: Link, terms: Terms) -> Decision:
    change = link.branch.change
    fates, sends = _fates(change, link.taken, terms), delivery.sends(change, link.taken)
    intent = Decision(fates, Decider.PERSON, terms.reason, before=link.before, after=link.after, files=link.files)
    rest = [part for part, state in fates.items() if state is State.REJECTED]
    if change.spared(terms.only) or (terms.only and (rest or terms.keep or link.branch.edited_tip)):
        intent = replace(intent, only=link.taken, rest=saved.digest_of(delivery.ledger, change, rest) if rest else None)
    return replace(intent, overruled=link.overruled, sends=sends, subject=link.subject)


def _told(link: Link, base: Base, terms: Terms, pushes: bool) -> str:
    change = link.branch.change
    fates = _fates(change, link.taken, terms)
    said = f"written to {change.content.repo}" if change.content.in_folder else f"merged into {base.branch}"
    said = f"{'pushed to' if pushes else 'taken for'} {base.branch}" if base.is_remote else said
    if link.overruled:
        said += f", overruling {some(link.overruled)}"
    elif link.was_judged_again:
        said += ", after the gates passed the merged result"
    if left := [part for part in change.parts(State.PENDING) if part not in fates]:
        said += f"; {count(len(left), 'file')} still pending"
    if lost := [part for part in change.parts(State.SUPERSEDED) if part not in fates]:
        said += f"; {some(lost)} conflicts with {base.branch}, was left alone and is due again"
    return said + _of_send_backs(change, link.taken)
