"""What the page's buttons do. Each form carries the mark of what was shown, and a stale one does nothing."""

import threading
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from flask import redirect, request, url_for
from flask.typing import ResponseReturnValue
from msgspec.structs import replace

from harness.errors import HarnessError, PartlyDone
from harness.formats.text import decode, encode, unix_lines
from harness.ledger import proposals
from harness.ledger.proposal import is_change
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.digest import digest
from harness.policy.states import ProposalState
from harness.review import contents, edit, lookup, narrow
from harness.review.accept import Terms, accept
from harness.review.commit_rules import Wishes
from harness.review.contents import Contents
from harness.review.order import easiest_first
from harness.review.reject import reject
from harness.review.revise import awaits_the_person, send_back, waiting, withdraw
from harness.review.undo import undo
from harness.web import drafts, offers, pages, receipts
from harness.web.receipts import Receipt
from harness.workspace import Workspace

# Each request has its own thread. The second of a double click waits here, and then finds the receipt of the first.
_ONE_AT_A_TIME = threading.Lock()


class ActionResult(NamedTuple):
    text: str
    can_be_undone: bool = False


def _seen() -> str | None:
    return request.form.get("shown") or None


async def _as_shown(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> Contents:
    """Return the proposal's contents, unless the page showed others."""
    read = await contents.of_proposal(workspace, ledger, proposal)
    if _seen() not in (None, read.mark):
        raise lookup.Stale(f"the branch of {proposal.id} has changed since it was shown. Nothing was done.")
    return read


def _require_the_promise(read: Contents) -> None:
    if request.form.get("promised") not in (None, offers.promise(read)):
        raise lookup.Stale("what Accept would do has changed since it was shown. Nothing was done.")


def _only(proposal: AnyProposal, read: Contents) -> list[str]:
    """Return what is ticked, or nothing where that is all that is pending and none of it waits for a revision."""
    ticked = request.form.getlist("only")
    if "picking" in request.form and not ticked:
        raise HarnessError("Nothing is ticked, so nothing was done.")
    is_all = set(ticked) == {part.name for part in read.having(ProposalState.PENDING)}
    return [] if is_all and not waiting(proposal) else ticked


def _reason() -> str | None:
    return request.form.get("reason", "").strip() or None


async def _accept(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> ActionResult:
    _require_the_promise(read := await _as_shown(workspace, ledger, proposal))
    only, keep = _only(proposal, read), "keep" in request.form
    if is_change(proposal) and proposal.state is not ProposalState.PENDING:
        only = only or list(read.acceptable)  # Named, so that none is passed over if it has come to conflict.
    rest = {part.name for part in read.having(ProposalState.PENDING)}.difference(only, waiting(proposal))
    reason = _reason() if only and rest and not keep else None
    wishes = Wishes(request.form.get("subject", "").strip() or None, runs_hooks="no_hooks" not in request.args)
    terms = Terms(only, keep, "anyway" in request.form, _seen(), reason, wishes)
    said = await accept(workspace, ledger, proposal.id, terms)
    used = {"subject": "", "reason": ""} if reason else {"subject": ""}
    drafts.update(ledger, proposal, lambda draft: replace(draft.without_ticks(), **used))
    return ActionResult(f"accepted: {said}", can_be_undone=True)


async def _send_again(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> ActionResult:
    _require_the_promise(await _as_shown(workspace, ledger, proposal))
    # Should another command send it first, these names keep the accept from taking what is still pending.
    terms = Terms(proposal.parts(ProposalState.ACCEPTED), keep=True, seen=_seen())
    return ActionResult(f"accepted: {await accept(workspace, ledger, proposal.id, terms)}", can_be_undone=True)


async def _reject(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> ActionResult:
    only = _only(proposal, await _as_shown(workspace, ledger, proposal))
    said = await reject(workspace, ledger, proposal.id, _reason(), only, _seen())
    drafts.update(ledger, proposal, lambda draft: replace(draft.without_ticks(), reason=""))
    return ActionResult(f"rejected: {said}", can_be_undone=not narrow.named_tests(proposal, only))


async def _revise(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> ActionResult:
    only = _only(proposal, await _as_shown(workspace, ledger, proposal))
    said = await send_back(workspace, ledger, proposal.id, unix_lines(request.form.get("note", "")), only, _seen())
    drafts.update(ledger, proposal, lambda draft: replace(draft.without_ticks(), note=""))
    return ActionResult(f"sent back: {said}", can_be_undone=True)


async def _withdraw(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> ActionResult:
    await withdraw(ledger, proposal.id, _seen())
    return ActionResult("pending, and your latest note is withdrawn")


async def _undo(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> ActionResult:
    only = request.args.getlist("name")
    said = await undo(ledger, proposal.id, _seen(), only)
    return ActionResult(f"{'restored' if only else 'undone'}: {said}")


async def _edit(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> ActionResult:
    text, anyway = unix_lines(request.form["text"]), "anyway" in request.form
    original = await edit.original(ledger, proposal, request.values["name"])
    if original.mark != _seen():
        raise lookup.Stale(f"{original.part} has changed since it was shown. Nothing was done.")
    if "accept" in request.args:
        _require_the_promise(await contents.of_proposal(workspace, ledger, proposal))
    # A browser keeps neither a file's line ends nor its encoding.
    data = original.data if text == decode(original.data) else encode(text, original.data)
    said = await edit.edit(workspace, ledger, proposal.id, edit.Correction(original.part, data, original.mark, anyway))
    drafts.update(ledger, proposal, lambda draft: draft.without_edit(original.part))
    if "accept" not in request.args:
        return ActionResult(f"edited: {said}")
    try:
        accepted = await edit.accept_edited(workspace, ledger, proposal.id, original.part, anyway)
    except PartlyDone as error:
        return ActionResult(f"edited and accepted: {error}")
    except HarnessError as error:
        return ActionResult(f"edited, but not accepted: {error}")
    return ActionResult(f"edited and accepted: {accepted}", can_be_undone=True)


ACTIONS: dict[str, Callable[[Workspace, Ledger, AnyProposal], Awaitable[ActionResult]]] = {
    "accept": _accept,
    "send": _send_again,
    "reject": _reject,
    "revise": _revise,
    "withdraw": _withdraw,
    "edit": _edit,
    "undo": _undo,
}


async def decide(workspace: Workspace, ledger: Ledger, prefix: str, action: str) -> ResponseReturnValue:
    # Each form has a nonce, so only the very same click on the very same page gives the same key.
    key = digest([request.full_path, list(request.form.items(multi=True))])[-16:]
    with _ONE_AT_A_TIME:
        proposal = pages.find(ledger, prefix)
        if not (receipt := receipts.find(key, proposal)):
            order = [one.id for one in easiest_first(proposals.pending(ledger))]
            _keep_the_form(ledger, proposal)
            try:
                done = await ACTIONS[action](workspace, ledger, lookup.as_seen(ledger, proposal.id, _seen()))
            except HarnessError as error:
                if _is_from_the_script():  # It tells us once it has shown the answer.
                    receipts.keep_refusal(proposals.get(ledger, proposal.id), action, pages.words_of(error))
                return await (pages.editor if action == "edit" else pages.proposal)(workspace, ledger, prefix, error)
            proposal = proposals.get(ledger, proposal.id)
            following = proposal.id if action == "undo" else _following(ledger, proposal, order)
            next_page = url_for("proposal" if following else "queue", prefix=following, done=proposal.id, receipt=key)
            can_be_undone = done.can_be_undone and offers.can_undo(workspace, ledger, proposal)
            receipt = Receipt(proposal.id, lookup.mark(proposal), done.text, can_be_undone, next_page)
            receipts.keep(key, receipt)
    return _go_to(receipt.next_page)


async def refusal_was_shown(_: Workspace, ledger: Ledger, prefix: str) -> ResponseReturnValue:
    receipts.forget_refusal(pages.find(ledger, prefix))
    return "", 204


async def keep_draft(_: Workspace, ledger: Ledger, prefix: str) -> ResponseReturnValue:
    _keep_the_form(ledger, pages.find(ledger, prefix))
    return "", 204


async def discard_edit(_: Workspace, ledger: Ledger, prefix: str) -> ResponseReturnValue:
    proposal, name = pages.find(ledger, prefix), request.args["name"]
    drafts.update(ledger, proposal, lambda draft: draft.without_edit(name))
    is_editing = "editing" in request.args
    return _go_to(
        url_for("editor", prefix=proposal.id, name=name) if is_editing else url_for("proposal", prefix=proposal.id)
    )


def _keep_the_form(ledger: Ledger, proposal: AnyProposal) -> None:
    if "text" in request.form:
        drafts.update(ledger, proposal, lambda draft: draft.with_edit(request.values["name"], request.form))
    elif not {"picking", "reason", "subject"}.isdisjoint(request.form):
        drafts.update(ledger, proposal, lambda draft: draft.with_choices(request.form))


def _is_from_the_script() -> bool:
    return request.headers.get("X-Requested-With") == "review.js"


def _go_to(address: str) -> ResponseReturnValue:
    # The page's script goes there by itself. Its request would follow a redirect, and so load that page twice.
    if _is_from_the_script():
        return "", 204, {"Location": address}
    return redirect(address, 303)


def _following(ledger: Ledger, proposal: AnyProposal, order: list[str]) -> str | None:
    """Return the proposal to show next: the same one while some of it is left to decide."""
    undecided = {one.id for one in proposals.pending(ledger) if awaits_the_person(one)}
    rest = order[order.index(proposal.id) :] if proposal.id in order else []
    return next((one for one in rest if one in undecided), None)
