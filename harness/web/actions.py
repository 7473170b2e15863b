"""What the page's buttons do. Each form carries the mark of what was shown, and a stale one does nothing."""

import threading
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from flask import redirect, request, url_for
from flask.typing import ResponseReturnValue

from harness.errors import HarnessError, PartlyDone
from harness.formats.text import decode, encode, unix_lines
from harness.ledger import proposals
from harness.ledger.proposals import AnyProposal
from harness.ledger.store import Ledger
from harness.policy.digest import digest
from harness.policy.states import ProposalState
from harness.review import edit, lookup, narrow
from harness.review.accept import Terms, accept
from harness.review.order import easiest_first
from harness.review.reject import reject
from harness.review.revise import awaits_the_person, send_back, waiting
from harness.review.undo import undo
from harness.web import pages, receipts
from harness.web.receipts import Receipt
from harness.workspace import Workspace

# Each request has its own thread. The second of a double click waits here, and then finds the receipt of the first.
_ONE_AT_A_TIME = threading.Lock()


class ActionResult(NamedTuple):
    text: str
    can_be_undone: bool = False


def _seen() -> str | None:
    return request.form.get("shown") or None


def _only(proposal: AnyProposal) -> list[str]:
    """Return what is ticked, or nothing where that is all that was offered."""
    ticked = request.form.getlist("only")
    if "picking" in request.form and not ticked:
        raise HarnessError("Nothing is ticked, so nothing was done.")
    is_all = request.form.get("picking") == str(len(ticked))
    only_by_name = {*proposal.parts(ProposalState.UNDONE), *waiting(proposal)}
    return [] if is_all and only_by_name.isdisjoint(ticked) else ticked


async def _accept(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> ActionResult:
    terms = Terms(_only(proposal), keep="keep" in request.form, anyway="anyway" in request.form, seen=_seen())
    return ActionResult(f"accepted: {await accept(workspace, ledger, proposal.id, terms)}", can_be_undone=True)


async def _reject(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> ActionResult:
    said = await reject(
        workspace, ledger, proposal.id, request.form.get("reason", "").strip(), _only(proposal), _seen()
    )
    return ActionResult(f"rejected: {said}", can_be_undone=not narrow.named_tests(proposal, _only(proposal)))


async def _revise(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> ActionResult:
    note = unix_lines(request.form.get("note", ""))
    said = await send_back(workspace, ledger, proposal.id, note, _only(proposal), _seen())
    return ActionResult(f"sent back: {said}", can_be_undone=True)


async def _undo(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> ActionResult:
    return ActionResult(f"undone: {await undo(ledger, proposal.id, _seen())}")


async def _edit(workspace: Workspace, ledger: Ledger, proposal: AnyProposal) -> ActionResult:
    text, anyway = unix_lines(request.form["text"]), "anyway" in request.form
    original = await edit.original(ledger, proposal, request.form["name"])
    if original.mark != _seen():
        raise lookup.Stale(f"{original.part} has changed since it was shown. Nothing was done.")
    # A browser keeps neither a file's line ends nor its encoding.
    data = original.data if text == decode(original.data) else encode(text, original.data)
    said = await edit.edit(workspace, ledger, proposal.id, edit.Correction(original.part, data, original.mark, anyway))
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
    "reject": _reject,
    "revise": _revise,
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
            try:
                done = await ACTIONS[action](workspace, ledger, lookup.as_seen(ledger, proposal.id, _seen()))
            except HarnessError as error:
                return await (pages.editor if action == "edit" else pages.proposal)(workspace, ledger, prefix, error)
            proposal = proposals.get(ledger, proposal.id)
            following = proposal.id if action == "undo" else _following(ledger, proposal, order)
            next_page = url_for("proposal" if following else "queue", prefix=following, done=proposal.id, receipt=key)
            receipt = Receipt(proposal.id, lookup.mark(proposal), done.text, done.can_be_undone, next_page)
            receipts.keep(key, receipt)
    # The page's script goes there by itself. Its request would follow a redirect, and so load that page twice.
    if request.headers.get("X-Requested-With") == "review.js":
        return "", 204, {"Location": receipt.next_page}
    return redirect(receipt.next_page, 303)


def _following(ledger: Ledger, proposal: AnyProposal, order: list[str]) -> str | None:
    """Return the proposal to show next: the same one while some of it is left to decide."""
    undecided = {one.id for one in proposals.pending(ledger) if awaits_the_person(one)}
    rest = order[order.index(proposal.id) :] if proposal.id in order else []
    return next((one for one in rest if one in undecided), None)
